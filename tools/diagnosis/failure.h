/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* When trouble begins and ends on a connection, and which of its errors came first. */
#ifndef DIAGNOSIS_FAILURE_H
#define DIAGNOSIS_FAILURE_H

#include "tools/model/conn.h"

/* An incident or a slowdown is over after this long without a sign of it. */
#define INCIDENT_QUIET_NS (5 * NS_PER_S)

void incident_add_cause(struct conn *conn, const struct raw_event *raw);

/* Of requests that have ended. */
void incident_add_stall(struct conn *conn, const struct stall *stall);

/* Of one that is over by now, and shows only in a count of reconnects. */
void incident_add_outage(struct conn *conn, uint64_t now);

/* Of failures that show only in a count. */
void incident_add_failures(struct conn *conn, uint64_t now);

/* Is an incident or a slowdown going on, or has there been a sign of one after @since_ns? */
bool incident_is_news(const struct conn *conn, uint64_t since_ns);

/* After each refresh. */
void incident_evaluate(struct conn *conn, uint64_t now);

#endif
