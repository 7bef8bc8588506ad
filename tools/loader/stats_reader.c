// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "tools/loader/stats_reader.h"

#include <bpf/bpf.h>
#include <errno.h>

#include "tools/base/files.h"
#include "tools/base/memory.h"
#include "tools/loader/rcu.h"

#define READ_AT_ONCE 64

/* A stats entry outstays its end by this much, for the repeat of a last batch or a late flush. */
#define ENDED_GRACE_NS (20 * NS_PER_MS)

/* A read can miss a stats entry that is changing its key. One that stays away found no room. */
#define MAX_READS_MISSED 2

union stats_room {
	struct conn_stats stats;
	char bytes[MAX_STATS_SIZE];
};

/* A stats entry as it was last read. Only differences are passed on, so no total falls. */
struct conn_prev {
	uint64_t serial, key, ended_ns;
	uint32_t generation, reads_missed, uid;
	struct sampled_conn *conn; /* NULL if it is filtered out, or there is no room */
	bool was_refused;	   /* it tries again at each read, and is counted as lost once */
	uint64_t counted_ns, stalled_ns;
	struct gauges gauges;
	struct owner_names oldest;
	struct counters counters;
	__u64 error_counts_read[NR_ERROR_COUNTS];
	UT_hash_handle hh;
};

static const void *priv_of(const struct conn_stats *stats)
{
	return stats + 1;
}

static void add_totals(struct conn_prev *prev, const struct conn_stats *stats)
{
	struct counters gains = counters_take_gains(&prev->counters, &stats->counters);
	const struct error_counts *error_counts = &stats->error_counts;

	counters_add(&prev->conn->sample.gains, &gains);
	if (SUM(gains.round_trips))
		prev->conn->sample.info.caps |= prev->conn->source->optional_caps;
	for (int i = 0; i < NR_ERROR_COUNTS && error_counts->keys[i]; i++) {
		uint64_t gain = take_gain(&prev->error_counts_read[i], error_counts->counts[i]);

		if (gain &&
		    !error_list_add(&prev->conn->sample.errors, error_counts->keys[i], gain))
			prev->conn->source->lost[LOSS_tally_full] += gain;
	}
}

static void hold_conn(struct stats_reader *reader, struct conn_prev *prev,
		      const struct description *description)
{
	struct source_status *source =
		description->source ? sampler_source(reader->sampler, description->source)
				    : reader->status;

	prev->conn = sampler_conn(reader->sampler, source, description);
	if (prev->conn)
		prev->conn->holders++;
	else if (!prev->was_refused)
		reader->status->lost[LOSS_row_limit]++;
	prev->was_refused |= !prev->conn;
}

static void drop_conn(struct stats_reader *reader, struct conn_prev *prev)
{
	if (prev->conn && !--prev->conn->holders)
		sampler_remove(reader->sampler, prev->conn);
	prev->conn = NULL;
}

/* siw completes a Send once TCP has taken it, which says nothing of the fabric. */
static bool completes_without_peer(const char *sysfs, const char *device)
{
	char about[32] = "";

	if (*device)
		file_read_line(path_of("%s/class/infiniband/%s/node_desc", sysfs, device).text,
			       about, sizeof(about));
	return !strcmp(about, "Software iWARP stack");
}

/* The first name stays. */
static void identify(struct stats_reader *reader, struct conn_prev *prev,
		     const struct conn_stats *stats)
{
	struct description description = {};

	reader->describe(priv_of(stats), &description);
	description.uid = stats->uid;
	if (!description.is_of_process &&
	    completes_without_peer(reader->scope->sysfs, description.device))
		description.lacks |= CAP(round_trip);
	if (description.role >= RDMASCOPE_NR_ROLES)
		return;
	/* It may have been taken while it had no device, or under the device's old name. */
	if (description.is_withdrawn || !scope_wants_device(reader->scope, description.device)) {
		drop_conn(reader, prev);
		return;
	}
	if (prev->conn)
		sampled_describe(prev->conn, &description);
	else
		hold_conn(reader, prev, &description);
	if (prev->conn)
		prev->generation = stats->generation;
}

