// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "tools/loader/stats_reader.h"

#include <bpf/bpf.h>
#include <errno.h>

#include "tools/base/memory.h"
#include "tools/loader/rcu.h"

#define READ_AT_ONCE 64

/* An account outstays its end by this much, for the repeat of a last batch or a late flush. */
#define ENDED_GRACE_NS (20 * NS_PER_MS)

/* A read can miss an account that is changing its key. One that stays away found no room. */
#define MAX_READS_MISSED 2

union account_room {
	struct account account;
	char bytes[MAX_ACCOUNT_SIZE];
};

/* An account as it was last read. Only differences reach the row, so its totals never fall. */
struct member {
	uint64_t serial, key, ended_ns;
	uint32_t generation, reads_missed, uid;
	struct row *row;  /* NULL if it is filtered out, or there is no room */
	bool was_refused; /* it tries again at each read, and is counted as lost once */
	uint64_t counted_ns, stalled_ns;
	struct gauges gauges;
	struct charge_names oldest;
	struct counters counters;
	__u64 tally_counts[NR_TALLIES];
	UT_hash_handle hh;
};

static const void *own_part(const struct account *account)
{
	return account + 1;
}

static void take_totals(struct member *member, const struct account *account)
{
	struct counters gains = counters_take_gains(&member->counters, &account->counters);
	const struct tallies *tallies = &account->tallies;

	counters_add(&member->row->totals, &gains);
	if (SUM(gains.round_trips))
		member->row->knows |= member->row->source->knows_once_told;
	for (int i = 0; i < NR_TALLIES && tallies->keys[i]; i++) {
		uint64_t gain = take_gain(&member->tally_counts[i], tallies->counts[i]);

		if (gain && !row_add_tally(member->row, tallies->keys[i], gain))
			member->row->source->lost[LOSS_tally_full] += gain;
	}
}

static void hold_row(struct accounts *accounts, struct member *member,
		     const struct description *description)
{
	struct source_status *source =
		description->source ? snapshot_find_source(accounts->snapshot, description->source)
				    : accounts->status;

	member->row = snapshot_described_row(accounts->snapshot, source, description);
	if (member->row)
		member->row->holders++;
	else if (!member->was_refused)
		accounts->status->lost[LOSS_row_limit]++;
	member->was_refused |= !member->row;
}

static void drop_row(struct accounts *accounts, struct member *member)
{
	if (member->row && !--member->row->holders)
		snapshot_remove_row(accounts->snapshot, member->row);
	member->row = NULL;
}

/* The first name stays. */
static void identify(struct accounts *accounts, struct member *member,
		     const struct account *account)
{
	struct description description = {};

	accounts->describe(own_part(account), &description);
	description.uid = account->uid;
	if (description.role >= RDMASCOPE_NR_ROLES)
		return;
	/* It may have been taken while it had no device, or under the device's old name. */
	if (description.is_withdrawn || !scope_wants_device(accounts->scope, description.device)) {
		drop_row(accounts, member);
		return;
	}
	if (!member->row)
		hold_row(accounts, member, &description);
	if (!member->row)
		return;
	row_describe(member->row, &description);
	member->generation = account->generation;
}

/* What happened to it between two reads, and is in no total. */
static void take_news(struct snapshot *snapshot, struct member *member,
		      const struct account *account)
{
	if (account->stall.ended_ns != member->stalled_ns)
		snapshot_note(snapshot, member->row, TROUBLE_stall, &account->stall);
	member->stalled_ns = account->stall.ended_ns;
	if (account->gave_up)
		member->row->was_given_up = true;
}

static struct member *find_member(const struct accounts *accounts, uint64_t serial)
{
	struct member *member;

	HASH_FIND(hh, accounts->members, &serial, sizeof(serial), member);
	return member;
}

static struct member *take_account(struct accounts *accounts, const struct account *account)
{
	struct member *member = find_member(accounts, account->serial);

	if (!member) {
		member = must(calloc(1, sizeof(*member)));
		member->serial = account->serial;
		HASH_ADD(hh, accounts->members, serial, sizeof(member->serial), member);
	}
	member->key = account->key;
	member->uid = account->uid;
	member->ended_ns = account->ended_ns;
	member->reads_missed = 0;
	if (account->generation && account->generation != member->generation)
		identify(accounts, member, account);
	if (member->row) {
		take_totals(member, account);
		take_news(accounts->snapshot, member, account);
	}
	return member;
}

/* Returns false if the key has gone, or is another account's by now. */
static bool take_by_key(struct accounts *accounts, uint64_t key, uint64_t serial)
{
	int seat = seat_of(&accounts->seats, serial);
	union account_room room;

	if (seat >= 0)
		seat_read(&accounts->seats, seat, &room.account, accounts->account_size);
	else if (bpf_map_lookup_elem(accounts->map_fd, &key, &room) ||
		 room.account.serial != serial)
		return false;
	take_account(accounts, &room.account);
	return true;
}

static void name_stall(const struct accounts *accounts, const struct member *member)
{
	struct labels_room room;
	struct trail file = {};

	if (accounts->files_fd >= 0)
		bpf_map_lookup_and_delete_elem(accounts->files_fd, &member->serial, &file);
	row_name_stall(member->row, naming_labels(&accounts->naming, member->row, &member->oldest,
						  &file, &room));
}

