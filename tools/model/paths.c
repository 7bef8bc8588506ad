// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "tools/model/paths.h"

#include <sys/param.h>

#include "tools/base/memory.h"

static int compare_targets(const void *item_a, const void *item_b)
{
	const struct target_paths *a = item_a, *b = item_b;

	if (a->uid != b->uid)
		return a->uid < b->uid ? -1 : 1;
	return a->source == b->source ? strcmp(a->target, b->target) : (int)(a->source - b->source);
}

static int compare_paths(const void *item_a, const void *item_b)
{
	const struct target_paths *a = item_a, *b = item_b;
	int order = compare_targets(a, b);

	return order ? order : a->is_remembered - b->is_remembered;
}

/* A disk goes with its last path, and its name can pass to another. */
static bool is_of_former_disk(const struct target_paths *path, const struct target_paths *target)
{
	return path->is_remembered && !target->is_remembered &&
	       path->targets_id != target->targets_id;
}

/* Adds up the neighbours of one target, and returns how many entries are left. */
static size_t fold(struct target_paths *targets, size_t count)
{
	size_t kept = 0;

	for (size_t i = 0; i < count; i++) {
		if (!kept || compare_targets(&targets[kept - 1], &targets[i])) {
			targets[kept++] = targets[i];
		} else if (!is_of_former_disk(&targets[i], &targets[kept - 1])) {
			targets[kept - 1].up += targets[i].up;
			targets[kept - 1].standby += targets[i].standby;
			targets[kept - 1].down += targets[i].down;
			targets[kept - 1].severity =
				MAX(targets[kept - 1].severity, targets[i].severity);
		}
	}
	return kept;
}

static struct target_paths count_path(const struct conn *conn, const struct path_to *path)
{
	bool is_up = conn_is_up(conn) && !path->inaccessible;
	bool is_standby = conn_is_up(conn) && path->is_standby;

	return (struct target_paths){ .source = conn->source,
				      .target = path->target,
				      .uid = conn->key.uid,
				      .up = is_up,
				      .standby = is_standby,
				      .down = !is_up && !is_standby,
				      .severity = severity_of(conn),
				      .targets_id = conn->info.targets_id,
				      .is_remembered = !conn->gauges.nr_instances };
}

struct target_paths *paths_count(const struct conn *conns, size_t *nr_targets)
{
	struct target_paths *targets;
	size_t count = 0, most = 1;

	for_each_item(conn, conns)
		most += conn->paths.count;
	targets = must(calloc(most, sizeof(*targets)));
	for_each_item(conn, conns)
		for (size_t i = 0; conn->gauges.state != CONN_unknown && i < conn->paths.count; i++)
			if (!conn->paths.all[i].is_foreign)
				targets[count++] = count_path(conn, &conn->paths.all[i]);
	qsort(targets, count, sizeof(*targets), compare_paths);
	*nr_targets = fold(targets, count);
	/* A standby path that has not taken over is of no use. */
	for (struct target_paths *it = targets; it < targets + *nr_targets; it++) {
		it->down += it->up ? 0 : it->standby;
		it->standby = it->up ? it->standby : 0;
	}
	return targets;
}

static bool lacks_path(const struct conn *conn, const struct path_to *path,
		       const struct target_paths *targets, size_t count)
{
	struct target_paths key = count_path(conn, path);
	/* A foreign one is not counted, and its name may be another's. */
	const struct target_paths *all =
		path->is_foreign ? NULL
				 : bsearch(&key, targets, count, sizeof(key), compare_targets);

	return all && !all->up && !is_of_former_disk(&key, all);
}

void paths_evaluate(struct conn *conns)
{
	struct target_paths *targets = NULL;
	size_t count = 0;

	for_each_item(conn, conns) {
		conn->lacks_path = false;
		for (size_t i = 0; i < conn->paths.count; i++) {
			if (!conn_is_down(conn) &&
			    !(conn_is_up(conn) && conn->paths.all[i].inaccessible))
				continue;
			targets = targets ? targets : paths_count(conns, &count);
			conn->lacks_path |= lacks_path(conn, &conn->paths.all[i], targets, count);
		}
	}
	free(targets);
}
