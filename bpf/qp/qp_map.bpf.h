/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * The queue pairs that the `qp` source knows. There can be tens of thousands, so they have small
 * records of their own, and all those of one connection share a stats entry.
 *
 * A queue pair's name arrives in parts: its owner when it is created, its peer when it is made
 * ready, and its role from the connection manager after that. So it joins a stats entry only when
 * there is something to count, or when enough time has passed for another source to claim it.
 */
#pragma once

#include "bpf/abi/qp.h"

#define STATS_PRIV struct qp_priv
#include "bpf/lib/kernel.bpf.h"

#include "bpf/lib/users.bpf.h"
#include "vmlinux/queue_pairs.h"

struct qp_key {
	__u64 device, number;
};

struct qp_name {
	struct qp_identity identity;
	struct address peer;
	__u64 device;
	__u32 port, role;
};

struct qp_info {
	struct qp_name name;
	struct address local;
	__u64 key; /* of its stats entry, or 0 */
	__u64 born_ns;
	__u64 listed_ns;  /* by the tool's dump, or 0 */
	__u64 hung_up_ns; /* when the peer of a process did, or 0 */
	__u64 send_cq, recv_cq;
	__u32 pid, number;
	__u16 device; /* device_hash() */
	__u8 state;
	__u8 is_covered;
	__u8 is_older;	  /* than the tool */
	__u8 was_ready;	  /* it has had a peer, or could receive from any */
	__u8 has_connect; /* that is yet to be counted */
	__u8 has_cm;
	__u8 was_stopped; /* by its owner */
	__u8 has_failed;
};

struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__uint(max_entries, 131072);
	__type(key, struct qp_key);
	__type(value, struct qp_info);
} qps SEC(".maps");

__u64 qps_are_due;
bool has_polled_qps;

static __always_inline struct qp_info *qp_find(const void *device, __u32 number)
{
	struct qp_key key = { (__u64)device, number };

	return bpf_map_lookup_elem(&qps, &key);
}

static __always_inline struct qp_key qp_key_of(const struct ib_qp *qp)
{
	return (struct qp_key){ (__u64)BPF_CORE_READ(qp, device), BPF_CORE_READ(qp, qp_num) };
}

static __always_inline struct qp_info *qp_of(const struct ib_qp *qp)
{
	struct qp_key key = qp_key_of(qp);

	return bpf_map_lookup_elem(&qps, &key);
}

/* Of a process's. */
static __always_inline __u64 qp_owner_key(const struct qp_info *info)
{
	return PROCESS_QP_KEY(info->pid, info->device, info->number);
}

__noinline int device_hash_at(__u64 address)
{
	char name[DEVICE_NAME_SIZE] = {};

	BPF_CORE_READ_STR_INTO(&name, (struct ib_device *)address, name);
	return device_hash(name);
}

__noinline int module_is_covered(__u64 name)
{
#define OR_IT_IS(module) || KERNEL_TEXT_IS((void *)name, module)
	return name && (false COVERED_MODULES(OR_IT_IS));
}

/* `run` leaves out processes that are not its own. */
__noinline int qp_read_process(struct qp_info *info, __u64 address)
{
	const struct task_struct *task = (void *)address;

	if (!info)
		return 0;
	BPF_CORE_READ_STR_INTO(&info->name.identity.owner, task, group_leader, comm);
	info->name.identity.is_of_process = true;
	info->name.identity.uid = uid_of_task(address);
	info->pid = BPF_CORE_READ(task, tgid);
	info->is_covered = ancestor_pid && !descends_from_tool(address);
	return 0;
}

/* From the rdma_restrack_entry at @address. */
__noinline int qp_read_owner(struct qp_info *info, __u64 address)
{
	const struct rdma_restrack_entry *resource = (void *)address;
	const char *module = BPF_CORE_READ(resource, kern_name);
	struct qp_identity *identity;

	if (!info || BPF_CORE_READ(resource, task))
		return qp_read_process(info, (__u64)BPF_CORE_READ(resource, task));
	identity = &info->name.identity;
	__builtin_memset(identity->owner, 0, sizeof(identity->owner));
	bpf_probe_read_kernel_str(identity->owner, sizeof(identity->owner), module);
	info->is_covered = module_is_covered((__u64)module);
	return 0;
}

/* Others poll for themselves, as RDS does, or into an array of their own. */
static __always_inline bool core_polls(const struct ib_cq *cq)
{
	return BPF_CORE_READ(cq, wc) &&
	       (int)BPF_CORE_READ(cq, poll_ctx) != KERNEL(ib_poll_context, IB_POLL_DIRECT);
}

