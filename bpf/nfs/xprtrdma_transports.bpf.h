/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* For the `xprtrdma` source, at either level: finding, naming and sampling its transports. */
#pragma once

#include "bpf/nfs/xprtrdma_tenants.bpf.h"

#define MOUNTS_AT_ONCE 256 /* and as many times that in all */

/* By a superblock's device number. With mountinfo, that gives a transport's mount points. */
struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__uint(max_entries, 32768);
	__type(key, __u32);
	__type(value, struct nfs_use);
} uses SEC(".maps");

/* Of the walk over the superblocks that is going on. Only the tool's one thread runs that. */
bool reports_uses;
__u64 uses_digest;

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

/* For the programs that must work without that figure. */
static __always_inline bool counts_regions(void)
{
	return bpf_core_field_exists(struct rpcrdma_xprt, rx_stats.read_chunk_count) &&
	       bpf_core_field_exists(struct rpcrdma_xprt, rx_stats.write_chunk_count) &&
	       bpf_core_field_exists(struct rpcrdma_xprt, rx_stats.reply_chunk_count);
}

/* Only an rpc_clnt knows the NFS version, and the transport's place among its siblings. */
__noinline int name_transport(struct conn_stats *stats, __u64 key, __u64 clnt)
{
	if (!stats || stats->generation)
		return 0;
	stats->priv.identity.nfs_version = BPF_CORE_READ((struct rpc_clnt *)clnt, cl_vers);
	stats->priv.identity.index = transport_index(key, clnt);
	read_address(&stats->priv.ends.peer, &((struct rpc_xprt *)key)->addr, true);
#ifndef HAS_NO_BTF
	read_port(stats, BPF_CORE_READ((struct rpcrdma_xprt *)key, rx_ep, re_id));
#endif
	return stats_publish(stats);
}

/* Without @clnt the name waits, unless it is @urgent because there is an error to report. */
__noinline int open_transport(__u64 key, __u64 clnt, bool urgent)
{
	struct conn_stats *stats = stats_find(key);

	if (!stats && key) {
		stats = stats_open(key);
		if (stats)
			stats->priv.connects =
				BPF_CORE_READ((struct rpc_xprt *)key, stat.connect_count);
		if (stats && counts_regions())
			stats->priv.regions_before = regions_ever((void *)key);
	}
	return clnt || urgent ? name_transport(stats, key, clnt) : 0;
}

/* @task is one of the transport's, or NULL. */
static __always_inline struct conn_stats *transport(const void *xprt, const struct rpc_task *task,
						    bool urgent)
{
	return stats_find_or(xprt, open_transport(address_of(xprt),
						  (__u64)BPF_CORE_READ(task, tk_client), urgent));
}

static __always_inline struct conn_stats *transport_of(const struct rpc_rqst *rqst)
{
	return stats_find_or(rqst->rq_xprt,
			     open_transport(address_of(rqst->rq_xprt),
					    address_of(rqst->rq_task->tk_client), true));
}

static __always_inline bool is_being_destroyed(const struct rpc_xprt *xprt)
{
	return !BPF_CORE_READ(xprt, kref.refcount.refs.counter);
}

/* Returns the serial of its stats entry, or 0. */
__noinline int find_transport(__u64 key, __u64 clnt)
{
	const struct conn_stats *stats;

	if (!is_rdma((void *)key) || is_being_destroyed((void *)key))
		return 0;
	open_transport(key, clnt, true);
	stats = stats_find(key);
	return stats ? stats->serial : 0;
}

__noinline int visit_mount(__u64 address)
{
	const struct super_block *super = (void *)address;
	const struct nfs_server *server = BPF_CORE_READ(super, s_fs_info);
	const struct rpc_clnt *clnt = BPF_CORE_READ(server, client);
	const struct list_head *head = transports_of(clnt), *at = BPF_CORE_READ(head, next);
	__u32 device = BPF_CORE_READ(super, s_dev);
	struct nfs_use use = {};

	if (BPF_CORE_READ(super, s_magic) != NFS_SUPER_MAGIC)
		return 0;
	for (int i = 0; i < MAX_TRANSPORTS && at && at != head; i++, at = BPF_CORE_READ(at, next))
		use.serials[i] = find_transport(
			(__u64)core_container_of(at, struct rpc_xprt, xprt_switch), (__u64)clnt);
	use.volumes[0] = VOLUME_OF_CLIENT(BPF_CORE_READ(clnt, cl_clid));
	clnt = BPF_CORE_READ(server, client_acl);
	if (BPF_CORE_READ(clnt, cl_xprt)) /* it is an error pointer, unless there is one */
		use.volumes[1] = VOLUME_OF_CLIENT(BPF_CORE_READ(clnt, cl_clid));
	uses_digest = hash_words(hash_add(uses_digest, device), &use, sizeof(use));
	if (reports_uses)
		bpf_map_update_elem(&uses, &device, &use, BPF_ANY);
	return 0;
}

