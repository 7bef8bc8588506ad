// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* What the service's clients see, what its recording keeps of their refreshes, and its restarts. */
#include "unit.h"

#include <stdlib.h>
#include <unistd.h>

#include "tools/base/files.h"
#include "tools/diagnosis/diagnosis.h"
#include "tools/model/incidents.h"
#include "tools/recording/player.h"
#include "tools/recording/recorder.h"
#include "tools/recording/resume.h"
#include "tools/service/client.h"
#include "tools/service/server.h"
#include "tools/views/metrics/metrics.h"
#include "tools/views/text/page.h"
#include "traffic.h"

#define INTERVAL_NS (5 * NS_PER_S)

static char folder[PATH_MAX];
static struct path socket_path;
static struct traffic traffic;
static const struct scope scope;

/* Each verdict, every metric, and the totals by process. For free(). */
static char *all_that_is_said(const struct snapshot *snapshot)
{
	struct draft draft;
	FILE *out = draft_open(&draft, &(struct page){})->out;

	for_each_conn(conn, snapshot) {
		fprintf(out, "%s\n", verdict_of(snapshot, conn).text);
		for_each_entry(entry, &conn->breakdowns[BY_process])
			fprintf(out, "%s %ju\n", entry->name, (uintmax_t)entry->total.requests);
	}
	metrics_write(out, snapshot, SAMPLES_PROMETHEUS);
	return draft_close(&draft);
}

static void assert_says(const struct snapshot *snapshot, const char *expected)
{
	char *text = all_that_is_said(snapshot);

	assert_string_equal(text, expected);
	free(text);
}

struct reader_of_socket {
	struct snapshot snapshot;
	struct service_client client;
};

static void serve(void)
{
	if (server_attend(traffic.server))
		server_admit(traffic.server, now_ns());
}

static enum client_news read_on(struct reader_of_socket *reader)
{
	enum client_news news = CLIENT_nothing;

	for (int tries = 0; tries < 1000 && news == CLIENT_nothing; tries++) {
		serve();
		news = client_read(&reader->client);
	}
	return news;
}

static void join(struct reader_of_socket *reader)
{
	*reader = (struct reader_of_socket){};
	client_open(&reader->client, &reader->snapshot);
	assert_int_equal(client_connect(&reader->client, socket_path.text), 0);
}

static void start_serving(void)
{
	traffic.snapshot.keeps_all_breakdowns = true;
	traffic.server = server_open(&traffic.snapshot, socket_path.text, NULL);
	assert_non_null(traffic.server);
	traffic_refresh(&traffic, NS_PER_S);
}

static void clients_say_what_the_service_says_whenever_they_join(void **state)
{
	static struct reader_of_socket readers[5];
	size_t joined = 0;

	traffic.fault_odds = 0.02;
	start_serving();
	for (int refresh = 0; refresh < 400; refresh++) {
		char *expected;

		if (refresh % 70 == 30 && joined < ARRAY_SIZE(readers)) {
			join(&readers[joined]);
			assert_int_equal(read_on(&readers[joined++]), CLIENT_opened);
		}
		traffic_refresh(&traffic, NS_PER_S);
		expected = all_that_is_said(&traffic.snapshot);
		for (size_t i = 0; i < joined; i++) {
			assert_int_equal(read_on(&readers[i]), CLIENT_refreshed);
			assert_says(&readers[i].snapshot, expected);
		}
		free(expected);
	}
	assert_int_equal(joined, ARRAY_SIZE(readers));
	while (joined)
		client_close(&readers[--joined].client);
}

static void only_readers_keep_a_new_client_out(void **state)
{
	static struct reader_of_socket readers[MAX_CLIENTS], late;

	start_serving();
	for (size_t i = 0; i < MAX_CLIENTS; i++) {
		join(&readers[i]);
		assert_int_equal(read_on(&readers[i]), CLIENT_opened);
		client_read(&readers[i].client);
	}
	for (size_t i = 0; i < MAX_CLIENTS; i++)
		assert_int_equal(client_read(&readers[i].client), CLIENT_nothing);
	join(&late);
	assert_int_equal(read_on(&late), CLIENT_disconnected);
	assert_contains(late.client.why.text, "64 clients already");
	assert_true(server_has_reader(traffic.server));
	traffic_refresh(&traffic, NS_PER_S);
	assert_false(server_has_reader(traffic.server));
	usleep(CLIENT_INTERVAL_NS / NS_PER_US);
	assert_int_equal(client_connect(&late.client, socket_path.text), 0);
	assert_int_equal(read_on(&late), CLIENT_opened);
	client_close(&late.client);
	for (size_t i = 0; i < MAX_CLIENTS; i++)
		client_close(&readers[i].client);
}

