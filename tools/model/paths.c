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

static bool are_known(struct path_counts counts)
{
	return counts.up || counts.standby || counts.down;
}

static void add_path(struct target_paths *target, const struct target_paths *path)
{
	target->up += path->up;
	target->standby += path->standby;
	target->down += path->down;
	target->severity = MAX(target->severity, path->severity);
	if (are_known(path->all))
		target->all = path->all;
}

/* Adds up the neighbours of one target, and returns how many entries are left. */
static size_t fold(struct target_paths *targets, size_t count)
{
	size_t kept = 0;

	for (size_t i = 0; i < count; i++) {
		if (!kept || compare_targets(&targets[kept - 1], &targets[i]))
			targets[kept++] = targets[i];
		else if (!is_of_former_disk(&targets[i], &targets[kept - 1]))
			add_path(&targets[kept - 1], &targets[i]);
	}
	return kept;
}

/* What the source has counted includes this path, unless its connection was given up. */
static struct target_paths count_path(const struct conn *conn, const struct path_to *path)
{
	struct target_paths counted = { .source = conn->source,
					.target = path->target,
					.path = path,
					.uid = conn->key.uid,
					.severity = severity_of(conn),
					.targets_id = conn->info.targets_id,
					.is_remembered = !conn->gauges.nr_instances };

	if (are_known(path->all) && !counted.is_remembered)
		counted.all = path->all;
	else if (conn_is_up(conn) && !path->inaccessible)
		counted.up = 1;
	else if (conn_is_up(conn) && path->is_standby)
		counted.standby = 1;
	else
		counted.down = 1;
	return counted;
}

/* A standby path that has not taken over is of no use. */
static void finish_count(struct target_paths *target)
{
	target->up += target->all.up;
	target->standby += target->all.standby;
	target->down += target->all.down + (target->up ? 0 : target->standby);
	target->standby = target->up ? target->standby : 0;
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
	for (size_t i = 0; i < *nr_targets; i++)
		finish_count(&targets[i]);
	return targets;
}

/* NULL if this path is not counted, since its target's name may be another's. */
static const struct target_paths *target_of(const struct conn *conn, const struct path_to *path,
					    const struct target_paths *targets, size_t count)
{
	struct target_paths key = count_path(conn, path);
	const struct target_paths *target =
		path->is_foreign ? NULL
				 : bsearch(&key, targets, count, sizeof(key), compare_targets);

	return target && !is_of_former_disk(&key, target) ? target : NULL;
}

void paths_evaluate(struct conn *conns)
{
	struct target_paths *targets = NULL;
	size_t count = 0;

	for_each_item(conn, conns) {
		conn->lacks_path = conn->has_failed_path = conn->has_gone_disk = false;
		conn->lost_redundancy = conn_is_down(conn) && conn->paths.count;
		for_each_path(path, &conn->paths) {
			const struct target_paths *target;

			if (!conn_is_down(conn) && !(conn_is_up(conn) && path->inaccessible))
				continue;
			targets = targets ? targets : paths_count(conns, &count);
			target = target_of(conn, path, targets, count);
			conn->lacks_path |= target && !target->up;
			conn->lost_redundancy &= target && target->up;
			conn->has_failed_path |= conn_is_up(conn) && path->is_failed;
			conn->has_gone_disk |= conn_is_up(conn) && path->is_gone;
		}
	}
	free(targets);
}
