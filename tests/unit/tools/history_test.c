// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* What a report keeps of a host, and the joining of two ends. tests/fleet/ has whole fleets. */
#include "model_rig.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>

#include "tools/diagnosis/fleet/join.h"
#include "tools/model/trend.h"
#include "tools/views/report/gather.h"
#include "tools/views/report/report.h"

#define HOUR_NS (3600 * NS_PER_S)
#define CHRISTMAS_NS (1798156800 * NS_PER_S)

/* One end of a connection, and its history. */
static struct end {
	struct snapshot snapshot;
	struct gatherer gatherer;
	struct sampler sampler;
	struct sampled_conn *conn;
	int64_t wall_offset_ns;
} ends[2];
static struct fleet fleet;
static struct draft draft;

static void open_ends(int64_t servers_lead_ns)
{
	const struct description descriptions[] = {
		{ .name = "c", .local = "192.0.2.2", .peer = "192.0.2.1:20049" },
		{ .name = "c",
		  .local = "192.0.2.1:20049",
		  .peer = "192.0.2.2",
		  .role = RDMASCOPE_SERVER }
	};

	for (int role = 0; role < RDMASCOPE_NR_ROLES; role++) {
		struct history *history = fleet_add_host(&fleet);
		struct end *end = &ends[role];

		*end = (struct end){
			.sampler = { diagnose, &end->snapshot, .nr_sources = 1,
				     .sources = { { .name = "nfs" } } },
			.snapshot = { .listener = gather_event, .listener_arg = &end->gatherer },
			.wall_offset_ns = (int64_t)CHRISTMAS_NS + role * servers_lead_ns
		};
		end->gatherer = (struct gatherer){ history, &end->snapshot, MAX_HOST_INCIDENTS };
		text_copy(history->host.name, sizeof(history->host.name), role ? "filer" : "node");
		end->conn = sampler_conn(&end->sampler, end->sampler.sources, &descriptions[role]);
	}
	now = 0;
}

static void pass_at_both(int seconds)
{
	for (int i = 0; i < 2 * seconds; i++) {
		struct end *end = &ends[i % 2];

		now += i % 2 ? 0 : NS_PER_S;
		sampler_begin(&end->sampler, now, end->wall_offset_ns);
		sampled_add_gauges(end->conn, &(struct gauges){ .state = CONN_up }, now);
		sampler_end(&end->sampler);
		trends_sample(&end->snapshot);
		gather_refresh(&end->gatherer);
	}
}

static void report_at(enum rdmascope_role role, struct cause cause, uint64_t duration_ns)
{
	const struct raw_event event = { .time_ns = now,
					 .cause = cause,
					 .stage_ns = { duration_ns } };

	sampler_send_for(&ends[role].sampler, ends[role].conn,
			 (struct input){ INPUT_event, .event = &event });
}

static void break_with_a_bad_key(void)
{
	pass_at_both(20);
	report_at(RDMASCOPE_CLIENT,
		  (struct cause){ .kind = EVENT_disconnect, .note = NOTE_no_cause }, 0);
	report_at(RDMASCOPE_SERVER,
		  (struct cause){ .kind = EVENT_wc_error, .status = RDMASCOPE_WC_REM_ACCESS_ERR },
		  0);
	pass_at_both(1);
}

static void join_ends(void)
{
	pass_at_both(10);
	for (int role = 0; role < RDMASCOPE_NR_ROLES; role++)
		gather_finish(&ends[role].gatherer);
	fleet_join(&fleet);
	report_write(
		&(struct document){ &document_as_text,
				    draft_open(&draft, &(struct page){ .width = PAGE_UNLIMITED }) },
		&fleet);
	draft_close(&draft);
	fleet_clear(&fleet);
	for (int role = 0; role < RDMASCOPE_NR_ROLES; role++) {
		sampler_clear(&ends[role].sampler);
		snapshot_clear(&ends[role].snapshot);
	}
}

