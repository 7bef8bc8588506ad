// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "tools/sources/targets.h"

#include <limits.h>

#include "tools/model/memory.h"

/* An automounter can put thousands of mounts on one transport, and this becomes a label. */
#define MAX_LIST 1024

struct target {
	struct row *row;
	char *name;
};

void targets_add(struct targets *targets, struct row *row, const char *name)
{
	char printable[MAX_LIST];

	text_sanitize(printable, sizeof(printable), name, SIZE_MAX);
	targets->items =
		must(reallocarray(targets->items, targets->count + 1, sizeof(struct target)));
	targets->items[targets->count++] = (struct target){ row, must(strdup(printable)) };
}

static int compare_targets(const void *item_a, const void *item_b)
{
	const struct target *a = item_a, *b = item_b;

	return a->row == b->row ? strcmp(a->name, b->name) : row_compare(a->row, b->row);
}

/* Returns where the next row's targets begin. */
static const struct target *apply_to_row(const struct target *first, const struct target *end)
{
	char list[MAX_LIST + 32] = "";
	const struct target *it;
	size_t left_out = 0;

	for (it = first; it < end && it->row == first->row; it++) {
		if (it > first && !strcmp(it->name, it[-1].name))
			continue;
		if (left_out || strlen(list) + strlen(it->name) >= MAX_LIST)
			left_out++;
		else
			text_append(list, sizeof(list), "%s%s", it > first ? "," : "", it->name);
	}
	if (left_out)
		text_append(list, sizeof(list), ",+%zu more", left_out);
	row_set_target(first->row, list);
	return it;
}

void targets_apply(struct targets *targets)
{
	if (!targets->count)
		return;
	qsort(targets->items, targets->count, sizeof(struct target), compare_targets);
	for (const struct target *it = targets->items, *end = it + targets->count; it < end;)
		it = apply_to_row(it, end);
	while (targets->count)
		free(targets->items[--targets->count].name);
	free(targets->items);
}
