// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include <ctype.h>
#include <sys/param.h>

#include "tools/views/report/document.h"

#define LABEL_WIDTH 12

/* A longer cell is not cut, and pushes the rest of its own row aside. */
#define MOST_COLUMN_WIDTH 48

static void indent(const struct document *document)
{
	fprintf(document->page->out, "%*s", document->depth ? 3 : 0, "");
}

static void print_paragraph(struct document *document, enum style style, const char *text)
{
	indent(document);
	page_print(document->page, style, "%s\n", text);
}

static void print_title(struct document *document, enum style style, const char *text)
{
	print_paragraph(document, style == STYLE_plain ? STYLE_bold : style, text);
}

static void open_section(struct document *document, const struct section *section)
{
	fputc('\n', document->page->out);
	print_paragraph(document, STYLE_bold, section->title);
	document->last_part = PART_heading;
}

static void close_section(struct document *document, enum section_kind kind)
{
}

static void print_field(struct document *document, const char *label, const char *text)
{
	page_print(document->page, STYLE_dim, "   %-*s ", LABEL_WIDTH - 1, label);
	page_print(document->page, STYLE_plain, "%s\n", text);
}

static void print_row(const struct document *document, const struct report_table *table,
		      const int *widths, const struct report_row *row)
{
	size_t count = 0;

	for (size_t i = 0; table->columns[i].title; i++)
		count = *row->cells[i] ? i + 1 : count;
	indent(document);
	for (size_t i = 0; i < count; i++) {
		int spare = MAX(widths[i] - page_text_width(document->page, row->cells[i]), 0);
		bool is_number = table->columns[i].is_number;

		page_print(document->page, row->style, "%*s%s%*s", (i ? 2 : 0) + is_number * spare,
			   "", row->cells[i], is_number || i + 1 == count ? 0 : spare, "");
	}
	fputc('\n', document->page->out);
}

static void print_table(struct document *document, const struct report_table *table)
{
	char titles[MAX_TABLE_COLUMNS][32] = {};
	struct report_row head = { STYLE_dim };
	int widths[MAX_TABLE_COLUMNS] = {};

	for (size_t i = 0; table->columns[i].title; i++) {
		for (size_t at = 0; table->columns[i].title[at] && at + 1 < sizeof(*titles); at++)
			titles[i][at] = (char)toupper(table->columns[i].title[at]);
		head.cells[i] = titles[i];
		widths[i] = (int)strlen(titles[i]);
		for (size_t row = 0; row < table->nr_rows; row++) {
			int width = page_text_width(document->page, table->rows[row].cells[i]);

			widths[i] = MAX(widths[i], MIN(width, MOST_COLUMN_WIDTH));
		}
	}
	if (!document->depth && document->last_part != PART_heading)
		fputc('\n', document->page->out);
	document->last_part = PART_other;
	print_row(document, table, widths, &head);
	for (size_t i = 0; i < table->nr_rows; i++)
		print_row(document, table, widths, &table->rows[i]);
}

const struct document_format document_as_text = { print_title,	   open_section, close_section,
						  print_paragraph, print_field,	 print_table };
