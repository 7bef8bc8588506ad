/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* What each counter of a port means, whether it comes from sysfs or in a MAD. */
#pragma once

#include "tools/base/base.h"

/* In the order in which views list them. */
enum counter_kind {
	COUNTER_ERROR,
	COUNTER_EVENT,	 /* waits, congestion and the like: no fault, but it may explain one */
	COUNTER_TRAFFIC, /* packets and operations, which move whenever the port works */
	COUNTER_TRANSMIT,
	COUNTER_RECEIVE,
	NOT_A_COUNTER,
};

/* Those that stay still on a sound port. */
static inline bool counter_kind_is_notable(enum counter_kind kind)
{
	return kind == COUNTER_ERROR || kind == COUNTER_EVENT;
}

/* What a counter's rise says of the fabric, beyond its kind. */
enum counter_symptom {
	SYMPTOM_none,
	SYMPTOM_harmless, /* an event that explains nothing */
	SYMPTOM_resend,	  /* a packet was lost, or sent again */
	SYMPTOM_pause_frames,
	SYMPTOM_pause_time, /* in microseconds */
};

#define WHOLE_LINK 8 /* as a priority: a pause that stops them all */

struct counter_type {
	const char *name; /* in sysfs; NULL ends the table */
	enum counter_kind kind;
	uint8_t bits;  /* it sticks when these are all ones; 0 if it does not stick */
	uint8_t scale; /* bytes in one count, for the two kinds of data */
	bool is_part;  /* of a direction's bytes, which are the sum of such counters */
	enum counter_symptom symptom;
	bool is_sent;	  /* of a pause: this port asked for it */
	uint8_t priority; /* likewise */
	int field;	  /* libibmad's, in PortCounters; 0 if it has none */
	int wide_field;	  /* likewise in PortCountersExtended */
};

/* Those of the standard. The drivers' own are in drivers.c. */
extern const struct counter_type counter_types[];

/* NULL if the table lacks it. */
const struct counter_type *counter_type_find(const char *name);

/* For a name that no table has: vendors' stacks and new releases bring their own. */
enum counter_kind counter_kind_guess(const char *name);
