/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* What is wrong with a connection, in plain words. */
#ifndef DIAGNOSIS_VERDICT_H
#define DIAGNOSIS_VERDICT_H

#include "tools/diagnosis/severity.h"
#include "tools/model/snapshot.h"

struct verdict {
	struct text_buf line; /* empty for a healthy connection */
	const char *advice;   /* empty unless it is in trouble */
	/* What it says, without the figures and counts that change from one refresh to the next. */
	struct signature {
		const struct rule *rule, *slowdown;
		uint64_t first_cause_ns;
		enum reason reason;
		enum severity severity;
	} signature;
};

/* With its time. Empty if no error was seen. */
struct text_buf first_cause_text(const struct snapshot *snapshot, const struct conn *conn);
struct verdict verdict_of(const struct snapshot *snapshot, const struct conn *conn);

#endif
