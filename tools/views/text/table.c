// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "tools/views/text/table.h"

#include <assert.h>
#include <math.h>
#include <string.h>
#include <sys/param.h>

#include "tools/base/text.h"

/* A column of this rank or more is not worth cutting a name short for. */
#define MINOR_RANK 5

/* Of a count of faults, when some connection has one and when none has. */
#define FAULTS_RANK 2
#define NO_FAULTS_RANK 10

/* So much more than its width a column takes, to show a shortened name whole. */
#define SHORT_NAME_ALLOWANCE 12

/* More than a screen holds are not compared, each with each. */
#define MAX_TOLD_APART 200

void column_cell(const struct column *column, const void *item, struct text_buf *cell)
{
	cell->text[0] = '\0';
	if (column->text)
		column->text(item, cell);
	else if (column->value)
		text_copy(cell->text, sizeof(cell->text), column->format(column->value(item)).text);
}

/* A column that is blank throughout needs no room. */
static int full_width(const struct page *page, const struct column *column,
		      const void *const *items, size_t nr_items)
{
	int width = column->value ? column->width : 0;
	bool is_needed = !column->is_needed_by;
	struct text_buf cell;

	for (size_t i = 0; i < nr_items; i++) {
		column_cell(column, items[i], &cell);
		width = MAX(width, page_text_width(page, cell.text));
		is_needed = is_needed || column->is_needed_by(items[i]);
	}
	if (!is_needed)
		return 0;
	return width || !column->rank ? MAX(width, (int)strlen(column->heading)) : 0;
}

static int rank_among(const struct column *column, const void *const *items, size_t nr_items)
{
	if (!column->rank || !column->unless_zero)
		return column->rank;
	for (size_t i = 0; i < nr_items; i++)
		if (column->value(items[i]) > 0)
			return MIN(column->rank, FAULTS_RANK);
	return NO_FAULTS_RANK;
}

static int room_left(const struct table *table)
{
	int room = table->page->width + 1;

	for (int i = 0; table->columns[i].heading; i++)
		room -= table->widths[i] ? table->widths[i] + 1 : 0;
	return room;
}

/* Bytes read without bytes written would make a writer look idle. */
static void hide_column(struct table *table, int index)
{
	const struct column *columns = table->columns;

	for (int i = 0; columns[i].heading; i++)
		if (i == index ||
		    (columns[i].format == human_bytes && columns[index].format == human_bytes &&
		     table->ranks[i] == table->ranks[index]))
			table->widths[i] = 0;
}

/* Until the table fits, or no column of at least @rank is left. */
static void hide_columns(struct table *table, int rank)
{
	while (room_left(table) < 0) {
		int least = 0;

		for (int i = 0; table->columns[i].heading; i++)
			if (table->widths[i] && table->ranks[i] >= table->ranks[least])
				least = i;
		if (table->ranks[least] < rank)
			return;
		hide_column(table, least);
	}
}

static struct text_buf short_cell(const struct table *table, int index, const void *item)
{
	const struct column *column = &table->columns[index];
	struct text_buf cell;

	column_cell(column, item, &cell);
	column->shorten(&cell, page_ellipsis(table->page));
	return cell;
}

/* A name that has been shortened is worth more than the columns that make way for it. */
static int least_width(const struct table *table, int index)
{
	const struct column *column = &table->columns[index];
	int width = (int)strlen(column->heading);

	if (!column->shorten)
		return column->width;
	for (size_t i = 0; i < table->nr_items; i++) {
		int needed = page_text_width(table->page,
					     short_cell(table, index, table->items[i]).text);

		width = MAX(width, needed <= column->width + SHORT_NAME_ALLOWANCE ? needed
										  : column->width);
	}
	return width;
}

static void cut_texts(struct table *table, bool to_least)
{
	const struct column *columns = table->columns;

	for (int i = 0; columns[i].heading; i++)
		if (!columns[i].value && columns[i].width)
			table->widths[i] = MIN(table->widths[i], to_least ? least_width(table, i)
									  : 2 * columns[i].width);
}

/* First to the texts that then show whole. The first column gives way if nothing else can. */
static void share_out_room(struct table *table, const int *full)
{
	for (int i = 0; table->columns[i].heading; i++)
		if (table->widths[i] && full[i] <= table->widths[i] + room_left(table))
			table->widths[i] = full[i];
	for (int i = 0; table->columns[i].heading; i++)
		if (table->widths[i])
			table->widths[i] =
				MIN(full[i], table->widths[i] + MAX(0, room_left(table)));
	if (room_left(table) < 0 && table->columns->shorten)
		table->widths[0] = MAX(MIN(table->widths[0], table->columns->width),
				       table->widths[0] + room_left(table));
}

