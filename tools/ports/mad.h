/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Reads a remote port's counters from its performance agent, wherever that sends us. */
#pragma once

#include "tools/ports/mad_link.h"

/* For all that a client does, so that no mixture of delays can hold a command for 5 s. */
#define MAD_PATIENCE_NS (4 * NS_PER_S)
#define MAD_MAX_HOPS 8

struct mad_client {
	struct mad_link *link;
	struct port *port;
	struct mad_address target; /* where the latest redirect led */
	uint64_t deadline_ns;
	uint32_t last_id;
	bool has_offer;
	struct mad_offer offer;
	char failure[160]; /* the cause, in words */
};

/* @port gives the LID and the number, and takes the counters. */
void mad_client_start(struct mad_client *client, struct mad_link *link, struct port *port);

/* Returns 0 or a negative errno. Counters that were read before a failure stay in the port. */
int mad_client_read(struct mad_client *client);
