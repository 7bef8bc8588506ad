/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * The queue pairs that the `qp` source knows. There can be tens of thousands, so they have small
 * records of their own, and all those of one row share an account.
 *
 * What names a pair comes piecemeal: its owner when it is made, its peer when it is made ready, and
 * its role from the connection manager after that. So it joins an account only when there is
 * something to count, or when it has had time to settle and to be claimed by another source.
 */
#ifndef BPF_QP_QP_MAP_BPF_H
#define BPF_QP_QP_MAP_BPF_H

#include "bpf/abi/qp.h"

#define ACCOUNT_OWN struct qp_account
#include "bpf/lib/kernel.bpf.h"

#include "bpf/lib/users.bpf.h"
#include "vmlinux/queue_pairs.h"

struct pair_key {
	__u64 device, number;
};

struct pair_name {
	struct qp_origin origin;
	struct address peer;
	__u64 device;
	__u32 port, role;
};

struct pair {
	struct pair_name name;
	struct address local;
	__u64 key; /* of its account, or 0 */
	__u64 born_ns;
	__u64 listed_ns; /* by the tool's roll call, or 0 */
	__u64 send_cq, recv_cq;
	__u32 pid, number;
	__u16 device; /* handover_device() */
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
	__type(key, struct pair_key);
	__type(value, struct pair);
} pairs SEC(".maps");

__u64 pairs_are_due;
bool has_polled_pairs;

static __always_inline struct pair *pair_find(const void *device, __u32 number)
{
	struct pair_key key = { (__u64)device, number };

	return bpf_map_lookup_elem(&pairs, &key);
}

static __always_inline struct pair_key pair_key_of(const struct ib_qp *qp)
{
	return (struct pair_key){ (__u64)BPF_CORE_READ(qp, device), BPF_CORE_READ(qp, qp_num) };
}

static __always_inline struct pair *pair_of(const struct ib_qp *qp)
{
	struct pair_key key = pair_key_of(qp);

	return bpf_map_lookup_elem(&pairs, &key);
}

/* Of a process's. */
static __always_inline __u64 pair_handover_key(const struct pair *pair)
{
	return PROCESS_PAIR_KEY(pair->pid, pair->device, pair->number);
}

__noinline int handover_device_at(__u64 address)
{
	char name[DEVICE_NAME_SIZE] = {};

	BPF_CORE_READ_STR_INTO(&name, (struct ib_device *)address, name);
	return handover_device(name);
}

__noinline int module_is_covered(__u64 name)
{
#define OR_IT_IS(module) || KERNEL_TEXT_IS((void *)name, module)
	return name && (false COVERED_MODULES(OR_IT_IS));
}

/* `run` leaves out processes that are not its own. */
__noinline int pair_read_process(struct pair *pair, __u64 address)
{
	const struct task_struct *task = (void *)address;

	if (!pair)
		return 0;
	BPF_CORE_READ_STR_INTO(&pair->name.origin.owner, task, group_leader, comm);
	pair->name.origin.is_of_process = true;
	pair->name.origin.uid = uid_of_task(address);
	pair->pid = BPF_CORE_READ(task, tgid);
	pair->is_covered = ancestor_pid && !descends_from_tool(address);
	return 0;
}

/* From the rdma_restrack_entry at @address. */
__noinline int pair_read_owner(struct pair *pair, __u64 address)
{
	const struct rdma_restrack_entry *resource = (void *)address;
	const char *module = BPF_CORE_READ(resource, kern_name);
	struct qp_origin *origin;

	if (!pair || BPF_CORE_READ(resource, task))
		return pair_read_process(pair, (__u64)BPF_CORE_READ(resource, task));
	origin = &pair->name.origin;
	__builtin_memset(origin->owner, 0, sizeof(origin->owner));
	bpf_probe_read_kernel_str(origin->owner, sizeof(origin->owner), module);
	pair->is_covered = module_is_covered((__u64)module);
	return 0;
}

/* Others poll for themselves, as RDS does, or into an array of their own. */
static __always_inline bool core_polls(const struct ib_cq *cq)
{
	return BPF_CORE_READ(cq, wc) &&
	       (int)BPF_CORE_READ(cq, poll_ctx) != KERNEL(ib_poll_context, IB_POLL_DIRECT);
}

