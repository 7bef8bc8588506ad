// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* From accounts to rows, over a map of one account that stands in for the kernel's. */
#include "model_rig.h"

#include <bpf/bpf.h>
#include <errno.h>

#include "tools/loader/rcu.h"
#include "tools/loader/stats_reader.h"
#include "tools/model/targets.h"

static struct account account;
static char device[16]; /* the source's own part of it */
static int read_error;

int bpf_map_lookup_batch(int fd, void *in_batch, void *out_batch, void *keys, void *values,
			 __u32 *count, const struct bpf_map_batch_opts *opts)
{
	if (read_error)
		return -read_error;
	memcpy(keys, &account.key, sizeof(account.key));
	memcpy(values, &account, sizeof(account));
	memcpy((char *)values + sizeof(account), device, sizeof(device));
	*count = 1;
	return -ENOENT;
}

static bool is_preempted; /* a program that began before the account's end */

bool rcu_has_passed_since(uint64_t time_ns)
{
	return !is_preempted;
}

static struct scope scope;
static void describe(const void *own, struct description *description)
{
	*description = (struct description){ .name = "b" };
	text_copy(description->device, sizeof(description->device), own);
}

static struct accounts accounts = { .scope = &scope,
				    .snapshot = &snapshot,
				    .status = &snapshot.sources[1],
				    .describe = describe,
				    .account_size = sizeof(account) + sizeof(device) };

static void set_device(const char *name)
{
	text_copy(device, sizeof(device), name);
	account.generation++;
}

static int set_up(void **state)
{
	account = (struct account){ .serial = 1, .key = 2 };
	set_device("");
	scope.devices.count = 0;
	read_error = 0;
	return rig_set_up(state);
}

static int tear_down(void **state)
{
	accounts_clear(&accounts);
	return rig_tear_down(state);
}

/* Returns the account's row, if it has one. */
static const struct row *refresh(void)
{
	snapshot_begin(&snapshot, now += NS_PER_S, 0);
	account.gauges.read_ns = now;
	accounts_read(&accounts, NULL);
	accounts_collect_ended(&accounts);
	snapshot_settle(&snapshot);
	return accounts_row(&accounts, account.serial);
}

static void a_read_that_fails_is_counted_and_changes_no_verdict(void **state)
{
	const struct row *seen = NULL;

	account.gauges = (struct gauges){ .in_flight = 5, .state = CONN_down };
	account.counters.reconnects = 3;
	refresh();
	read_error = ENOMEM;
	for (int reads = 0; reads < 10; reads++) {
		seen = refresh();
		assert_int_equal(seen->in_flight, 5);
		assert_int_equal(seen->state, CONN_down);
	}
	assert_int_equal(accounts.status->lost[LOSS_read_failed], 10);
	read_error = 0;
	account.counters.reconnects = 4;
	assert_int_equal(refresh()->totals.reconnects, 4);
}

static void a_row_goes_once_its_device_turns_out_to_be_another(void **state)
{
	scope.devices = (struct text_list){ { "mlx5_*" }, 1 };
	assert_non_null(refresh());
	set_device("rxe0");
	assert_null(refresh());
	assert_int_equal(accounts.status->nr_rows, 0);
}

static void a_row_follows_its_device_when_that_is_renamed(void **state)
{
	set_device("mlx5_0");
	refresh();
	set_device("ibp7s0");
	assert_string_equal(refresh()->device, "ibp7s0");
}

/* Under the sanitizers this holds that the targets do not point to the row. */
static void so_it_may_after_its_targets_were_found(void **state)
{
	struct targets targets = {};

	scope.devices = (struct text_list){ { "mlx5_*" }, 1 };
	targets_add(&targets, refresh(), (struct path_to){ .target = "/dev/sda" });
	targets_add(&targets, row, (struct path_to){ .target = "/dev/sdb" });
	set_device("rxe0");
	assert_null(refresh());
	targets_apply(&targets, &snapshot);
	assert_string_equal(row->target, "/dev/sdb");
}

static void a_seat_is_not_wiped_while_a_program_may_still_count_there(void **state)
{
	static union {
		struct account account;
		char bytes[sizeof(account) + sizeof(device)];
	} seat;
	static __u64 taken;

	taken = 1;
	seat.account = (struct account){ .serial = 9, .generation = 1, .ended_ns = now };
	accounts.seats =
		(struct seats){ .accounts = { seat.bytes, 1, sizeof(seat) }, .taken = &taken };
	is_preempted = true;
	for (int i = 0; i < 10; i++)
		refresh();
	assert_int_equal(taken, 1);
	seat.account.counters.reconnects = 5;
	is_preempted = false;
	assert_int_equal(refresh()->totals.reconnects, 5);
	assert_int_equal(taken, 0);
	accounts.seats = (struct seats){};
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test_setup_teardown(a_read_that_fails_is_counted_and_changes_no_verdict,
						set_up, tear_down),
		cmocka_unit_test_setup_teardown(a_row_goes_once_its_device_turns_out_to_be_another,
						set_up, tear_down),
		cmocka_unit_test_setup_teardown(so_it_may_after_its_targets_were_found, set_up,
						tear_down),
		cmocka_unit_test_setup_teardown(
			a_seat_is_not_wiped_while_a_program_may_still_count_there, set_up,
			tear_down),
		cmocka_unit_test_setup_teardown(a_row_follows_its_device_when_that_is_renamed,
						set_up, tear_down),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