/* A kernel's queue pair names only the connection manager as its maker, so we ask its domain. */
__noinline int qp_open(__u64 address)
{
	static const struct qp_info empty;
	const struct ib_qp *qp = (void *)address;
	const struct ib_pd *domain = BPF_CORE_READ(qp, pd);
	bool is_of_process = BPF_CORE_READ(qp, res.task);
	struct qp_key key = qp_key_of(qp);
	struct qp_info *info;

	if (!qp_is_listed(BPF_CORE_READ(qp, qp_type), is_of_process) ||
	    module_is_covered((__u64)BPF_CORE_READ(domain, res.kern_name)))
		return 0;
	if (bpf_map_update_elem(&qps, &key, &empty, BPF_NOEXIST) == -E2BIG)
		lose(LOSS_table_full, 1);
	info = bpf_map_lookup_elem(&qps, &key);
	if (!info)
		return 0;
	walk_soon(&qps_are_due);
	info->name.device = key.device;
	info->number = key.number;
	info->device = device_hash_at(key.device);
	info->born_ns = bpf_ktime_get_ns();
	info->send_cq = (__u64)BPF_CORE_READ(qp, send_cq);
	info->recv_cq = (__u64)BPF_CORE_READ(qp, recv_cq);
	info->name.identity.shows_completions =
		core_polls((void *)info->send_cq) && core_polls((void *)info->recv_cq);
	has_polled_qps |= info->name.identity.shows_completions;
	return qp_read_owner(info, is_of_process ? (__u64)&qp->res : (__u64)&domain->res);
}

/* @path is untyped. */
static __always_inline void qp_read_path(struct qp_info *info, const struct ib_qp *qp,
					 const struct rdma_ah_attr *path)
{
	const struct ib_gid_attr *local = BPF_CORE_READ(qp, av_sgid_attr);
	__u16 lid = BPF_CORE_READ(path, ib.dlid);

	if (info->has_cm)
		return;
	if (local)
		read_gid(&info->local, &local->gid);
	if (BPF_CORE_READ(path, ah_flags) & IB_AH_GRH)
		read_gid(&info->name.peer, &path->grh.dgid);
	else if (lid)
		info->name.peer = (struct address){ .family = FAMILY_LID, .rest = { lid } };
}

/* A name has no port of the connection manager, since even a listener's may be ephemeral. */
__noinline int qp_read_cm_id(struct qp_info *info, __u64 address)
{
	const struct rdma_id_private *private = (void *)address;
	const struct rdma_cm_id *id = (void *)address;

	if (!info || info->has_cm)
		return 0;
	info->has_cm = true;
	info->name.role = BPF_CORE_READ(private, bind_list) ? RDMASCOPE_CLIENT : RDMASCOPE_SERVER;
	read_address(&info->local, &id->route.addr.src_addr, false);
	read_address(&info->name.peer, &id->route.addr.dst_addr, false);
	/* RTRS's client and server take their domains from a third module. */
	if (!info->name.identity.is_of_process)
		qp_read_owner(info, (__u64) & private->res);
	return 0;
}

static __always_inline bool was_claimed_since(__u64 key, __u64 since_ns)
{
	const __u64 *claimed_ns = bpf_map_lookup_elem(&common_claims, &key);

	return claimed_ns && *claimed_ns + SETTLE_NS > since_ns;
}

/* An old claim may be that of an earlier process with the same id. */
static __always_inline bool qp_is_covered(struct qp_info *info)
{
	if (!info->is_covered && info->pid)
		info->is_covered =
			was_claimed_since(PROCESS_QP_KEY(info->pid, 0, 0), info->born_ns) ||
			was_claimed_since(qp_owner_key(info), info->born_ns);
	return info->is_covered;
}

__noinline int open_conn(const struct qp_info *info)
{
	struct conn_stats *stats =
		info && user_may_open_stats(info->name.identity.uid) ? stats_open(info->key) : NULL;

	if (!stats)
		return 0;
	stats_set_user(stats, info->name.identity.uid);
	stats->priv.identity = info->name.identity;
	stats->priv.ends.local = info->local;
	stats->priv.ends.peer = info->name.peer;
	stats->priv.ends.role = info->name.role;
	stats_set_port(stats, (void *)info->name.device, info->name.port);
	return stats_publish(stats);
}

