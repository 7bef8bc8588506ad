/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Adds up what a loop's connections trace, by role, as an attached tool would. */
#pragma once

#include "datapath/rpc/conn.h"

struct tapped {
	uint64_t good[RDMASCOPE_NR_EVENTS], bad[RDMASCOPE_NR_EVENTS]; /* by status; no flushes */
	struct rdmascope_record last_bad[RDMASCOPE_NR_EVENTS];
	uint64_t flushes, signaled_posts, reconnects, bounced_bytes;
	uint64_t completions[RDMASCOPE_NR_OPCODES];
	uint64_t requests, failed, unexplained, bytes, request_ns;
	struct rdmascope_request last_request;
	char last_name[128];
};

extern struct tapped tapped_client, tapped_server;

/* Forgets what was tapped before. One loop at a time; its fabric gets a layer. */
void tap_attach(struct rpc_loop *loop);
void tap_flush(void);

uint64_t tapped_errors(const struct tapped *tapped);