/* A kernel's queue pair names only the connection manager as its maker, so we ask its domain. */
__noinline int pair_open(__u64 address)
{
	static const struct pair empty;
	const struct ib_qp *qp = (void *)address;
	const struct ib_pd *domain = BPF_CORE_READ(qp, pd);
	bool is_of_process = BPF_CORE_READ(qp, res.task);
	struct pair_key key = pair_key_of(qp);
	struct pair *pair;

	if (!qp_is_listed(BPF_CORE_READ(qp, qp_type), is_of_process) ||
	    module_is_covered((__u64)BPF_CORE_READ(domain, res.kern_name)))
		return 0;
	if (bpf_map_update_elem(&pairs, &key, &empty, BPF_NOEXIST) == -E2BIG)
		lose(LOSS_table_full, 1);
	pair = bpf_map_lookup_elem(&pairs, &key);
	if (!pair)
		return 0;
	walk_soon(&pairs_are_due);
	pair->name.device = key.device;
	pair->number = key.number;
	pair->device = handover_device_at(key.device);
	pair->born_ns = bpf_ktime_get_ns();
	pair->send_cq = (__u64)BPF_CORE_READ(qp, send_cq);
	pair->recv_cq = (__u64)BPF_CORE_READ(qp, recv_cq);
	pair->name.origin.shows_completions =
		core_polls((void *)pair->send_cq) && core_polls((void *)pair->recv_cq);
	has_polled_pairs |= pair->name.origin.shows_completions;
	return pair_read_owner(pair, is_of_process ? (__u64)&qp->res : (__u64)&domain->res);
}

/* @path is untyped. */
static __always_inline void pair_read_path(struct pair *pair, const struct ib_qp *qp,
					   const struct rdma_ah_attr *path)
{
	const struct ib_gid_attr *local = BPF_CORE_READ(qp, av_sgid_attr);
	__u16 lid = BPF_CORE_READ(path, ib.dlid);

	if (pair->has_cm)
		return;
	if (local)
		read_gid(&pair->local, &local->gid);
	if (BPF_CORE_READ(path, ah_flags) & IB_AH_GRH)
		read_gid(&pair->name.peer, &path->grh.dgid);
	else if (lid)
		pair->name.peer = (struct address){ .family = FAMILY_LID, .rest = { lid } };
}

/* A port of the connection manager is no part of a name, since even a listener's may be ephemeral.
 */
__noinline int pair_read_cm_id(struct pair *pair, __u64 address)
{
	const struct rdma_id_private *private = (void *)address;
	const struct rdma_cm_id *id = (void *)address;

	if (!pair || pair->has_cm)
		return 0;
	pair->has_cm = true;
	pair->name.role = BPF_CORE_READ(private, bind_list) ? RDMASCOPE_CLIENT : RDMASCOPE_SERVER;
	read_address(&pair->local, &id->route.addr.src_addr, false);
	read_address(&pair->name.peer, &id->route.addr.dst_addr, false);
	/* RTRS's client and server take their domains from a third module. */
	if (!pair->name.origin.is_of_process)
		pair_read_owner(pair, (__u64) & private->res);
	return 0;
}

static __always_inline bool was_claimed_since(__u64 key, __u64 since_ns)
{
	const __u64 *claimed_ns = bpf_map_lookup_elem(&common_claims, &key);

	return claimed_ns && *claimed_ns + SETTLE_NS > since_ns;
}

/* An old claim may be that of an earlier process with the same id. */
static __always_inline bool pair_is_covered(struct pair *pair)
{
	if (!pair->is_covered && pair->pid)
		pair->is_covered =
			was_claimed_since(PROCESS_PAIR_KEY(pair->pid, 0, 0), pair->born_ns) ||
			was_claimed_since(pair_handover_key(pair), pair->born_ns);
	return pair->is_covered;
}

__noinline int open_row(const struct pair *pair)
{
	struct account *account = pair && user_may_open_account(pair->name.origin.uid)
					  ? account_open(pair->key)
					  : NULL;

	if (!account)
		return 0;
	account_set_user(account, pair->name.origin.uid);
	account->own.origin = pair->name.origin;
	account->own.ends.local = pair->local;
	account->own.ends.peer = pair->name.peer;
	account->own.ends.role = pair->name.role;
	account_set_port(account, (void *)pair->name.device, pair->name.port);
	return account_publish(account);
}

