/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * Requests of the block layer, from the application's side. Only that layer knows when a request
 * began to wait, whether a failure is final, and which errno the application gets. So it ends each
 * request, also one that no driver ever saw, and a driver's hook only adds when it was sent.
 */
#pragma once

#include "bpf/block/layers.bpf.h"

/* In place of a key, for a request of dm-multipath. No stats entry has either. */
#define ON_NO_PATH 0
#define ON_FOREIGN_PATH RETIRED_KEY(0)

/* What we know of a request beyond what the kernel keeps. */
struct rq_state {
	__u64 key; /* of the stats entry that has it now */
	__u64 start_ns;
	__u64 sent_ns;	/* for the first time, or 0 */
	__u64 sent_key; /* of the stats entry that it was last sent on */
	__u64 stamp;	/* of its birth */
	__u64 disk;
	struct tenant tenant;
	__u32 bytes; /* completed so far */
	__u16 err;
	__u8 dispatched; /* a driver's hook made it, and not a sample */
	/* In one byte, since a chain of calls with this struct has nearly all of BPF's stack. */
	__u8 cause_reported : 1; /* if it fails, an event has said why */
	__u8 mapped : 1;
	__u8 found_no_path : 1;
#ifdef RQ_STATE_PRIV
	RQ_STATE_PRIV priv;
#endif
};

/* By the address of the kernel's request. */
DEFINE_INFLIGHT_MAP(rq_states, struct rq_state, 65536)

/* A source in which I/O can wait before it is a request defines this, to add that wait. */
#ifndef rq_state_inherit
#define rq_state_inherit(rq_state, request) ((void)0)
#endif

/* One that has no hook for a failover defines this, to hear of each request that lost its bios. */
#ifndef rq_state_fail_over
#define rq_state_fail_over(rq_state) ((void)0)
#endif

/* One that can tell more from a failure defines this. It also gets those of clones. */
#ifndef block_failed
#define block_failed(request) ((void)0)
#endif

/* The kernel skipped shared_completed() for it, having interrupted that for another disk. */
static __always_inline void rq_state_was_missed(struct rq_state *rq_state)
{
	if (rq_state->dispatched)
		lose(LOSS_recursion, 1);
	rq_state->dispatched = false;
}

/* Returns NULL if there is none, or only that of an earlier request whose end we have missed. */
static __always_inline struct rq_state *rq_state_of(__u64 request, __u64 stamp)
{
	struct rq_state *rq_state = rq_states_find(request);

	if (!rq_state || rq_state->stamp == stamp)
		return rq_state;
	rq_state_was_missed(rq_state);
	return NULL;
}

/* As rq_state_of(), but moves it to @rq_state. */
static __always_inline bool rq_state_take(struct rq_state *rq_state, __u64 request, __u64 stamp)
{
	if (!rq_states_take(request, rq_state))
		return false;
	if (unlikely(rq_state->stamp != stamp))
		rq_state_was_missed(rq_state);
	return rq_state->stamp == stamp;
}

static __always_inline void rq_state_begin(struct rq_state *rq_state, __u64 request, __u64 stamp,
					   __u64 key, __u64 now)
{
	__builtin_memset(rq_state, 0, sizeof(*rq_state));
	rq_state->key = key;
	rq_state->start_ns = stamp && stamp < now && is_stamped((void *)request) ? stamp : now;
	rq_state->stamp = stamp;
	rq_state->disk = disk_of_request((void *)request);
}

static __always_inline void rq_state_init(struct rq_state *rq_state, __u64 request, __u64 key,
					  __u64 now)
{
	rq_state_begin(rq_state, request, stamp_of((void *)request), key, now);
}

/* Apart from the above, which a sample calls at the verifier's greatest depth. */
static __always_inline void rq_state_find_tenant(struct rq_state *rq_state, __u64 request)
{
	if (settings.tracks_tenants && rq_state->tenant.kind == TENANT_unknown)
		tenant_of_request(&rq_state->tenant, request);
}

static __always_inline void rq_state_mark_reported(__u64 request)
{
	struct rq_state *rq_state = rq_states_find(application_request(request));

	if (rq_state)
		rq_state->cause_reported = true;
}