static void a_request_that_both_recorded_sets_the_clocks(void **state)
{
	const struct cause slow = { .kind = EVENT_slow, .has_xid = true, .xid = 0x1234 };

	open_ends(-5 * (int64_t)HOUR_NS);
	break_with_a_bad_key();
	report_at(RDMASCOPE_CLIENT, slow, 3 * NS_PER_S);
	report_at(RDMASCOPE_SERVER, slow, 2 * NS_PER_S);
	join_ends();
	assert_contains(draft.text, "The clock is 300min ");
	assert_contains(draft.text, "(no cause was visible)\n   Other end   at the server filer: "
				    "peer refuses access: REM_ACCESS_ERR");
	assert_contains(draft.text, "xid=0x00001234 took 3.00s here; at the server it took 2.00s");
	free(draft.text);
}

static void without_one_that_is_a_guess_and_says_so(void **state)
{
	open_ends(90 * NS_PER_S);
	break_with_a_bad_key();
	join_ends();
	assert_contains(draft.text, "by a guess that lines its recording up");
	assert_contains(draft.text, "at the server filer: peer refuses access");
	free(draft.text);
}

static void one_pair_of_incidents_hours_apart_is_not_joined(void **state)
{
	open_ends(5 * HOUR_NS);
	break_with_a_bad_key();
	join_ends();
	assert_null(strstr(draft.text, "Other end"));
	free(draft.text);
}

/* Under the sanitizers this also holds that the first incident is freed. */
static void a_report_that_starts_again_opens_its_incident_again(void **state)
{
	open_ends(0);
	break_with_a_bad_key();
	gather_start(&ends[RDMASCOPE_CLIENT].gatherer);
	pass_at_both(1);
	assert_int_equal(fleet.hosts[RDMASCOPE_CLIENT]->nr_incidents, 2);
	join_ends();
	free(draft.text);
}

static void two_ends_that_blame_each_other_have_one_undecided_incident(void **state)
{
	const struct cause refusal = { .kind = EVENT_wc_error,
				       .status = RDMASCOPE_WC_RNR_RETRY_EXC_ERR };

	open_ends(0);
	pass_at_both(20);
	report_at(RDMASCOPE_CLIENT, refusal, 0);
	report_at(RDMASCOPE_SERVER, refusal, 0);
	pass_at_both(1);
	assert_int_equal(fleet.hosts[RDMASCOPE_CLIENT]->incidents[0]->blame, BLAME_peer);
	assert_int_equal(fleet.hosts[RDMASCOPE_SERVER]->incidents[0]->blame, BLAME_peer);
	join_ends();
	assert_contains(draft.text, "1 incident: ");
	assert_contains(draft.text, "undecided between node and filer");
	free(draft.text);
}

static void a_server_that_hangs_up_for_lost_packets_is_not_the_suspect(void **state)
{
	open_ends(0);
	pass_at_both(20);
	report_at(RDMASCOPE_CLIENT,
		  (struct cause){ .kind = EVENT_disconnect,
				  .err = ECONNABORTED,
				  .note = NOTE_no_cause,
				  .breaks = true },
		  0);
	report_at(RDMASCOPE_SERVER,
		  (struct cause){ .kind = EVENT_wc_error,
				  .status = RDMASCOPE_WC_RETRY_EXC_ERR,
				  .breaks = true },
		  0);
	pass_at_both(1);
	assert_int_equal(fleet.hosts[RDMASCOPE_CLIENT]->incidents[0]->blame, BLAME_peer);
	join_ends();
	assert_contains(draft.text, "fabric between node and filer");
	free(draft.text);
}

