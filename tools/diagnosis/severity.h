/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* How bad a connection's trouble is, and whose fault. Every view shows this one decision. */
#ifndef DIAGNOSIS_SEVERITY_H
#define DIAGNOSIS_SEVERITY_H

#include "tools/model/conn.h"

enum severity severity_of(const struct conn *conn);

/* A source that sees neither errors nor stalls cannot say that there are none. */
bool severity_is_known(const struct conn *conn);

/* The kind of the slowdown that is worse than the connection's incident, or -1. */
int leading_slowdown(const struct conn *conn);

/* These are about the slowdown if one leads, and otherwise about the incident. */
enum reason leading_reason(const struct conn *conn);
enum blame blame_of(const struct conn *conn);

#endif