static __always_inline void rq_state_send(struct rq_state *rq_state, __u64 now)
{
	struct conn_stats *left;

	if (rq_state->sent_key && rq_state->sent_key != rq_state->key) {
		left = stats_find(rq_state->sent_key);
		if (left)
			count(COUNTER(left, failovers), 1);
	}
	rq_state->sent_key = rq_state->key;
	if (!rq_state->sent_ns)
		rq_state->sent_ns = now;
}

__noinline int rq_state_dispatch(__u64 request, __u64 key, bool can_send, __u64 now)
{
	__u64 stamp = stamp_of((void *)request);
	const struct rq_state *known = rq_state_of(request, stamp);
	struct rq_state rq_state;

	if (unlikely(known))
		rq_state = *known;
	else
		rq_state_begin(&rq_state, request, stamp, key, now);
	if (settings.tracks_tenants && !known)
		take_submitter(&rq_state.tenant, request);
	rq_state_find_tenant(&rq_state, request);
	rq_state_inherit(&rq_state, request);
	rq_state.key = key;
	rq_state.dispatched = true;
	rq_state.cause_reported = rq_state.mapped = false;
	if (can_send)
		rq_state_send(&rq_state, now);
	rq_states_put(request, &rq_state);
	return 0;
}

/*
 * Each time that a driver is handed the request. Unless it @can_send, that goes on waiting. Returns
 * the time.
 */
static __always_inline __u64 block_dispatched(const struct request *request, enum typing typing,
					      __u64 key, bool can_send)
{
	__u64 now = bpf_ktime_get_ns();

	rq_state_dispatch((__u64)original_of(request, typing) ?: address_of(request), key, can_send,
			  now);
	return now;
}

/* Tells where a request of dm-multipath is now. With @has_failed_there, leaving is a failover. */
__noinline int rq_state_move(__u64 request, __u64 key, bool has_failed_there)
{
	struct rq_state *known = rq_state_of(request, stamp_of((void *)request));
	struct rq_state rq_state;

	if (!known) {
		rq_state_init(&rq_state, request, key, bpf_ktime_get_ns());
		rq_state.sent_key = has_failed_there ? key : 0;
		rq_states_put(request, &rq_state);
		return 0;
	}
	known->key = key;
	if (has_failed_there && !known->sent_key)
		known->sent_key = key;
	return 0;
}

static __always_inline void owner_of_rq_state(struct request_owner *rq_owner,
					      const struct rq_state *rq_state)
{
	if (settings.tracks_tenants)
		rq_owner->tenant = rq_state->tenant;
	attribute_to_disk(rq_owner, rq_state->disk);
}

/* Counts one request of @bytes that has just ended, and had @rq_state's history. */
__noinline int rq_state_count(const struct rq_state *rq_state, __u32 flags, __u32 bytes)
{
	struct conn_stats *stats = rq_state ? stats_find(rq_state->key) : NULL;
	struct ending ending = { .now_ns = bpf_ktime_get_ns() };
	struct rdmascope_request *request = &ending.request;
	__u64 sent_ns;

	if (!stats)
		return 0;
	sent_ns = rq_state->sent_ns ? rq_state->sent_ns : ending.now_ns;
	request->op = op_of(flags);
	request->stage_ns[RDMASCOPE_STAGE_queue] = sent_ns - rq_state->start_ns;
	request->stage_ns[RDMASCOPE_STAGE_remote] = ending.now_ns - sent_ns;
	request->bytes = op_moves_data(request->op) ? bytes : 0;
	request->status = rq_state->err;
	/* What a broken connection takes down with it is no news. */
	if (unlikely(rq_state->err))
		request->explained = rq_state->cause_reported || stats->cause_reported;
	else if (rq_state->sent_key == rq_state->key)
		ending.acked_ns = rq_state->sent_ns;
	ending.rq_owner.procedure = procedure_of(flags);
	owner_of_rq_state(&ending.rq_owner, rq_state);
	stats_ending(stats, &ending, rq_state->found_no_path ? NOTE_no_path : NOTE_none);
	return 0;
}

