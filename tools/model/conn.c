// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "tools/model/conn.h"

#include <sys/param.h>

#include "tools/base/memory.h"

#define GAUGES_OVERDUE_NS (500 * NS_PER_MS)

/* An automounter can put thousands of mounts on one transport, and this becomes a label. */
#define MAX_LABEL 1024

char *paths_label(const struct path_to *paths, size_t count)
{
	char label[MAX_LABEL + 32] = "";
	size_t i;

	for (i = 0; i < count && strlen(label) + strlen(paths[i].target) < MAX_LABEL; i++)
		text_append(label, sizeof(label), "%s%s", i ? "," : "", paths[i].target);
	if (i < count)
		text_append(label, sizeof(label), ",+%zu more", count - i);
	return must(strdup(label));
}

static void free_paths(struct row *row)
{
	while (row->nr_paths)
		free(row->paths[--row->nr_paths].target);
	free(row->paths);
	free(row->target);
}

void row_set_paths(struct row *row, const struct path_to *paths, size_t count)
{
	free_paths(row);
	row->target = paths_label(paths, count);
	row->paths = count ? must(calloc(count, sizeof(*paths))) : NULL;
	row->nr_paths = count;
	for (size_t i = 0; i < count; i++) {
		row->paths[i] = paths[i];
		row->paths[i].target = must(strdup(paths[i].target));
	}
}

#define UPDATE_TEXT(text, told)                                                \
	do {                                                                   \
		if (*(told))                                                   \
			text_sanitize(text, sizeof(text), told, sizeof(told)); \
	} while (0)

void row_describe(struct row *row, const struct description *description)
{
	char target[4 * sizeof(description->target)] = "";

	row->knows &= ~description->lacks;
	row->is_of_process |= description->is_of_process;
	if (row->key.uid && !strcmp(row->key.name, EXCESS_ROW_NAME))
		return;
	UPDATE_TEXT(row->local, description->local);
	UPDATE_TEXT(row->peer, description->peer);
	UPDATE_TEXT(row->device, description->device);
	UPDATE_TEXT(target, description->target);
	if (*description->device)
		row->port = description->port;
	if (*target)
		row_set_paths(row, &(struct path_to){ .target = target }, 1);
}

static void *copy_of(const void *original, size_t size)
{
	return original ? memcpy(must(malloc(size)), original, size) : NULL;
}

struct row *row_copy(const struct row *row)
{
	struct row *copy = must(malloc(sizeof(*copy)));

	*copy = *row;
	copy->observers_own = NULL;
	copy->target = NULL;
	copy->paths = NULL;
	copy->nr_paths = 0;
	row_set_paths(copy, row->paths, row->nr_paths);
	copy->tallies = copy_of(row->tallies, row->nr_tallies * sizeof(*row->tallies));
	copy->events = copy_of(row->events, ROW_EVENTS * sizeof(*row->events));
	for (size_t i = 0; copy->events && i < ROW_EVENTS; i++)
		copy->events[i].labels = labels_copy(row->events[i].labels);
	for (int by = 0; by < NR_DIMENSIONS; by++)
		copy->shares[by] = ledger_copy(&row->shares[by]);
	copy->stalled = labels_copy(row->stalled);
	copy->slowness = NULL; /* a copy is only looked at */
	copy->trend = copy_of(row->trend, sizeof(*row->trend));
	return copy;
}

int row_key_compare(const struct row_key *a, const struct row_key *b)
{
	int order;

	if (a->source != b->source)
		return a->source - b->source;
	if (a->role != b->role)
		return a->role - b->role;
	order = strverscmp(a->name, b->name);
	return order ? order : (a->uid > b->uid) - (a->uid < b->uid);
}

struct row_title row_title(const struct row *row)
{
	struct row_title title;

	text_copy(title.text, sizeof(title.text), row->key.name);
	if (row->key.uid)
		text_append(title.text, sizeof(title.text), " (uid %u)", row->key.uid);
	return title;
}

int row_compare(const struct row *a, const struct row *b)
{
	return row_key_compare(&a->key, &b->key);
}

