/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* When trouble begins and ends on a connection, and which of its errors came first. */
#pragma once

#include "tools/diagnosis/state.h"

void failure_add_cause(struct conn *conn, const struct raw_event *raw);

/* Of requests that have ended. */
void failure_add_stall(struct conn *conn, const struct stall *stall);

/* Of one that is over by now, and shows only in a count of reconnects. */
void failure_add_outage(struct conn *conn, uint64_t now);

/* Of failures that show only in a count. */
void failure_add_failures(struct conn *conn, uint64_t now);

/* After each refresh. */
void failure_evaluate(struct conn *conn, uint64_t previous_ns, uint64_t now);

/* What was over by @start_ns belongs to an earlier incident. */
void failure_forget_before(struct conn *conn, uint64_t start_ns);

/* See diagnosis_resume(). */
void failure_resume(struct conn *conn, uint64_t gap_ns);
