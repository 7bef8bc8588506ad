// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "tools/loader/breakdown_map.h"

#include <bpf/bpf.h>
#include <errno.h>

#include "tools/base/memory.h"
#include "tools/loader/rcu.h"
#include "tools/model/breakdowns.h"
#include "tools/model/names.h"

#define READ_AT_ONCE 256

#define IDLE_SHARES_BORNE 256

#define IN_THE_MAP UINT64_MAX

struct share_place {
	struct share_key key;
	uint64_t lane; /* or IN_THE_MAP */
};

/* As it was last read. */
struct known_share {
	struct share_place place;
	struct usage usage;
	UT_hash_handle hh;
};

struct reading {
	struct share_map *map;
	const struct accounts *accounts;
	bool may_delete; /* no program runs any more that has seen an earlier epoch */
	size_t busy, idle, old;
};

static struct known_share *known_share(struct share_map *map, const struct share_place *place)
{
	struct known_share *known;

	HASH_FIND(hh, map->known, place, sizeof(*place), known);
	if (known)
		return known;
	known = must(calloc(1, sizeof(*known)));
	known->place = *place;
	HASH_ADD(hh, map->known, place, sizeof(*place), known);
	return known;
}

/* Returns false if it has gained nothing, or has no row as yet. */
static bool take_share(const struct accounts *accounts, struct known_share *known,
		       const struct share *share)
{
	struct row *row = accounts_row(accounts, known->place.key.serial);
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
		labels->texts[LABEL_procedure] = op_names[known->place.key.op];
	shares_add(accounts->snapshot, row, labels, known->place.key.op, &gains);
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

static bool delete_share(const struct share_map *map, const struct share_place *place)
{
	struct share_lane *lane;

	if (place->lane == IN_THE_MAP)
		return !bpf_map_delete_elem(map->fd, &place->key);
	lane = mapped_array_at(&map->lanes, place->lane);
	lane->share = (struct share){};
	lane->key = (struct share_key){};
	__atomic_store_n(&lane->is_taken, false, __ATOMIC_RELEASE);
	return true;
}

static void read_share(struct reading *reading, const struct share_place *place,
		       const struct share *share)
{
	struct share_map *map = reading->map;
	struct known_share *known = known_share(map, place);

	if (take_share(reading->accounts, known, share))
		reading->busy++;
	else
		reading->idle++;
	if (place->key.epoch == (__u16)*map->epoch)
		return;
	if (!reading->may_delete) {
		reading->old++;
	} else if (delete_share(map, place)) {
		forget(map, known);
		reading->old++;
	}
}
// NOLINTEND(clang-analyzer-unix.Malloc)

static void read_lanes(struct reading *reading)
{
	const struct mapped_array *lanes = &reading->map->lanes;
	struct share_lane lane;

	for (size_t i = 0; i < lanes->count; i++) {
		const struct share_lane *shared = mapped_array_at(lanes, i);

		if (!__atomic_load_n(&shared->share.is_named, __ATOMIC_ACQUIRE))
			continue;
		mapped_array_copy(lanes, i, &lane, sizeof(lane));
		read_share(reading, &(struct share_place){ lane.key, i }, &lane.share);
	}
}

static bool read_map(struct reading *reading)
{
	static struct share_key keys[READ_AT_ONCE];
	static struct share values[READ_AT_ONCE];
	struct share_key position;
	void *from = NULL;
	int err;

	do {
		__u32 count = READ_AT_ONCE;

		err = bpf_map_lookup_batch(reading->map->fd, from, &position, keys, values, &count,
					   NULL);
		if (err && err != -ENOENT)
			return false;
		for (__u32 i = 0; i < count; i++)
			read_share(reading, &(struct share_place){ keys[i], IN_THE_MAP },
				   &values[i]);
		from = &position;
	} while (!err);
	return true;
}

void share_map_read(struct share_map *map, const struct accounts *accounts)
{
	struct reading reading = { .map = map, .accounts = accounts };

	if (!__atomic_exchange_n(map->is_due, false, __ATOMIC_SEQ_CST) && map->is_settled)
		return;
	map->is_settled = false;
	reading.may_delete = !map->epoch_began_ns || rcu_has_passed_since(map->epoch_began_ns);
	read_lanes(&reading);
	if (!read_map(&reading)) {
		accounts->status->lost[LOSS_read_failed]++;
		return;
	}
	if (!reading.old && reading.idle > reading.busy + IDLE_SHARES_BORNE) {
		__atomic_add_fetch(map->epoch, 1, __ATOMIC_SEQ_CST);
		map->epoch_began_ns = now_ns();
		rcu_has_passed_since(map->epoch_began_ns); /* so that the answer is yes next time */
	} else {
		map->is_settled = !reading.old && !reading.busy;
	}
}
