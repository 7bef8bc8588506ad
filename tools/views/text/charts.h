/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Where the time went: of one connection, or of several added up. */
#pragma once

#include "tools/model/conn.h"
#include "tools/views/text/page.h"

void chart_latency(const struct page *page, const struct counters *counters);
void chart_round_trips(const struct page *page, const struct counters *counters);

/* The stages that @caps includes. */
void chart_stages(const struct page *page, const struct counters *counters, uint64_t caps);
