// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * Diagnoses a recording anew, whatever incidents it holds, and prints the verdicts of each refresh
 * with the names that `top --json` has for them.
 */
#include <fcntl.h>
#include <poll.h>
#include <spawn.h>
#include <sys/param.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tools/base/memory.h"
#include "tools/diagnosis/diagnosis.h"
#include "tools/model/incidents.h"
#include "tools/model/input/names.h"
#include "tools/recording/player.h"

#define SETTINGS(X)                                                                            \
	X(halvings, 0, "of each latency, and as many doublings of the requests")               \
	X(servers, 1, "0 leaves out the servers' connections, as if they were on other hosts") \
	X(status, 0, "1 serves each refresh to `rdmascope status`, and adds its exit `code`")
#include "tests/aids/settings.h"
#include "tools/base/files.h"
#include "tools/service/server.h"

static void speed_up_histogram(__u64 *buckets)
{
	for (int bucket = 0; bucket < NR_BUCKETS; bucket++) {
		uint64_t count = buckets[bucket];

		buckets[bucket] = 0;
		buckets[MAX(bucket - settings.halvings, 0)] += count << settings.halvings;
	}
}

/* The sums of durations stay as they are, and so do timeouts, stalls and the number of errors. */
static void speed_up(struct counters *gains)
{
	for (int op = 0; op < RDMASCOPE_NR_OPS; op++) {
		speed_up_histogram(gains->latency[op]);
		gains->bytes[op] <<= settings.halvings;
	}
	speed_up_histogram(gains->round_trips);
}

static struct conn *diagnose_ports(struct snapshot *snapshot, const struct ports *recorded)
{
	struct ports ports;

	ports_copy(&ports, recorded);
	for_each_port(port, &ports)
		for_each_counter(counter, port)
			if (counter->symptom == SYMPTOM_resend)
				counter->gained <<= settings.halvings;
	snapshot_diagnose(snapshot, &(struct input){ INPUT_ports, .ports = &ports });
	ports_clear(&ports);
	return NULL;
}

static struct conn *diagnose(struct snapshot *snapshot, const struct input *recorded)
{
	struct input input = *recorded;
	struct sample sample;

	if (!settings.servers && input.key && input.key->role == RDMASCOPE_SERVER)
		return NULL;
	if (input.kind == INPUT_ports)
		return diagnose_ports(snapshot, input.ports);
	if (input.kind == INPUT_sample) {
		sample = *input.sample;
		speed_up(&sample.gains);
		input.sample = &sample;
	}
	input.usage.requests <<= settings.halvings;
	input.usage.bytes <<= settings.halvings;
	return snapshot_diagnose(snapshot, &input);
}

static struct server *server;
static struct path socket_path;

static int code_of_status(void)
{
	char *argv[] = { "rdmascope", "status", "--socket", socket_path.text, NULL };
	posix_spawn_file_actions_t actions;
	int status;
	pid_t pid;

	posix_spawn_file_actions_init(&actions);
	posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, "/dev/null", O_WRONLY, 0);
	if (posix_spawnp(&pid, argv[0], &actions, NULL, argv, environ))
		exit(EXIT_FAILURE);
	posix_spawn_file_actions_destroy(&actions);
	while (!waitpid(pid, &status, WNOHANG)) {
		poll(&(struct pollfd){ server_fd(server), POLLIN }, 1, 1);
		if (server_attend(server))
			server_admit(server, now_ns());
	}
	return WIFEXITED(status) ? WEXITSTATUS(status) : UINT8_MAX;
}

static void print_screen(const struct snapshot *snapshot)
{
	struct json_object *screen = json_new(), *connections = must(json_object_new_array());

	for_each_conn(conn, snapshot) {
		struct json_object *object = conn->incident ? json_new() : NULL;

		if (!object)
			continue;
		json_put_text(object, "conn", conn->key.name);
		json_put_text(object, "role", role_names[conn->key.role]);
		json_put_flag(object, "trouble", true, is_trouble(severity_of(conn)));
		json_put_text(object, "severity", severity_names[severity_of(conn)]);
		json_put_text(object, "verdict", verdict_of(snapshot, conn).text);
		json_put_text(object, "blame", blame_names[blame_of(conn)]);
		json_object_array_add(connections, object);
	}
	json_put_time(screen, "time", snapshot_wall_ns(snapshot, snapshot->time_ns));
	if (server)
		json_put_count(screen, "code", code_of_status());
	json_put(screen, "connections", connections);
	json_print(stdout, screen);
	putchar('\n');
}

int main(int argc, char **argv)
{
	static struct snapshot snapshot;
	static struct player player;
	bool is_usable = argc > 1;

	for (int i = 2; i < argc; i++)
		is_usable &= take_setting(argv[i]);
	if (!is_usable) {
		fprintf(stderr, "usage: rediagnose DIR [SETTING=NUMBER]...\n");
		list_settings();
		return 2;
	}
	socket_path = path_of("/dev/shm/rdmascope-score-%d", getpid());
	if (settings.status && !(server = server_open(&snapshot, socket_path.text, NULL)))
		return 1;
	if (player_open(&player, argv[1], &snapshot, NULL)) {
		player.decoder.diagnoser = diagnose;
		player_seek(&player, 0);
		while (player_next(&player))
			print_screen(&snapshot);
	}
	server_close(server);
	if (*player.error)
		fprintf(stderr, "rediagnose: %s\n", player.error);
	return *player.error != '\0';
}
