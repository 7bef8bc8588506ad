// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "tools/views/text/groups.h"

#include <ctype.h>
#include <math.h>
#include <sys/param.h>

#include "tools/base/memory.h"
#include "tools/base/users.h"
#include "tools/model/breakdowns.h"
#include "tools/model/input/labels.h"
#include "tools/model/input/names.h"

/* A server's READ is not its client's, and a host can be both. So the source is in the key. */
static struct group *group_named(struct groups *groups, const struct conn *conn, const char *name)
{
	size_t length = strlen(name) + 1;
	struct group *group, *fresh = must(calloc(1, sizeof(*fresh) + length + 1));

	memcpy(fresh->name, name, length);
	fresh->name[length] =
		(char)(groups->by == BY_procedure
			       ? conn->key.source * RDMASCOPE_NR_ROLES + conn->key.role
			       : 0);
	HASH_FIND(hh, groups->table, fresh->name, length + 1, group);
	if (group) {
		free(fresh);
		return group;
	}
	fresh->conn = conn;
	fresh->seconds = (double)groups->snapshot->sample_interval_ns / NS_PER_S;
	HASH_ADD_KEYPTR(hh, groups->table, fresh->name, length + 1, fresh);
	return fresh;
}

/* A recording may be from a host with other users. */
const char *group_user_name(const struct groups *groups, const char *name)
{
	return groups->by == BY_user && !groups->is_of_replay && isdigit((unsigned char)*name)
		       ? user_name(strtoul(name, NULL, 10))
		       : NULL;
}

/* Empty if people know it by @name. */
static struct text_buf name_for_people(const struct groups *groups, const char *name,
				       const char *pod)
{
	const char *user = groups->is_for_people ? group_user_name(groups, name) : NULL;
	struct text_buf text = {};

	if (groups->by == BY_cgroup && groups->is_for_people)
		return cgroup_short_name(name, pod);
	APPEND(text, "%s", user ? user : "");
	return text;
}

/* Returns NULL if the filter leaves it out. @pod may be NULL. */
static struct group *join(struct groups *groups, const struct conn *conn, const char *name,
			  const char *pod, const char *filter)
{
	struct text_buf known_as = name_for_people(groups, name, pod);
	struct group *group;

	if (!strcasestr(name, filter) && !strcasestr(known_as.text, filter))
		return NULL;
	group = group_named(groups, conn, *known_as.text ? known_as.text : name);
	group->pod = pod && groups->by == BY_cgroup ? pod : group->pod;
	group->nr_conns += group->last != conn;
	group->has_other_sources |= group->conn->source != conn->source;
	group->last = conn;
	return group;
}

void groups_add_conn(struct groups *groups, const struct conn *conn, const char *filter)
{
	static const struct labels unknown;
	struct group *group;

	for_each_entry(entry, &conn->breakdowns[groups->by]) {
		group = join(groups, conn, entry->name, entry->pod, filter);
		if (!group)
			continue;
		sums_add(&group->total, &entry->total);
		sums_add(&group->latest, &entry->latest);
	}
	if (!conn_is_stalled(conn) || !breakdown_is_kept(groups->snapshot, conn, groups->by))
		return;
	group = join(
		groups, conn,
		breakdown_name(conn, conn->stalled ? conn->stalled : &unknown, groups->by).text,
		LABEL(conn->stalled, pod), filter);
	if (group)
		group->stalled_ns = MAX(group->stalled_ns, conn->gauges.oldest_age_ns);
}

static int falling(uint64_t a, uint64_t b)
{
	return (a < b) - (a > b);
}

static int compare_groups(const void *item_a, const void *item_b)
{
	const struct group *a = *(const struct group **)item_a, *b = *(const struct group **)item_b;
	int order = falling(a->stalled_ns, b->stalled_ns);

	order = order ? order : falling(a->latest.duration_ns, b->latest.duration_ns);
	order = order ? order : falling(a->total.duration_ns, b->total.duration_ns);
	return order ? order : strverscmp(a->name, b->name);
}

void groups_sort(struct groups *groups)
{
	groups->sorted = must(calloc(HASH_COUNT(groups->table) + 1, sizeof(*groups->sorted)));
	for_each_item(group, groups->table)
		groups->sorted[groups->count++] = group;
	qsort(groups->sorted, groups->count, sizeof(*groups->sorted), compare_groups);
}

void groups_clear(struct groups *groups)
{
	HASH_CLEAR(hh, groups->table);
	while (groups->count)
		free((void *)groups->sorted[--groups->count]);
	free(groups->sorted);
}

