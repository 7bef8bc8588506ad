/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Tables that fit their page by leaving out the columns that matter least. */
#pragma once

#include "tools/base/text.h"
#include "tools/base/units.h"
#include "tools/views/text/page.h"

#define TABLE_COLUMNS 32

/* A column has text, which stands flush left; or a value, which is NAN if unknown; or both. */
struct column {
	const char *heading; /* NULL ends a list */
	int rank;	     /* the highest goes first when room is short; 0 never does */
	int width;	     /* that it keeps for a number, or can be cut down to for a text */
	double (*value)(const void *item);
	struct human (*format)(double value);
	void (*text)(const void *item, struct text_buf *cell);
	/* Optional: leaves out what people do not need, for a column that has no room for it all.
	 */
	void (*shorten)(struct text_buf *cell, const char *ellipsis);
	bool (*is_needed_by)(const void *item); /* if set, it shows only beside such an item */
	enum style unless_zero;
	const char *meaning;
	const char *field; /* its value's name in JSON, if it has one */
};

struct table {
	const struct page *page;
	const struct column *columns;
	int widths[TABLE_COLUMNS]; /* 0 hides a column */
	int ranks[TABLE_COLUMNS];
	const void *const *items; /* that it was fitted to */
	size_t nr_items;
};

void table_fit(struct table *table, const void *const *items, size_t nr_items);

/* @marked, which may be NULL, is the column to point out. */
void table_print_headings(const struct table *table, const struct column *marked);
void table_print_item(const struct table *table, const void *item, enum style first_cell);

/* All three steps. */
void table_print(const struct page *page, const struct column *columns, const void *const *items,
		 size_t nr_items);

void column_cell(const struct column *column, const void *item, struct text_buf *cell);
