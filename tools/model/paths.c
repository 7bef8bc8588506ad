// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "tools/model/paths.h"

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
			targets[kept - 1].down += targets[i].down;
		}
	}
	return kept;
}

struct target_paths *paths_count(const struct conn *conns, size_t *nr_targets)
{
	struct target_paths *targets;
	size_t count = 0, most = 1;

	for_each_item(conn, conns)
		most += conn->paths.count;
	targets = must(calloc(most, sizeof(*targets)));
	for_each_item(conn, conns) {
		for (size_t i = 0; conn->gauges.state != CONN_unknown && i < conn->paths.count;
		     i++) {
			bool up = conn_is_up(conn) && !conn->paths.all[i].inaccessible;

			if (conn->paths.all[i].is_foreign)
				continue;
			targets[count++] =
				(struct target_paths){ .source = conn->source,
						       .target = conn->paths.all[i].target,
						       .uid = conn->key.uid,
						       .up = up,
						       .down = !up,
						       .targets_id = conn->info.targets_id,
						       .is_remembered =
							       !conn->gauges.nr_instances };
		}
	}
	qsort(targets, count, sizeof(*targets), compare_paths);
	*nr_targets = fold(targets, count);
	return targets;
}

void paths_evaluate(struct conn *conns)
{
	struct target_paths *targets = NULL;
	size_t count;

	for_each_item(conn, conns) {
		conn->is_cut_off = false;
		for (size_t i = 0; conn_is_up(conn) && i < conn->paths.count; i++) {
			struct target_paths key = { .source = conn->source,
						    .target = conn->paths.all[i].target,
						    .uid = conn->key.uid };
			const struct target_paths *all;

			/* A foreign one is not counted, and its name may be another's. */
			if (!conn->paths.all[i].inaccessible || conn->paths.all[i].is_foreign)
				continue;
			if (!targets)
				targets = paths_count(conns, &count);
			all = bsearch(&key, targets, count, sizeof(key), compare_targets);
			conn->is_cut_off |= !all->up;
		}
	}
	free(targets);
}