/* What happened to it between two reads, and is in no total. */
static void add_changes(struct sampler *sampler, struct conn_prev *prev,
			const struct conn_stats *stats)
{
	if (stats->stall.ended_ns != prev->stalled_ns)
		sampler_send_for(sampler, prev->conn,
				 (struct input){ INPUT_trouble, .trouble = TROUBLE_stall,
						 .stall = stats->stall });
	prev->stalled_ns = stats->stall.ended_ns;
	if (stats->gave_up)
		prev->conn->gauges.was_given_up = true;
}

static struct conn_prev *find_prev(const struct stats_reader *reader, uint64_t serial)
{
	struct conn_prev *prev;

	HASH_FIND(hh, reader->prevs, &serial, sizeof(serial), prev);
	return prev;
}

static struct conn_prev *read_stats(struct stats_reader *reader, const struct conn_stats *stats)
{
	struct conn_prev *prev = find_prev(reader, stats->serial);

	if (!prev) {
		prev = must(calloc(1, sizeof(*prev)));
		prev->serial = stats->serial;
		HASH_ADD(hh, reader->prevs, serial, sizeof(prev->serial), prev);
	}
	prev->key = stats->key;
	prev->uid = stats->uid;
	prev->ended_ns = stats->ended_ns;
	prev->reads_missed = 0;
	if (stats->generation && stats->generation != prev->generation)
		identify(reader, prev, stats);
	if (prev->conn) {
		add_totals(prev, stats);
		add_changes(reader->sampler, prev, stats);
	}
	return prev;
}

/* Returns false if the key has gone, or is another stats entry's by now. */
static bool read_by_key(struct stats_reader *reader, uint64_t key, uint64_t serial)
{
	int slot = slot_of(&reader->slots, serial);
	union stats_room room;

	if (slot >= 0)
		slot_read(&reader->slots, slot, &room.stats, reader->stats_size);
	else if (bpf_map_lookup_elem(reader->map_fd, &key, &room) || room.stats.serial != serial)
		return false;
	read_stats(reader, &room.stats);
	return true;
}

static void name_stall(const struct stats_reader *reader, const struct conn_prev *prev)
{
	struct labels_room room;
	struct reverse_path file = {};

	if (reader->files_fd >= 0)
		bpf_map_lookup_and_delete_elem(reader->files_fd, &prev->serial, &file);
	sampled_name_stall(prev->conn,
			   naming_labels(&reader->naming, prev->conn, &prev->oldest, &file, &room));
}

/* Once in a refresh. Returns false if it has no gauges to add. */
static bool add_gauges(const struct stats_reader *reader, struct conn_prev *prev)
{
	uint64_t now = reader->sampler->time_ns;

	if (!prev->conn || prev->ended_ns || prev->counted_ns == now)
		return false;
	prev->counted_ns = now;
	if (sampled_add_gauges(prev->conn, &prev->gauges, now))
		name_stall(reader, prev);
	return true;
}

/* Otherwise their connections would read as closed, with nothing in flight. */
static void keep_last_gauges(struct stats_reader *reader)
{
	reader->status->lost[LOSS_read_failed]++;
	for_each_item(prev, reader->prevs) {
		prev->reads_missed = 0;
		add_gauges(reader, prev);
	}
}

static void read_stats_and_gauges(struct stats_reader *reader, const struct conn_stats *stats,
				  struct stats_visitor *visitor)
{
	struct conn_prev *prev = read_stats(reader, stats);

	prev->gauges = stats->gauges;
	prev->oldest = stats->oldest;
	if (add_gauges(reader, prev) && visitor)
		visitor->visit(priv_of(stats), prev->conn, visitor->arg);
}

static void read_slots(struct stats_reader *reader, struct stats_visitor *visitor)
{
	union stats_room room;

	for (size_t slot = 0; slot < reader->slots.array.count; slot++) {
		if (!slot_peek(&reader->slots, slot))
			continue;
		slot_read(&reader->slots, slot, &room.stats, reader->stats_size);
		read_stats_and_gauges(reader, &room.stats, visitor);
	}
}

/* The kernel copies an entry in no set order, so only a second copy surely has the whole name. */
static void read_overflow_entry(struct stats_reader *reader, const struct conn_stats *stats,
				struct stats_visitor *visitor)
{
	const struct conn_prev *prev = find_prev(reader, stats->serial);
	union stats_room again;

