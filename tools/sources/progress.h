/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* For level `counters`: what totals and a count in flight prove about how long requests wait. */
#pragma once

#include "tools/model/input/sampler.h"

struct progress {
	uint64_t read_ns;
	uint64_t oldest_ns; /* some request in flight began no later than this; or 0 */
};

/* Of a connection, now and since the reading before. */
struct progress_reading {
	uint64_t in_flight;
	uint64_t ended, duration_ns; /* the requests that have ended, and their time in all */
	uint64_t reconnects;
	enum conn_state state;
};

/* Adds gauges and troubles. The first reading's gains are of the past, and are no trouble. */
void progress_update(struct progress *progress, struct sampler *sampler, struct sampled_conn *conn,
		     const struct progress_reading *reading);
