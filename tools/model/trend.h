/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* What a row did from one sample to the next. Only `top` pays for this. */
#ifndef MODEL_TREND_H
#define MODEL_TREND_H

#include "tools/model/latency.h"
#include "tools/model/snapshot.h"

/* After a refresh. The first call only sets the starting point. */
void trends_sample(struct snapshot *snapshot);

/* Counting back from the latest sample. NAN if there is none, or the source cannot see it. */
double trend_value(const struct row *row, enum measure measure, size_t back);

#endif