#define TEXT(function, ...)                                           \
	static void function(const void *item, struct text_buf *cell) \
	{                                                             \
		const struct group *group = item;                     \
		APPEND(*cell, __VA_ARGS__);                           \
	}

#define VALUE(function, needs, value)                                             \
	static double function(const void *item)                                  \
	{                                                                         \
		const struct group *group = item;                                 \
		return conn_has_caps(group->conn, needs) ? (double)(value) : NAN; \
	}

static double ratio(uint64_t amount, double whole)
{
	return whole > 0 ? (double)amount / whole : NAN;
}

static void name(const void *group, struct text_buf *cell)
{
	text_sanitize(cell->text, sizeof(cell->text), ((const struct group *)group)->name,
		      SIZE_MAX);
}

static void connections(const void *item, struct text_buf *cell)
{
	const struct group *group = item;

	APPEND(*cell, "%s", conn_title(group->conn).text);
	if (group->nr_conns > 1)
		APPEND(*cell, " +%u", group->nr_conns - 1);
}

TEXT(source, "%s%s", group->conn->source->name, group->has_other_sources ? "+" : "")

VALUE(request_rate, 0, ratio(group->latest.requests, group->seconds))
VALUE(read_rate, CAP(bytes), ratio(group->latest.read_bytes, group->seconds))
VALUE(write_rate, CAP(bytes), ratio(group->latest.write_bytes, group->seconds))
VALUE(mean, CAP(durations), ratio(group->latest.duration_ns, (double)group->latest.requests))
VALUE(stalled, 0, group->stalled_ns ? (double)group->stalled_ns : NAN)
VALUE(requests, 0, group->total.requests)
VALUE(bytes_read, CAP(bytes), group->total.read_bytes)
VALUE(bytes_written, CAP(bytes), group->total.write_bytes)
VALUE(failed, CAP(failures), group->total.errors)

static bool has_stalled(const void *group)
{
	return ((const struct group *)group)->stalled_ns;
}

static const struct column columns[] = {
	{ .heading = "NAME", .width = 20, .text = name },
	{ .heading = "SOURCE", .rank = 2, .text = source },
	{ .heading = "REQ/s",
	  .width = 5,
	  .value = request_rate,
	  .format = human_count,
	  .field = "requests_per_second" },
	{ .heading = "READ/s",
	  .width = 7,
	  .value = read_rate,
	  .format = human_bytes,
	  .field = "read_bytes_per_second" },
	{ .heading = "WRITE/s",
	  .width = 7,
	  .value = write_rate,
	  .format = human_bytes,
	  .field = "write_bytes_per_second" },
	{ .heading = "MEAN",
	  .rank = 1,
	  .width = 6,
	  .value = mean,
	  .format = human_duration,
	  .field = "mean_seconds" },
	{ .heading = "STALLED",
	  .width = 6,
	  .value = stalled,
	  .format = human_duration,
	  .is_needed_by = has_stalled,
	  .unless_zero = STYLE_bad,
	  .field = "stalled_seconds" },
	{ .heading = "REQUESTS",
	  .rank = 4,
	  .value = requests,
	  .format = human_count,
	  .field = "requests" },
	{ .heading = "READ",
	  .rank = 1,
	  .width = 7,
	  .value = bytes_read,
	  .format = human_bytes,
	  .field = "read_bytes" },
	{ .heading = "WRITTEN",
	  .rank = 1,
	  .width = 7,
	  .value = bytes_written,
	  .format = human_bytes,
	  .field = "write_bytes" },
	{ .heading = "FAILED",
	  .rank = 3,
	  .value = failed,
	  .format = human_count,
	  .unless_zero = STYLE_bad,
	  .field = "failed" },
	{ .heading = "CONNECTION", .rank = 6, .width = 20, .text = connections },
	{},
};

const struct column *group_columns(struct group_columns *room, enum dimension by,
				   enum group_scope scope)
{
	struct column *kept = room->all;

	for (size_t i = 0; i < ARRAY_SIZE(columns); i++)
		if (scope == GROUPS_OF_ALL_CONNS ||
		    (columns[i].text != source && columns[i].text != connections))
			*kept++ = columns[i];
	text_copy(room->heading, sizeof(room->heading), dimension_names[by]);
	for (char *letter = room->heading; *letter; letter++)
		*letter = (char)toupper(*letter);
	room->all[0].heading = room->heading;
	return room->all;
}
