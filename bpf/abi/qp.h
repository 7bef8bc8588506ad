/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* What the `qp` source keeps of a connection's queue pairs, for its BPF file and its loader. */
#pragma once

#include "bpf/abi/endpoints.h"

/* The modules whose queue pairs have a source of their own. */
#define COVERED_MODULES(X) \
	X(rpcrdma)         \
	X(ib_iser) X(nvme_rdma) X(rtrs_client) X(ib_srp) X(nvmet_rdma) X(ib_isert) X(ib_srpt)

#define AS_MODULE(name) MODULE_##name,
enum module { MODULE_uncovered, COVERED_MODULES(AS_MODULE) NR_MODULES };

/* Its queue pairs carry a network interface's packets, and are no connections of ours. */
#define IPOIB_MODULE "ib_ipoib"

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
enum { QP_TYPE_SMI, QP_TYPE_GSI, QP_TYPE_RC, QP_TYPE_UC };

/*
 * The kernel's other types serve the management, IPoIB or a driver itself, and connect nobody. On
 * mlx5 the management also has plain datagram queue pairs.
 */
static inline int qp_is_listed(__u32 type, int is_of_process)
{
	return is_of_process ? type > QP_TYPE_GSI : type == QP_TYPE_RC || type == QP_TYPE_UC;
}

struct qp_identity {
	char owner[32]; /* a module's name, or a process's */
	__u32 is_of_process, uid;
};

/* What the tool passes to the walk over the queue pairs. */
struct qp_walk {
	__u64 now_ns;
	__u64 current_since_ns, complete_since_ns; /* see tools/sources/qp/dumps.h */
	/* A bit for each enum module: whose traffic is to be counted, and whose posts too. */
	__u32 counted_modules, posting_modules;
};

/* What that walk returns. */
#define NEEDS_POST_HOOKS 0x1
#define NEEDS_POLL_HOOKS 0x2
#define COUNTS_TRAFFIC 0x4
#define HAS_UNKNOWN_LAYOUT 0x8 /* of struct ib_qp */

struct qp_priv {
	struct endpoints ends;
	struct qp_identity identity;
	/* What the latest walk over the queue pairs found. */
	__u64 walked_ns;
	__u32 state, sees_movement;
	__u32 is_withdrawn; /* another source has claimed the last of them */
	__u64 hung_up_ns;   /* when the peer last hung up on any of them */
};
