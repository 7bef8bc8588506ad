/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The host's queue pairs and connection ids, as the kernel's netlink lists them for `rdma res`. */
#pragma once

#include "bpf/abi/endpoints.h"
#include "tools/base/base.h"

#define HINT_FOR_NETLINK "allow it sockets of the family AF_NETLINK"

struct rdma_resource {
	enum resource_kind { RESOURCE_qp, RESOURCE_cm_id, NR_RESOURCE_KINDS } kind;
	char device[64];
	uint32_t port, qp_number;
	uint32_t type, state; /* an ib_qp_type; an ib_qp_state, or an rdma_cm_state */
	uint32_t pid, sq_psn, rq_psn;
	char module[64];	    /* empty if a process owns it */
	struct address local, peer; /* of an id */
};

struct rdma_resources {
	struct rdma_resource *all; /* for free() */
	size_t count, room;
};

/*
 * Dumps the queue pairs of @device, and then its ids. That is a firmware command for each, and can
 * block for minutes. Returns 0, or a negative errno: -ENODEV if the device has gone.
 */
int rdma_resources_dump(struct rdma_resources *resources, const char *device);
