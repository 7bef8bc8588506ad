// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "tools/loader/breakdown_map.h"

#include <bpf/bpf.h>
#include <errno.h>

#include "tools/base/memory.h"
#include "tools/loader/mapped_array.h"
#include "tools/loader/rcu.h"
#include "tools/model/input/names.h"
#include "tools/model/input/sampler.h"

#define READ_AT_ONCE 256

#define MAX_IDLE_ENTRIES 256

#define IN_THE_MAP UINT64_MAX

struct entry_location {
	struct breakdown_key key;
	uint64_t percpu; /* or IN_THE_MAP */
};

/* As it was last read. */
struct known_entry {
	struct entry_location place;
	struct usage usage;
	UT_hash_handle hh;
};

struct reading {
	struct breakdown_map *map;
	const struct stats_reader *reader;
	bool may_delete; /* no program runs any more that has seen an earlier epoch */
	size_t busy, idle, old;
};

static struct known_entry *known_entry(struct breakdown_map *map,
				       const struct entry_location *place)
{
	struct known_entry *known;

	HASH_FIND(hh, map->known, place, sizeof(*place), known);
	if (known)
		return known;
	known = must(calloc(1, sizeof(*known)));
	known->place = *place;
	HASH_ADD(hh, map->known, place, sizeof(*place), known);
	return known;
}

/* Returns false if it has gained nothing, or has no connection as yet. */
static bool send_usage(const struct stats_reader *reader, struct known_entry *known,
		       const struct breakdown_value *value)
{
	struct sampled_conn *conn = stats_reader_conn(reader, known->place.key.serial);
	struct labels_room room;
	struct labels *labels;
	struct usage gains;

	if (!conn || !value->is_named || !memcmp(&value->usage, &known->usage, sizeof(gains)))
		return false;
	gains.requests = take_gain(&known->usage.requests, value->usage.requests);
	gains.errors = take_gain(&known->usage.errors, value->usage.errors);
	gains.duration_ns = take_gain(&known->usage.duration_ns, value->usage.duration_ns);
	gains.bytes = take_gain(&known->usage.bytes, value->usage.bytes);
	labels = naming_labels(&reader->naming, conn, &value->names, NULL, &room);
	if (!LABEL(labels, procedure))
		labels->texts[LABEL_procedure] = op_names[known->place.key.op];
	sampler_send_for(reader->sampler, conn,
			 (struct input){ INPUT_usage, .labels = labels, .op = known->place.key.op,
					 .usage = gains });
	return true;
}

// NOLINTBEGIN(clang-analyzer-unix.Malloc): it cannot follow uthash's list through a deletion
void breakdown_map_clear(struct breakdown_map *map)
{
	hash_clear(map->known, free);
}

static bool delete_entry(const struct breakdown_map *map, const struct entry_location *place)
{
	struct percpu_entry *percpu;

	if (place->percpu == IN_THE_MAP)
		return !bpf_map_delete_elem(map->fd, &place->key);
	percpu = mapped_array_at(&map->percpu_array, place->percpu);
	percpu->value = (struct breakdown_value){};
	percpu->key = (struct breakdown_key){};
	__atomic_store_n(&percpu->is_taken, false, __ATOMIC_RELEASE);
	return true;
}

static void read_entry(struct reading *reading, const struct entry_location *place,
		       const struct breakdown_value *value)
{
	struct breakdown_map *map = reading->map;
	struct known_entry *known = known_entry(map, place);

	if (send_usage(reading->reader, known, value))
		reading->busy++;
	else
		reading->idle++;
	if (place->key.epoch == (__u16)*map->epoch)
		return;
	if (!reading->may_delete) {
		reading->old++;
	} else if (delete_entry(map, place)) {
		HASH_DEL(map->known, known);
		free(known);
		reading->old++;
	}
}
// NOLINTEND(clang-analyzer-unix.Malloc)

static void read_percpu(struct reading *reading)
{
	const struct mapped_array *percpu_array = &reading->map->percpu_array;
	struct percpu_entry percpu;

	for (size_t i = 0; i < percpu_array->count; i++) {
		const struct percpu_entry *shared = mapped_array_at(percpu_array, i);

		if (!__atomic_load_n(&shared->value.is_named, __ATOMIC_ACQUIRE))
			continue;
		mapped_array_copy(percpu_array, i, &percpu, sizeof(percpu));
		read_entry(reading, &(struct entry_location){ percpu.key, i }, &percpu.value);
	}
}

static bool read_map(struct reading *reading)
{
	static struct breakdown_key keys[READ_AT_ONCE];
	static struct breakdown_value values[READ_AT_ONCE];
	struct breakdown_key position;
	void *from = NULL;
	int err;

	do {
		__u32 count = READ_AT_ONCE;

		err = bpf_map_lookup_batch(reading->map->fd, from, &position, keys, values, &count,
					   NULL);
		if (err && err != -ENOENT)
			return false;
		for (__u32 i = 0; i < count; i++)
			read_entry(reading, &(struct entry_location){ keys[i], IN_THE_MAP },
				   &values[i]);
		from = &position;
	} while (!err);
	return true;
}

void breakdown_map_read(struct breakdown_map *map, const struct stats_reader *reader)
{
	struct reading reading = { .map = map, .reader = reader };

	if (!__atomic_exchange_n(map->is_due, false, __ATOMIC_SEQ_CST) && map->is_settled)
		return;
	map->is_settled = false;
	reading.may_delete = !map->epoch_began_ns || rcu_has_passed_since(map->epoch_began_ns);
	read_percpu(&reading);
	if (!read_map(&reading)) {
		reader->status->lost[LOSS_read_failed]++;
		return;
	}
	if (!reading.old && reading.idle > reading.busy + MAX_IDLE_ENTRIES) {
		__atomic_add_fetch(map->epoch, 1, __ATOMIC_SEQ_CST);
		map->epoch_began_ns = now_ns();
		rcu_has_passed_since(map->epoch_began_ns); /* so that the answer is yes next time */
	} else {
		map->is_settled = !reading.old && !reading.busy;
	}
}
