// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "tools/views/text/short_names.h"

#include <stdlib.h>
#include <string.h>

/* Of the part that is kept. */
#define MOST_BYTES 14

/* The date and the vendor in such a name are the same for all of a site's targets. */
static bool is_qualified_name(const char *name)
{
	return !strncmp(name, "nqn.", strlen("nqn.")) || !strncmp(name, "iqn.", strlen("iqn."));
}

/* Its last bytes: from one of @separators on if they have one, and else from a whole character. */
static const char *end_of(const char *text, size_t length, const char *separators)
{
	const char *end = text + length, *start = length > MOST_BYTES ? end - MOST_BYTES : text;
	const char *separator = start + strcspn(start, separators);

	while ((*start & 0xc0) == 0x80)
		start++;
	return separator < end - 1 ? separator : start;
}

void shorten_conn_name(struct text_buf *name, const char *ellipsis)
{
	const char *arrow = strstr(name->text, "<-");
	/* A server's own address comes before the arrow, unless a program has named it. */
	const char *peer =
		arrow && !memchr(name->text, '/', arrow - name->text) ? arrow : name->text;
	const char *slash = strchr(peer, '/');
	struct text_buf text = {};

	if (slash && is_qualified_name(slash + 1) && !strstr(slash, " (uid ")) {
		/* "(closed)" may follow, which the row's colour says too. */
		size_t length = strcspn(slash, " ");
		const char *end = end_of(slash, length, ":");

		APPEND(text, "%.*s%s%.*s", (int)(slash + 1 - peer), peer, ellipsis,
		       (int)(slash + length - end), end);
	} else {
		APPEND(text, "%s", peer);
	}
	*name = text;
}

void shorten_targets(struct text_buf *targets, const char *ellipsis)
{
	const char *first = targets->text, *start;
	struct text_buf text = {};
	size_t length, others = 0;

	if (!strncmp(first, "/dev/", strlen("/dev/")))
		first += strlen("/dev/");
	length = strcspn(first, ",");
	start = length > MOST_BYTES ? end_of(first, length, "/:") : first;
	APPEND(text, "%s%.*s", start == first ? "" : ellipsis, (int)(first + length - start),
	       start);
	for (const char *comma = first; (comma = strchr(comma, ',')); comma++)
		others += comma[1] == '+' ? strtoul(comma + 2, NULL, 10) : 1;
	if (others)
		APPEND(text, " +%zu", others);
	*targets = text;
}
