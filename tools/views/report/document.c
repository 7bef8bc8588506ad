// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "tools/views/report/document.h"

#include "tools/base/memory.h"

struct report_row *report_table_add(struct report_table *table, enum style style,
				    const char *const *cells)
{
	struct report_row *row = array_append(table->rows, table->nr_rows);

	*row = (struct report_row){ style };
	for (size_t i = 0; table->columns[i].title; i++)
		row->cells[i] = must(strdup(cells[i]));
	return row;
}

void document_open(struct document *document, struct section section)
{
	document->format->open(document, &section);
	document->depth += section.kind != SECTION_chapter;
}

void document_close(struct document *document, enum section_kind kind)
{
	document->depth -= kind != SECTION_chapter;
	document->format->close(document, kind);
}

void document_say(struct document *document, enum style style, const char *format, ...)
{
	va_list args;
	char *text;

	va_start(args, format);
	text = must(vasprintf(&text, format, args) < 0 ? NULL : text);
	va_end(args);
	document->format->paragraph(document, style, text);
	free(text);
}

void document_field(struct document *document, const char *label, const char *text)
{
	if (text && *text)
		document->format->field(document, label, text);
}

void document_table(struct document *document, struct report_table *table)
{
	if (table->nr_rows)
		document->format->table(document, table);
	for (size_t i = 0; i < table->nr_rows; i++)
		for (size_t column = 0; column < MAX_TABLE_COLUMNS; column++)
			free(table->rows[i].cells[column]);
	free(table->rows);
	table->rows = NULL;
	table->nr_rows = 0;
}
