// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "tools/model/input/sampler.h"

#include <sys/param.h>

#include "tools/base/memory.h"

#define EXCESS_CONN_NAME "other"
#define GAUGES_OVERDUE_NS (500 * NS_PER_MS)
/* Evicting many at once spares a search for each new connection. */
#define CONNS_TO_EVICT (MAX_CONNS / 16)

/* There can be tens of thousands, so each keeps no more than its key. */
struct closed_conn {
	uint64_t closed_ns;
	UT_hash_handle hh;
	char key[];
};

static bool is_same_path(const struct path_to *a, const struct path_to *b)
{
	return !strcmp(a->target, b->target) && !strcmp(a->mounts ?: "", b->mounts ?: "") &&
	       a->inaccessible == b->inaccessible && a->is_standby == b->is_standby &&
	       a->is_failed == b->is_failed && a->is_gone == b->is_gone &&
	       a->is_foreign == b->is_foreign && !memcmp(&a->all, &b->all, sizeof(a->all));
}

static bool are_same_paths(const struct paths *a, const struct paths *b)
{
	for (size_t i = 0; a->count == b->count && i < a->count; i++)
		if (!is_same_path(&a->all[i], &b->all[i]))
			return false;
	return a->count == b->count;
}

void sampler_set_tcp_mounts(struct sampler *sampler, const struct paths *mounts)
{
	if (are_same_paths(mounts, &sampler->tcp_mounts))
		return;
	paths_copy(&sampler->tcp_mounts, mounts);
	sampler_send(sampler, (struct input){ INPUT_tcp_mounts, .mounts = mounts });
}

void sampled_finish_paths(struct sampled_conn *conn)
{
	struct paths *paths = &conn->sample.paths;
	bool differ;

	paths_sort(&conn->paths);
	differ = (conn->paths.count || conn->has_no_paths) && !are_same_paths(&conn->paths, paths);
	if (differ)
		paths_copy(paths, &conn->paths);
	conn->sample.has_new_paths |= differ;
	conn->has_no_paths = false;
	paths_clear(&conn->paths);
}

#define UPDATE_TEXT(text, given)                                                 \
	do {                                                                     \
		if (*(given))                                                    \
			text_sanitize(text, sizeof(text), given, sizeof(given)); \
	} while (0)

void sampled_describe(struct sampled_conn *conn, const struct description *description)
{
	struct conn_info *info = &conn->sample.info;

	info->caps = (info->caps | description->caps) & ~description->lacks;
	info->is_of_process |= description->is_of_process;
	if (conn->sample.key.uid && !strcmp(conn->sample.key.name, EXCESS_CONN_NAME))
		return;
	UPDATE_TEXT(info->local, description->local);
	UPDATE_TEXT(info->peer, description->peer);
	UPDATE_TEXT(info->device, description->device);
	if (*description->device)
		info->port = description->port;
	if (*description->target) {
		paths_add(&conn->paths, (struct path_to){ .target = (char *)description->target });
		sampled_finish_paths(conn);
	}
}

/* The request has most likely ended since the gauges were read, unless their process is stopped. */
static uint64_t age_since(uint64_t start_ns, const struct gauges *gauges, uint64_t now)
{
	uint64_t as_of_ns = now > gauges->read_ns + GAUGES_OVERDUE_NS ? now : gauges->read_ns;

	return start_ns && start_ns < as_of_ns ? as_of_ns - start_ns : 0;
}

#define ADD_GAUGE(name, stored, metric, help) all->name += gauges->name;

bool sampled_add_gauges(struct sampled_conn *conn, const struct gauges *gauges, uint64_t now)
{
	uint64_t age_ns = age_since(gauges->oldest_start_ns, gauges, now);
	struct conn_gauges *all = &conn->gauges;

	if (age_ns >= all->oldest_age_ns) {
		all->oldest_age_ns = age_ns;
		all->acked_ns = gauges->acked_ns;
		all->stall_note = gauges->stall_note < NR_NOTES ? gauges->stall_note : NOTE_none;
	}
	if (gauges->unacked_ns || gauges->acked_ns)
		conn->sample.info.caps |= conn->source->optional_caps;
	PLAIN_GAUGES(ADD_GAUGE)
	all->nr_instances++;
	all->unacked_age_ns = MAX(all->unacked_age_ns, age_since(gauges->unacked_ns, gauges, now));
	all->has_silent_send |= gauges->has_silent_send;
	all->state = worse_state(all->state, gauges->state);
	all->has_failed_ops |= gauges->failed_ops != 0;
	return age_ns > STALL_NS && age_ns == all->oldest_age_ns;
}

void sampled_name_stall(struct sampled_conn *conn, const struct labels *labels)
{
	free(conn->stalled);
	conn->stalled = labels_copy(labels);
}

