/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * The accounting layer: a source's programs find the account, and tell this file what happened.
 *
 * Error paths are global functions, which the verifier checks once and not at every call. It takes
 * their pointers for possibly NULL, and wants a number back.
 */
#ifndef BPF_LIB_COUNTING_BPF_H
#define BPF_LIB_COUNTING_BPF_H

#include "bpf/lib/events.bpf.h"
#include "bpf/lib/slots.bpf.h"

/* Apart from the loop, where the verifier would follow each way through each slot. */
__noinline int tally_in_slot(struct account *account, __u32 key, __u32 index)
{
	__u32 found;

	if (!account)
		return false;
	index %= NR_TALLIES;
	found = __sync_val_compare_and_swap(&account->tallies.keys[index], 0, key);
	if (found && found != key)
		return false;
	count(account->tallies.counts[index], 1);
	return true;
}

__noinline int account_tally(struct account *account, __u32 key)
{
	for (int i = 0; i < NR_TALLIES; i++)
		if (tally_in_slot(account, key, i))
			return 0;
	lose(LOSS_tally_full, 1);
	return 0;
}

/* Counts an error by its errno or status, and reports it. */
static __always_inline void account_error(struct account *account, const struct cause *cause)
{
	if (cause->kind == EVENT_wc_error)
		account_tally(account, TALLY_KEY(EVENT_wc_error, cause->opcode, cause->status));
	else
		account_tally(account, TALLY_KEY(cause->kind, 0, cause->err));
	account_report(account, cause);
}

/* The same for an error that takes the connection down. */
static __always_inline void account_fatal(struct account *account, struct cause *cause)
{
	cause->breaks = !__sync_lock_test_and_set(&account->explained, EXPLAINED_BY_CAUSE);
	account_error(account, cause);
}

static __always_inline void account_set_state(struct account *account, enum conn_state state)
{
	/* If it is down when we first look, what broke it came before us. */
	if (account->gauges.state == CONN_unknown && conn_is_down(state))
		account->explained = true;
	if (state == CONN_up)
		account->down_ns = 0;
	else if (!account->down_ns)
		account->down_ns = bpf_ktime_get_ns();
	account->gauges.state = state;
}

/* For a transport that connects on demand, to tell a first request from one that waits in vain. */
static __always_inline bool account_is_stalled(const struct account *account)
{
	const struct gauges *gauges = &account->gauges;

	return gauges->oldest_start_ns && gauges->oldest_start_ns + STALL_NS < gauges->read_ns;
}

static __always_inline void account_post(struct account *account, bool signaled)
{
	struct counters *counters = counters_of(account);

	store_if_changed(account->gauges.has_silent_send, !signaled);
	if (signaled)
		count(counters->posts[1], 1);
	else
		count(counters->posts[0], 1);
}

/* Where a function takes a @lane, that is the account's lane_of(), which is dear to repeat. */
static __always_inline void account_acked(struct account *account, struct lane *lane,
					  __u64 posted_ns)
{
	__u64 *acked_ns = lane ? &lane->acked_ns : &account->gauges.acked_ns;

	if (posted_ns > *acked_ns)
		*acked_ns = posted_ns;
}

static __always_inline void lane_round_trip(struct account *account, struct lane *lane,
					    __u64 trip_ns, __u64 now)
{
	struct counters *counters = counters_in(account, lane);

	count(counters->round_trips[latency_bucket(trip_ns)], 1);
	count(counters->round_trip_ns, trip_ns);
	account_acked(account, lane, now - trip_ns);
}

__noinline int account_round_trip(struct account *account, __u64 trip_ns, __u64 now)
{
	if (account)
		lane_round_trip(account, lane_of(account), trip_ns, now);
	return 0;
}

/* @opcode is a valid enum rdmascope_opcode. */
static __always_inline void account_completion(struct account *account, __u64 opcode, __u16 status,
					       __u32 vendor_err)
{
	if (!unlikely(status))
		count(counters_of(account)->completed[opcode], 1);
	else if (status == RDMASCOPE_WC_FLUSHED)
		count(account->counters.flushed[opcode], 1);
	else
		account_fatal(account, &(struct cause){ .kind = EVENT_wc_error,
							.opcode = opcode,
							.status = status,
							.value = vendor_err });
}

static __always_inline void account_bounce(struct account *account, const struct cause *cause)
{
	count(COUNTER(account, bounced_bytes), cause->value);
	account_report(account, cause);
}

/* It also explains the disconnect that tidies up after the attempt. */
static __always_inline void account_connect_failed(struct account *account, __u16 err,
						   __u32 reject_reason)
{
	struct cause cause = { .kind = EVENT_connect_error,
			       .breaks = !__sync_lock_test_and_set(&account->explained, true),
			       .err = err,
			       .value = reject_reason };

	account_report(account, &cause);
}

static __always_inline void account_connected(struct account *account, bool again)
{
	account->explained = false;
	account->gauges.failed_ops = 0;
	account_set_state(account, CONN_up);
	if (again)
		count(COUNTER(account, reconnects), 1);
}

