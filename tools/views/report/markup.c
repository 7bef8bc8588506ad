// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "tools/views/report/report.h"

#include <string.h>

#include "tools/views/text/page.h"

#define AS_CLASS(name, ansi) #name,

void html_put_text(FILE *out, const char *text)
{
	static const char *const classes[] = { STYLES(AS_CLASS) };

	for (; *text; text++) {
		if (*text == STYLE_MARK(STYLE_plain))
			fputs("</span>", out);
		else if (*text > STYLE_MARK(STYLE_plain) && *text < STYLE_MARK(NR_STYLES))
			fprintf(out, "<span class=\"%s\">", classes[*text - STYLE_MARK(0)]);
		else if (strchr("<>&\"'", *text))
			fprintf(out, "&#%d;", *text);
		else
			fputc(*text, out);
	}
}
