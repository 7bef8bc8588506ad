// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* A load's faults, and exactly which events each gives. */
#include <math.h>
#include <stdlib.h>

#include "rpc_rig.h"
#include "tools/load/load.h"
#include "tools/load/pattern.h"

#define COUNT 200
#define BAD(side, event) tapped_##side.bad[RDMASCOPE_EVENT_##event]
#define LAST_STATUS(side, event) tapped_##side.last_bad[RDMASCOPE_EVENT_##event].status

static const struct load_options shapes[] = {
	{ .op = LOAD_MIX, .size = 2, .depth = 1, .conns = 1 },
	{ .op = LOAD_MIX, .size = 100, .depth = 64, .conns = 1 },
	{ .op = LOAD_READ, .size = 4097, .depth = 64, .conns = 3 },
	{ .op = LOAD_WRITE, .size = 65536, .depth = 16, .conns = 2 },
	{ .op = LOAD_MIX, .size = 300000, .depth = 2, .conns = 7 },
	/* These have no payload to plant a fault in. */
	{ .op = LOAD_NULL, .depth = 64, .conns = 2 },
	{ .op = LOAD_MIX, .depth = 1, .conns = 40 },
};

#define SHAPES (shapes + ARRAY_SIZE(shapes))
#define SHAPES_WITH_PAYLOAD (SHAPES - 2)

static struct worker worker;

/* The server's copy of the pattern is wrong at @wrong_byte, unless that is 0. */
static void run_load(struct load_options options, const char *fault, const char *other_fault,
		     size_t wrong_byte)
{
	static const atomic_bool interrupted;
	static struct load load;
	size_t extent = pattern_extent(options.size);
	char *pattern = pattern_create(extent), *served = pattern_create(extent);

	options.name = "unit";
	options.count = COUNT;
	assert_int_equal(fault ? fault_schedule_add(&options.faults, fault) : 0, 0);
	assert_int_equal(other_fault ? fault_schedule_add(&options.faults, other_fault) : 0, 0);
	load = (struct load){ &options, &interrupted, .nr_workers = 1, .started_ns = now_ns() };
	load_describe(&load, pattern);
	workload_pattern.set_up(&load.target);
	served[wrong_byte] ^= wrong_byte != 0;
	load.service.data = served;
	worker = (struct worker){ .load = &load };
	assert_int_equal(fabric_soft_open(&worker.fabric), 0);
	worker.loop.fabric = worker.fabric;
	tap_attach(&worker.loop);
	assert_int_equal(worker_prepare(&worker), 0);
	worker_run(&worker);
	load.options = NULL;
	free(pattern);
	free(served);
	assert_int_equal(tapped_client.requests, COUNT);
}

static void run_as_planted(const struct load_options *shape, const char *fault, const char *other)
{
	run_load(*shape, fault, other, 0);
	assert_int_equal(worker.results.surprises, 0);
	assert_int_equal(tapped_client.unexplained + tapped_server.failed, 0);
	assert_int_equal(tapped_client.bytes, (COUNT - tapped_client.failed) * shape->size);
}

static void healthy_load_emits_no_error_and_no_flush(void **state)
{
	for (const struct load_options *shape = shapes; shape < SHAPES; shape++) {
		run_as_planted(shape, NULL, NULL);
		assert_int_equal(tapped_errors(&tapped_client) + tapped_errors(&tapped_server), 0);
		assert_int_equal(tapped_client.good[RDMASCOPE_EVENT_post_send], COUNT);
		assert_int_equal(tapped_client.good[RDMASCOPE_EVENT_disconnect], shape->conns);
		assert_int_equal(tapped_client.bounced_bytes, 0);
		assert_int_equal(tapped_server.requests, COUNT);
	}
	assert_string_equal(tapped_client.last_name, "unit/soft#0");
	assert_string_equal(tapped_server.last_name, "unit/soft<-local");
}

static void expect_map_fault(const char *fault, enum rdmascope_event event, int status)
{
	for (const struct load_options *shape = shapes; shape < SHAPES_WITH_PAYLOAD; shape++) {
		run_as_planted(shape, fault, NULL);
		assert_int_equal(tapped_client.bad[event], COUNT / 5);
		assert_int_equal(tapped_client.last_bad[event].status, status);
		assert_int_equal(tapped_client.failed, COUNT / 5);
		assert_int_equal(tapped_errors(&tapped_client) + tapped_errors(&tapped_server),
				 COUNT / 5);
	}
}

static void each_map_fault_gives_its_one_event(void **state)
{
	expect_map_fault("p2p:5", RDMASCOPE_EVENT_sgerr, EREMOTEIO);
	expect_map_fault("dma:5", RDMASCOPE_EVENT_sgerr, EIO);
	expect_map_fault("short-map:5", RDMASCOPE_EVENT_maperr, EIO);
}