void table_fit(struct table *table, const void *const *items, size_t nr_items)
{
	const struct column *columns = table->columns;
	int full[TABLE_COLUMNS] = {};

	for (int i = 0; columns[i].heading; i++) {
		assert(i < TABLE_COLUMNS);
		table->widths[i] = full[i] = full_width(table->page, &columns[i], items, nr_items);
		table->ranks[i] = rank_among(&columns[i], items, nr_items);
	}
	table->items = items;
	table->nr_items = nr_items;
	cut_texts(table, false);
	hide_columns(table, MINOR_RANK);
	if (room_left(table) < 0)
		cut_texts(table, true);
	hide_columns(table, 1);
	share_out_room(table, full);
}

static void print_cell(const struct table *table, int index, enum style style, const char *text)
{
	int width = table->widths[index];

	if (!width)
		return;
	if (index)
		fputc(' ', table->page->out);
	page_cell(table->page, style, text, table->columns[index].value ? width : -width);
}

void table_print_headings(const struct table *table, const struct column *marked)
{
	for (int i = 0; table->columns[i].heading; i++)
		print_cell(table, i, &table->columns[i] == marked ? STYLE_good : STYLE_bold,
			   table->columns[i].heading);
	fputc('\n', table->page->out);
}

static enum style cell_style(const struct column *column, const void *item)
{
	double value = column->value ? column->value(item) : 0;

	if (isnan(value))
		return STYLE_dim;
	return value != 0 ? column->unless_zero : STYLE_plain;
}

/* Where the two first differ, if a cut to @room in the middle would hide that; else 0. */
static size_t hidden_difference(const char *a, const char *b, size_t room)
{
	size_t a_length = strlen(a), b_length = strlen(b), tail = room / 2, same = 0;

	while (a[same] && a[same] == b[same])
		same++;
	if (a[same] == b[same] || same < (room - 1) / 2 || a_length <= room || b_length <= room)
		return 0;
	return strcmp(a + a_length - tail, b + b_length - tail) ? 0 : same;
}

/* A text that would read like another's once it is cut loses its start instead. */
static void tell_apart(const struct table *table, int index, struct text_buf *cell)
{
	size_t room = table->widths[index], start = 0;
	struct text_buf other;

	if (!room || strlen(cell->text) <= room || table->nr_items > MAX_TOLD_APART)
		return;
	for (size_t i = 0; i < table->nr_items; i++) {
		column_cell(&table->columns[index], table->items[i], &other);
		start = MAX(start, hidden_difference(cell->text, other.text, room));
	}
	start -= MIN(start, room / 5);
	while (start && (cell->text[start] & 0xc0) == 0x80)
		start--;
	other = *cell;
	if (start)
		text_format(cell->text, sizeof(cell->text), "%s%s", page_ellipsis(table->page),
			    other.text + start);
}

/* Returns false, and leaves @cell alone, if it would then read like that of another name. */
static bool shorten(const struct table *table, int index, struct text_buf *cell)
{
	const struct column *column = &table->columns[index];
	struct text_buf shortened = *cell, other;

	if (!column->shorten || page_text_width(table->page, cell->text) <= table->widths[index])
		return false;
	column->shorten(&shortened, page_ellipsis(table->page));
	if (page_text_width(table->page, shortened.text) > table->widths[index])
		return false;
	for (size_t i = 0; i < MIN(table->nr_items, MAX_TOLD_APART); i++) {
		column_cell(column, table->items[i], &other);
		if (strcmp(other.text, cell->text) != 0 &&
		    !strcmp(short_cell(table, index, table->items[i]).text, shortened.text))
			return false;
	}
	*cell = shortened;
	return true;
}

void table_print_item(const struct table *table, const void *item, enum style first_cell)
{
	struct text_buf cell;

	for (int i = 0; table->columns[i].heading; i++) {
		column_cell(&table->columns[i], item, &cell);
		if (!shorten(table, i, &cell))
			tell_apart(table, i, &cell);
		print_cell(table, i, i ? cell_style(&table->columns[i], item) : first_cell,
			   *cell.text ? cell.text : "-");
	}
	fputc('\n', table->page->out);
}

void table_print(const struct page *page, const struct column *columns, const void *const *items,
		 size_t nr_items)
{
	struct table table = { page, columns };

	table_fit(&table, items, nr_items);
	table_print_headings(&table, NULL);
	for (size_t i = 0; i < nr_items; i++)
		table_print_item(&table, items[i], STYLE_plain);
}
