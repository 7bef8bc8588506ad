/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The faults that --fault plants, and which request each strikes. */
#pragma once

#include "datapath/fabric/fault.h"

#define FAULT_STALL_MS 5000
#define FAULT_MAX_RULES 16

/* Where two strike the same request, the earlier wins. */
enum fault_id {
	FAULT_P2P,
	FAULT_DMA,
	FAULT_SHORT_MAP,
	FAULT_UNALIGNED,
	FAULT_POST,
	FAULT_RKEY,
	FAULT_STALL,
	NR_FAULTS
};

struct fault_kind {
	const char *name;
	const char *help;
	enum fabric_fault in_fabric;
	int status;	    /* with which the request is to end */
	bool needs_payload; /* of at least two bytes */
	bool forces_chunk;
	bool reconnects;
};

extern const struct fault_kind fault_kinds[NR_FAULTS];

struct fault_schedule {
	unsigned int nr_rules;
	struct fault_rule {
		enum fault_id id;
		uint64_t period;
	} rules[FAULT_MAX_RULES];
};

/* Adds a rule spelt KIND:N. Returns 0, -EINVAL or -E2BIG. */
int fault_schedule_add(struct fault_schedule *schedule, const char *text);

/* Requests are numbered from 1. Returns NR_FAULTS for one that is spared. */
enum fault_id fault_schedule_strike(const struct fault_schedule *schedule, uint64_t number);

bool fault_schedule_has(const struct fault_schedule *schedule, enum fault_id id);