	if ((!prev || !prev->generation) && stats->generation &&
	    !bpf_map_lookup_elem(reader->map_fd, &stats->key, &again) &&
	    again.stats.serial == stats->serial)
		stats = &again.stats;
	read_stats_and_gauges(reader, stats, visitor);
}

static void read_overflow(struct stats_reader *reader, struct stats_visitor *visitor)
{
	static union stats_room values[READ_AT_ONCE];
	__u64 keys[READ_AT_ONCE], position;
	void *from = NULL;
	int err;

	do {
		__u32 count = READ_AT_ONCE;

		err = bpf_map_lookup_batch(reader->map_fd, from, &position, keys, values, &count,
					   NULL);
		if (err && err != -ENOENT) {
			keep_last_gauges(reader);
			return;
		}
		for (__u32 i = 0; i < count; i++) {
			const struct conn_stats *stats =
				(void *)((char *)values + i * reader->stats_size);

			if (stats->serial && stats->key == keys[i])
				read_overflow_entry(reader, stats, visitor);
		}
		from = &position;
	} while (!err);
}

void stats_reader_read(struct stats_reader *reader, struct stats_visitor *visitor)
{
	read_slots(reader, visitor);
	read_overflow(reader, visitor);
}

/* Otherwise a program that found a slot before its end would count for the next one there. */
static bool can_be_deleted(const struct stats_reader *reader, const struct conn_prev *prev)
{
	return prev->ended_ns &&
	       (slot_of(&reader->slots, prev->serial) < 0 ||
		rcu_has_passed_since(prev->ended_ns)) &&
	       reader->sampler->time_ns >= prev->ended_ns + ENDED_GRACE_NS;
}

static void delete_stats(const struct stats_reader *reader, const struct conn_prev *prev)
{
	int slot = slot_of(&reader->slots, prev->serial);

	if (slot >= 0)
		slot_free(&reader->slots, slot);
	else
		bpf_map_delete_elem(reader->map_fd, &prev->key);
}

// NOLINTBEGIN(clang-analyzer-unix.Malloc): it cannot follow uthash's list through a deletion
static void remove_prev(struct stats_reader *reader, struct conn_prev *prev)
{
	if (prev->conn)
		prev->conn->holders--;
	quota_add(reader->user_stats, prev->uid, -1);
	HASH_DEL(reader->prevs, prev);
	free(prev);
}

void stats_reader_collect_ended(struct stats_reader *reader)
{
	struct conn_prev *prev, *next;

	HASH_ITER(hh, reader->prevs, prev, next) {
		if (can_be_deleted(reader, prev) && read_by_key(reader, prev->key, prev->serial)) {
			delete_stats(reader, prev);
			remove_prev(reader, prev);
		} else if (prev->reads_missed++ > MAX_READS_MISSED) {
			remove_prev(reader, prev);
		}
	}
}

void stats_reader_clear(struct stats_reader *reader)
{
	while (reader->prevs)
		remove_prev(reader, reader->prevs);
}
// NOLINTEND(clang-analyzer-unix.Malloc)

void stats_reader_add_event(struct stats_reader *reader, const struct ring_event *event,
			    size_t size)
{
	const struct reverse_path *file = size >= sizeof(*event) ? &event->file : NULL;
	const struct raw_event *raw = &event->raw;
	struct sampled_conn *conn = stats_reader_conn(reader, raw->serial);
	struct labels_room room;

	/* An error is worth a system call for the latest path. Slow requests are not. */
	if ((!conn || raw->cause.kind != EVENT_slow) && !read_by_key(reader, raw->key, raw->serial))
		read_by_key(reader, RETIRED_KEY(raw->serial), raw->serial);
	conn = stats_reader_conn(reader, raw->serial);
	if (conn)
		sampler_send_for(
			reader->sampler, conn,
			(struct input){ INPUT_event, .event = raw,
					.labels = naming_labels(&reader->naming, conn,
								&event->names, file, &room) });
}

struct sampled_conn *stats_reader_conn(const struct stats_reader *reader, uint64_t serial)
{
	const struct conn_prev *prev = find_prev(reader, serial);

	return prev ? prev->conn : NULL;
}
