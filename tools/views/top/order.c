// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Which connections are listed, in what order, and where the cursor is among them. */
#include <math.h>
#include <sys/param.h>

#include "tools/base/memory.h"
#include "tools/model/input/names.h"
#include "tools/views/text/columns.h"
#include "tools/views/top/top.h"

bool top_lists_conn(const struct top *top, const struct conn *conn)
{
	const char *const texts[] = {
		conn->key.name, conn->source->name, role_names[conn->key.role], conn->target,
		conn->place,	conn->info.peer,    conn->info.device
	};

	for (size_t i = 0; i < ARRAY_SIZE(texts); i++)
		if (strcasestr(texts[i], top->filter))
			return true;
	return false;
}

/* Texts rise; numbers fall, down to the unknown. */
static int compare_cells(const struct column *column, const struct conn *a, const struct conn *b)
{
	struct text_buf cell_a, cell_b;

	if (column->value) {
		double value_a = fmax(column->value(a), -1), value_b = fmax(column->value(b), -1);

		return (value_a < value_b) - (value_a > value_b);
	}
	column_cell(column, a, &cell_a);
	column_cell(column, b, &cell_b);
	return strverscmp(cell_a.text, cell_b.text);
}

/* Among equal severities an outage leads, and among the healthy one that has had trouble. */
static int urgency_of(const struct conn *conn)
{
	return 3 * (int)severity_of(conn) + (conn_is_stalled(conn) || conn_is_down(conn)) +
	       (conn->incident != NULL);
}

static int compare_conns(const void *item_a, const void *item_b, void *arg)
{
	const struct conn *a = *(const struct conn **)item_a, *b = *(const struct conn **)item_b;
	const struct top *top = arg;
	int order = urgency_of(b) - urgency_of(a);

	if (!order)
		order = (a->closed_ns != 0) - (b->closed_ns != 0);
	if (order)
		return order;
	if (top->sort_column)
		order = compare_cells(&live_columns[top->sort_column], a, b);
	if (!order)
		order = conn_compare(a, b);
	return top->reversed ? -order : order;
}

static bool is_chosen(const struct top *top, const struct conn *conn)
{
	return top->has_chosen && !memcmp(&conn->key, &top->chosen, sizeof(conn->key));
}

void top_arrange(struct top *top)
{
	const struct snapshot *snapshot = top_snapshot(top);

	top->conns =
		must(reallocarray(top->conns, HASH_COUNT(snapshot->conns) + 1, sizeof(void *)));
	top->nr_conns = top->cursor = 0;
	for_each_conn(conn, snapshot)
		if (top_lists_conn(top, conn))
			top->conns[top->nr_conns++] = conn;
	qsort_r(top->conns, top->nr_conns, sizeof(void *), compare_conns, top);
	for (size_t i = 0; i < top->nr_conns; i++)
		if (is_chosen(top, top->conns[i]))
			top->cursor = i;
}

void top_move_cursor(struct top *top, long by)
{
	top_arrange(top);
	if (!top->nr_conns)
		return;
	top->cursor = MIN(MAX((long)top->cursor + by, 0), (long)top->nr_conns - 1);
	top->chosen = ((const struct conn *)top->conns[top->cursor])->key;
	top->has_chosen = true;
}

const struct conn *top_chosen_conn(const struct top *top)
{
	return top->nr_conns && is_chosen(top, top->conns[top->cursor]) ? top->conns[top->cursor]
									: NULL;
}

void top_clear(struct top *top)
{
	snapshot_clear(&top->frozen);
	free(top->conns);
}