static void unaligned_gives_violations_and_no_error(void **state)
{
	for (const struct load_options *shape = shapes; shape < SHAPES_WITH_PAYLOAD; shape++) {
		run_as_planted(shape, "unaligned:5", NULL);
		assert_int_equal(tapped_client.bounced_bytes, COUNT / 5 * shape->size);
		assert_int_equal(tapped_errors(&tapped_client) + tapped_errors(&tapped_server), 0);
	}
}

static void post_gives_one_post_error_and_one_reconnect(void **state)
{
	for (const struct load_options *shape = shapes; shape < SHAPES; shape++) {
		run_as_planted(shape, "post:5", NULL);
		assert_int_equal(BAD(client, post_send), COUNT / 5);
		assert_int_equal(LAST_STATUS(client, post_send), ENOMEM);
		assert_int_equal(tapped_client.reconnects, COUNT / 5);
		assert_int_equal(tapped_errors(&tapped_client) - BAD(client, disconnect),
				 COUNT / 5);
		assert_int_equal(tapped_errors(&tapped_server), 0);
	}
}

static void rkey_gives_one_access_error_and_one_reconnect(void **state)
{
	for (const struct load_options *shape = shapes; shape < SHAPES; shape++) {
		run_as_planted(shape, "rkey:5", NULL);
		assert_int_equal(tapped_errors(&tapped_server) - tapped_server.flushes, COUNT / 5);
		assert_int_equal(LAST_STATUS(server, wc), RDMASCOPE_WC_REM_ACCESS_ERR);
		assert_int_equal(tapped_server.requests, COUNT);
		assert_int_equal(tapped_client.reconnects, COUNT / 5);
		assert_int_equal(tapped_errors(&tapped_client) - tapped_client.flushes,
				 BAD(client, disconnect));
		assert_true(tapped_client.flushes >= COUNT / 5 &&
			    tapped_server.flushes >= COUNT / 5);
	}
}

static void post_and_rkey_together_never_share_a_reconnect(void **state)
{
	for (const struct load_options *shape = shapes; shape < SHAPES; shape++) {
		run_as_planted(shape, "rkey:1", "post:2");
		assert_int_equal(BAD(client, post_send), COUNT / 2);
		assert_int_equal(BAD(server, wc), COUNT / 2);
		assert_int_equal(tapped_client.reconnects, COUNT);
	}
}

static void one_wrong_byte_is_noticed_in_either_direction(void **state)
{
	struct load_options shape = { .size = 300000, .depth = 4, .conns = 1 };

	for (shape.op = LOAD_READ; shape.op <= LOAD_WRITE; shape.op++) {
		run_load(shape, NULL, NULL, shape.size - 1);
		assert_int_equal(worker.results.surprises, COUNT);
		assert_int_equal(worker.results.surprise_status, -EILSEQ);
	}
}

static void earlier_kind_wins_where_two_strike(void **state)
{
	struct fault_schedule schedule = {};

	assert_int_equal(fault_schedule_add(&schedule, "STALL:2"), 0);
	assert_int_equal(fault_schedule_add(&schedule, "Short-Map:3"), 0);
	assert_int_equal(fault_schedule_strike(&schedule, 1), NR_FAULTS);
	assert_int_equal(fault_schedule_strike(&schedule, 4), FAULT_STALL);
	assert_int_equal(fault_schedule_strike(&schedule, 6), FAULT_SHORT_MAP);
}

static void percentiles_are_within_a_bucket(void **state)
{
	static struct results results;

	assert_true(isnan(results_percentile(&results, 0.5)));
	for (results.requests = 0; results.requests < 1000; results.requests++)
		results_latency(&results, (results.requests + 1) * 1000);
	assert_in_range(results_percentile(&results, 0.5), 500000, 516000);
	assert_in_range(results_percentile(&results, 0.9), 900000, 929000);
	assert_int_equal(results_percentile(&results, 1), 1000000);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(healthy_load_emits_no_error_and_no_flush),
		cmocka_unit_test(each_map_fault_gives_its_one_event),
		cmocka_unit_test(unaligned_gives_violations_and_no_error),
		cmocka_unit_test(post_gives_one_post_error_and_one_reconnect),
		cmocka_unit_test(rkey_gives_one_access_error_and_one_reconnect),
		cmocka_unit_test(post_and_rkey_together_never_share_a_reconnect),
		cmocka_unit_test(one_wrong_byte_is_noticed_in_either_direction),
		cmocka_unit_test(earlier_kind_wins_where_two_strike),
		cmocka_unit_test(percentiles_are_within_a_bucket),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
