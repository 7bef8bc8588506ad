/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* What the `qp` source keeps of a connection's queue pairs, for its BPF file and its loader. */
#pragma once

#include "bpf/abi/endpoints.h"

/* The modules whose queue pairs have a source of their own. */
#define COVERED_MODULES(X) \
	X("rpcrdma")       \
	X("ib_iser")       \
	X("nvme_rdma") X("rtrs_client") X("ib_srp") X("nvmet_rdma") X("ib_isert") X("ib_srpt")

/* How long another source has to claim a new queue pair, before it gets a connection here. */
#define SETTLE_NS 1500000000ULL

/* These have the same numbers in the kernel, in netlink and in libibverbs. */
enum {
	QP_RESET,
	QP_INIT,
	QP_READY_TO_RECEIVE,
	QP_READY_TO_SEND,
	QP_DRAINING,
	QP_SEND_ERROR,
	QP_ERROR
};
enum { QP_TYPE_SMI, QP_TYPE_GSI, QP_TYPE_OF_DRIVER = 0xff };

/* The management's, and those that a driver has for itself, connect nobody. */
static inline int qp_is_listed(__u32 type, int is_of_process)
{
	return type > QP_TYPE_GSI && (is_of_process || type < QP_TYPE_OF_DRIVER);
}

struct qp_identity {
	char owner[32]; /* a module's name, or a process's */
	__u32 is_of_process, uid;
	__u32 shows_completions; /* the kernel's RDMA core polls for them */
};

/* What the tool passes to the walk over the queue pairs. See tools/sources/qp/dumps.h. */
struct qp_walk {
	__u64 now_ns, current_since_ns, complete_since_ns;
};

struct qp_priv {
	struct endpoints ends;
	struct qp_identity identity;
	/* What the latest walk over the queue pairs found. */
	__u64 walked_ns;
	__u32 state;
	__u32 is_withdrawn; /* another source has claimed the last of them */
	__u64 hung_up_ns;   /* when the peer last hung up on any of them */
};
