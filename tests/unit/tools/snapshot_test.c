// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Connections, their gauges, their lifetimes and their rates. */
#include "model_rig.h"

#include <math.h>

#include "tools/model/paths.h"
#include "tools/model/trend.h"

static void the_suppressed_count_comes_once_when_the_window_ends(void **state)
{
	add_error((struct cause){ .kind = EVENT_disconnect });
	sample->gains.suppressed[EVENT_disconnect] = 90;
	pass(4 * NS_PER_S);
	assert_int_equal(conn->nr_events, 1);
	pass(NS_PER_S);
	pass(NS_PER_S);
	assert_int_equal(conn->nr_events, 2);
	assert_int_equal(conn_event(conn, 0)->count, 90);
}

static void members_add_up_and_the_oldest_request_counts(void **state)
{
	sampler_begin(&sampler, now, 0);
	sampled_add_gauges(sampled, &(struct gauges){ now - 700, 2, 16 }, now);
	sampled_add_gauges(sampled, &(struct gauges){ now - 300, 3, 16 }, now);
	sampler_end(&sampler);
	assert_int_equal(conn->gauges.in_flight, 5);
	assert_int_equal(conn->gauges.credits, 32);
	assert_int_equal(conn->gauges.oldest_age_ns, 700);
}

static void a_closed_conn_goes_after_five_minutes(void **state)
{
	add_conn(0, "closed");
	pass(NS_PER_S);
	pass(CLOSED_CONN_LIFE_NS - 1);
	assert_int_equal(HASH_COUNT(snapshot.conns), 2);
	pass(1);
	assert_int_equal(HASH_COUNT(snapshot.conns), 1);
}

static void a_closed_conn_that_opens_again_keeps_its_totals_and_counts_once(void **state)
{
	struct sampled_conn *again;

	add_conn(1, "b")->sample.gains.reconnects = 3;
	pass(NS_PER_S);
	again = add_conn(1, "b");
	again->holders = 1;
	again->sample.gains.reconnects = 2;
	pass(CLOSED_CONN_LIFE_NS);
	assert_int_equal(model_of(again)->totals.reconnects, 5);
	assert_int_equal(sampler.sources[1].nr_conns, 1);
}

static void a_conn_that_was_given_up_stays_until_its_name_is_up_again(void **state)
{
	struct sampled_conn *lost = add_conn(0, "given up");

	lost->gauges.was_given_up = true;
	pass(NS_PER_S);
	pass(10 * CLOSED_CONN_LIFE_NS);
	assert_int_equal(HASH_COUNT(snapshot.conns), 2);
	assert_int_equal(model_of(lost)->gauges.state, CONN_given_up);
	sampled = lost;
	gauges.state = CONN_unknown;
	pass(NS_PER_S);
	assert_verdict(SEVERITY_warning, "given up");
	gauges.state = CONN_up;
	pass(QUIET_NS);
	assert_verdict(SEVERITY_ok, "recovered; was down");
}

static void set_path(struct sampled_conn *of, char *target, bool inaccessible)
{
	paths_add(&of->paths, (struct path_to){ .target = target, .inaccessible = inaccessible });
}

static void pass_with_second_path(struct sampled_conn *second, enum conn_state second_state)
{
	sampler_begin(&sampler, now += NS_PER_S, 0);
	sampled_add_gauges(sampled, &gauges, now);
	sampled_add_gauges(second, &(struct gauges){ .state = second_state }, now);
	sampler_end(&sampler);
}

static void assert_paths(uint32_t up, uint32_t down)
{
	size_t count;
	struct target_paths *targets = paths_count(snapshot.conns, &count);

	assert_int_equal(count, 1);
	assert_int_equal(targets->up, up);
	assert_int_equal(targets->down, down);
	free(targets);
}

