// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* The model and the verdicts, fed as a source would feed them, on a clock of our own. */
#include "unit.h"

#include <errno.h>
#include <math.h>

#include "tools/model/incident.h"
#include "tools/model/names.h"
#include "tools/model/trend.h"
#include "tools/views/verdict.h"

static struct snapshot snapshot;
static struct row *row;
static struct gauges gauges;
static uint64_t now;

static void pass(uint64_t ns)
{
	now += ns;
	snapshot_begin(&snapshot, now);
	row_add_member(row, &gauges, now);
	snapshot_settle(&snapshot);
}

static struct row *add_row(int source, const char *name)
{
	return snapshot_row(&snapshot, &snapshot.sources[source], RDMASCOPE_CLIENT, name);
}

static int set_up(void **state)
{
	snapshot = (struct snapshot){ .nr_sources = 2, .error_interval_ns = 5 * NS_PER_S };
	snapshot.sources[0].knows[RDMASCOPE_CLIENT] = KNOWS_BASICS;
	gauges = (struct gauges){ .credits = 16 };
	now = 0;
	row = add_row(0, "a");
	pass(100 * NS_PER_S);
	return 0;
}

static int tear_down(void **state)
{
	snapshot_clear(&snapshot);
	return 0;
}

static void report(struct cause cause)
{
	row->totals.reported[cause.kind]++;
	snapshot_report(&snapshot, row, &(struct report){ .time_ns = now, .cause = cause });
}

static void assert_verdict(enum severity severity, const char *words)
{
	struct verdict verdict = verdict_of(&snapshot, row);

	assert_contains(verdict.line.text, words);
	assert_int_equal(severity_of(row), severity);
}

static const struct cause access_error = { EVENT_wc_error, .status = WC_REM_ACCESS_ERR };
static const struct cause disconnect = { EVENT_disconnect, .err = ECONNRESET };

static void flushes_alone_are_no_trouble(void **state)
{
	row->totals.flushed[RDMASCOPE_OPCODE_recv] = 128;
	gauges.down = true;
	pass(NS_PER_S);
	assert_int_equal(severity_of(row), HEALTHY);
}

static void the_first_cause_stays_and_flushes_fold_behind_it(void **state)
{
	row->totals.flushed[RDMASCOPE_OPCODE_recv] = 5;
	pass(NS_PER_S);
	report(access_error);
	report((struct cause){ EVENT_connect_error, .err = ECONNREFUSED });
	row->totals.flushed[RDMASCOPE_OPCODE_recv] += 120;
	pass(NS_PER_S);
	assert_verdict(FAILING, "peer refuses access");
	assert_verdict(FAILING, "then 120 flushes, 1 more event");
	pass(INCIDENT_QUIET_NS);
	assert_verdict(RECOVERED, "recovered; peer refuses access");
}

static void trouble_after_recovery_has_its_own_cause(void **state)
{
	report(access_error);
	pass(NS_PER_S);
	pass(INCIDENT_QUIET_NS);
	report(disconnect);
	pass(NS_PER_S);
	assert_verdict(FAILING, "disconnected");
}

static void a_completion_just_after_the_disconnect_is_its_cause(void **state)
{
	report(disconnect);
	pass(NS_PER_MS);
	report(access_error);
	assert_verdict(FAILING, "peer refuses access");
}

static void a_bounce_hides_no_failure(void **state)
{
	report((struct cause){ EVENT_alignment_violation });
	pass(NS_PER_S);
	assert_verdict(SLOWED, "bouncing buffers");
	report((struct cause){ EVENT_sgerr, .err = EREMOTEIO });
	assert_verdict(FAILING, "peer-to-peer");
}

static void a_stall_begins_after_two_seconds_and_is_remembered(void **state)
{
	gauges = (struct gauges){ .oldest_start_ns = now, .in_flight = 1, .credits = 16 };
	pass(STALL_NS);
	assert_int_equal(severity_of(row), HEALTHY);
	pass(NS_PER_S);
	assert_verdict(STUCK, "stalled: a request has waited 3.00s");
	gauges.in_flight = 16;
	pass(NS_PER_S);
	assert_verdict(STUCK, "stalled, out of credits");
	gauges = (struct gauges){};
	pass(INCIDENT_QUIET_NS);
	assert_verdict(RECOVERED, "was stalled for at least 4.00s");
}

