/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * A period in which a connection or a port is in trouble, as the diagnosis reports it. The screen,
 * the log, the metrics and the report all show this one record, and a recording stores it.
 */
#pragma once

#include <uthash.h>

#include "tools/model/input/input.h"

enum severity {
	SEVERITY_ok,
	SEVERITY_warning,  /* it is slower, or something has failed that no application noticed */
	SEVERITY_critical, /* an application hangs or fails now */
	NR_SEVERITIES
};

enum blame { BLAME_nobody, BLAME_fabric, BLAME_peer, BLAME_host, NR_BLAMES };

/*
 * Its texts hold no name and no time of day, since a reader may redact the names and may live in
 * another time zone. These stand in their place, and incident_text() fills them in.
 */
#define MARK_DEVICE "{device}"
#define MARK_WAITING "{waiting}"
#define MARK_TIME "{time:" /* followed by the nanoseconds and "}" */

/* The source in the key of a port's incident. Its role is the port's number. */
#define SOURCE_OF_PORTS MAX_SOURCES

struct incident {
	struct conn_key key;
	uint64_t start_ns;
	uint64_t end_ns;	 /* the last sign of trouble, once there are no more; or 0 */
	uint64_t closed_ns;	 /* the refresh that found it over; 0 while it is open */
	uint64_t first_cause_ns; /* 0 if no error was seen */
	uint32_t changes;	 /* of the verdict, other than those of its figures */
	enum severity severity;
	enum blame blame;
	enum blame slowness_blame;
	bool is_slow; /* its requests are slower than usual, whatever else is wrong */
	struct text_buf verdict, first_cause, advice;
	/* The model's own: */
	uint64_t updated_ns;
	UT_hash_handle hh;
};

static inline bool is_trouble(enum severity severity)
{
	return severity != SEVERITY_ok;
}

/* Of one that was reported, given the worst that it was seen to be. It may have closed at once. */
static inline enum severity severity_of_reported(enum severity worst)
{
	return is_trouble(worst) ? worst : SEVERITY_warning;
}

/* Is it open, or has it closed after @since_ns? @incident may be NULL. */
static inline bool incident_is_news(const struct incident *incident, uint64_t since_ns)
{
	return incident && (!incident->closed_ns || incident->closed_ns > since_ns);
}
