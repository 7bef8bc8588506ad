/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* For the `xprtrdma` source: finding, naming, sampling and retiring the client's transports. */
#ifndef BPF_XPRTRDMA_TRANSPORTS_BPF_H
#define BPF_XPRTRDMA_TRANSPORTS_BPF_H

#include "bpf/xprtrdma_account.h"

#define ACCOUNT_OWN struct xprtrdma_account
#include "bpf/lib/kernel.bpf.h"

#include "vmlinux/sunrpc.h"

#define MAX_SLOTS 1024	  /* a transport has 144 by default */
#define MAX_TRANSPORTS 32 /* of one client; nconnect gives 16 at most */
#define MINORBITS 20

/* Filled while the tool reads mountstats, and emptied by the tool. */
struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__uint(max_entries, 32768);
	__type(key, struct nfs_use);
	__type(value, __u8);
} uses SEC(".maps");

bool recording_uses;

struct first_send {
	__u64 task_start_ns, sent_ns;
};

/* By rpc_rqst, for those that a disconnect caught. After an eviction the wait counts as `queue`. */
struct {
	__uint(type, BPF_MAP_TYPE_LRU_HASH);
	__uint(max_entries, 8192);
	__type(key, __u64);
	__type(value, struct first_send);
} first_sends SEC(".maps");

/* A resend overwrites the kernel's stamp. On RDMA it always follows a disconnect, so we save it
 * then. */
static __always_inline void keep_first_send(const struct rpc_rqst *rqst, __u64 task_start_ns)
{
	const struct first_send *known = bpf_map_lookup_elem(&first_sends, &rqst);
	struct first_send first = { task_start_ns, BPF_CORE_READ(rqst, rq_xtime) };

	if (first.sent_ns > task_start_ns && (!known || known->task_start_ns != task_start_ns))
		bpf_map_update_elem(&first_sends, &rqst, &first, BPF_ANY);
}

/* No lock is held, so a list may change under a walk. That costs one sample, and nothing else. */
struct walk {
	bool is_disconnecting;
	const struct list_head *head, *at;
	const struct rpc_task *oldest;
	struct gauges gauges;
};

static __always_inline bool walk_advance(struct walk *walk)
{
	const struct list_head *at = walk->at;

	walk->at = BPF_CORE_READ(at, next);
	return walk->at && walk->at != walk->head;
}

__noinline int visit_next_slot(struct walk *walk)
{
	const struct rpcrdma_req *req;
	const struct rpc_task *task;
	__u64 start_ns;

	if (!walk || !walk_advance(walk))
		return false;
	req = core_container_of(walk->at, struct rpcrdma_req, rl_all);
	task = BPF_CORE_READ(req, rl_slot.rq_task);
	if (!task || BPF_CORE_READ(task, tk_rqstp) != &req->rl_slot)
		return true;
	start_ns = BPF_CORE_READ(task, tk_start);
	if (gauges_add(&walk->gauges, start_ns))
		walk->oldest = task;
	if (walk->is_disconnecting)
		keep_first_send(&req->rl_slot, start_ns);
	return true;
}

/* This also sees the requests that were hanging before we came. */
__noinline int walk_slots(struct walk *walk, __u64 key)
{
	const struct rpcrdma_xprt *r_xprt = (void *)key;

	if (!walk)
		return 0;
	walk->head = walk->at = &r_xprt->rx_buf.rb_allreqs;
	for (int i = 0; i < MAX_SLOTS && visit_next_slot(walk); i++)
		continue;
	return 0;
}

static __always_inline const struct list_head *transports_of(const struct rpc_clnt *clnt)
{
	const struct rpc_xprt_switch *transports = BPF_CORE_READ(clnt, cl_xpi.xpi_xpswitch);

	return &transports->xps_xprt_list;
}

/* In the order of the xprt: lines of mountstats. */
__noinline int transport_index(__u64 key, __u64 clnt)
{
	const struct list_head *head = transports_of((void *)clnt), *at = head;

	for (int index = 0; index < MAX_TRANSPORTS; index++) {
		at = BPF_CORE_READ(at, next);
		if ((__u64)core_container_of(at, struct rpc_xprt, xprt_switch) == key)
			return index;
	}
	return 0;
}

static __always_inline __u64 regions_ever(const struct rpcrdma_xprt *r_xprt)
{
	return BPF_CORE_READ(r_xprt, rx_stats.read_chunk_count) +
	       BPF_CORE_READ(r_xprt, rx_stats.write_chunk_count) +
	       BPF_CORE_READ(r_xprt, rx_stats.reply_chunk_count);
}

/* Only an rpc_clnt knows the NFS version, and the transport's place among its siblings. */
__noinline int name_transport(struct account *account, __u64 key, __u64 clnt)
{
	const struct rpcrdma_xprt *r_xprt = (void *)key;

	if (!account || account->generation)
		return 0;
	account->own.origin.nfs_version = BPF_CORE_READ((struct rpc_clnt *)clnt, cl_vers);
	account->own.origin.index = transport_index(key, clnt);
	read_address(&account->own.ends.peer, &r_xprt->rx_xprt.addr, true);
	read_port(account, BPF_CORE_READ(r_xprt, rx_ep, re_id));
	return account_publish(account);
}

