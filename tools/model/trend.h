/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* What a connection did from one sample to the next. Only `top` and a replay pay for this. */
#pragma once

#include "tools/model/input/counters.h"
#include "tools/model/snapshot.h"

/* After a refresh. The first call only sets the starting point. */
void trends_sample(struct snapshot *snapshot);

/* Counting back from the latest sample. NAN if there is none, or the source cannot see it. */
double trend_value(const struct conn *conn, enum measure measure, size_t back);

/* When that sample was taken, or 0. */
uint64_t trend_time_ns(const struct conn *conn, size_t back);

/* Its gains in the last 10 to 20 s. Returns how long that was, or 0 if no request ended. */
uint64_t trend_recent(const struct conn *conn, struct counters *gains);
