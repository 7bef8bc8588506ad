/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Whose fault a stall or an outage is, by what else goes on. docs/slowness.md has the reasoning. */
#pragma once

#include "tools/diagnosis/state.h"
#include "tools/model/snapshot.h"

/* Before failure_evaluate(). `qp` sees no completion of a process, but the port counts some. */
void outage_find_retry_limit(const struct snapshot *snapshot, struct conn *conn);

/* After failure_evaluate(). Sets the failure's evidence. */
void outage_evaluate(const struct snapshot *snapshot, struct conn *conn);