static void take_caps_of_source(struct sampled_conn *conn)
{
	conn->sample.info.caps = conn->source->caps[conn->sample.key.role];
	/* Present from the start, so that Prometheus's increase() sees the first. */
	for (const uint32_t *error = conn->source->map_errors; error && *error; error++)
		error_list_add(&conn->sample.errors, *error, 0);
}

void sampler_change_level(struct sampler *sampler, const struct source_status *source)
{
	for_each_item(conn, sampler->conns)
		if (conn->source == source)
			take_caps_of_source(conn);
}

struct source_status *sampler_source(struct sampler *sampler, const char *name)
{
	for (size_t i = 0; i < sampler->nr_sources; i++)
		if (!strcmp(sampler->sources[i].name, name))
			return &sampler->sources[i];
	return NULL;
}

static int names_taken_by(const struct conn_key *key)
{
	return 1 + (int)(strlen(key->name) / USER_NAME_BYTES);
}

static struct sampled_conn *open_conn(struct sampler *sampler, const struct conn_key *key)
{
	struct sampled_conn *conn = must(calloc(1, sizeof(*conn)));

	conn->source = &sampler->sources[key->source];
	conn->sample.key = *key;
	take_caps_of_source(conn);
	HASH_ADD(hh, sampler->conns, sample.key, conn_key_size(key), conn);
	return conn;
}

/* One that was closed is opened again. */
static struct sampled_conn *find_conn(struct sampler *sampler, const struct conn_key *key)
{
	struct sampled_conn *conn;
	struct closed_conn *closed;

	HASH_FIND(hh, sampler->conns, key, conn_key_size(key), conn);
	if (conn)
		return conn;
	HASH_FIND(hh, sampler->closed, key, conn_key_size(key), closed);
	if (!closed)
		return NULL;
	HASH_DEL(sampler->closed, closed);
	free(closed);
	return open_conn(sampler, key);
}

static struct sampled_conn *add_conn(struct sampler *sampler, const struct conn_key *key)
{
	struct source_status *source = &sampler->sources[key->source];

	/* Subordinate uids could otherwise make a connection for their excess each. */
	if (source->nr_conns == MAX_CONNS ||
	    (key->uid && sampler->user_names.all_held >= 2 * MAX_NAMES_OF_ALL_USERS))
		return NULL;
	source->nr_conns++;
	quota_add(&sampler->user_names, key->uid, names_taken_by(key));
	return open_conn(sampler, key);
}

struct sampled_conn *sampler_conn(struct sampler *sampler, struct source_status *source,
				  const struct description *description)
{
	struct conn_key key = { source - sampler->sources, description->role, description->uid };
	struct sampled_conn *conn;

	text_sanitize(key.name, sizeof(key.name), description->name, sizeof(description->name));
	conn = find_conn(sampler, &key);
	if (!conn &&
	    !quota_allows(&sampler->user_names, key.uid, MAX_USER_NAMES, MAX_NAMES_OF_ALL_USERS)) {
		source->lost[LOSS_user_budget]++;
		key = (struct conn_key){ key.source, key.role, key.uid, EXCESS_CONN_NAME };
		conn = find_conn(sampler, &key);
	}
	conn = conn ? conn : add_conn(sampler, &key);
	if (conn)
		sampled_describe(conn, description);
	return conn;
}

void sampler_send(struct sampler *sampler, struct input input)
{
	if (!sampler->sink(&input, sampler->arg))
		sampler->sources[input.key->source].lost[LOSS_user_budget]++;
}

/* While a sender has posted and never signalled, its requests are unknown, and not 0. */
static void follow_signals(struct sampled_conn *conn)
{
	const uint64_t caps = CAP(requests) | CAP(ops) | CAP(bytes) | CAP(durations) |
			      CAP(histogram) | CAP(failures) | CAP(sent_bytes);
	struct sample *sample = &conn->sample;

	conn->has_signaled |= sample->gains.posts[1] != 0;
	if (conn->has_signaled)
		sample->info.caps |= caps;
	else if (sample->gains.posts[0])
		sample->info.caps &= ~caps;
}

static void send_sample(struct sampler *sampler, struct sampled_conn *conn)
{
	struct sample *sample = &conn->sample;

	if (conn->source->needs_signals)
		follow_signals(conn);
	sampler_send(sampler, (struct input){ INPUT_sample, &sample->key, sample });
	sample->gains = (struct counters){};
	error_list_zero(&sample->errors);
	sample->has_new_paths = false;
	conn->sent_caps = sample->info.caps;
	conn->was_sent = true;
}

/* An event is judged by the totals at its time. A usage needs only the capabilities and paths. */
void sampler_send_for(struct sampler *sampler, struct sampled_conn *conn, struct input input)
{
	if (input.kind != INPUT_usage || !conn->was_sent || conn->sample.has_new_paths ||
	    conn->sent_caps != conn->sample.info.caps)
		send_sample(sampler, conn);
	input.key = &conn->sample.key;
	sampler_send(sampler, input);
}

