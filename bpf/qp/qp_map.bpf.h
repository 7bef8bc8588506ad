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

#include "bpf/qp/qp_traffic.bpf.h"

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
	__u64 moved_ns;	  /* when a dump last showed new packet sequence numbers, or 0 */
	__u64 address;	  /* of the ib_qp, if it is the kernel's */
	__u64 send_cq, recv_cq;
	__u32 pid, number;
	__u32 sq_psn, rq_psn;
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
__u64 cq_failure_is_due;

static __always_inline struct qp_info *qp_find(const void *device, __u32 number)
{
	struct qp_key key = { (__u64)device, number };

	return bpf_map_lookup_elem(&qps, &key);
}

static __always_inline struct qp_key qp_key_of(const struct ib_qp *qp)
{
	return (struct qp_key){ (__u64)BPF_CORE_READ(qp, device),
				BPF_CORE_READ(qp_tail(qp), qp_num) };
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

	bpf_probe_read_kernel_str(name, sizeof(name), device_name_of(address));
	return device_hash(name);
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

/* @name is at an address of the kernel's. */
__noinline int qp_read_module(struct qp_info *info, __u64 name)
{
	enum module module = module_of_name(name);
	struct qp_identity *identity;
	struct qp_traffic *traffic;

	if (!info)
		return 0;
	identity = &info->name.identity;
	__builtin_memset(identity->owner, 0, sizeof(identity->owner));
	bpf_probe_read_kernel_str(identity->owner, sizeof(identity->owner), (void *)name);
	info->is_covered = module != MODULE_uncovered;
	traffic = traffic_find(info->address);
	if (traffic)
		traffic_set_module(traffic, module);
	return 0;
}

/* @task is 0 for a kernel's, which is @module's. */
__noinline int qp_add(__u64 address, __u64 task, __u64 module)
{
	static const struct qp_info empty;
	const struct ib_qp *qp = (void *)address;
	struct qp_key key = qp_key_of(qp);
	int err = bpf_map_update_elem(&qps, &key, &empty, BPF_NOEXIST);
	struct qp_info *info = err ? NULL : bpf_map_lookup_elem(&qps, &key);

	if (err == -E2BIG)
		lose(LOSS_table_full, 1);
	if (!info)
		return 0;
	walk_soon(&qps_are_due);
	info->name.device = key.device;
	info->number = key.number;
	info->device = device_hash_at(key.device);
	info->born_ns = bpf_ktime_get_ns();
	info->address = task ? 0 : address;
	info->send_cq = (__u64)BPF_CORE_READ(qp, send_cq);
	info->recv_cq = (__u64)BPF_CORE_READ(qp, recv_cq);
	return task ? qp_read_process(info, task) : qp_read_module(info, module);
}

/* A kernel's queue pair names only the connection manager as its maker, so we ask its domain. */
__noinline int qp_open(__u64 address)
{
	const struct ib_qp *qp = (void *)address, *tail = qp_checked_tail(qp);
	const char *name = BPF_CORE_READ(qp, pd, res.kern_name);
	__u64 task = (__u64)BPF_CORE_READ(tail, res.task);
	enum module module = MODULE_uncovered;

	if (!tail || !qp_is_listed(BPF_CORE_READ(tail, qp_type), task != 0) ||
	    (!task && (!name || KERNEL_TEXT_IS(name, IPOIB_MODULE))))
		return 0;
	if (!task) {
		module = module_of_name((__u64)name);
		traffic_follow(address, module);
	}
	return module == MODULE_uncovered ? qp_add(address, task, (__u64)name) : 0;
}

/* Without BTF, the port that a path names shows that we read the attributes right. */
static __always_inline bool attributes_fit(const struct qp_info *info,
					   const struct ib_qp_attr *attributes)
{
#ifdef HAS_NO_BTF
	return BPF_CORE_READ(attributes, ah_attr.port_num) == info->name.port;
#else
	return true;
#endif
}

/* @attributes is untyped. */
static __always_inline void qp_read_path(struct qp_info *info, const struct ib_qp *qp,
					 const struct ib_qp_attr *attributes)
{
	const struct rdma_ah_attr *path = &attributes->ah_attr;
	const struct ib_gid_attr *local = local_gid_of(qp);
	__u16 lid = BPF_CORE_READ(path, ib.dlid);

	if (info->has_cm || !attributes_fit(info, attributes))
		return;
	if (local)
		read_gid(&info->local, &local->gid);
	if (BPF_CORE_READ(path, ah_flags) & IB_AH_GRH)
		read_gid(&info->name.peer, &path->grh.dgid);
	else if (lid)
		info->name.peer = (struct address){ .family = FAMILY_LID, .rest = { lid } };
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

/* NULL for a process's. */
static __always_inline struct qp_traffic *traffic_of_qp(const struct qp_info *info)
{
	struct qp_traffic *traffic = info->address ? traffic_find(info->address) : NULL;

	return traffic && traffic->number == info->number ? traffic : NULL;
}

/* Before any other cause is reported, since a failed completion comes first. */
__noinline int qp_take_traffic(struct qp_info *info)
{
	struct qp_traffic *traffic = info ? traffic_of_qp(info) : NULL;
	struct conn_stats *stats = traffic ? stats_of_qp(info) : NULL;
	struct cause cause;

	if (!stats)
		return 0;
	traffic_move_counts(stats, traffic);
	stats_set_sees(stats, stats->priv.ends.sees | traffic_sees(traffic));
	if (!traffic_take_cause(traffic, &cause))
		return 0;
	cause.breaks = !info->has_failed;
	info->has_failed = true;
	stats_error(stats, &cause);
	return 0;
}

/* A completion queue that has overflowed fails each queue pair that had it at that time. */
static __always_inline void qp_take_cq_failure(struct qp_info *info)
{
	struct pending_qp_error *pending = bpf_map_lookup_elem(&common_causes, &info->send_cq);

	pending = pending ?: bpf_map_lookup_elem(&common_causes, &info->recv_cq);
	if (pending && pending->time_ns > info->born_ns)
		qp_fail(info, &pending->cause);
}

static __always_inline void qp_take_state(struct qp_info *info, int state)
{
	info->state = state;
	info->was_stopped = state >= QP_DRAINING;
	if (state == QP_READY_TO_RECEIVE)
		info->was_ready = info->has_connect = true;
}

/* For a failure that has no queue pair. Its connection closes at the next read. */
static __always_inline void report_alone(struct qp_info *placeholder, const struct cause *cause)
{
	struct conn_stats *stats;

	placeholder->born_ns = bpf_ktime_get_ns();
	stats = stats_of_qp(placeholder);
	if (stats)
		stats_error(stats, cause);
}

/* A queue pair is too large for the stack. */
struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, 2);
	__type(key, __u32);
	__type(value, struct qp_info);
} placeholders SEC(".maps");

/* One for each program, which the kernel does not run twice at once on a CPU. */
static __always_inline struct qp_info *new_placeholder(__u32 program, const void *device)
{
	struct qp_info *info = bpf_map_lookup_elem(&placeholders, &program);

	if (info) {
		__builtin_memset(info, 0, sizeof(*info));
		info->name.device = (__u64)device;
	}
	return info;
}
