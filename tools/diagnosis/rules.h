/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* What to call each kind of trouble, whose fault it is, and what to do about it. */
#pragma once

#include "tools/diagnosis/state.h"

struct rule {
	const char *words;
	enum blame blame; /* as a client sees it */
	bool is_over;
	const char *advice;
	/* What it fits: a connection's state, */
	enum conn_state state;
	bool (*fits)(const struct conn *conn);
	bool shows_stall; /* its words go on with the length of the longest */
	/* or a cause. */
	enum event_kind kind;
	uint16_t err, status;
	enum note note;
};

extern const struct rule slowdown_rules[NR_SLOWDOWNS];
extern const struct rule reason_rules[NR_REASONS];

/* These return NULL if none fits. */
const struct rule *state_rule(const struct conn *conn);
const struct rule *cause_rule(const struct timed_cause *timed);

/* The rule whose advice counts. NULL if each of its errors was suppressed. */
const struct rule *leading_rule(const struct conn *conn);
