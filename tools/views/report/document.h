/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The parts of which a report is made. It is written once, for a terminal and for a browser. */
#pragma once

#include "tools/base/json.h"
#include "tools/views/text/page.h"

#define MAX_TABLE_COLUMNS 10

struct report_table {
	const char *id; /* by which the page's style and tests find it */
	const struct report_column {
		const char *title; /* NULL ends the list */
		bool is_number;
	} * columns;
	struct report_row {
		enum style style;
		size_t incident; /* the number of the one that its first cell leads to; or 0 */
		char *cells[MAX_TABLE_COLUMNS];
	} * rows;
	size_t nr_rows;
};

/* It copies a cell for each column. */
struct report_row *report_table_add(struct report_table *table, enum style style,
				    const char *const *cells);

struct document {
	const struct document_format *format;
	const struct page *page;
	int depth; /* of the section at hand */
	enum { PART_other, PART_heading, PART_field } last_part;
};

enum section_kind {
	SECTION_chapter,
	SECTION_incident,
	SECTION_detail, /* a browser shows it folded, unless it is the first of its kind */
	SECTION_first_detail,
};

struct section {
	enum section_kind kind;
	const char *title;
	enum style style;
	size_t incident; /* its number, for the rows that lead to it */
};

struct document_format {
	void (*title)(struct document *document, enum style style, const char *text);
	void (*open)(struct document *document, const struct section *section);
	void (*close)(struct document *document, enum section_kind kind);
	void (*paragraph)(struct document *document, enum style style, const char *text);
	/* An empty label continues the field before it. */
	void (*field)(struct document *document, const char *label, const char *text);
	void (*table)(struct document *document, const struct report_table *table);
	/* Frees @charts, whose form page.js describes. NULL if the format has none. */
	void (*charts)(struct document *document, struct json_object *charts);
};

extern const struct document_format document_as_text, document_as_html;

/* What stands before and after the parts of a page. */
void html_begin(FILE *out);
void html_end(FILE *out);

void document_open(struct document *document, struct section section);
void document_close(struct document *document, enum section_kind kind);
void document_say(struct document *document, enum style style, const char *format, ...)
	PRINTF_LIKE(3);
/* Leaves it out if @text is NULL or empty. */
void document_field(struct document *document, const char *label, const char *text);
/* Leaves it out if it has no rows, and frees those. */
void document_table(struct document *document, struct report_table *table);
