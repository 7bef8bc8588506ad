/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Both ends of a connection on one fabric, for the conformance suite. Every step asserts. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>

#include "datapath/fabric/fabric.h"
#include "tools/base/base.h"

#include <cmocka.h>

#define SIDE_DEPTH 8
#define SIDE_BYTES 65536
#define SIDE_QUEUE 256

struct side {
	struct fabric_ep *ep;
	struct fabric_mem *mem;
	struct fabric_private_data heard; /* from the other side, while connecting */
	struct fabric_wc completions[SIDE_QUEUE];
	unsigned int taken, polled;
	char bytes[SIDE_BYTES]; /* all 'c' in a client, and 's' in a server */
};

struct fabric_rig {
	struct fabric *fabric;
	struct side client, server;
};

/* Chooses the verbs fabric, on the device that has this numeric address. */
int fabric_rig_use_verbs(const char *host);

/* cmocka fixtures. The first gives a listener only, and the second a connection too. */
int fabric_rig_listening(void **state);
int fabric_rig_connected(void **state);
int fabric_rig_free(void **state);

void fabric_rig_dial(struct fabric_rig *rig, const struct fabric_private_data *data);
void fabric_rig_answer(struct fabric_rig *rig, const struct fabric_private_data *data);
struct fabric_event fabric_rig_event(struct fabric_rig *rig, enum fabric_event_type type);

/* Waits for the side's next completion. A completion that names neither side fails the test. */
struct fabric_wc side_next(struct fabric_rig *rig, struct side *side);
void side_expect(struct fabric_rig *rig, struct side *side, uint64_t id,
		 enum rdmascope_wc_status status);
/* Asserts that nothing more has completed, on either side. */
void fabric_rig_expect_silence(struct fabric_rig *rig);

/* A signalled work request over side->bytes, whose id is @id. */
struct fabric_wr side_wr(struct side *side, enum fabric_opcode opcode, uint64_t id, size_t at,
			 uint32_t length);
void side_post(struct side *side, struct fabric_wr wr);
void side_hang_up(struct side *side);

bool all_bytes_are(const char *bytes, size_t length, char value);