static void start_recording(void)
{
	traffic.recorder =
		recorder_start(&traffic.snapshot, folder, DEFAULT_KEEP_BYTES, traffic_read_host);
	assert_non_null(traffic.recorder);
}

static void stop_recording(void)
{
	assert_true(recorder_stop(traffic.recorder));
	traffic.recorder = NULL;
}

static void the_recording_has_the_gains_of_refreshes_that_it_skips(void **state)
{
	static struct snapshot snapshot;
	static struct player player;
	char *expected[40];

	start_recording();
	for (size_t i = 0; i < ARRAY_SIZE(expected); i++) {
		traffic_refresh(&traffic, NS_PER_S);
		expected[i] = all_that_is_said(&traffic.snapshot);
		recorder_skip_refreshes(traffic.recorder, true);
		for (int skipped = 0; skipped < 4; skipped++) {
			/* One connection closes in a refresh that is skipped. */
			traffic.conns[1].fault =
				i >= 20 && (i > 20 || skipped > 1) ? CLOSED : SOUND;
			traffic_refresh(&traffic, NS_PER_S);
		}
		recorder_skip_refreshes(traffic.recorder, false);
	}
	stop_recording();
	assert_true(player_open(&player, folder, &snapshot, NULL));
	for (size_t i = 0; i < ARRAY_SIZE(expected); i++) {
		assert_true(player_next(&player));
		assert_says(&snapshot, expected[i]);
		free(expected[i]);
	}
	assert_false(player_next(&player));
	player_close(&player);
}

static void pass(int refreshes)
{
	while (refreshes--)
		traffic_refresh(&traffic, INTERVAL_NS);
}

/* The faults stay as they are. The new run has had its first refresh. */
static void restart(uint64_t gap_ns, const char *boot_id)
{
	uint64_t now = traffic.sampler.time_ns + gap_ns;

	stop_recording();
	previous_run_free(traffic.previous_run);
	traffic_clear(&traffic);
	traffic.snapshot = (struct snapshot){};
	traffic_start(&traffic);
	traffic.sampler.time_ns = now;
	traffic.previous_run = previous_run_read(folder, boot_id, now);
	start_recording();
	traffic_refresh(&traffic, NS_PER_MS);
}

static const struct conn *first_conn(void)
{
	return traffic.snapshot.conns;
}

static void assert_verdict(enum severity severity, const char *words)
{
	assert_contains(verdict_of(&traffic.snapshot, first_conn()).text, words);
	assert_int_equal(severity_of(first_conn()), severity);
}

static void learn_and_then(enum fault fault)
{
	start_recording();
	pass(20);
	assert_null(first_conn()->incident);
	traffic.conns[0].fault = fault;
	pass(6);
}

static void a_slowdown_goes_on_through_restarts_and_ends_with_its_cause(void **state)
{
	uint64_t start_ns;

	learn_and_then(SLOW);
	start_ns = first_conn()->incident->start_ns;
	for (int restarts = 0; restarts < 3; restarts++) {
		restart(40 * NS_PER_S, TRAFFIC_BOOT_ID);
		for (int refreshes = 0; refreshes <= 3 * restarts; refreshes++) {
			assert_verdict(SEVERITY_warning, "slower than usual");
			assert_int_equal(first_conn()->incident->start_ns, start_ns);
			pass(1);
		}
	}
	traffic.conns[0].fault = SOUND;
	pass(6);
	assert_verdict(SEVERITY_ok, "recovered");
}

