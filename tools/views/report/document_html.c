// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* One file. Its policy lets it fetch nothing, and lets its script write no markup. */
#include "tools/views/report/document.h"

#define EMBED(name, path)                                                                        \
	__asm__(".pushsection .rodata\n" #name ":\n.incbin \"" path "\"\n.byte 0\n.popsection"); \
	extern const char name[] __attribute__((visibility("hidden")))

EMBED(page_style_sheet, "tools/views/report/page.css");
EMBED(page_script, "tools/views/report/page.js");

#define AS_CLASS(name, ansi) #name,
static const char *const classes[] = { STYLES(AS_CLASS) };

void html_begin(FILE *out)
{
	fprintf(out,
		"<!DOCTYPE html>\n<html lang=\"en\">\n<meta charset=\"utf-8\">\n"
		"<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; "
		"style-src 'unsafe-inline'; script-src 'unsafe-inline'; "
		"require-trusted-types-for 'script'\">\n"
		"<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
		"<title>rdmascope report</title>\n<style>\n%s</style>\n<main>\n",
		page_style_sheet);
}

void html_end(FILE *out)
{
	fprintf(out, "</main>\n<script>\n%s</script>\n</html>\n", page_script);
}

/* For an element or an attribute. */
static void put_text(FILE *out, const char *text)
{
	for (; *text; text++) {
		if (strchr("<>&\"'", *text))
			fprintf(out, "&#%d;", *text);
		else
			fputc(*text, out);
	}
}

static void put_element(FILE *out, const char *tag, const char *class, const char *text)
{
	fprintf(out, "<%s class=\"%s\">", tag, class);
	put_text(out, text);
	fprintf(out, "</%s>", tag);
}

/* Begins or ends a list of fields, as the next part needs. */
static FILE *begin_part(struct document *document, bool is_field)
{
	FILE *out = document->page->out;

	if ((document->last_part == PART_field) != is_field)
		fputs(is_field ? "<dl>" : "</dl>", out);
	document->last_part = is_field ? PART_field : PART_other;
	fputc('\n', out);
	return out;
}

static void put_title(struct document *document, enum style style, const char *text)
{
	put_element(begin_part(document, false), "h1", classes[style], text);
}

static void open_section(struct document *document, const struct section *section)
{
	FILE *out = begin_part(document, false);

	if (section->kind == SECTION_chapter) {
		fputs("<section>", out);
		put_element(out, "h2", "plain", section->title);
	} else if (section->kind == SECTION_incident) {
		fprintf(out, "<section class=\"card %s\"", classes[section->style]);
		if (section->incident)
			fprintf(out, " id=\"incident-%zu\"", section->incident);
		fputc('>', out);
		put_element(out, "h3", "plain", section->title);
	} else {
		fprintf(out, "<details%s>", section->kind == SECTION_first_detail ? " open" : "");
		put_element(out, "summary", "plain", section->title);
	}
}

static void close_section(struct document *document, enum section_kind kind)
{
	fputs(kind >= SECTION_detail ? "</details>" : "</section>", begin_part(document, false));
}

static void put_paragraph(struct document *document, enum style style, const char *text)
{
	put_element(begin_part(document, false), "p", classes[style], text);
}

static void put_field(struct document *document, const char *label, const char *text)
{
	FILE *out = begin_part(document, true);

	if (*label)
		put_element(out, "dt", "dim", label);
	put_element(out, "dd", "plain", text);
}

static const char *class_of(const struct report_column *column)
{
	return column->is_number ? "number" : "text";
}

/* In a narrow window a row becomes a list, in which each cell shows its column's title. */
static void put_row(FILE *out, const struct report_table *table, const struct report_row *row)
{
	fprintf(out, "<tr class=\"%s\">", classes[row->style]);
	for (size_t i = 0; table->columns[i].title; i++) {
		fprintf(out, "<td class=\"%s\" data-title=\"%s\">", class_of(&table->columns[i]),
			table->columns[i].title);
		if (!i && row->incident)
			fprintf(out, "<a href=\"#incident-%zu\">", row->incident);
		put_text(out, row->cells[i]);
		fputs(!i && row->incident ? "</a></td>" : "</td>", out);
	}
	fputs("</tr>\n", out);
}

static void put_table(struct document *document, const struct report_table *table)
{
	FILE *out = begin_part(document, false);

	fprintf(out, "<div class=\"table %s\"><table><thead><tr>", table->id);
	for (const struct report_column *column = table->columns; column->title; column++)
		put_element(out, "th", class_of(column), column->title);
	fputs("</tr></thead><tbody>\n", out);
	for (size_t i = 0; i < table->nr_rows; i++)
		put_row(out, table, &table->rows[i]);
	fputs("</tbody></table></div>", out);
}

static void put_charts(struct document *document, struct json_object *charts)
{
	FILE *out = begin_part(document, false);

	fputs("<div class=\"charts\" data-charts=\"", out);
	put_text(out, json_object_to_json_string_ext(charts, JSON_C_TO_STRING_PLAIN));
	fputs("\"><noscript>The charts need JavaScript.</noscript></div>", out);
	json_object_put(charts);
}

const struct document_format document_as_html = { put_title,	 open_section, close_section,
						  put_paragraph, put_field,    put_table,
						  put_charts };
