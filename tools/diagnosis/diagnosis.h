/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Decides what is trouble, how severe it is and whose fault it is. */
#pragma once

#include "tools/model/snapshot.h"

/* As snapshot_update(). At the end of each refresh it also brings the incidents up to date. */
struct conn *snapshot_diagnose(struct snapshot *snapshot, const struct input *input);

/*
 * Moves the baselines, the incident and the latest events of @earlier to @conn, which is the same
 * connection in a new run and has had its first sample. Nobody watched it for @gap_ns. That time
 * does not count as quiet, and if it is long, only the baselines are taken.
 */
void diagnosis_resume(struct snapshot *snapshot, struct conn *conn, struct conn *earlier,
		      uint64_t gap_ns);

/* After such a gap, an outage may well be another than the one that was open. */
#define LONG_GAP_NS (900 * NS_PER_S)
