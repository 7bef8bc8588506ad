// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "tools/model/targets.h"

#include "tools/base/memory.h"

struct target {
	struct conn_key key; /* and no pointer, since the connection may go before the targets are
				applied */
	struct path_to path;
};

void targets_add(struct targets *targets, const struct conn *conn, struct path_to path)
{
	char printable[1024];

	text_sanitize(printable, sizeof(printable), path.target, SIZE_MAX);
	path.target = must(strdup(printable));
	targets->items =
		must(reallocarray(targets->items, targets->count + 1, sizeof(struct target)));
	targets->items[targets->count++] = (struct target){ conn->key, path };
}

static int compare_targets(const void *item_a, const void *item_b)
{
	const struct target *a = item_a, *b = item_b;
	int order = conn_key_compare(&a->key, &b->key);

	return order ? order : strcmp(a->path.target, b->path.target);
}

/* Returns where the next connection's targets begin. */
static const struct target *apply_to_conn(struct snapshot *snapshot, const struct target *first,
					  const struct target *end, struct path_to *paths)
{
	struct conn *conn = snapshot_find_conn(snapshot, &first->key);
	const struct target *it;
	size_t count = 0;

	for (it = first; it < end && !conn_key_compare(&it->key, &first->key); it++)
		if (it == first || compare_targets(it, it - 1))
			paths[count++] = it->path;
	if (conn)
		conn_set_paths(conn, paths, count);
	return it;
}

void targets_apply(struct targets *targets, struct snapshot *snapshot)
{
	struct path_to *paths;

	if (!targets->count)
		return;
	paths = must(calloc(targets->count, sizeof(*paths)));
	qsort(targets->items, targets->count, sizeof(struct target), compare_targets);
	for (const struct target *it = targets->items, *end = it + targets->count; it < end;)
		it = apply_to_conn(snapshot, it, end, paths);
	while (targets->count)
		free(targets->items[--targets->count].path.target);
	free(targets->items);
	free(paths);
}
