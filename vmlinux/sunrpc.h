/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The RPC client, and its RDMA transport: net/sunrpc/xprtrdma/xprt_rdma.h */
#ifndef VMLINUX_SUNRPC_H
#define VMLINUX_SUNRPC_H

#include "vmlinux/rdma.h"

#define XPRT_CONNECTED (1UL << 1)
#define RPC_CWNDSCALE 256 /* one credit */
#define ERESTARTSYS 512
#define EJUKEBOX 528
#define FIRST_NFS4ERR 10000
#define NFS4ERR_DELAY 10008
#define NFS4ERR_GRACE 10013

enum rpc_task_state { RPC_TASK_ACTIVE = 2 }; /* it has no name in the kernel */
enum rpc_display_format_t { RPC_DISPLAY_PROTO = 2 };

struct rb_node {
	struct rb_node *rb_right, *rb_left;
} CORE;

struct rpc_xprt {
	struct kref kref;
	struct __kernel_sockaddr_storage addr;
	unsigned long state, cong, cwnd;
	struct rpc_wait_queue {
		unsigned int qlen; /* a short until 6.9 */
	} CORE backlog;
	atomic_long_t xmit_queuelen;
	struct rb_root {
		struct rb_node *rb_node;
	} CORE recv_queue; /* each rpc_rqst, from when it is encoded until its reply */
	struct list_head xprt_switch;
	struct timer_list {
		struct hlist_node entry;
	} CORE timer; /* hangs up when it has been idle for five minutes */
	struct {
		unsigned long connect_count;
	} CORE stat;
	const char *address_strings[RPC_DISPLAY_PROTO + 1];
} CORE;

struct rpc_xprt_switch {
	struct list_head xps_xprt_list;
} CORE;

struct rpc_clnt {
	unsigned int cl_clid;
	__u32 cl_vers;
	struct rpc_xprt *cl_xprt; /* its first */
	struct rpc_xprt_iter {
		struct rpc_xprt_switch *xpi_xpswitch;
	} CORE cl_xpi;
} CORE;

struct rpc_procinfo {
	const char *p_name;
} CORE;

struct rpc_task {
	int tk_status;
	int tk_rpc_status;     /* set if the RPC failed, as opposed to the procedure */
	int tk_owner;	       /* a tgid */
	unsigned short tk_pid; /* no pid at all, but the number of the task */
	unsigned long tk_runstate;
	__s64 tk_start;
	struct rpc_message {
		const struct rpc_procinfo *rpc_proc;
		void *rpc_argp, *rpc_resp;
	} CORE tk_msg;
	struct rpc_clnt *tk_client;
	struct rpc_xprt *tk_xprt;
	struct rpc_rqst *tk_rqstp;
} CORE;

struct rpc_rqst {
	struct rpc_xprt *rq_xprt;
	struct rpc_task *rq_task; /* stale in an idle slot */
	struct rb_node rq_recv;
	__be32 rq_xid;
	int rq_ntrans;
	void *rq_buffer;
	__s64 rq_xtime; /* of the latest send, or 0 */
} CORE;

struct rpcrdma_ep {
	struct rpc_xprt *re_xprt;
	struct rdma_cm_id *re_id;
	int re_connect_status; /* 1 while connected, or else an errno */
} CORE;

struct rpcrdma_req {
	struct rpc_rqst rl_slot;
	struct ib_send_wr rl_wr;
	struct list_head rl_all;
} CORE;

struct rpcrdma_buffer {
	struct list_head rb_allreqs;
	__u32 rb_credits;
} CORE;

/* It begins with its rpc_xprt, so the two have one address. */
struct rpcrdma_xprt {
	struct rpc_xprt rx_xprt;
	struct rpcrdma_ep *rx_ep; /* NULL between connections */
	struct rpcrdma_buffer rx_buf;
	struct rpcrdma_stats {
		/* These count segments, not chunks. */
		unsigned long read_chunk_count, write_chunk_count, reply_chunk_count;
	} CORE rx_stats;
} CORE;

struct rpcrdma_rep {
	__be32 rr_xid;
	struct rpcrdma_xprt *rr_rxprt;
	struct rpc_rqst *rr_rqst;
} CORE;

struct rpcrdma_mr {
	int mr_nents;
	struct rpcrdma_xprt *mr_xprt;
} CORE;

#endif
