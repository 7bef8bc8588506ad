/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The scripted peer of the unit tests, with an input for its script. */
#pragma once

#include "fuzz.h"
#include "tests/unit/datapath/rpc_rig.h"

/* Few enough that the peer's own send queue never fills. */
#define ROGUE_MAX_STEPS 32

/* Sends a valid message, or one with some words changed or with its end cut off. */
void rogue_send(struct fuzz_input *input, const struct rpcrdma_header *header, const void *message,
		size_t length);

void rogue_send_noise(struct fuzz_input *input);

/* For the next connection. */
void rogue_choose_greeting(struct fuzz_input *input);
