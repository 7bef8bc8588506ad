/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* What to call each kind of trouble, how bad it is, and what to do about it. */
#pragma once

#include "tools/diagnosis/state.h"

struct rule {
	const char *words;
	enum severity severity;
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

/* The rule whose severity and advice count. NULL if each of its errors was suppressed. */
const struct rule *leading_rule(const struct conn *conn);

/* How bad a connection's trouble is, and whose fault. */

enum severity judge_severity(const struct conn *conn);

/* The kind of the slowdown that is worse than the connection's failure, or -1. */
int leading_slowdown(const struct conn *conn);

/* These are about the slowdown if one leads, and otherwise about the failure. */
enum reason leading_reason(const struct conn *conn);
enum blame judge_blame(const struct conn *conn);
