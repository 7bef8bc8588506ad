/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * What the sources that trace the kernel share. A stats entry's key is the address of the kernel's
 * object. Gauges cost no request anything: before each read the tool runs the programs named
 * sample_... on each key, in their order, and they ask the kernel's own structures. Then it runs
 * each sweep_... once.
 *
 * A source's STATS_PRIV begins with `struct endpoints ends`, and has a struct `identity` with
 * whatever else names a connection.
 *
 * The loader treats a program's name much as libbpf treats a type's. Of post___old and post___new
 * it takes the first whose hook exists, and post___args3 needs a hook with three arguments.
 * SEC("?...") marks a hook that some kernels have no use for. SEC("tp_bare/...") is a tracepoint
 * whose module may have no BTF (see hooks.bpf.h), and SEC("run/...") a program that the tool runs.
 *
 * A program is the unit of failure. If its hook is missing, or the kernel refuses it, as for a
 * field that it does not have, the source does without what the program GIVES(). One that does not
 * say what it gives is essential. So a figure that rests on fields of its own has a program of its
 * own.
 *
 * The kernel skips a program that is already running on the CPU, and the tool counts each skip as a
 * lost event. A program named shared_... mostly runs for events that are none of ours, so its skips
 * say nothing, and its source must find out by other means what it has missed.
 *
 * Since 6.12 the verifier takes any argument of a module's tracepoint for possibly NULL.
 */
#pragma once

#define MAX_STATS 16384
#include "bpf/lib/breakdown_percpu.bpf.h"
#include "bpf/lib/core_read.bpf.h"
#include "bpf/lib/counting.bpf.h"
#include "bpf/lib/endpoints.bpf.h"
#include "bpf/lib/hooks.bpf.h"
#include "bpf/lib/inflight_map.bpf.h"
#include "bpf/lib/qp_owner.bpf.h"
#include "bpf/lib/tenant.bpf.h"
#include "bpf/lib/walk.bpf.h"

#include <bpf/bpf_endian.h>

#include "vmlinux/rdma.h"

/* The context of a sample_... program. */
struct sample {
	__u64 key;
	__u64 now_ns; /* the same for all keys of one read */
};

/* The address of a literal. Older libbpf cannot relocate a literal that has no name. */
#define CONSTANT_TEXT(literal)                       \
	({                                           \
		static const char text_[] = literal; \
		address_of(text_);                   \
	})

/* For a table of names, in a function whose argument is `code`. */
#define RETURN_NAME_OF_CODE(wanted, name) \
	if (code == (wanted))             \
		return CONSTANT_TEXT(name);

/*
 * The stats entry of the kernel's @object. If there is none, or it has no name yet, this evaluates
 * @opening, which may decline to open one. So the result can be NULL.
 */
#define stats_find_or(object, opening)                                   \
	({                                                               \
		struct conn_stats *found_ = stats_find((__u64)(object)); \
		if (unlikely(!found_ || !found_->generation)) {          \
			opening;                                         \
			found_ = stats_find((__u64)(object));            \
		}                                                        \
		found_;                                                  \
	})

static __always_inline struct timestamp timestamp_now(const struct conn_stats *stats)
{
	return (struct timestamp){ stats->key, stats->serial, bpf_ktime_get_ns() };
}

/* NULL once it has been retired. */
static __always_inline struct conn_stats *stats_of_timestamp(const struct timestamp *timestamp)
{
	struct conn_stats *stats = stats_find(timestamp->key);

	return stats && stats->serial == timestamp->serial ? stats : NULL;
}

/* 0 if its port has none. */
static __always_inline __u64 netdev_of(const struct endpoints *ends)
{
	const struct ib_device *device = (void *)ends->ib_device;
	__u64 offset = (__u64)ends->port * bpf_core_type_size(struct ib_port_data);
	const struct ib_port_data *port = (void *)BPF_CORE_READ(device, port_data) + offset;

	return (__u64)BPF_CORE_READ(port, netdev);
}

/* Apart, so that a completion that succeeds does not pay for its registers. */
__noinline int completion_failed(struct conn_stats *stats, __u64 address, __u64 opcode)
{
	const struct ib_wc *wc = (void *)address;
	__u16 status = BPF_CORE_READ(wc, status);

	if (!stats || opcode >= RDMASCOPE_NR_OPCODES)
		return 0;
	/* An asynchronous event can come after its flushes, so the next sample asks once more. */
	if (status == RDMASCOPE_WC_FLUSHED) {
		stats->priv.ends.flushed_qp = (__u64)BPF_CORE_READ(wc, qp);
		qp_error_take(stats, stats->priv.ends.flushed_qp);
		device_error_take(stats, stats->priv.ends.ib_device);
		device_error_take(stats, netdev_of(&stats->priv.ends));
	}
	stats_completion(stats, opcode, status, BPF_CORE_READ(wc, vendor_err));
	return 0;
}

