/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* How bad a connection's trouble is, and whose fault. */
#pragma once

#include "tools/diagnosis/rules.h"

enum severity judge_severity(const struct conn *conn, uint64_t now);

/* The kind of the slowdown that matters more than the connection's failure, or -1. */
int leading_slowdown(const struct conn *conn);

/* These are about the slowdown if one leads, and otherwise about the failure. */
enum reason leading_reason(const struct conn *conn);
enum blame judge_blame(const struct conn *conn);

/* The rule with the best advice for the failure. NULL if each of its errors was suppressed. */
const struct rule *advising_rule(const struct conn *conn);
