// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Which rows are listed, in what order, and where the cursor is among them. */
#include <math.h>
#include <sys/param.h>

#include "tools/base/memory.h"
#include "tools/model/names.h"
#include "tools/views/text/columns.h"
#include "tools/views/text/verdict.h"
#include "tools/views/top/top.h"

bool top_lists_row(const struct top *top, const struct row *row)
{
	const char *const texts[] = { row->key.name, row->source->name, role_names[row->key.role],
				      row->target,   row->peer,		row->device };

	for (size_t i = 0; i < ARRAY_SIZE(texts); i++)
		if (strcasestr(texts[i], top->filter))
			return true;
	return false;
}

/* Texts rise; numbers fall, down to the unknown. */
static int compare_cells(const struct column *column, const struct row *a, const struct row *b)
{
	struct cell cell_a, cell_b;

	if (column->value) {
		double value_a = fmax(column->value(a), -1), value_b = fmax(column->value(b), -1);

		return (value_a < value_b) - (value_a > value_b);
	}
	column_cell(column, a, &cell_a);
	column_cell(column, b, &cell_b);
	return strverscmp(cell_a.text, cell_b.text);
}

static int compare_rows(const void *item_a, const void *item_b, void *arg)
{
	const struct row *a = *(const struct row **)item_a, *b = *(const struct row **)item_b;
	const struct top *top = arg;
	int order = (int)severity_of(b) - (int)severity_of(a);

	if (!order)
		order = (a->closed_ns != 0) - (b->closed_ns != 0);
	if (order)
		return order;
	if (top->sort_column)
		order = compare_cells(&live_columns[top->sort_column], a, b);
	if (!order)
		order = row_compare(a, b);
	return top->reversed ? -order : order;
}

static bool is_chosen(const struct top *top, const struct row *row)
{
	return top->has_chosen && !memcmp(&row->key, &top->chosen, sizeof(row->key));
}

void top_arrange(struct top *top)
{
	const struct snapshot *snapshot = top_snapshot(top);

	top->rows = must(reallocarray(top->rows, HASH_COUNT(snapshot->rows) + 1, sizeof(void *)));
	top->nr_rows = top->cursor = 0;
	for_each_row(row, snapshot)
		if (top_lists_row(top, row))
			top->rows[top->nr_rows++] = row;
	qsort_r(top->rows, top->nr_rows, sizeof(void *), compare_rows, top);
	for (size_t i = 0; i < top->nr_rows; i++)
		if (is_chosen(top, top->rows[i]))
			top->cursor = i;
}

void top_move_cursor(struct top *top, long by)
{
	top_arrange(top);
	if (!top->nr_rows)
		return;
	top->cursor = MIN(MAX((long)top->cursor + by, 0), (long)top->nr_rows - 1);
	top->chosen = ((const struct row *)top->rows[top->cursor])->key;
	top->has_chosen = true;
}

const struct row *top_chosen_row(const struct top *top)
{
	return top->nr_rows && is_chosen(top, top->rows[top->cursor]) ? top->rows[top->cursor]
								      : NULL;
}

void top_clear(struct top *top)
{
	snapshot_clear(&top->frozen);
	free(top->rows);
}
