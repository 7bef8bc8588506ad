// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * From stats entries to connections, over a map of one stats entry that stands in for the kernel's.
 */
#include "model_rig.h"

#include <bpf/bpf.h>
#include <errno.h>

#include "tools/loader/mapped_array.h"
#include "tools/loader/rcu.h"
#include "tools/loader/stats_reader.h"

static struct conn_stats stats;
static char device[16]; /* the source's `priv` */
static int read_error;

int bpf_map_lookup_batch(int fd, void *in_batch, void *out_batch, void *keys, void *values,
			 __u32 *count, const struct bpf_map_batch_opts *opts)
{
	if (read_error)
		return -read_error;
	memcpy(keys, &stats.key, sizeof(stats.key));
	memcpy(values, &stats, sizeof(stats));
	memcpy((char *)values + sizeof(stats), device, sizeof(device));
	*count = 1;
	return -ENOENT;
}

static bool is_preempted; /* a program that began before the stats entry's end */

bool rcu_has_passed_since(uint64_t time_ns)
{
	return !is_preempted;
}

static struct scope scope;
static void describe(const void *priv, struct description *description)
{
	*description = (struct description){ .name = "b" };
	text_copy(description->device, sizeof(description->device), priv);
}

static struct stats_reader reader = { .scope = &scope,
				      .sampler = &sampler,
				      .status = &sampler.sources[1],
				      .describe = describe,
				      .stats_size = sizeof(stats) + sizeof(device) };

static void set_device(const char *name)
{
	text_copy(device, sizeof(device), name);
	stats.generation++;
}

static int set_up(void **state)
{
	stats = (struct conn_stats){ .serial = 1, .key = 2 };
	set_device("");
	scope.devices.count = 0;
	read_error = 0;
	return rig_set_up(state);
}

static int tear_down(void **state)
{
	stats_reader_clear(&reader);
	return rig_tear_down(state);
}

/* Returns the stats entry's connection, if it has one. */
static const struct conn *refresh(void)
{
	const struct sampled_conn *found;

	sampler_begin(&sampler, now += NS_PER_S, 0);
	stats.gauges.read_ns = now;
	stats_reader_read(&reader, NULL);
	stats_reader_collect_ended(&reader);
	sampler_end(&sampler);
	found = stats_reader_conn(&reader, stats.serial);
	return found ? model_of(found) : NULL;
}

static void a_read_that_fails_is_counted_and_changes_no_verdict(void **state)
{
	const struct conn *seen = NULL;

	stats.gauges = (struct gauges){ .in_flight = 5, .state = CONN_down };
	stats.counters.reconnects = 3;
	refresh();
	read_error = ENOMEM;
	for (int reads = 0; reads < 10; reads++) {
		seen = refresh();
		assert_int_equal(seen->gauges.in_flight, 5);
		assert_int_equal(seen->gauges.state, CONN_down);
	}
	assert_int_equal(reader.status->lost[LOSS_read_failed], 10);
	read_error = 0;
	stats.counters.reconnects = 4;
	assert_int_equal(refresh()->totals.reconnects, 4);
}

static void a_conn_goes_once_its_device_turns_out_to_be_another(void **state)
{
	scope.devices = (struct text_list){ { "mlx5_*" }, 1 };
	assert_non_null(refresh());
	set_device("rxe0");
	assert_null(refresh());
	assert_int_equal(snapshot.sources[1].nr_conns, 0);
}

static void a_conn_follows_its_device_when_that_is_renamed(void **state)
{
	set_device("mlx5_0");
	refresh();
	set_device("ibp7s0");
	assert_string_equal(refresh()->info.device, "ibp7s0");
}

/* Under the sanitizers this holds that nothing points to the connection, and its paths are freed.
 */
static void so_it_may_after_its_targets_were_found(void **state)
{
	scope.devices = (struct text_list){ { "mlx5_*" }, 1 };
	refresh();
	paths_add(&stats_reader_conn(&reader, stats.serial)->paths,
		  (struct path_to){ .target = "/dev/sda" });
	paths_add(&sampled->paths, (struct path_to){ .target = "/dev/sdb" });
	set_device("rxe0");
	assert_null(refresh());
	assert_string_equal(conn->target, "/dev/sdb");
}

static void a_slot_is_not_wiped_while_a_program_may_still_count_there(void **state)
{
	static union {
		struct conn_stats stats;
		char bytes[sizeof(stats) + sizeof(device)];
	} slot;
	static __u64 taken;

	taken = 1;
	slot.stats = (struct conn_stats){ .serial = 9, .generation = 1, .ended_ns = now };
	reader.slots = (struct slots){ .array = { slot.bytes, 1, sizeof(slot) }, .taken = &taken };
	is_preempted = true;
	for (int i = 0; i < 10; i++)
		refresh();
	assert_int_equal(taken, 1);
	slot.stats.counters.reconnects = 5;
	is_preempted = false;
	assert_int_equal(refresh()->totals.reconnects, 5);
	assert_int_equal(taken, 0);
	reader.slots = (struct slots){};
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test_setup_teardown(a_read_that_fails_is_counted_and_changes_no_verdict,
						set_up, tear_down),
		cmocka_unit_test_setup_teardown(a_conn_goes_once_its_device_turns_out_to_be_another,
						set_up, tear_down),
		cmocka_unit_test_setup_teardown(so_it_may_after_its_targets_were_found, set_up,
						tear_down),
		cmocka_unit_test_setup_teardown(
			a_slot_is_not_wiped_while_a_program_may_still_count_there, set_up,
			tear_down),
		cmocka_unit_test_setup_teardown(a_conn_follows_its_device_when_that_is_renamed,
						set_up, tear_down),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