static void an_inaccessible_path_is_trouble_only_if_it_leaves_none(void **state)
{
	struct sampled_conn *second = add_conn(0, "b");

	set_path(add_conn(0, "closed"), "/dev/disk", false);
	set_path(sampled, "/dev/disk", true);
	set_path(second, "/dev/disk", false);
	pass_with_second_path(second, CONN_up);
	assert_paths(1, 1);
	assert_int_equal(severity_of(conn), SEVERITY_ok);
	pass_with_second_path(second, CONN_down);
	assert_paths(0, 2);
	assert_verdict(SEVERITY_warning, "no accessible path");
}

static void a_path_that_was_given_up_does_not_count_for_the_next_disk_of_that_name(void **state)
{
	struct sampled_conn *lost = add_conn(0, "given up");

	lost->gauges.was_given_up = true;
	set_path(lost, "/dev/disk", false);
	set_path(sampled, "/dev/disk", false);
	pass(NS_PER_S);
	assert_paths(1, 1);
	assert_int_equal(severity_of(model_of(lost)), SEVERITY_warning);
	sample->info.targets_id = lost->sample.info.targets_id + 1;
	pass(NS_PER_S);
	assert_paths(1, 0);
}

static void a_full_source_counts_its_loss_and_crowds_out_no_other(void **state)
{
	char name[16];

	for (int i = 1; i < MAX_CONNS; i++) {
		text_format(name, sizeof(name), "%d", i);
		assert_non_null(add_conn(0, name));
	}
	assert_null(add_conn(0, "one more"));
	assert_non_null(add_conn(1, "one more"));
	pass(NS_PER_S);
	assert_int_equal(snapshot_lost(&snapshot), MAX_CONNS / 16);
	assert_non_null(add_conn(0, "one more"));
	assert_ptr_equal(add_conn(0, "a"), sampled);
}

static void rates_and_quantiles_cover_the_last_interval(void **state)
{
	sample->gains.latency[RDMASCOPE_OP_read][20] = 1000;
	pass(NS_PER_S);
	trends_sample(&snapshot);
	assert_true(isnan(trend_value(conn, MEASURE_requests, 0)));
	sample->gains.latency[RDMASCOPE_OP_write][3] = 100;
	pass(2 * NS_PER_S);
	trends_sample(&snapshot);
	assert_float_equal(trend_value(conn, MEASURE_requests, 0), 50, 0);
	assert_float_equal(trend_value(conn, MEASURE_p50, 0), 6000, 0);
	pass(NS_PER_S);
	trends_sample(&snapshot);
	assert_true(isnan(trend_value(conn, MEASURE_p50, 0)));
}

static void a_standby_path_is_down_only_if_it_should_have_taken_over(void **state)
{
	struct sampled_conn *second = add_conn(0, "b");

	paths_add(&sampled->paths,
		  (struct path_to){ "/dev/disk", .inaccessible = true, .is_standby = true });
	set_path(second, "/dev/disk", false);
	pass_with_second_path(second, CONN_up);
	assert_paths(1, 0);
	pass_with_second_path(second, CONN_given_up);
	assert_paths(0, 2);
	assert_int_equal(severity_of(model_of(second)), SEVERITY_critical);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(the_suppressed_count_comes_once_when_the_window_ends),
		TEST(members_add_up_and_the_oldest_request_counts),
		TEST(a_closed_conn_goes_after_five_minutes),
		TEST(a_closed_conn_that_opens_again_keeps_its_totals_and_counts_once),
		TEST(a_conn_that_was_given_up_stays_until_its_name_is_up_again),
		TEST(an_inaccessible_path_is_trouble_only_if_it_leaves_none),
		TEST(a_path_that_was_given_up_does_not_count_for_the_next_disk_of_that_name),
		TEST(a_full_source_counts_its_loss_and_crowds_out_no_other),
		TEST(rates_and_quantiles_cover_the_last_interval),
		TEST(a_standby_path_is_down_only_if_it_should_have_taken_over),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