/* An odd key would be that of a retired account. */
__noinline int pair_join(struct pair *pair)
{
	struct account *account;

	if (!pair)
		return 0;
	if (!pair->key)
		pair->key = hash_words(1, &pair->name, sizeof(pair->name)) << 1;
	account = account_find_or(pair->key, open_row(pair));
	if (account && pair->has_connect)
		count(COUNTER(account, connects), 1);
	pair->has_connect = false;
	return 0;
}

/* NULL if another source has it. */
static __always_inline struct account *pair_account(struct pair *pair)
{
	if (pair_is_covered(pair))
		return NULL;
	pair_join(pair);
	return account_find(pair->key);
}

/* Each queue pair has one cause, whatever the others of its row have met. */
__noinline int pair_fail(struct pair *pair, struct cause *cause)
{
	struct account *account;

	if (!pair || !cause || pair->has_failed)
		return 0;
	pair->has_failed = true;
	account = pair_account(pair);
	if (!account) {
		if (pair->pid)
			handover_give(pair_handover_key(pair), cause);
		return 0;
	}
	cause->breaks = true;
	account_error(account, cause);
	return 0;
}

/* Only a dump or a completion shows that it has not gone into the error state. */
static __always_inline enum conn_state pair_state(const struct pair *pair, __u64 current_since_ns)
{
	bool is_current = pair->name.origin.shows_completions ||
			  pair->listed_ns >= current_since_ns || pair->born_ns >= current_since_ns;

	if (pair->has_failed)
		return CONN_broken;
	if (pair->was_stopped)
		return CONN_idle;
	return is_current && pair->state >= QP_READY_TO_RECEIVE ? CONN_up : CONN_unknown;
}

__noinline int pair_settle(struct pair *pair, __u64 now_ns, __u64 current_since_ns)
{
	struct cause unexplained = {};
	struct account *account;

	if (!pair || !pair->was_ready ||
	    !(pair->key || pair->is_older || pair->born_ns + SETTLE_NS < now_ns))
		return 0;
	if (pair_is_covered(pair)) {
		account = account_find(pair->key);
		if (account)
			account->own.is_withdrawn = true;
		pair->key = 0;
		return 0;
	}
	unexplained.kind = EVENT_disconnect;
	unexplained.note = NOTE_no_cause;
	if (pair->state >= QP_SEND_ERROR && !pair->was_stopped)
		pair_fail(pair, &unexplained);
	account = pair_account(pair);
	if (!account)
		return 0;
	account->own.state =
		account->own.walked_ns == now_ns
			? conn_worse_state(account->own.state, pair_state(pair, current_since_ns))
			: pair_state(pair, current_since_ns);
	account->own.walked_ns = now_ns;
	return 0;
}

static long settle_pair(void *map, const struct pair_key *key, struct pair *pair,
			struct qp_walk *walk)
{
	walk_soon(&pairs_are_due);
	if (pair->listed_ns && pair->listed_ns < walk->complete_since_ns)
		bpf_map_delete_elem(map, key);
	else
		pair_settle(pair, walk->now_ns, walk->current_since_ns);
	return 0;
}

/* The tool runs this before the samples, with the time that it gives them. */
SEC("run/pairs")
int walk_pairs(const __u64 *args)
{
	struct qp_walk walk;

	if (!bpf_probe_read_user(&walk, sizeof(walk), (void *)args[0]) &&
	    walk_is_due(&pairs_are_due))
		bpf_for_each_map_elem(&pairs, settle_pair, &walk, 0);
	return 0;
}

SEC("run/state")
int sample_state(const struct sample *ctx)
{
	struct account *account = account_for_sample(ctx->key, ctx->now_ns);

	if (!account)
		return 0;
	if (account->own.walked_ns == ctx->now_ns) {
		account->own.is_withdrawn = false;
		account_sampled(account, account->own.state);
		return 0;
	}
	account_publish(account);
	return account_retire(ctx->key);
}

#endif
