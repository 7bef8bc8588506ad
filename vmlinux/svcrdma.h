/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The RPC server and its RDMA transport: include/linux/sunrpc/svc.h and svc_rdma.h */
#ifndef VMLINUX_SVCRDMA_H
#define VMLINUX_SVCRDMA_H

#include "vmlinux/fs.h"
#include "vmlinux/rdma.h"

struct svc_pool {
	struct list_head sp_all_threads;
} CORE;

struct svc_serv {
	unsigned int sv_nrpools; /* gone in 7.3 */
	unsigned int sv_nrthreads;
	struct svc_pool *sv_pools;
} CORE;

struct svc_xprt_class {
	const char *xcl_name;
} CORE;

struct svc_xprt {
	struct svc_xprt_class *xpt_class;
	struct kref xpt_ref;
	struct __kernel_sockaddr_storage xpt_local, xpt_remote;
	struct svc_serv *xpt_server;
} CORE;

struct svc_procedure {
	const char *pc_name;
} CORE;

/* One for each thread. */
struct svc_fh {
	struct dentry *fh_dentry;
} CORE;

struct svc_rqst {
	struct list_head rq_all;
	struct svc_xprt *rq_xprt;
	__be32 rq_xid;
	__u32 rq_prog, rq_vers, rq_proc;
	const struct svc_procedure *rq_procinfo;
	void *rq_argp, *rq_resp;
	__s64 rq_stime;
	struct xdr_buf {
		struct kvec {
			unsigned long iov_len;
		} CORE head[1];
	} CORE rq_res;
} CORE;

/* fs/nfsd/xdr4.h, with CONFIG_NFSD_V4 */
#define NFSD4_INLINE_OPS 8

struct nfsd4_operation {
	const char *op_name; /* "OP_READ" */
} CORE;

struct nfsd4_op {
	__u32 opnum;
	const struct nfsd4_operation *opdesc;
} CORE;

struct nfsd4_compoundargs {
	__u32 client_opcnt; /* since 6.1 */
	__u32 opcnt;	    /* 6.12 has cleared it by the time that the reply is sent */
	struct nfsd4_op
		iops[NFSD4_INLINE_OPS]; /* a longer list lies elsewhere, and is freed early */
} CORE;

struct nfsd4_compoundres {
	struct nfsd4_compound_state {
		__be32 status;
	} CORE cstate;
} CORE;

/* It begins with its svc_xprt, so the two have one address. */
struct svcxprt_rdma {
	struct svc_xprt sc_xprt;
	struct rdma_cm_id *sc_cm_id;
	__u32 sc_max_requests;
} CORE;

struct svc_rdma_recv_ctxt {
	void *rc_recv_buf;
	struct ib_cqe rc_cqe;
} CORE;

/* Since 6.8, whose tracepoints pass a completion id in place of the transport. */
struct svc_rdma_send_ctxt {
	struct svcxprt_rdma *sc_rdma;
	struct rpc_rdma_cid {
		__u32 ci_queue_id;
	} CORE sc_cid;
} CORE;

#endif
