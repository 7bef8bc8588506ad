// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Requests by tenant: that they add up, stay bounded, and get the names that people know. */
#include "model_rig.h"

#include <stdlib.h>

#include "tools/model/breakdowns.h"
#include "tools/model/input/labels.h"
#include "tools/model/trend.h"
#include "tools/views/metrics/metrics.h"
#include "tools/views/text/filter.h"
#include "tools/views/text/groups.h"

#define CHURN 10000

static struct labels labels_of(const char *cgroup, uint32_t pid)
{
	return (struct labels){ .kind = TENANT_process,
				.pid = pid,
				.texts = { [LABEL_comm] = "dd",
					   [LABEL_cgroup] = cgroup,
					   [LABEL_procedure] = "READ",
					   [LABEL_target] = "/mnt" } };
}

static void read_page(struct labels labels)
{
	sample->info.caps |= CAP(tenants);
	snapshot.keeps_all_breakdowns = snapshot.keeps_cgroup_series = true;
	sampler_send_for(
		&sampler, sampled,
		(struct input){
			INPUT_usage, .labels = &labels, .op = RDMASCOPE_OP_read,
			.usage = { .requests = 1, .bytes = 4096, .duration_ns = NS_PER_MS } });
}

static uint64_t requests_in(const struct breakdown *breakdown)
{
	uint64_t requests = 0;

	for_each_entry(entry, breakdown)
		requests += entry->total.requests;
	return requests;
}

/* A hundred a second, each with a mount point of its own. */
static void churn(void)
{
	for (int i = 0; i < CHURN; i++) {
		struct text_buf name = {};
		struct labels labels = labels_of(name.text, i + 1);

		APPEND(name, "/job%d", i);
		labels.texts[LABEL_target] = name.text;
		read_page(labels);
		if (i % 100 == 99)
			pass(NS_PER_S);
	}
}

static void assert_metrics_have(const char *line)
{
	size_t size;
	char *text;
	FILE *out = open_memstream(&text, &size);

	metrics_write(out, &snapshot, SAMPLES_PROMETHEUS);
	fclose(out);
	assert_contains(text, line);
	free(text);
}

static int set_up(void **state)
{
	rig_set_up(state);
	snapshot.shows_cgroup_series = true;
	return 0;
}

static void short_lived_tenants_add_up_in_bounded_room(void **state)
{
	churn();
	for (int by = BY_target; by < NR_DIMENSIONS; by++) {
		assert_int_equal(requests_in(&conn->breakdowns[by]), CHURN);
		assert_in_range(HASH_COUNT(conn->breakdowns[by].entries), 1,
				MAX_BREAKDOWN_ENTRIES + 1);
	}
	assert_non_null(breakdown_find(&conn->breakdowns[BY_cgroup], "/job9999"));
	assert_int_equal(requests_in(&snapshot.cgroup_series), CHURN);
	assert_in_range(HASH_COUNT(snapshot.cgroup_series.entries), 1, 2 * MAX_CGROUP_SERIES);
	assert_metrics_have("target=\"/job0\",cgroup=\"/job0\",direction=\"read\"} 4096\n");
	assert_metrics_have("target=\"other\",cgroup=\"other\",op=\"read\"} 7696\n");
}

static void idle_series_make_way_and_look_like_no_traffic(void **state)
{
	churn();
	pass(600 * NS_PER_S);
	read_page(labels_of("/late", 1));
	assert_metrics_have("cgroup=\"/late\",op=\"read\"} 1\n");
	assert_metrics_have("target=\"other\",cgroup=\"other\",op=\"read\"} 7696\n");
}

static void what_is_nobodys_is_named_so(void **state)
{
	read_page((struct labels){ .kind = TENANT_kernel });
	read_page((struct labels){});
	assert_metrics_have("target=\"\",cgroup=\"kernel\",op=\"read\"} 1\n");
	assert_metrics_have("target=\"\",cgroup=\"unknown\",op=\"read\"} 1\n");
}

#define POD "/kubepods.slice/kubepods-pod1a2b3c4d_0000.slice"

static void the_containers_of_a_pod_are_one_group_and_the_stalled_lead(void **state)
{
	struct groups groups = { .snapshot = &snapshot, .by = BY_cgroup, .is_for_people = true };
	struct labels waiter = labels_of("/system.slice/idle.service", 3);
	const struct group *first, *second;

	trends_sample(&snapshot);
	read_page(labels_of(POD "/cri-containerd-aa.scope", 1));
	read_page(labels_of(POD "/cri-containerd-bb.scope", 2));
	gauges.in_flight = 1;
	gauges.oldest_start_ns = now;
	sampled_name_stall(sampled, &waiter);
	pass(4 * NS_PER_S);
	trends_sample(&snapshot);
	assert_verdict(SEVERITY_critical, "; dd[3] in idle.service waits for READ on /mnt");
	groups_add_conn(&groups, conn, "");
	groups_sort(&groups);
	assert_int_equal(groups.count, 2);
	first = groups.sorted[0];
	second = groups.sorted[1];
	assert_string_equal(first->name, "idle.service");
	assert_string_equal(second->name, "pod 1a2b3c4d");
	assert_int_equal(second->latest.read_bytes, 8192);
	assert_int_equal(second->seconds, 4);
	groups_clear(&groups);
}