/* Returns the bytes that it has counted: those of each bio but the first. */
__noinline int rq_state_count_merged(const struct rq_state *rq_state, __u32 flags, __u64 first)
{
	__u32 counted = 0;

	for_each_bio(bio, BPF_CORE_READ((struct bio *)first, bi_next), MAX_MERGED) {
		__u32 bytes = BPF_CORE_READ((struct bio *)bio, bi_iter.bi_size);

		rq_state_count(rq_state, flags, bytes);
		counted += bytes;
	}
	return counted;
}

/*
 * Neighbours that wait are merged into one request. In healthy traffic that counts as one, as it
 * does in the kernel's statistics. If it stalls or fails, each of those who asked has suffered.
 */
static __always_inline void rq_state_end(struct rq_state *rq_state, const struct request *request)
{
	__u32 flags = request->cmd_flags;

	if (unlikely(request->bio != request->biotail) && !is_passed_through(flags) &&
	    (rq_state->err || rq_state->start_ns + STALL_NS < bpf_ktime_get_ns()))
		rq_state->bytes -= rq_state_count_merged(rq_state, flags, address_of(request->bio));
	rq_state_count(rq_state, flags, rq_state->bytes);
}

/*
 * The block layer also completes requests that stand for nothing: the empty write by which a flush
 * is asked for, a write once more after the flush that follows it, and the shell that a failover
 * leaves. None of them has data left, and the one that is with a driver has no bio either.
 */
static __always_inline bool is_empty_shell(const struct rq_state *rq_state,
					   const struct request *request)
{
	return !request->__data_len && (!rq_state->dispatched || !request->bio) &&
	       !is_flush(request->cmd_flags) && !is_passed_through(request->cmd_flags);
}

/* Apart, so that its reads take none of the caller's stack. */
__noinline int rq_state_init_now(struct rq_state *rq_state, __u64 request, __u64 key)
{
	if (rq_state)
		rq_state_init(rq_state, request, key, bpf_ktime_get_ns());
	return 0;
}

/*
 * Returns false if the request is not to be counted: it is another disk's, or a clone, or an
 * original that has succeeded without a path of ours.
 */
static __always_inline bool find_unseen(struct rq_state *rq_state, const struct request *request,
					__u32 status)
{
	const struct owner *owner = owners_find(address_of(request->q->tag_set));
	const struct request *original = original_of(request, TYPED);

	if (owner && original)
		rq_state_move((__u64)original, owner->key, status);
	if (original || (!owner && !(status && dm_device_find(address_of(request->q->disk)))))
		return false;
	rq_state_init_now(rq_state, address_of(request), owner ? owner->key : ON_NO_PATH);
	return true;
}

/*
 * It can come several times for a request, which has ended only when the bytes reach __data_len:
 * SCSI and dm first complete the good part of a failed command, be that 0 bytes, and then the rest
 * with the error or again.
 */
static __noinline int block_completed(const __u64 *args)
{
	const struct request *request = (void *)args[0];
	__u32 status = args[1], bytes = args[2];
	__u64 address = address_of(request);
	struct rq_state rq_state;

	if (unlikely(status))
		block_failed(address);
	if (unlikely(!rq_state_take(&rq_state, address, request->start_time_ns)) &&
	    !find_unseen(&rq_state, request, status))
		return 0;
	if (unlikely(!rq_state.dispatched)) {
		rq_state_find_tenant(&rq_state, address);
		rq_state_inherit(&rq_state, address);
	}
	rq_state.bytes += bytes;
	if (unlikely(status))
		rq_state.err = failure_of(request->cmd_flags, errno_of((int)status));
	if (bytes < request->__data_len) {
		rq_states_put(address, &rq_state);
		return 0;
	}
	if (unlikely(rq_state.key == ON_NO_PATH)) {
		rq_state.key = dm_waiting_key(rq_state.disk);
		rq_state.found_no_path = true;
	}
	if (!is_empty_shell(&rq_state, request))
		rq_state_end(&rq_state, request);
	else if (rq_state.dispatched)
		rq_state_fail_over(&rq_state);
	return 0;
}

/* This fires for every disk of the host. Those of others do not even save registers. */
SEC("tp_btf/block_rq_complete")
int shared_completed(const __u64 *args)
{
	const struct request *request = (void *)args[0];

	return may_be_owned(address_of(request->q->tag_set)) ? block_completed(args) : 0;
}