/* An odd key would be that of a retired stats entry. */
__noinline int qp_join(struct qp_info *info)
{
	struct conn_stats *stats;

	if (!info)
		return 0;
	if (!info->key)
		info->key = hash_words(1, &info->name, sizeof(info->name)) << 1;
	stats = stats_find_or(info->key, open_conn(info));
	if (stats && info->has_connect)
		count(COUNTER(stats, connects), 1);
	info->has_connect = false;
	return 0;
}

/* NULL if another source has it. */
static __always_inline struct conn_stats *stats_of_qp(struct qp_info *info)
{
	if (qp_is_covered(info))
		return NULL;
	qp_join(info);
	return stats_find(info->key);
}

/*
 * An owner that hears of one hang-up closes its other queue pairs, while the peer's hang-ups for
 * those are on their way. How many arrive in time is chance, so all of them are one event.
 */
static __always_inline bool repeats_hang_up(struct conn_stats *stats)
{
	__u64 now = bpf_ktime_get_ns();

	return __sync_lock_test_and_set(&stats->priv.hung_up_ns, now) + SETTLE_NS > now;
}

/* Each queue pair has one cause, whatever the others of its connection have met. */
__noinline int qp_fail(struct qp_info *info, struct cause *cause)
{
	struct conn_stats *stats;

	if (!info || !cause || info->has_failed)
		return 0;
	info->has_failed = true;
	stats = stats_of_qp(info);
	if (!stats) {
		if (info->pid)
			qp_error_put(qp_owner_key(info), cause);
		return 0;
	}
	if (cause->note == NOTE_peer_left && repeats_hang_up(stats))
		return 0;
	cause->breaks = true;
	stats_error(stats, cause);
	return 0;
}

/* Only a dump or a completion shows that it has not gone into the error state. */
static __always_inline enum conn_state qp_state(const struct qp_info *info, __u64 current_since_ns)
{
	bool is_current = info->name.identity.shows_completions ||
			  info->listed_ns >= current_since_ns || info->born_ns >= current_since_ns;

	if (info->has_failed)
		return CONN_broken;
	if (info->was_stopped)
		return CONN_idle;
	return is_current && info->state >= QP_READY_TO_RECEIVE ? CONN_up : CONN_unknown;
}

__noinline int qp_evaluate(struct qp_info *info, __u64 now_ns, __u64 current_since_ns)
{
	struct cause disconnect = {};
	struct conn_stats *stats;

	if (!info || !info->was_ready ||
	    !(info->key || info->is_older || info->born_ns + SETTLE_NS < now_ns))
		return 0;
	if (qp_is_covered(info)) {
		stats = stats_find(info->key);
		if (stats)
			stats->priv.is_withdrawn = true;
		info->key = 0;
		return 0;
	}
	disconnect.kind = EVENT_disconnect;
	disconnect.err = info->hung_up_ns ? ECONNRESET : 0;
	disconnect.note = info->hung_up_ns ? NOTE_peer_left : NOTE_no_cause;
	if (!info->was_stopped && (info->hung_up_ns ? info->hung_up_ns + HANG_UP_GRACE_NS < now_ns
						    : info->state >= QP_SEND_ERROR))
		qp_fail(info, &disconnect);
	stats = stats_of_qp(info);
	if (!stats)
		return 0;
	stats->priv.state =
		stats->priv.walked_ns == now_ns
			? worse_state(stats->priv.state, qp_state(info, current_since_ns))
			: qp_state(info, current_since_ns);
	stats->priv.walked_ns = now_ns;
	return 0;
}

static long evaluate_qp(void *map, const struct qp_key *key, struct qp_info *info,
			struct qp_walk *walk)
{
	walk_soon(&qps_are_due);
	if (info->listed_ns && info->listed_ns < walk->complete_since_ns)
		bpf_map_delete_elem(map, key);
	else
		qp_evaluate(info, walk->now_ns, walk->current_since_ns);
	return 0;
}

/* The tool runs this before the samples, with the time that it gives them. */
SEC("run/qps")
int walk_qps(const __u64 *args)
{
	struct qp_walk walk;

	if (!bpf_probe_read_user(&walk, sizeof(walk), (void *)args[0]) && walk_is_due(&qps_are_due))
		bpf_for_each_map_elem(&qps, evaluate_qp, &walk, 0);
	return 0;
}

SEC("run/state")
int sample_state(const struct sample *ctx)
{
	struct conn_stats *stats = stats_for_sample(ctx->key, ctx->now_ns);

	if (!stats)
		return 0;
	if (stats->priv.walked_ns == ctx->now_ns) {
		stats->priv.is_withdrawn = false;
		stats_sampled(stats, stats->priv.state);
		return 0;
	}
	stats_publish(stats);
	return stats_retire(ctx->key);
}
