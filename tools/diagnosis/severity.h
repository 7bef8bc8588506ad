/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* How bad a connection's trouble is, and whose fault. */
#ifndef DIAGNOSIS_SEVERITY_H
#define DIAGNOSIS_SEVERITY_H

#include "tools/diagnosis/state.h"

enum severity judge_severity(const struct conn *conn);

/* The kind of the slowdown that is worse than the connection's failure, or -1. */
int leading_slowdown(const struct conn *conn);

/* These are about the slowdown if one leads, and otherwise about the failure. */
enum reason leading_reason(const struct conn *conn);
enum blame judge_blame(const struct conn *conn);

#endif