/* Visits those after @from. Returns where it stopped, which is @last if it got there. */
__noinline __u64 visit_mounts(__u64 from, __u64 last)
{
	for (int i = 0; i < MOUNTS_AT_ONCE; i++) {
		from = (__u64)BPF_CORE_READ((struct list_head *)from, next);
		visit_mount((__u64)core_container_of(from, struct super_block, s_list));
		if (from == last)
			break;
	}
	return from;
}

/*
 * An idle transport fires no event. All superblocks are on one ring, so we go round from our
 * root's, which touches no mounted path and leaves out no namespace. It fills `uses` if its
 * argument says so. Returns a digest of them, or -EAGAIN if an unmount threw us off the ring.
 */
SEC("run/" GIVES(idle_connections, targets))
int find_mounts(const __u64 *args)
{
	const struct task_struct *task = (void *)bpf_get_current_task();
	const struct super_block *root = BPF_CORE_READ(task, fs, root.dentry, d_sb);
	__u64 last = (__u64)&root->s_list, at = last;

	reports_uses = args[0];
	uses_digest = 0;
	for (int i = 0; i < MOUNTS_AT_ONCE; i++) {
		at = visit_mounts(at, last);
		if (at == last)
			return (int)(uses_digest >> 33);
	}
	return -EAGAIN;
}

/* What a walk over a transport's requests found. It holds no lock, which can cost a sample. */
struct waiting {
	bool is_disconnecting;
	const struct rpc_task *oldest;
	struct gauges gauges;
};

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

/*
 * A resend overwrites the kernel's stamp. On RDMA it always follows a disconnect, so we save it
 * then.
 */
static __always_inline void keep_first_send(const struct rpc_rqst *rqst, __u64 task_start_ns)
{
	const struct first_send *known = bpf_map_lookup_elem(&first_sends, &rqst);
	struct first_send first = { task_start_ns, BPF_CORE_READ(rqst, rq_xtime) };

	if (first.sent_ns > task_start_ns && (!known || known->task_start_ns != task_start_ns))
		bpf_map_update_elem(&first_sends, &rqst, &first, BPF_ANY);
}

static __always_inline void waiting_add(struct waiting *waiting, const struct rpc_rqst *rqst)
{
	const struct rpc_task *task = BPF_CORE_READ(rqst, rq_task);
	__u64 start_ns = BPF_CORE_READ(task, tk_start);

	if (!task || BPF_CORE_READ(task, tk_rqstp) != rqst)
		return;
	if (gauges_add(&waiting->gauges, start_ns))
		waiting->oldest = task;
	if (waiting->is_disconnecting)
		keep_first_send(rqst, start_ns);
}

/* This never opens a stats entry: we hold no reference, and the transport may be retired. */
static __always_inline int sample_waiting(const struct sample *ctx, const struct waiting *waiting)
{
	const struct rpc_wait_queue *backlog = &((struct rpc_xprt *)ctx->key)->backlog;
	struct conn_stats *stats = stats_for_sample(ctx->key, ctx->now_ns);
	const struct rpc_task *oldest = waiting->oldest;

	if (!stats)
		return 0;
	stats->gauges.oldest_start_ns = waiting->gauges.oldest_start_ns;
	stats->gauges.in_flight =
		waiting->gauges.in_flight + BPF_CORE_READ_BITFIELD_PROBED(backlog, qlen);
	stats->oldest_request = (__u64)oldest;
	return oldest ? name_transport(stats, ctx->key, (__u64)BPF_CORE_READ(oldest, tk_client))
		      : 0;
}

/*
 * A transport connects only for a request, and hangs up when its idle timer runs out. So one that
 * is not connected while that timer still runs has lost its connection, perhaps before we came.
 */
static __always_inline enum conn_state state_of(const struct conn_stats *stats)
{
	const struct rpc_xprt *xprt = (void *)stats->key;

	if (BPF_CORE_READ(xprt, state) & XPRT_CONNECTED)
		return CONN_up;
	if (is_being_destroyed(xprt))
		return CONN_unknown;
	if (stats->cause_reported || stats_is_stalled(stats) ||
	    BPF_CORE_READ(xprt, timer.entry.pprev))
		return stats->gauges.in_flight ? CONN_down : CONN_lost;
	return CONN_idle;
}
