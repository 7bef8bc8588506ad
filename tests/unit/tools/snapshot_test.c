// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Rows, their members, their lives and their rates. */
#include "model_rig.h"

#include <math.h>

#include "tools/model/paths.h"
#include "tools/model/trend.h"

static void the_suppressed_count_comes_once_when_the_window_ends(void **state)
{
	report((struct cause){ .kind = EVENT_disconnect });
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
	snapshot_begin(&snapshot, now, 0);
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

static void a_row_that_was_given_up_stays_until_its_name_is_up_again(void **state)
{
	struct row *lost = add_row(0, "given up");

	lost->was_given_up = true;
	pass(NS_PER_S);
	pass(10 * CLOSED_ROW_LIFE_NS);
	assert_int_equal(HASH_COUNT(snapshot.rows), 2);
	assert_int_equal(lost->state, CONN_given_up);
	row = lost;
	gauges.state = CONN_unknown;
	pass(NS_PER_S);
	assert_verdict(STUCK, "given up");
	gauges.state = CONN_up;
	pass(INCIDENT_QUIET_NS);
	assert_verdict(RECOVERED, "recovered; was down");
}

static void set_path(struct row *of, char *target, bool inaccessible)
{
	row_set_paths(of, &(struct path_to){ target, inaccessible }, 1);
}

static void pass_with_second_path(struct row *second, enum conn_state second_state)
{
	snapshot_begin(&snapshot, now += NS_PER_S, 0);
	row_add_member(row, &gauges, now);
	row_add_member(second, &(struct gauges){ .state = second_state }, now);
	snapshot_settle(&snapshot);
}

static void assert_paths(uint32_t up, uint32_t down)
{
	size_t count;
	struct target_paths *targets = paths_count(snapshot.rows, &count);

	assert_int_equal(count, 1);
	assert_int_equal(targets->up, up);
	assert_int_equal(targets->down, down);
	free(targets);
}

static void an_inaccessible_path_is_trouble_only_if_it_leaves_none(void **state)
{
	struct row *second = add_row(0, "b");

	set_path(add_row(0, "closed"), "/dev/disk", false);
	set_path(row, "/dev/disk", true);
	set_path(second, "/dev/disk", false);
	pass_with_second_path(second, CONN_up);
	assert_paths(1, 1);
	assert_int_equal(severity_of(row), HEALTHY);
	pass_with_second_path(second, CONN_down);
	assert_paths(0, 2);
	assert_verdict(STUCK, "no accessible path");
}

static void a_path_that_was_given_up_does_not_count_for_the_next_disk_of_that_name(void **state)
{
	struct row *lost = add_row(0, "given up");

	lost->was_given_up = true;
	set_path(lost, "/dev/disk", false);
	set_path(row, "/dev/disk", false);
	pass(NS_PER_S);
	assert_paths(1, 1);
	row->targets_id = lost->targets_id + 1;
	assert_paths(1, 0);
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

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(the_suppressed_count_comes_once_when_the_window_ends),
		TEST(members_add_up_and_the_oldest_request_counts),
		TEST(a_closed_row_goes_after_five_minutes),
		TEST(a_row_that_was_given_up_stays_until_its_name_is_up_again),
		TEST(an_inaccessible_path_is_trouble_only_if_it_leaves_none),
		TEST(a_path_that_was_given_up_does_not_count_for_the_next_disk_of_that_name),
		TEST(a_full_source_counts_its_loss_and_crowds_out_no_other),
		TEST(rates_and_quantiles_cover_the_last_interval),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
