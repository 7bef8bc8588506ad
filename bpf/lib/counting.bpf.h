/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * The accounting layer: a source's programs find the stats entry, and tell this file what happened.
 *
 * Error paths are global functions, which the verifier checks once and not at every call. It takes
 * their pointers for possibly NULL, and wants a number back.
 */
#pragma once

#include "bpf/lib/events.bpf.h"
#include "bpf/lib/slots.bpf.h"

/* Apart from the loop, where the verifier would follow each way through each slot. */
__noinline int error_count_in_slot(struct conn_stats *stats, __u32 key, __u32 index)
{
	__u32 found;

	if (!stats)
		return false;
	index %= NR_ERROR_COUNTS;
	found = __sync_val_compare_and_swap(&stats->error_counts.keys[index], 0, key);
	if (found && found != key)
		return false;
	count(stats->error_counts.counts[index], 1);
	return true;
}

__noinline int stats_count_error(struct conn_stats *stats, __u32 key)
{
	for (int i = 0; i < NR_ERROR_COUNTS; i++)
		if (error_count_in_slot(stats, key, i))
			return 0;
	lose(LOSS_tally_full, 1);
	return 0;
}

/* Counts an error by its errno or status, and reports it. */
static __always_inline void stats_error(struct conn_stats *stats, const struct cause *cause)
{
	if (cause->kind == EVENT_wc_error)
		stats_count_error(stats,
				  ERROR_COUNT_KEY(EVENT_wc_error, cause->opcode, cause->status));
	else
		stats_count_error(stats, ERROR_COUNT_KEY(cause->kind, 0, cause->err));
	stats_report(stats, cause);
}

/* The same for an error that takes the connection down. */
static __always_inline void stats_fatal(struct conn_stats *stats, struct cause *cause)
{
	cause->breaks = !__sync_lock_test_and_set(&stats->cause_reported, REPORTED_WITH_CAUSE);
	stats_error(stats, cause);
}

static __always_inline void stats_set_state(struct conn_stats *stats, enum conn_state state)
{
	/* If it is down when we first look, what broke it came before us. */
	if (stats->gauges.state == CONN_unknown && state_is_down(state))
		stats->cause_reported = true;
	if (state == CONN_up)
		stats->down_ns = 0;
	else if (!stats->down_ns)
		stats->down_ns = bpf_ktime_get_ns();
	stats->gauges.state = state;
}

/* For a transport that connects on demand, to tell a first request from one that waits in vain. */
static __always_inline bool stats_is_stalled(const struct conn_stats *stats)
{
	const struct gauges *gauges = &stats->gauges;

	return gauges->oldest_start_ns && gauges->oldest_start_ns + STALL_NS < gauges->read_ns;
}

/* A function's @percpu is the stats entry's percpu_of(), which is expensive to repeat. */
static __always_inline void percpu_post(struct conn_stats *stats, struct percpu_counters *percpu,
					bool signaled)
{
	struct counters *counters = counters_in(stats, percpu);

	store_if_changed(stats->gauges.has_silent_send, !signaled);
	if (signaled)
		count(counters->posts[1], 1);
	else
		count(counters->posts[0], 1);
}

#define stats_post(stats, signaled) percpu_post(stats, percpu_of(stats), signaled)

static __always_inline void stats_acked(struct conn_stats *stats, struct percpu_counters *percpu,
					__u64 posted_ns)
{
	__u64 *acked_ns = percpu ? &percpu->acked_ns : &stats->gauges.acked_ns;

	if (posted_ns > *acked_ns)
		*acked_ns = posted_ns;
}

static __always_inline void count_round_trip_in(struct counters *counters, __u64 trip_ns)
{
	count(counters->round_trips[latency_bucket(trip_ns)], 1);
	count(counters->round_trip_ns, trip_ns);
}

__noinline int stats_round_trip(struct conn_stats *stats, __u64 trip_ns, __u64 now)
{
	struct percpu_counters *percpu;

	if (!stats)
		return 0;
	percpu = percpu_of(stats);
	count_round_trip_in(counters_in(stats, percpu), trip_ns);
	stats_acked(stats, percpu, now - trip_ns);
	return 0;
}

/* @opcode is a valid enum rdmascope_opcode. */
static __always_inline void stats_completion(struct conn_stats *stats, __u64 opcode, __u16 status,
					     __u32 vendor_err)
{
	if (!unlikely(status))
		count(counters_of(stats)->completed[opcode], 1);
	else if (status == RDMASCOPE_WC_FLUSHED)
		count(stats->counters.flushed[opcode], 1);
	else
		stats_fatal(stats, &(struct cause){ .kind = EVENT_wc_error,
						    .opcode = opcode,
						    .status = status,
						    .value = vendor_err });
}

static __always_inline void stats_bounce(struct conn_stats *stats, const struct cause *cause)
{
	count(COUNTER(stats, bounced_bytes), cause->value);
	stats_report(stats, cause);
}

