// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "tools/sources/progress.h"

/* Had the oldest request ended, it would have added at least its age to the time in all. */
static bool may_have_ended(const struct progress *progress, const struct progress_reading *reading)
{
	return reading->ended && reading->duration_ns >= progress->read_ns - progress->oldest_ns;
}

static void add_troubles(struct sampler *sampler, struct sampled_conn *conn,
			 const struct progress_reading *reading)
{
	uint64_t mean_ns = reading->ended ? reading->duration_ns / reading->ended : 0;

	if (mean_ns > STALL_NS)
		sampler_send_for(sampler, conn,
				 (struct input){ INPUT_trouble, .trouble = TROUBLE_stall,
						 .stall = { sampler->time_ns, mean_ns } });
	if (reading->reconnects)
		sampler_send_for(sampler, conn,
				 (struct input){ INPUT_trouble, .trouble = TROUBLE_outage });
}

void progress_update(struct progress *progress, struct sampler *sampler, struct sampled_conn *conn,
		     const struct progress_reading *reading)
{
	uint64_t now = sampler->time_ns;

	if (!reading->in_flight)
		progress->oldest_ns = 0;
	else if (!progress->oldest_ns || may_have_ended(progress, reading))
		progress->oldest_ns = now;
	if (progress->read_ns)
		add_troubles(sampler, conn, reading);
	progress->read_ns = now;
	sampled_add_gauges(conn,
			   &(struct gauges){ .oldest_start_ns = progress->oldest_ns,
					     .in_flight = reading->in_flight,
					     .read_ns = now,
					     .state = reading->state },
			   now);
}
