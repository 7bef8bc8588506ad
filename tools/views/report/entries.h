/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The part of a report that follows its incidents. */
#pragma once

#include "tools/views/report/report.h"

/* NULL at MAX_ENTRIES. */
struct report_entry *report_entry_add(struct report *report);

/* Leaves incidents out until MAX_ENTRIES remain. */
void report_entries_cut(struct report *report);
void report_entry_free(struct report_entry *entry);

/* @summary is that of the incident's connection, or NULL. */
void report_entry_follow(struct report *report, struct logged_incident *logged,
			 enum transition transition, struct report_conn *summary);
