// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "tools/loader/share_map.h"

#include <bpf/bpf.h>
#include <errno.h>

#include "tools/model/memory.h"
#include "tools/model/names.h"
#include "tools/model/shares.h"

#define READ_AT_ONCE 256

/* For a program that has seen the old epoch, and was then preempted. */
#define EPOCH_GRACE_NS (250 * NS_PER_MS)
#define IDLE_SHARES_BORNE 256

/* As it was last read. */
struct known_share {
	struct share_key key;
	struct usage usage;
	UT_hash_handle hh;
};

struct reading {
	struct share_map *map;
	const struct accounts *accounts;
	size_t busy, idle, old;
};

static struct known_share *known_share(struct share_map *map, const struct share_key *key)
{
	struct known_share *known;

	HASH_FIND(hh, map->known, key, sizeof(*key), known);
	if (known)
		return known;
	known = must(calloc(1, sizeof(*known)));
	known->key = *key;
	HASH_ADD(hh, map->known, key, sizeof(*key), known);
	return known;
}

/* Returns false if it has gained nothing, or has no row as yet. */
static bool take_share(const struct accounts *accounts, struct known_share *known,
		       const struct share *share)
{
	struct row *row = accounts_row(accounts, known->key.serial);
	struct labels_room room;
	struct labels *labels;
	struct usage gains;

	if (!row || !share->is_named || !memcmp(&share->usage, &known->usage, sizeof(gains)))
		return false;
	gains.requests = take_gain(&known->usage.requests, share->usage.requests);
	gains.errors = take_gain(&known->usage.errors, share->usage.errors);
	gains.duration_ns = take_gain(&known->usage.duration_ns, share->usage.duration_ns);
	gains.bytes = take_gain(&known->usage.bytes, share->usage.bytes);
	labels = naming_labels(&accounts->naming, row, &share->names, NULL, &room);
	if (!LABEL(labels, procedure))
		labels->texts[LABEL_procedure] = op_names[known->key.op];
	shares_add(accounts->snapshot, row, labels, known->key.op, &gains);
	return true;
}

// NOLINTBEGIN(clang-analyzer-unix.Malloc): it cannot follow uthash's list through a deletion
static void forget(struct share_map *map, struct known_share *known)
{
	HASH_DEL(map->known, known);
	free(known);
}

void share_map_clear(struct share_map *map)
{
	while (map->known)
		forget(map, map->known);
}

static void read_share(struct reading *reading, const struct share_key *key,
		       const struct share *share)
{
	struct share_map *map = reading->map;
	struct known_share *known = known_share(map, key);

	if (take_share(reading->accounts, known, share))
		reading->busy++;
	else
		reading->idle++;
	if (key->epoch == (__u16)*map->epoch)
		return;
	if (reading->accounts->snapshot->time_ns < map->epoch_began_ns + EPOCH_GRACE_NS) {
		reading->old++;
	} else if (!bpf_map_delete_elem(map->fd, key)) {
		forget(map, known);
		reading->old++;
	}
}
// NOLINTEND(clang-analyzer-unix.Malloc)

void share_map_read(struct share_map *map, const struct accounts *accounts)
{
	static struct share_key keys[READ_AT_ONCE];
	static struct share values[READ_AT_ONCE];
	struct reading reading = { .map = map, .accounts = accounts };
	struct share_key position;
	void *from = NULL;
	int err;

	if (!__atomic_exchange_n(map->is_due, false, __ATOMIC_SEQ_CST) && map->is_settled)
		return;
	map->is_settled = false;
	do {
		__u32 count = READ_AT_ONCE;

		err = bpf_map_lookup_batch(map->fd, from, &position, keys, values, &count, NULL);
		if (err && err != -ENOENT) {
			accounts->status->lost[LOSS_read_failed]++;
			return;
		}
		for (__u32 i = 0; i < count; i++)
			read_share(&reading, &keys[i], &values[i]);
		from = &position;
	} while (!err);
	if (!reading.old && reading.idle > reading.busy + IDLE_SHARES_BORNE) {
		++*map->epoch;
		map->epoch_began_ns = now_ns();
	} else {
		map->is_settled = !reading.old && !reading.busy;
	}
}