/* It also explains the disconnect that tidies up after the attempt. */
static __always_inline void stats_connect_failed(struct conn_stats *stats, struct cause cause)
{
	cause.kind = EVENT_connect_error;
	cause.breaks = !__sync_lock_test_and_set(&stats->cause_reported, true);
	stats_report(stats, &cause);
}

static __always_inline void stats_connected(struct conn_stats *stats, bool again)
{
	stats->cause_reported = false;
	stats->gauges.failed_ops = 0;
	stats_set_state(stats, CONN_up);
	if (again)
		count(COUNTER(stats, reconnects), 1);
}

/* One cause is one event: a disconnect is reported only if its cause has not been. */
static __always_inline void stats_report_disconnect(struct conn_stats *stats, struct cause cause)
{
	cause.kind = EVENT_disconnect;
	cause.breaks = true;
	/* The queue pairs of one connection can fail on several CPUs at once. */
	if (!__sync_val_compare_and_swap(&stats->cause_reported, false, true))
		stats_report(stats, &cause);
}

static __always_inline void stats_disconnected(struct conn_stats *stats, __u16 err, __u8 note)
{
	stats_report_disconnect(stats, (struct cause){ .err = err, .note = note });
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
static __always_inline void stats_op_fails(struct conn_stats *stats, __u64 op)
{
	__sync_fetch_and_or(&stats->gauges.failed_ops, 1 << op);
}

__noinline int stats_request_error(struct conn_stats *stats,
				   const struct rdmascope_request *request, __u8 note,
				   const struct request_owner *rq_owner)
{
	struct cause cause;

	if (!stats || !request)
		return 0;
	cause = request_cause(request, EVENT_request_error, note);
	/* These say nothing of this connection, which may then have no request to clear the bit. */
	if (note != NOTE_one_file && note != NOTE_no_path)
		stats_op_fails(stats, request->op % RDMASCOPE_NR_OPS);
	stats_count_error(stats, ERROR_COUNT_KEY(EVENT_request_error, 0, request->status));
	if (!request->explained)
		stats_report_with_owner(stats, &cause, rq_owner);
	return 0;
}

/* Slow requests are not rate-limited, so they leave a quarter of the ring to errors. */
__noinline int stats_slow(const struct conn_stats *stats, const struct rdmascope_request *request,
			  const struct request_owner *rq_owner)
{
	struct cause cause;

	if (!stats || !request)
		return 0;
	if (!user_may_report(stats)) {
		lose(LOSS_user_budget, 1);
		return 0;
	}
	if (bpf_ringbuf_query(&events, BPF_RB_AVAIL_DATA) > RING_BYTES / 4 * 3) {
		lose(LOSS_ring_full, 1);
		return 0;
	}
	cause = request_cause(request, EVENT_slow, NOTE_none);
	return event_send(stats, &cause, request, rq_owner);
}

__noinline int stats_stalled(struct conn_stats *stats, __u64 duration_ns)
{
	__u64 now = bpf_ktime_get_ns();
	struct stall *stall;

	if (!stats)
		return 0;
	stall = &stats->stall;
	if (duration_ns > stall->longest_ns || stall->ended_ns + duration_ns < now)
		stall->longest_ns = duration_ns;
	stall->ended_ns = now;
	return 0;
}

/* A keep-alive that succeeds says nothing of writes, whereas a write shows that something works. */
static __always_inline void stats_op_works(struct conn_stats *stats, __u64 op)
{
	if (unlikely(stats->gauges.failed_ops))
		__sync_fetch_and_and(&stats->gauges.failed_ops,
				     ~(1 << op | 1 << RDMASCOPE_OP_other));
}

static __always_inline void stats_succeeded(struct conn_stats *stats, __u64 op, __u32 bytes)
{
	count(counters_of(stats)->bytes[op], bytes);
	stats_op_works(stats, op);
}

static __always_inline void count_request_in(struct counters *counters,
					     const struct rdmascope_request *request,
					     __u64 duration_ns)
{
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

/* What a request tells beyond its counts. @rq_owner only names it in events. */
static __always_inline void stats_check_request(struct conn_stats *stats,
						const struct rdmascope_request *request,
						__u64 duration_ns, __u8 note,
						const struct request_owner *rq_owner)
{
	if (unlikely(request->status))
		stats_request_error(stats, request, note, rq_owner);
	else
		stats_op_works(stats, request->op % RDMASCOPE_NR_OPS);
	if (unlikely(duration_ns > STALL_NS))
		stats_stalled(stats, duration_ns);
	if (unlikely(duration_ns >= settings.slower_ns))
		stats_slow(stats, request, rq_owner);
}

/* The caller adds it to the breakdown. */
static __always_inline void stats_request(struct conn_stats *stats,
					  const struct rdmascope_request *request, __u8 note,
					  const struct request_owner *rq_owner)
{
	__u64 duration_ns = request_duration_ns(request);

	count_request_in(counters_of(stats), request, duration_ns);
	stats_check_request(stats, request, duration_ns, note, rq_owner);
}