/*
 * The program for a completion handler, whose arguments are (cq, wc), or for a tracepoint, whose
 * first is wc. The source defines stats_of_completion(cq, wc), where cq may then be NULL.
 */
#define COMPLETION(hook_prefix, name, opcode) \
	COMPLETION_GIVING(hook_prefix, name, opcode, GIVES(completions), (void)0)

/* @more is a statement, which may use `stats`, its `percpu`, `wc` and `succeeded`. */
#define COMPLETION_GIVING(hook_prefix, name, opcode, gives, more)                           \
	SEC(hook_prefix #name gives)                                                        \
	int name(const __u64 *args)                                                         \
	{                                                                                   \
		bool is_tracepoint = !__builtin_strncmp(hook_prefix, "tp_btf", 6);          \
		const struct ib_cq *cq = is_tracepoint ? NULL : (void *)args[0];            \
		const struct ib_wc *wc = (void *)args[!is_tracepoint];                      \
		struct conn_stats *stats = wc ? stats_of_completion(cq, wc) : NULL;         \
		struct percpu_counters *percpu = stats ? percpu_of(stats) : NULL;           \
		bool succeeded = stats && !wc->status;                                      \
		if (!stats)                                                                 \
			return 0;                                                           \
		more;                                                                       \
		if (unlikely(!succeeded))                                                   \
			return completion_failed(stats, address_of(wc),                     \
						 RDMASCOPE_OPCODE_##opcode);                \
		count(counters_in(stats, percpu)->completed[RDMASCOPE_OPCODE_##opcode], 1); \
		return 0;                                                                   \
	}

#define BUSY_STEPS 8

/*
 * For a request that ended at @now. Requests overlap, and each adds only the part of its time that
 * those before it have not. All CPUs share that reckoning, so it moves only BUSY_STEPS times in a
 * request's life, however many there are. That, and CPUs that race here, cost a little of the time.
 */
static __always_inline void stats_busy(struct conn_stats *stats, struct counters *counters,
				       __u64 duration_ns, __u64 now)
{
	__u64 start_ns = now - duration_ns, until_ns = stats->busy.until_ns;
	__u64 added_ns = now - until_ns;

	if (now <= until_ns ||
	    (added_ns <= duration_ns / BUSY_STEPS && start_ns >= stats->busy.since_ns))
		return;
	stats->busy.until_ns = now;
	if (start_ns > until_ns) {
		stats->busy.gaps_ns += start_ns - until_ns;
		stats->busy.since_ns = start_ns;
		added_ns = duration_ns;
	} else if (start_ns < stats->busy.since_ns) {
		/* It has outlasted shorter ones, and so it fills the gaps between them. */
		__u64 earlier_ns = stats->busy.since_ns - start_ns, gaps_ns = stats->busy.gaps_ns;

		added_ns += earlier_ns < gaps_ns ? earlier_ns : gaps_ns;
		stats->busy.since_ns = start_ns;
		stats->busy.gaps_ns = 0;
	}
	count(counters->busy_ns, added_ns);
}

struct ending {
	struct rdmascope_request request;
	struct request_owner rq_owner;
	__u64 now_ns;
	__u64 acked_ns; /* when it was sent, if its end shows that the peer has had it; or 0 */
};

/* All that there is to count of a request that has ended. */
static __always_inline void stats_ending(struct conn_stats *stats, const struct ending *ending,
					 __u8 note)
{
	const struct rdmascope_request *request = &ending->request;
	struct percpu_counters *percpu = percpu_of(stats);
	struct counters *counters = counters_in(stats, percpu);
	__u64 duration_ns = request_duration_ns(request);

	count_request_in(counters, request, duration_ns);
	stats_busy(stats, counters, duration_ns, ending->now_ns);
	if (ending->acked_ns)
		stats_acked(stats, percpu, ending->acked_ns);
	stats_attribute_one(stats, &ending->rq_owner, request, duration_ns);
	stats_check_request(stats, request, duration_ns, note, &ending->rq_owner);
}

static __always_inline struct cause cause_of_xid(enum event_kind kind, int err, __be32 xid)
{
	return (struct cause){ .kind = kind,
			       .op = RDMASCOPE_OP_other,
			       .err = err < 0 ? -err : err,
			       .has_xid = xid != 0,
			       .xid = bpf_ntohl(xid) };
}

/* @stats may be NULL. */
static __always_inline void stats_failure(struct conn_stats *stats, enum event_kind kind, int err,
					  __u32 value)
{
	struct cause cause = cause_of_xid(kind, err, 0);

	cause.value = value;
	if (stats)
		stats_error(stats, &cause);
}

#define CM_EVENT(name) KERNEL(rdma_cm_event_type, RDMA_CM_EVENT_##name)

/* Its err is 0 unless the event ends an attempt to connect. */
static __always_inline struct cause cm_failure(int type, int status)
{
	struct cause cause = cause_of_xid(EVENT_connect_error, 0, 0);

	if (type == CM_EVENT(REJECTED))
		cause.err = ECONNREFUSED;
	else if (type == CM_EVENT(ADDR_ERROR) || type == CM_EVENT(ROUTE_ERROR) ||
		 type == CM_EVENT(CONNECT_ERROR) || type == CM_EVENT(UNREACHABLE))
		cause.err = EHOSTUNREACH;
	else
		return cause;
	if (status < 0)
		cause.err = -status;
	else if (type == CM_EVENT(REJECTED))
		cause.value = status;
	return cause;
}

/* The drivers drop the connection for these three, and say no more. @stats may be NULL. */
static __always_inline void stats_cm_ending(struct conn_stats *stats, int type)
{
	if (!stats || stats->gauges.state != CONN_up)
		return;
	if (type == CM_EVENT(ADDR_CHANGE))
		stats_disconnected(stats, ENETRESET, NOTE_address_changed);
	else if (type == CM_EVENT(DEVICE_REMOVAL))
		stats_disconnected(stats, ENODEV, NOTE_none);
	else if (type == CM_EVENT(DISCONNECTED))
		stats->priv.ends.hung_up_ns = bpf_ktime_get_ns();
}

static __always_inline bool stats_was_hung_up(const struct conn_stats *stats)
{
	return bpf_ktime_get_ns() < stats->priv.ends.hung_up_ns + HANG_UP_GRACE_NS;
}

/* For a driver that starts its recovery in the same way after a hang-up and after a flush. */
static __always_inline void stats_recovering(struct conn_stats *stats)
{
	bool was_hung_up = stats_was_hung_up(stats);

	stats_report_disconnect(stats,
				(struct cause){ .err = ECONNRESET,
						.note = NOTE_no_cause,
						.value = was_hung_up ? DISCONNECT_BY_PEER : 0 });
}

/* Keeps what an attempt learns on its way, since the driver forgets it. */
static __always_inline void stats_keep_attempt(struct conn_stats *stats,
					       const struct cause *failure)
{
	stats->priv.ends.attempt_err = failure->err;
	stats->priv.ends.attempt_reject_reason = failure->value;
}

/* @stats may be NULL. */
static __always_inline void stats_cm_event(struct conn_stats *stats, const struct rdma_cm_id *id,
					   const struct rdma_cm_event *event)
{
	struct cause failure = cm_failure(event->event, event->status);

	stats_cm_ending(stats, event->event);
	if (stats && (int)event->event == CM_EVENT(ADDR_RESOLVED))
		read_port(stats, (void *)address_of(id));
	else if (stats && failure.err)
		stats_keep_attempt(stats, &failure);
}

/* A driver makes ECONNRESET of whatever the connection manager says, so we report the original. */
static __always_inline void stats_attempt_failed(struct conn_stats *stats, int err, __u8 note)
{
	struct endpoints *ends = &stats->priv.ends;

	stats_connect_failed(stats, (struct cause){ .err = ends->attempt_err ?: -err,
						    .note = note,
						    .value = ends->attempt_reject_reason });
	ends->attempt_err = ends->attempt_reject_reason = 0;
}

static __always_inline void stats_attempted(struct conn_stats *stats, int err, bool again)
{
	if (!stats)
		return;
	stats_publish(stats);
	if (err)
		stats_attempt_failed(stats, err, NOTE_none);
	else
		stats_connected(stats, again);
	stats->priv.ends.attempt_err = stats->priv.ends.attempt_reject_reason = 0;
}

/* For a source that gathers the gauges of several stats entries in one walk. */
static __always_inline struct conn_stats *stats_for_sample(__u64 key, __u64 now_ns)
{
	struct conn_stats *stats = stats_find(key);

	if (stats && stats->gauges.read_ns != now_ns) {
		stats->gauges.read_ns = now_ns;
		stats->gauges.in_flight = stats->gauges.oldest_start_ns = 0;
		stats->gauges.unacked_ns = stats->gauges.stall_note = 0;
	}
	return stats;
}

/* A device can be renamed at any time. Only a connection that is up keeps it from being freed. */
static __always_inline void stats_sampled(struct conn_stats *stats, enum conn_state state)
{
	if (stats->priv.ends.flushed_qp)
		qp_error_take(stats, stats->priv.ends.flushed_qp);
	stats->priv.ends.flushed_qp = 0;
	stats_set_state(stats, state);
	if (state == CONN_up && stats->generation && read_device_name(stats))
		stats_publish(stats);
}

/* Adds one request in flight. Returns true if it is the oldest so far. */
static __always_inline bool gauges_add(struct gauges *gauges, __u64 start_ns)
{
	gauges->in_flight++;
	if (gauges->oldest_start_ns && gauges->oldest_start_ns <= start_ns)
		return false;
	gauges->oldest_start_ns = start_ns;
	return true;
}
