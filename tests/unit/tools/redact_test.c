// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* No name that somebody chose survives --redact. SEED chooses the names. */
#include "traffic.h"
#include "unit.h"

#include <fcntl.h>
#include <ftw.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tools/base/files.h"
#include "tools/base/memory.h"
#include "tools/base/text.h"
#include "tools/commands/commands.h"
#include "tools/model/breakdowns.h"
#include "tools/recording/recorder.h"
#include "tools/recording/redact.h"

#define ROUNDS 40
#define MAX_NAMES 256
#define NUMBER_SIZE 8

static char folder[] = "/dev/shm/rdmascope-test-XXXXXX";

/* Each has a part that cannot be in a report by chance. */
static struct name {
	char text[48], mark[16];
} names[MAX_NAMES];
static size_t nr_names;

/* One looks like a disk, a device, a version, a port, a pid, an address or an option. */
static const char *new_name(void)
{
	static const struct {
		const char *before, *after;
		bool is_number;
	} looks[] = {
		{ "", "" },
		{ "sd", "" },
		{ "/dev/sd", "" },
		{ "nvme", "n1", true },
		{ "rnbd", "", true },
		{ "mlx5_", "", true },
		{ "v4.", "", true },
		{ "", "", true },
		{ "mrn#", "", true },
		{ "db:", "", true },
		{ "db[", "]", true },
		{ "a/v4#", "", true },
		{ "x=", "" },
		{ "two ", " words" },
		{ "10.1.2.3:", "", true },
		{ "kernel/", "" },
		{ "fe80::1%", "" },
		{ "", "->other" },
	};
	size_t look = lrand48() % ARRAY_SIZE(looks);
	struct name *name = &names[nr_names++];

	assert_in_range(nr_names, 1, MAX_NAMES);
	*name = (struct name){};
	for (int i = 0; i < NUMBER_SIZE; i++)
		name->mark[i] =
			(char)(looks[look].is_number ? '1' + lrand48() % 9 : 'a' + lrand48() % 26);
	text_format(name->text, sizeof(name->text), "%s%s%s", looks[look].before, name->mark,
		    looks[look].after);
	return name->text;
}

static struct host own_host;

static void read_host(struct host *host)
{
	text_copy(host->name, sizeof(host->name), own_host.name);
	for (size_t i = 0; i < own_host.count; i++)
		host_add(host, own_host.facts[i].subject, own_host.facts[i].name,
			 own_host.facts[i].value);
}

static void name_host(void)
{
	text_copy(own_host.name, sizeof(own_host.name), new_name());
	host_add(&own_host, "", "kernel", "6.12.9");
	host_add(&own_host, new_name(), "driver", "mlx5_core");
	host_add(&own_host, new_name(), "export", new_name());
	host_add(&own_host, new_name(), "options",
		 path_of("rw,vers=4.2,fsc=%s,context=%s,%s,proto=rdma,addr=%s", new_name(),
			 new_name(), new_name(), new_name())
			 .text);
	host_add(&own_host, new_name(), new_name(), new_name());
}

static void add_lost_port(struct ports *ports)
{
	struct port *port = ports_add(ports, new_name(), 1);

	text_copy(port->netdev, sizeof(port->netdev), new_name());
	text_copy(port->guid, sizeof(port->guid), new_name());
	port->read_ns = 1;
	port->state = PORT_DOWN;
	port->history.was_up = true;
}

static void add_named_conn(struct sampler *sampler, const char *source_name)
{
	struct source_status *source = &sampler->sources[sampler->nr_sources++];
	struct description description = { .port = 1 };
	struct text_buf target = {}, mounts = {};
	struct sampled_conn *conn;

	*source = (struct source_status){ .state = SOURCE_UP,
					  .caps = { CAPS_BASICS | CAP(tenants) } };
	text_copy(source->name, sizeof(source->name), source_name);
	source_fail(source, SOURCE_UP, new_name(), "cannot attach to %s", new_name());
	text_copy(source->warning, sizeof(source->warning), new_name());
	text_copy(description.local, sizeof(description.local), new_name());
	text_copy(description.peer, sizeof(description.peer), new_name());
	text_copy(description.device, sizeof(description.device), new_name());
	text_copy(description.name, sizeof(description.name), new_name());
	conn = sampler_conn(sampler, source, &description);
	mounts_append(&mounts, new_name());
	APPEND(target, "%s%s", privacy_of_target(source_name) == PRIVACY_disk ? "/dev/mapper/" : "",
	       new_name());
	paths_add(&conn->paths, (struct path_to){ .target = target.text, .mounts = mounts.text });
	sampled_finish_paths(conn);
}

static void fail_and_stall(struct sampler *sampler, struct sampled_conn *conn)
{
	const struct labels labels = {
		.kind = TENANT_process,
		.pid = 7,
		.texts = { [LABEL_comm] = new_name(),
			   [LABEL_cgroup] = new_name(),
			   [LABEL_procedure] = "READ",
			   [LABEL_target] =
				   conn->sample.paths.count ? conn->sample.paths.all->target : "",
			   [LABEL_file] = new_name() },
	};
	uint64_t now = sampler->time_ns;
	const struct raw_event event = { .time_ns = now,
					 .cause = { .kind = EVENT_request_error, .err = 5 } };

	conn->sample.gains.latency[RDMASCOPE_OP_read][0]++;
	sampled_add_gauges(
		conn,
		&(struct gauges){
			.state = CONN_up, .in_flight = 1, .oldest_start_ns = 1, .read_ns = now },
		now);
	sampled_name_stall(conn, &labels);
	sampler_send_for(sampler, conn,
			 (struct input){ INPUT_usage, .labels = &labels, .op = RDMASCOPE_OP_read,
					 .usage.requests = 1 });
	sampler_send_for(sampler, conn,
			 (struct input){ INPUT_event, .event = &event, .labels = &labels });
}