static void send_sources(struct sampler *sampler)
{
	for (size_t i = 0; i < sampler->nr_sources; i++)
		sampler_send(sampler, (struct input){ INPUT_source, .index = i,
						      .status = &sampler->sources[i] });
}

void sampler_begin(struct sampler *sampler, uint64_t now, int64_t wall_offset_ns)
{
	sampler->time_ns = now;
	for_each_item(conn, sampler->conns)
		conn->gauges = (struct conn_gauges){ .was_given_up = conn->gauges.was_given_up };
	sampler_send(sampler, (struct input){ INPUT_begin, .time_ns = now,
					      .wall_offset_ns = wall_offset_ns });
	send_sources(sampler);
}

static void finish_sample(struct sampled_conn *conn)
{
	struct sample *sample = &conn->sample;

	gauges_keep_given_up(&conn->gauges);
	sample->gauges = conn->gauges;
	free(sample->stalled);
	sample->stalled = conn->stalled;
	conn->stalled = NULL;
	sampled_finish_paths(conn);
}

static void free_conn(struct sampled_conn *conn)
{
	sample_clear(&conn->sample);
	free(conn->stalled);
	paths_clear(&conn->paths);
	free(conn);
}

static void send_removal(struct sampler *sampler, const struct conn_key *key)
{
	sampler_send(sampler, (struct input){ INPUT_remove, key });
	sampler->sources[key->source].nr_conns--;
	quota_add(&sampler->user_names, key->uid, -names_taken_by(key));
}

// NOLINTBEGIN(clang-analyzer-*): it cannot follow uthash's list through a deletion
void sampler_remove(struct sampler *sampler, struct sampled_conn *conn)
{
	send_removal(sampler, &conn->sample.key);
	HASH_DEL(sampler->conns, conn);
	free_conn(conn);
}

static void close_conn(struct sampler *sampler, struct sampled_conn *conn)
{
	size_t size = conn_key_size(&conn->sample.key);
	struct closed_conn *closed = must(calloc(1, sizeof(*closed) + size));

	closed->closed_ns = sampler->time_ns;
	HASH_ADD_KEYPTR(hh, sampler->closed, memcpy(closed->key, &conn->sample.key, size), size,
			closed);
	HASH_DEL(sampler->conns, conn);
	free_conn(conn);
}

/* Returns how many it has removed. */
static size_t remove_closed(struct sampler *sampler, const struct source_status *source,
			    uint64_t closed_for_ns, size_t most)
{
	struct closed_conn *closed, *next;
	size_t removed = 0;

	HASH_ITER(hh, sampler->closed, closed, next) {
		struct conn_key key = {};

		if (removed == most || sampler->time_ns - closed->closed_ns < closed_for_ns)
			break;
		memcpy(&key, closed->key, closed->hh.keylen);
		if (&sampler->sources[key.source] != source)
			continue;
		send_removal(sampler, &key);
		HASH_DEL(sampler->closed, closed);
		free(closed);
		removed++;
	}
	return removed;
}

void sampler_remove_all(struct sampler *sampler, const struct source_status *source)
{
	struct sampled_conn *conn, *next;

	HASH_ITER(hh, sampler->conns, conn, next)
		if (conn->source == source)
			sampler_remove(sampler, conn);
	remove_closed(sampler, source, 0, SIZE_MAX);
}

static void send_samples(struct sampler *sampler)
{
	struct sampled_conn *conn, *next;

	HASH_ITER(hh, sampler->conns, conn, next) {
		finish_sample(conn);
		send_sample(sampler, conn);
		if (!conn->holders && gauges_are_of_closed(&conn->gauges))
			close_conn(sampler, conn);
	}
}
// NOLINTEND(clang-analyzer-*)

void sampler_end(struct sampler *sampler)
{
	send_samples(sampler);
	for (size_t i = 0; i < sampler->nr_sources; i++) {
		struct source_status *source = &sampler->sources[i];

		if (source->nr_conns && !sampler->keeps_closed_conns)
			remove_closed(sampler, source, CLOSED_CONN_LIFE_NS, SIZE_MAX);
		/* Closed connections make way early, rather than keep live ones out. */
		if (source->nr_conns > MAX_CONNS - CONNS_TO_EVICT)
			source->lost[LOSS_row_limit] +=
				remove_closed(sampler, source, 0, CONNS_TO_EVICT);
	}
	send_sources(sampler);
	sampler_send(sampler, (struct input){ INPUT_end });
}

void sampler_clear(struct sampler *sampler)
{
	hash_clear(sampler->conns, free_conn);
	hash_clear(sampler->closed, free);
	paths_clear(&sampler->tcp_mounts);
}
