/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* What is wrong with a connection, in plain words. */
#ifndef VIEWS_TEXT_VERDICT_H
#define VIEWS_TEXT_VERDICT_H

#include "tools/model/snapshot.h"
#include "tools/views/text/rules.h"
#include "tools/views/text/table.h"

struct verdict {
	struct cell line;   /* empty for a healthy connection */
	const char *advice; /* empty unless it is in trouble */
	/* What it says, without the figures and counts that change from one refresh to the next. */
	struct signature {
		const struct rule *rule, *slowdown;
		uint64_t first_cause_ns;
		enum reason reason;
		enum severity severity;
	} signature;
};

enum severity severity_of(const struct conn *conn);
/* For the trouble that leads its verdict. */
enum blame blame_of(const struct conn *conn);
enum style severity_style(enum severity severity);
/* With its time. Empty if no error was seen. */
struct cell first_cause_text(const struct snapshot *snapshot, const struct conn *conn);
struct verdict verdict_of(const struct snapshot *snapshot, const struct conn *conn);

#endif