/* Once in a refresh. Returns false if it has no gauges to add. */
static bool add_gauges(const struct accounts *accounts, struct member *member)
{
	uint64_t now = accounts->snapshot->time_ns;

	if (!member->row || member->ended_ns || member->counted_ns == now)
		return false;
	member->counted_ns = now;
	if (row_add_member(member->row, &member->gauges, now))
		name_stall(accounts, member);
	return true;
}

/* Otherwise their rows would read as closed, with nothing in flight. */
static void keep_last_gauges(struct accounts *accounts)
{
	accounts->status->lost[LOSS_read_failed]++;
	for (struct member *member = accounts->members; member; member = member->hh.next) {
		member->reads_missed = 0;
		add_gauges(accounts, member);
	}
}

static void take_account_and_gauges(struct accounts *accounts, const struct account *account,
				    struct account_visitor *visitor)
{
	struct member *member = take_account(accounts, account);

	member->gauges = account->gauges;
	member->oldest = account->oldest;
	if (add_gauges(accounts, member) && visitor)
		visitor->visit(visitor, own_part(account), member->row);
}

static void read_seated(struct accounts *accounts, struct account_visitor *visitor)
{
	union account_room room;

	for (size_t seat = 0; seat < accounts->seats.accounts.count; seat++) {
		if (!seat_peek(&accounts->seats, seat))
			continue;
		seat_read(&accounts->seats, seat, &room.account, accounts->account_size);
		take_account_and_gauges(accounts, &room.account, visitor);
	}
}

/* The kernel copies an entry in no set order, so only a second copy surely has the whole name. */
static void take_standing(struct accounts *accounts, const struct account *account,
			  struct account_visitor *visitor)
{
	const struct member *member = find_member(accounts, account->serial);
	union account_room again;

	if ((!member || !member->generation) && account->generation &&
	    !bpf_map_lookup_elem(accounts->map_fd, &account->key, &again) &&
	    again.account.serial == account->serial)
		account = &again.account;
	take_account_and_gauges(accounts, account, visitor);
}

static void read_standing(struct accounts *accounts, struct account_visitor *visitor)
{
	static union account_room values[READ_AT_ONCE];
	__u64 keys[READ_AT_ONCE], position;
	void *from = NULL;
	int err;

	do {
		__u32 count = READ_AT_ONCE;

		err = bpf_map_lookup_batch(accounts->map_fd, from, &position, keys, values, &count,
					   NULL);
		if (err && err != -ENOENT) {
			keep_last_gauges(accounts);
			return;
		}
		for (__u32 i = 0; i < count; i++) {
			const struct account *account =
				(void *)((char *)values + i * accounts->account_size);

			if (account->serial && account->key == keys[i])
				take_standing(accounts, account, visitor);
		}
		from = &position;
	} while (!err);
}

void accounts_read(struct accounts *accounts, struct account_visitor *visitor)
{
	read_seated(accounts, visitor);
	read_standing(accounts, visitor);
}

/* A program that found a seat before its end would otherwise count for the next connection there.
 */
static bool can_be_deleted(const struct accounts *accounts, const struct member *member)
{
	return member->ended_ns &&
	       (seat_of(&accounts->seats, member->serial) < 0 ||
		rcu_has_passed_since(member->ended_ns)) &&
	       accounts->snapshot->time_ns >= member->ended_ns + ENDED_GRACE_NS;
}

static void delete_account(const struct accounts *accounts, const struct member *member)
{
	int seat = seat_of(&accounts->seats, member->serial);

	if (seat >= 0)
		seat_free(&accounts->seats, seat);
	else
		bpf_map_delete_elem(accounts->map_fd, &member->key);
}

// NOLINTBEGIN(clang-analyzer-unix.Malloc): it cannot follow uthash's list through a deletion
static void remove_member(struct accounts *accounts, struct member *member)
{
	if (member->row)
		member->row->holders--;
	quota_add(accounts->user_accounts, member->uid, -1);
	HASH_DEL(accounts->members, member);
	free(member);
}

void accounts_collect_ended(struct accounts *accounts)
{
	struct member *member, *next;

	HASH_ITER(hh, accounts->members, member, next) {
		if (can_be_deleted(accounts, member) &&
		    take_by_key(accounts, member->key, member->serial)) {
			delete_account(accounts, member);
			remove_member(accounts, member);
		} else if (member->reads_missed++ > MAX_READS_MISSED) {
			remove_member(accounts, member);
		}
	}
}

void accounts_clear(struct accounts *accounts)
{
	while (accounts->members)
		remove_member(accounts, accounts->members);
}
// NOLINTEND(clang-analyzer-unix.Malloc)

void accounts_report(struct accounts *accounts, const struct named_report *named, size_t size)
{
	const struct trail *file = size >= sizeof(*named) ? &named->file : NULL;
	const struct report *report = &named->report;
	struct row *row = accounts_row(accounts, report->serial);
	struct labels_room room;

	/* An error is worth a system call for the freshest path; a flood of slow requests is not.
	 */
	if ((!row || report->cause.kind != EVENT_slow) &&
	    !take_by_key(accounts, report->key, report->serial))
		take_by_key(accounts, RETIRED_KEY(report->serial), report->serial);
	row = accounts_row(accounts, report->serial);
	if (row)
		snapshot_report(accounts->snapshot, row, report,
				naming_labels(&accounts->naming, row, &named->names, file, &room));
}

struct row *accounts_row(const struct accounts *accounts, uint64_t serial)
{
	const struct member *member = find_member(accounts, serial);

	return member ? member->row : NULL;
}
