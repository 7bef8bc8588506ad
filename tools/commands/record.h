/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* --record, for the commands that have it. Without the flag these do nothing. */
#ifndef COMMANDS_RECORD_H
#define COMMANDS_RECORD_H

#include "tools/cli/args.h"
#include "tools/model/snapshot.h"

extern const struct arg record_flags[];

bool record_is_wanted(void);

/*
 * After the flags, and before the monitor is opened. Complains, and returns false, if it cannot be.
 */
bool record_start(struct snapshot *snapshot);

/* After a refresh: says when the recording breaks off, and when it goes on. */
void record_report_trouble(const struct snapshot *snapshot);

/* Before the monitor is closed. Complains, and returns false, if the end was not written. */
bool record_stop(const struct snapshot *snapshot);

#endif