static void one_that_an_operator_has_accepted_does_not_come_back(void **state)
{
	learn_and_then(SLOW);
	sampler_send(&traffic.sampler, (struct input){ INPUT_relearn });
	pass(3);
	assert_verdict(SEVERITY_ok, "slower than usual");
	restart(NS_PER_S, TRAFFIC_BOOT_ID);
	pass(10);
	assert_verdict(SEVERITY_ok, "slower than usual");
}

static void one_that_begins_during_a_long_stop_is_found(void **state)
{
	learn_and_then(SOUND);
	traffic.conns[0].fault = SLOW;
	restart(2 * LONG_GAP_NS, TRAFFIC_BOOT_ID);
	pass(4);
	assert_verdict(SEVERITY_warning, "slower than usual");
}

static void nothing_is_taken_from_before_a_reboot(void **state)
{
	learn_and_then(SLOW);
	restart(NS_PER_S, "second");
	pass(10);
	assert_null(first_conn()->incident);
}

static void failures_keep_their_first_cause_and_end_only_with_a_reply(void **state)
{
	uint64_t first_cause_ns;

	learn_and_then(FAILING);
	first_cause_ns = first_conn()->incident->first_cause_ns;
	restart(20 * NS_PER_S, TRAFFIC_BOOT_ID);
	traffic.conns[0].gauges.failed_ops = 1;
	pass(1);
	assert_verdict(SEVERITY_critical, "requests fail");
	assert_int_equal(first_conn()->incident->first_cause_ns, first_cause_ns);
	traffic.conns[0] = (struct traffic_conn){};
	traffic.rate = 0;
	restart(20 * NS_PER_S, TRAFFIC_BOOT_ID);
	pass(10);
	assert_verdict(SEVERITY_warning, "not seen to work since");
	traffic.rate = 100;
	pass(2);
	assert_verdict(SEVERITY_ok, "recovered");
}

static void an_outage_that_has_ended_meanwhile_closes(void **state)
{
	learn_and_then(DOWN);
	traffic.conns[0].fault = SOUND;
	restart(20 * NS_PER_S, TRAFFIC_BOOT_ID);
	pass(2);
	assert_verdict(SEVERITY_ok, "recovered; was down");
}

static void a_conn_that_was_given_up_is_listed_again(void **state)
{
	struct ports ports = {};

	learn_and_then(DOWN);
	traffic.sampler.conns->gauges.was_given_up = true;
	traffic.conns[0].fault = CLOSED;
	pass(1);
	restart(20 * NS_PER_S, TRAFFIC_BOOT_ID);
	resume_lost(traffic.previous_run, &traffic.sampler, &ports, &scope);
	assert_true(ports.all->history.was_up);
	ports_clear(&ports);
	pass(3);
	assert_verdict(SEVERITY_warning, "given up");
	assert_string_equal(first_conn()->target, "/srv/secret");
}

static int set_up(void **state)
{
	srand48(1);
	text_copy(folder, sizeof(folder), "/dev/shm/rdmascope-test-XXXXXX");
	assert_non_null(mkdtemp(folder));
	socket_path = path_of("%s/socket", folder);
	traffic = (struct traffic){ .nr_conns = 4, .rate = 500 };
	traffic.wall_offset_ns = 1798156800 * (int64_t)NS_PER_S;
	traffic_start(&traffic);
	return 0;
}

static int tear_down(void **state)
{
	if (traffic.recorder)
		stop_recording();
	server_close(traffic.server);
	previous_run_free(traffic.previous_run);
	traffic_clear(&traffic);
	return remove_tree(folder);
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(clients_say_what_the_service_says_whenever_they_join),
		TEST(only_readers_keep_a_new_client_out),
		TEST(the_recording_has_the_gains_of_refreshes_that_it_skips),
		TEST(a_slowdown_goes_on_through_restarts_and_ends_with_its_cause),
		TEST(one_that_an_operator_has_accepted_does_not_come_back),
		TEST(one_that_begins_during_a_long_stop_is_found),
		TEST(nothing_is_taken_from_before_a_reboot),
		TEST(failures_keep_their_first_cause_and_end_only_with_a_reply),
		TEST(an_outage_that_has_ended_meanwhile_closes),
		TEST(a_conn_that_was_given_up_is_listed_again),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