void row_free(struct row *row)
{
	free_paths(row);
	free(row->tallies);
	for (size_t i = 0; row->events && i < ROW_EVENTS; i++)
		free((void *)row->events[i].labels);
	free(row->events);
	for (int by = 0; by < NR_DIMENSIONS; by++)
		ledger_clear(&row->shares[by]);
	free(row->stalled);
	free(row->trend);
	free(row->slowness);
	free(row);
}

bool row_add_tally(struct row *row, uint32_t key, uint64_t count)
{
	size_t i = 0;

	while (i < row->nr_tallies && row->tallies[i].key < key)
		i++;
	if (i == row->nr_tallies || row->tallies[i].key != key) {
		if (row->nr_tallies == ROW_TALLIES)
			return false;
		row->tallies =
			must(reallocarray(row->tallies, row->nr_tallies + 1, sizeof(struct tally)));
		memmove(&row->tallies[i + 1], &row->tallies[i],
			(row->nr_tallies++ - i) * sizeof(struct tally));
		row->tallies[i] = (struct tally){ .key = key };
	}
	row->tallies[i].count += count;
	return true;
}

/* The request has most likely ended since the gauges were read, unless their process is stopped. */
static uint64_t age_since(uint64_t start_ns, const struct gauges *gauges, uint64_t now)
{
	uint64_t as_of_ns = now > gauges->read_ns + GAUGES_OVERDUE_NS ? now : gauges->read_ns;

	return start_ns && start_ns < as_of_ns ? as_of_ns - start_ns : 0;
}

static void add_sends(struct row *row, const struct gauges *gauges, uint64_t now)
{
	row->unacked_age_ns = MAX(row->unacked_age_ns, age_since(gauges->unacked_ns, gauges, now));
	row->has_silent_send |= gauges->has_silent_send;
	if (gauges->unacked_ns || gauges->acked_ns)
		row->knows |= row->source->knows_once_told;
}

bool row_add_member(struct row *row, const struct gauges *gauges, uint64_t now)
{
	uint64_t age_ns = age_since(gauges->oldest_start_ns, gauges, now);

	if (age_ns >= row->oldest_age_ns) {
		row->oldest_age_ns = age_ns;
		row->acked_ns = gauges->acked_ns;
	}
	add_sends(row, gauges, now);
	row->members++;
	row->in_flight += gauges->in_flight;
	row->credits += gauges->credits;
	row->state = conn_worse_state(row->state, gauges->state);
	row->has_failed_ops |= gauges->failed_ops != 0;
	return row_is_stalled(row) && age_ns == row->oldest_age_ns;
}

void row_name_stall(struct row *row, const struct labels *labels)
{
	free(row->stalled);
	row->stalled = labels_copy(labels);
}

void row_keep_event(struct row *row, const struct event *event)
{
	struct event *kept;

	if (!row->events)
		row->events = must(calloc(ROW_EVENTS, sizeof(*event)));
	kept = &row->events[row->nr_events++ % ROW_EVENTS];
	free((void *)kept->labels);
	*kept = *event;
	kept->labels = labels_copy(event->labels);
}

const struct event *row_event(const struct row *row, size_t back)
{
	if (back >= ROW_EVENTS || back >= row->nr_events)
		return NULL;
	return &row->events[(row->nr_events - 1 - back) % ROW_EVENTS];
}

uint64_t row_tallies_of(const struct row *row, enum event_kind kind)
{
	uint64_t total = 0;

	for (size_t i = 0; i < row->nr_tallies; i++)
		if (TALLY_KIND(row->tallies[i].key) == kind)
			total += row->tallies[i].count;
	return total;
}

uint64_t row_requests(const struct row *row)
{
	return row->totals.bare_requests ? row->totals.bare_requests : SUM(row->totals.latency);
}

uint64_t row_completions(const struct row *row)
{
	return SUM(row->totals.completed) + SUM(row->totals.flushed) +
	       row_tallies_of(row, EVENT_wc_error);
}

uint64_t row_errors(const struct row *row)
{
	return SUM(row->totals.reported) + SUM(row->totals.suppressed) -
	       row_events_of(row, EVENT_alignment_violation);
}
