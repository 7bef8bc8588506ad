/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* What the aids that emit events share. */
#pragma once

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "tracepoints/trace.h"

static inline struct rdmascope_gauges one_in_flight(void *owner)
{
	return (struct rdmascope_gauges){ .in_flight = 1, .credits = 1 };
}

static inline void open_named(struct rdmascope_conn *conn, const char *name)
{
	struct rdmascope_identity identity = { .role = RDMASCOPE_CLIENT };

	snprintf(identity.name, sizeof(identity.name), "%s", name);
	rdmascope_conn_open(conn, &identity, one_in_flight, NULL);
	rdmascope_conn_set_up(conn, true);
}

/* Adds one completion and one request to the batch. */
static inline void add_traffic(struct rdmascope_conn *conn)
{
	RDMASCOPE_TRACE(wc, conn, .opcode = RDMASCOPE_OPCODE_recv);
	RDMASCOPE_TRACE_REQUEST(conn, .op = RDMASCOPE_OP_read, .bytes = 512, .stage_ns = { 1000 });
}

static inline int usage(const char *text)
{
	fprintf(stderr, "usage: %s\n", text);
	return 2;
}