static void record_names(void)
{
	static const char *const sources[] = { "ref",	  "verbs", "xprtrdma", "mountstats",
					       "svcrdma", "nvme",  "nvmet",    "qp" };
	static struct traffic traffic;
	struct sampler *sampler = &traffic.sampler;

	traffic = (struct traffic){ .sampler = { traffic_sink, &traffic } };
	nr_names = 0;
	name_host();
	add_lost_port(&traffic.ports);
	for (size_t i = 0; i < ARRAY_SIZE(sources); i++)
		add_named_conn(sampler, sources[i]);
	traffic.recorder = recorder_start(&traffic.snapshot, folder, DEFAULT_KEEP_BYTES, read_host);
	for (int second = 10; second < 13; second++) {
		sampler_begin(sampler, second * NS_PER_S, 0);
		sampler_send(sampler, (struct input){ INPUT_ports, .ports = &traffic.ports });
		for_each_item(conn, sampler->conns)
			fail_and_stall(sampler, conn);
		sampler_end(sampler);
	}
	assert_true(recorder_stop(traffic.recorder));
	traffic_clear(&traffic);
	host_clear(&own_host);
}

/* In a child, since a command's flags stay set. */
static const char *report_with(char *flag, char *other_flag)
{
	static char text[1 << 20];
	char *argv[] = { "report", folder, flag, other_flag, NULL };
	FILE *out = tmpfile();
	int status;

	fflush(NULL);
	if (!fork()) {
		dup2(fileno(out), STDOUT_FILENO);
		_exit(report_command(2 + !!flag + !!other_flag, argv));
	}
	wait(&status);
	assert_int_equal(status, 0);
	rewind(out);
	text[fread(text, 1, sizeof(text) - 1, out)] = '\0';
	fclose(out);
	return text;
}

static size_t names_in(const char *report)
{
	size_t count = 0;

	for (size_t i = 0; i < nr_names; i++)
		count += strstr(report, names[i].mark) != NULL;
	return count;
}

static void assert_redacted(const char *report)
{
	static const char *const kept[] = { "This report is redacted",
					    "6.12.9",
					    "mlx5_core",
					    "rw,vers=4.2,fsc=",
					    "proto=rdma",
					    "EIO",
					    "[7]" };

	for (size_t i = 0; i < nr_names; i++)
		if (strstr(report, names[i].mark))
			fail_msg("%s is in\n%s", names[i].text, report);
	for (size_t i = 0; i < ARRAY_SIZE(kept); i++)
		assert_contains(report, kept[i]);
}

static int remove_file(const char *path, const struct stat *about, int type, struct FTW *walk)
{
	return remove(path);
}

static void no_name_survives_in_any_field(void **state)
{
	const char *seed = getenv("SEED");

	print_message("seed %s\n", seed ? seed : "1");
	srand48(seed ? strtol(seed, NULL, 10) : 1);
	assert_non_null(mkdtemp(folder));
	for (int round = 0; round < ROUNDS; round++) {
		record_names();
		assert_in_range(names_in(report_with(NULL, NULL)), nr_names * 3 / 4, nr_names);
		assert_redacted(report_with("--redact", NULL));
		assert_redacted(report_with("--redact", "--html=-"));
		assert_int_equal(nftw(folder, remove_file, 4, FTW_DEPTH | FTW_PHYS), 0);
	}
}

static void a_name_always_gets_the_same_word(void **state)
{
	static const struct {
		enum privacy privacy;
		const char *text, *redacted;
	} cases[] = {
		{ PRIVACY_nfs_transport, "10.1.2.3/v4#0", "address1/v4#0" },
		{ PRIVACY_name, "10.1.2.3:20049<-10.1.2.30", "address1:port1<-address2" },
		{ PRIVACY_name, "[fe80::a]:4420/nqn.2014-08.com.acme:db",
		  "[address3]:port2/name1:name2" },
		{ PRIVACY_name, "fe80::a", "address3" },
		{ PRIVACY_name, "/db/my files/sdavis", "/name2/name3 name4/name5" },
		{ PRIVACY_name, "db->10.1.2.3", "name2->address1" },
		{ PRIVACY_process, "db[4711]", "name2[4711]" },
		{ PRIVACY_process, "kernel", "kernel" },
		{ PRIVACY_name, "kernel", "name6" },
		{ PRIVACY_device, "mlx5_0", "device1" },
		{ PRIVACY_mount_options, "rw,vers=4.2,fsc=db,addr=10.1.2.3,clientaddr=::1",
		  "rw,vers=4.2,fsc=name2,addr=address1,clientaddr=address4" },
		{ PRIVACY_message, "cannot trace db", "(a message is redacted)" },
	};
	struct redactor redactor = {};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		char text[128];

		text_copy(text, sizeof(text), cases[i].text);
		redact(&redactor, cases[i].privacy, text, sizeof(text));
		assert_string_equal(text, cases[i].redacted);
	}
	redactor_clear(&redactor);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(no_name_survives_in_any_field),
		cmocka_unit_test(a_name_always_gets_the_same_word),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
