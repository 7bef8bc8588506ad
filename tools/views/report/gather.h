/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Gathers a report from a replay. */
#pragma once

#include "tools/views/report/report.h"

/* In the order of a replay. @arg is the report. */
void report_start(void *arg);
void report_add_event(const struct conn *conn, const struct event *event, void *arg);
void report_add_refresh(struct report *report);
void report_add_gap(struct report *report, uint64_t from_ns, uint64_t to_ns, const char *why);
void report_finish(struct report *report);

void report_clear(struct report *report);