static void of_too_many_incidents_the_worst_and_the_newest_stay(void **state)
{
	struct history history = {};
	struct gatherer gatherer = { &history, .most_incidents = 1000 };

	for (int i = 0; i < 5000; i++)
		*gather_new_incident(&gatherer) = (struct host_incident){
			.start_ns = i, .severity = i == 7 ? SEVERITY_critical : SEVERITY_warning
		};
	gather_finish(&gatherer);
	assert_int_equal(history.nr_incidents, 1000);
	assert_int_equal(history.nr_left_out, 4000);
	assert_int_equal(history.incidents[0]->start_ns, 7);
	assert_int_equal(history.incidents[1]->start_ns, 4001);
	assert_int_equal(history.incidents[999]->start_ns, 4999);
	history_clear(&history);
}

static void add_second(struct series *series, uint64_t second, float requests, float longest_ns)
{
	series_add(series,
		   &(struct point){ second * NS_PER_S,
				    { 1, requests, .longest_ns = longest_ns },
				    .has_pause = !requests },
		   100);
}

static void a_series_keeps_its_totals_and_the_time_of_each_change(void **state)
{
	struct series series = {};

	for (uint64_t second = 1; second <= 10000; second++)
		add_second(&series, second, second > 5050 && second <= 5056 ? 0 : 100,
			   second == 5056 ? 6e9F : 0);
	assert_in_range(series.count, 100, 110);
	assert_int_equal(lrintf(series_sum(&series, 0, UINT64_MAX).requests), 100 * (10000 - 6));
	assert_true(series_sum(&series, 5055 * NS_PER_S, 5056 * NS_PER_S).longest_ns == 6e9F);
	assert_true(series_has_work(&series, 5000 * NS_PER_S, 5001 * NS_PER_S));
	assert_false(series_has_work(&series, 5051 * NS_PER_S, 5054 * NS_PER_S));
	free(series.points);
}

static void an_earlier_fault_does_not_change_the_usual_latency(void **state)
{
	struct series series = {};

	for (uint64_t second = 1; second <= 60; second++) {
		float latency_ns = second > 20 && second <= 45 ? 300e6F : 50e6F;

		series_add(&series,
			   &(struct point){ second * NS_PER_S,
					    { 1, 8, .timed = 8, .duration_ns = 8 * latency_ns } },
			   100);
	}
	assert_int_equal(lrint(series_median_latency_ns(&series, 0, 60 * NS_PER_S) / 1e6), 50);
	assert_int_equal(
		lrint(series_median_latency_ns(&series, 15 * NS_PER_S, 50 * NS_PER_S) / 1e6), 300);
	assert_true(isnan(series_median_latency_ns(&series, 70 * NS_PER_S, 80 * NS_PER_S)));
	free(series.points);
}

static void a_bursty_series_stays_small_and_is_no_proof_of_work(void **state)
{
	struct series series = {};

	for (uint64_t second = 1; second <= 10000; second++)
		add_second(&series, second, (float)(second % 2), 0);
	assert_in_range(series.count, 100, 1500);
	for (uint64_t second = 2; second <= 10000; second += 2)
		assert_false(series_has_work(&series, second * NS_PER_S - 600 * NS_PER_MS,
					     second * NS_PER_S - 400 * NS_PER_MS));
	free(series.points);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_request_that_both_recorded_sets_the_clocks),
		cmocka_unit_test(without_one_that_is_a_guess_and_says_so),
		cmocka_unit_test(one_pair_of_incidents_hours_apart_is_not_joined),
		cmocka_unit_test(a_report_that_starts_again_opens_its_incident_again),
		cmocka_unit_test(two_ends_that_blame_each_other_have_one_undecided_incident),
		cmocka_unit_test(a_server_that_hangs_up_for_lost_packets_is_not_the_suspect),
		cmocka_unit_test(of_too_many_incidents_the_worst_and_the_newest_stay),
		cmocka_unit_test(a_series_keeps_its_totals_and_the_time_of_each_change),
		cmocka_unit_test(an_earlier_fault_does_not_change_the_usual_latency),
		cmocka_unit_test(a_bursty_series_stays_small_and_is_no_proof_of_work),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