static void a_connection_that_stays_down_is_not_recovered(void **state)
{
	report(disconnect);
	gauges = (struct gauges){ .down = true, .in_flight = 1 };
	pass(NS_PER_S);
	pass(10 * INCIDENT_QUIET_NS);
	assert_verdict(STUCK, "reconnecting; disconnected");
}

static void the_suppressed_count_comes_once_when_the_window_ends(void **state)
{
	report(disconnect);
	row->totals.suppressed[EVENT_disconnect] = 90;
	pass(4 * NS_PER_S);
	assert_int_equal(row->nr_events, 1);
	pass(NS_PER_S);
	pass(NS_PER_S);
	assert_int_equal(row->nr_events, 2);
	assert_int_equal(row_event(row, 0)->count, 90);
}

static void members_add_up_and_the_oldest_request_counts(void **state)
{
	snapshot_begin(&snapshot, now);
	row_add_member(row, &(struct gauges){ now - 700, 2, 16 }, now);
	row_add_member(row, &(struct gauges){ now - 300, 3, 16 }, now);
	assert_int_equal(row->in_flight, 5);
	assert_int_equal(row->credits, 32);
	assert_int_equal(row->oldest_age_ns, 700);
}

static void a_closed_row_goes_after_five_minutes(void **state)
{
	add_row(0, "closed");
	pass(NS_PER_S);
	pass(CLOSED_ROW_LIFE_NS - 1);
	assert_int_equal(HASH_COUNT(snapshot.rows), 2);
	pass(1);
	assert_int_equal(HASH_COUNT(snapshot.rows), 1);
}

static void a_full_source_counts_its_loss_and_crowds_out_no_other(void **state)
{
	char name[16];

	for (int i = 1; i < MAX_ROWS; i++) {
		text_format(name, sizeof(name), "%d", i);
		assert_non_null(add_row(0, name));
	}
	assert_null(add_row(0, "one more"));
	assert_non_null(add_row(1, "one more"));
	pass(NS_PER_S);
	assert_int_equal(snapshot_lost(&snapshot), MAX_ROWS / 16);
	assert_non_null(add_row(0, "one more"));
	assert_ptr_equal(add_row(0, "a"), row);
}

static void rates_and_quantiles_cover_the_last_interval(void **state)
{
	row->totals.latency[RDMASCOPE_OP_read][20] = 1000;
	trends_sample(&snapshot);
	assert_true(isnan(trend_value(row, MEASURE_requests, 0)));
	row->totals.latency[RDMASCOPE_OP_write][3] = 100;
	pass(2 * NS_PER_S);
	trends_sample(&snapshot);
	assert_float_equal(trend_value(row, MEASURE_requests, 0), 50, 0);
	assert_float_equal(trend_value(row, MEASURE_p50, 0), 6000, 0);
	pass(NS_PER_S);
	trends_sample(&snapshot);
	assert_true(isnan(trend_value(row, MEASURE_p50, 0)));
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(flushes_alone_are_no_trouble),
		TEST(the_first_cause_stays_and_flushes_fold_behind_it),
		TEST(trouble_after_recovery_has_its_own_cause),
		TEST(a_completion_just_after_the_disconnect_is_its_cause),
		TEST(a_bounce_hides_no_failure),
		TEST(a_stall_begins_after_two_seconds_and_is_remembered),
		TEST(a_connection_that_stays_down_is_not_recovered),
		TEST(the_suppressed_count_comes_once_when_the_window_ends),
		TEST(members_add_up_and_the_oldest_request_counts),
		TEST(a_closed_row_goes_after_five_minutes),
		TEST(a_full_source_counts_its_loss_and_crowds_out_no_other),
		TEST(rates_and_quantiles_cover_the_last_interval),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