static void cgroups_have_short_names(void **state)
{
	static const char *const cases[][2] = {
		{ "/kubepods/burstable/pod1a2b3c4d-0000-4000/0123456789abcdef", "pod 1a2b3c4d" },
		{ "/system.slice/docker-0123456789abcdef0123.scope", "docker 0123456789ab" },
		{ "/docker/0123456789abcdef0123", "docker 0123456789ab" },
		{ "/machine.slice/libpod-0123456789abcdef.scope/container", "podman 0123456789ab" },
		{ "/system.slice/slurmstepd.scope/job_77/step_0/user/task_0", "job 77" },
		{ "/system.slice/system-getty.slice/getty@tty1.service", "getty@tty1.service" },
		{ "/system.slice/systemd-udevd.service/udev", "systemd-udevd.service" },
		{ "/user.slice/user-1000.slice/session-3.scope", "user-1000/session-3.scope" },
		{ "/user.slice/user-7.slice/user@7.service/app.slice/a.service",
		  "user-7/a.service" },
		{ "/batch/a", "/batch/a" },
		{ "/", "/" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++)
		assert_string_equal(cgroup_short_name(cases[i][0], NULL).text, cases[i][1]);
}

static void a_cgroup_is_found_however_it_is_typed(void **state)
{
	static const char *const fitting[] = { "/",
					       "/system.slice",
					       "/system.slice/",
					       "/sys/fs/cgroup",
					       "/sys/fs/cgroup/system.slice/slurmstepd.scope/",
					       "system.slice/slurmstepd.scope",
					       "job_77",
					       "job 77" };
	static const char *const others[] = { "/system", "/job_77", "job_7", "job 7", "ob_77" };
	const char *path = "/system.slice/slurmstepd.scope/job_77";

	for (size_t i = 0; i < ARRAY_SIZE(fitting); i++)
		if (!cgroup_is_within(path, NULL, fitting[i]))
			fail_msg("%s", fitting[i]);
	for (size_t i = 0; i < ARRAY_SIZE(others); i++)
		if (cgroup_is_within(path, NULL, others[i]))
			fail_msg("%s", others[i]);
}

static void a_disconnect_passes_the_filter_of_each_who_uses_the_connection(void **state)
{
	const struct event disconnect = { .raw.cause.kind = EVENT_disconnect };
	const struct event slow = { .raw.cause.kind = EVENT_slow };

	read_page(labels_of("/a/b", 7));
	assert_true(filter_has_event(&(struct filter){ .pid = 7 }, conn, &disconnect));
	assert_true(filter_has_event(&(struct filter){ .cgroup = "/a" }, conn, &disconnect));
	assert_false(filter_has_event(&(struct filter){ .pid = 77 }, conn, &disconnect));
	assert_false(filter_has_event(&(struct filter){ .cgroup = "/b" }, conn, &disconnect));
	assert_false(filter_has_event(&(struct filter){ .pid = 7 }, conn, &slow));
}

static void a_text_is_cut_between_characters(void **state)
{
	char text[6] = "a";

	text_append(text, sizeof(text), "%s", "\u20ac\u20ac");
	assert_string_equal(text, "a\u20ac");
}

#define BREAKDOWNS_TEST(name) cmocka_unit_test_setup_teardown(name, set_up, rig_tear_down)

int main(void)
{
	const struct CMUnitTest tests[] = {
		BREAKDOWNS_TEST(short_lived_tenants_add_up_in_bounded_room),
		BREAKDOWNS_TEST(idle_series_make_way_and_look_like_no_traffic),
		BREAKDOWNS_TEST(what_is_nobodys_is_named_so),
		BREAKDOWNS_TEST(the_containers_of_a_pod_are_one_group_and_the_stalled_lead),
		BREAKDOWNS_TEST(cgroups_have_short_names),
		BREAKDOWNS_TEST(a_cgroup_is_found_however_it_is_typed),
		BREAKDOWNS_TEST(a_disconnect_passes_the_filter_of_each_who_uses_the_connection),
		BREAKDOWNS_TEST(a_text_is_cut_between_characters),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