/* Without @clnt the name waits, unless it is @urgent because there is an error to report. */
__noinline int open_transport(__u64 key, __u64 clnt, bool urgent)
{
	struct account *account = account_find(key);

	if (!account && key) {
		account = account_open(key);
		if (account)
			account->own.regions_before = regions_ever((void *)key);
	}
	return clnt || urgent ? name_transport(account, key, clnt) : 0;
}

/* @task is one of the transport's, or NULL. */
static __always_inline struct account *transport(const void *xprt, const struct rpc_task *task,
						 bool urgent)
{
	return account_find_or(xprt, open_transport(address_of(xprt),
						    (__u64)BPF_CORE_READ(task, tk_client), urgent));
}

static __always_inline struct account *transport_of(const struct rpc_rqst *rqst)
{
	return transport(rqst->rq_xprt, rqst->rq_task, true);
}

static __always_inline bool is_rdma(const struct rpc_xprt *xprt)
{
	/* xprt->prot says TCP. */
	return kernel_text_begins(BPF_CORE_READ(xprt, address_strings[RPC_DISPLAY_PROTO]), "rdma");
}

__noinline int note_use(__u64 key, __u64 clnt, __u32 device)
{
	struct nfs_use use = { .major = device >> MINORBITS, .minor = device % (1 << MINORBITS) };
	const struct account *account;
	__u8 nothing = 0;

	if (!is_rdma((void *)key))
		return 0;
	open_transport(key, clnt, true);
	account = account_find(key);
	if (!account || !recording_uses)
		return 0;
	use.serial = account->serial;
	bpf_map_update_elem(&uses, &use, &nothing, BPF_ANY);
	return 0;
}

/* An idle transport fires no event. Reading mountstats brings each one here, with no I/O. */
SEC("fentry/nfs_show_stats")
int BPF_PROG(mount_shown, void *seq_file, const struct dentry *root)
{
	const struct nfs_server *server = (void *)address_of(root->d_sb->s_fs_info);
	const struct rpc_clnt *clnt = BPF_CORE_READ(server, client);
	const struct list_head *head = transports_of(clnt), *at = BPF_CORE_READ(head, next);

	for (int i = 0; i < MAX_TRANSPORTS && at && at != head; i++, at = BPF_CORE_READ(at, next))
		note_use((__u64)core_container_of(at, struct rpc_xprt, xprt_switch), (__u64)clnt,
			 root->d_sb->s_dev);
	return 0;
}

static __always_inline void sample_regions(struct account *account, __u64 key)
{
	COUNTER(account, regions) = regions_ever((void *)key) - account->own.regions_before;
}

/* A process that has gone keeps its name. */
static __always_inline void sample_issuer(struct gauges *gauges, __u32 pid)
{
	if (!find_process(&gauges->issuer, pid) && gauges->issuer.pid != pid)
		gauges->issuer.pid = 0;
}

/*
 * A transport connects only for a request, and hangs up when its idle timer runs out. So one that
 * is not connected while that timer still runs has lost its connection, perhaps before we came.
 */
static __always_inline enum conn_state state_of(const struct account *account)
{
	const struct rpc_xprt *xprt = (void *)account->key;

	if (BPF_CORE_READ(xprt, state) & XPRT_CONNECTED)
		return CONN_up;
	if (!BPF_CORE_READ(xprt, kref.refcount.refs.counter))
		return CONN_unknown;
	if (account->explained || account_is_stalled(account) ||
	    BPF_CORE_READ(xprt, timer.entry.pprev))
		return account->gauges.in_flight ? CONN_down : CONN_lost;
	return CONN_idle;
}

/* We hold no reference, and the transport may be retired meanwhile. So this never opens an account.
 */
SEC("raw_tp")
int sample(const struct sample *ctx)
{
	const struct rpcrdma_xprt *r_xprt = (void *)ctx->key;
	const struct rpc_wait_queue *backlog = &r_xprt->rx_xprt.backlog;
	struct walk walk = {};
	const struct rpc_task *oldest;
	struct account *account;
	struct gauges *gauges;

	walk_slots(&walk, ctx->key);
	oldest = walk.oldest;
	account = account_find(ctx->key);
	if (!account)
		return 0;
	gauges = &account->gauges;
	gauges->read_ns = ctx->now_ns;
	gauges->oldest_start_ns = walk.gauges.oldest_start_ns;
	gauges->in_flight = walk.gauges.in_flight + BPF_CORE_READ_BITFIELD_PROBED(backlog, qlen);
	gauges->credits = BPF_CORE_READ(r_xprt, rx_buf.rb_credits);
	sample_regions(account, ctx->key);
	sample_issuer(gauges,
		      oldest ? (__u32)BPF_CORE_READ(oldest, tk_owner) : account->own.latest_pid);
	if (oldest)
		name_transport(account, ctx->key, (__u64)BPF_CORE_READ(oldest, tk_client));
	account_sampled(account, state_of(account));
	return 0;
}

/* The last step of a transport's destruction that comes after its last flush. */
SEC("fentry/rpcrdma_buffer_destroy")
int BPF_PROG(destroyed, const struct rpcrdma_buffer *buffer)
{
	__u64 key = (__u64)core_container_of(address_of(buffer), struct rpcrdma_xprt, rx_buf);
	struct account *account = account_find(key);

	if (account)
		sample_regions(account, key);
	return account_retire(key);
}

#endif