/* One cause is one event: a disconnect is news only if nothing has explained it. */
static __always_inline void account_disconnected(struct account *account, __u16 err, __u8 note)
{
	/* The queue pairs of one connection can fail on several CPUs at once. */
	if (!__sync_val_compare_and_swap(&account->explained, false, true))
		account_report(account, &(struct cause){ .kind = EVENT_disconnect,
							 .breaks = true,
							 .err = err,
							 .note = note });
}

static __always_inline __u64 request_duration_ns(const struct rdmascope_request *request)
{
	__u64 duration_ns = 0;

#pragma unroll
	for (int stage = 0; stage < RDMASCOPE_NR_STAGES; stage++)
		duration_ns += request->stage_ns[stage];
	return duration_ns;
}

static __always_inline struct cause request_cause(const struct rdmascope_request *request,
						  __u8 kind, __u8 note)
{
	return (struct cause){ .kind = kind,
			       .op = request->op,
			       .note = note,
			       .has_xid = request->xid != 0,
			       .err = request->status,
			       .xid = request->xid,
			       .value = request->bytes };
}

/* Atomically, or a read that succeeds on another CPU could wipe the bit of a write that fails. */
static __always_inline void account_op_fails(struct account *account, __u64 op)
{
	__sync_fetch_and_or(&account->gauges.failed_ops, 1 << op);
}

__noinline int account_request_error(struct account *account,
				     const struct rdmascope_request *request, __u8 note,
				     const struct charge *charge)
{
	struct cause cause;

	if (!account || !request)
		return 0;
	cause = request_cause(request, EVENT_request_error, note);
	account_op_fails(account, request->op % RDMASCOPE_NR_OPS);
	account_tally(account, TALLY_KEY(EVENT_request_error, 0, request->status));
	if (!request->explained)
		account_report_charged(account, &cause, charge);
	return 0;
}

/* Slow requests are not rate-limited, so they leave a quarter of the ring to errors. */
__noinline int account_slow(const struct account *account, const struct rdmascope_request *request,
			    const struct charge *charge)
{
	struct cause cause;

	if (!account || !request)
		return 0;
	if (!user_may_report(account)) {
		lose(LOSS_user_budget, 1);
		return 0;
	}
	if (bpf_ringbuf_query(&reports, BPF_RB_AVAIL_DATA) > RING_BYTES / 4 * 3) {
		lose(LOSS_ring_full, 1);
		return 0;
	}
	cause = request_cause(request, EVENT_slow, NOTE_none);
	return report_send(account, &cause, request, charge);
}

__noinline int account_stalled(struct account *account, __u64 duration_ns)
{
	__u64 now = bpf_ktime_get_ns();
	struct stall *stall;

	if (!account)
		return 0;
	stall = &account->stall;
	if (duration_ns > stall->longest_ns || stall->ended_ns + duration_ns < now)
		stall->longest_ns = duration_ns;
	stall->ended_ns = now;
	return 0;
}

/* A keep-alive that succeeds says nothing of writes, whereas a write shows that something works. */
static __always_inline void account_op_works(struct account *account, __u64 op)
{
	if (unlikely(account->gauges.failed_ops))
		__sync_fetch_and_and(&account->gauges.failed_ops,
				     ~(1 << op | 1 << RDMASCOPE_OP_other));
}

static __always_inline void account_succeeded(struct account *account, __u64 op, __u32 bytes)
{
	count(counters_of(account)->bytes[op], bytes);
	account_op_works(account, op);
}

static __always_inline void count_request_in(struct counters *counters,
					     const struct rdmascope_request *request)
{
	__u64 duration_ns = request_duration_ns(request);
	__u64 op = request->op % RDMASCOPE_NR_OPS;

	count(counters->latency[op][latency_bucket(duration_ns)], 1);
	count(counters->duration_ns[op], duration_ns);
#pragma unroll
	for (int stage = 0; stage < RDMASCOPE_NR_STAGES; stage++)
		if (request->stage_ns[stage])
			count(counters->stage_ns[stage], request->stage_ns[stage]);
	if (likely(!request->status))
		count(counters->bytes[op], request->bytes);
}

/* What a request tells beyond its counts. @charge only names it in events. */
static __always_inline void account_judge(struct account *account,
					  const struct rdmascope_request *request, __u8 note,
					  const struct charge *charge)
{
	__u64 duration_ns = request_duration_ns(request);

	if (unlikely(request->status))
		account_request_error(account, request, note, charge);
	else
		account_op_works(account, request->op % RDMASCOPE_NR_OPS);
	if (unlikely(duration_ns > STALL_NS))
		account_stalled(account, duration_ns);
	if (unlikely(duration_ns >= settings.slower_ns))
		account_slow(account, request, charge);
}

/* Its share is the caller's to count. */
static __always_inline void account_request(struct account *account,
					    const struct rdmascope_request *request, __u8 note,
					    const struct charge *charge)
{
	count_request_in(counters_of(account), request);
	account_judge(account, request, note, charge);
}

#endif
