/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Counting a batch's records: posts, completions, faults and changes of state. */
#pragma once

#include "bpf/lib/qp_owner.bpf.h"
#include "bpf/user/ref_chunks.bpf.h"
#include "bpf/user/ref_emitters.bpf.h"

/*
 * These two return false if the record makes no sense. This has those that the preloaded library
 * needs.
 */
static __always_inline bool count_verbs_record(struct conn_stats *stats,
					       const struct rdmascope_record *record,
					       struct cause *cause)
{
	__u64 key;

	switch (record->event) {
	case RDMASCOPE_EVENT_posts:
		if (record->signaled)
			count(stats->counters.posts[1], record->count);
		else
			count(stats->counters.posts[0], record->count);
		return true;
	case RDMASCOPE_EVENT_post_refused:
		cause->kind = EVENT_post_error;
		/* Many a program posts until the queue is full, and that is no failure. */
		if (record->status == ENOMEM || record->status == ENOSPC)
			count(COUNTER(stats, send_queue_full), 1);
		else
			stats_error(stats, cause);
		return true;
	case RDMASCOPE_EVENT_messages:
		if (record->opcode == RDMASCOPE_OPCODE_send)
			count(COUNTER(stats, sent_bytes), record->bytes);
		else
			count(COUNTER(stats, received_bytes), record->bytes);
		return true;
	case RDMASCOPE_EVENT_queue_pair:
		key = PROCESS_QP_KEY(current_pid(), stats->priv.device, record->qp_number);
		qp_claim(key, stats->gauges.read_ns);
		qp_error_take(stats, key);
		return true;
	default:
		return false;
	}
}

static __always_inline bool count_record(struct conn_stats *stats,
					 const struct rdmascope_record *record)
{
	struct cause cause;
	__u64 opcode;

	if (record->status > MAX_ERRNO)
		return false;
	cause = (struct cause){ .err = record->status,
				.has_xid = record->xid != 0,
				.xid = record->xid,
				.value = record->value };
	switch (record->event) {
	case RDMASCOPE_EVENT_post_send:
		stats_post(stats, record->signaled);
		cause.kind = EVENT_post_error;
		if (record->status)
			stats_fatal(stats, &cause);
		return true;
	case RDMASCOPE_EVENT_wc:
		opcode = record->opcode;
		if (opcode >= RDMASCOPE_NR_OPCODES)
			return false;
		stats_completion(stats, opcode, record->status, record->vendor_err);
		return true;
	case RDMASCOPE_EVENT_sgerr:
	case RDMASCOPE_EVENT_maperr:
		cause.kind = record->event == RDMASCOPE_EVENT_sgerr ? EVENT_sgerr : EVENT_maperr;
		stats_error(stats, &cause);
		return true;
	case RDMASCOPE_EVENT_alignment_violation:
		cause.kind = EVENT_alignment_violation;
		stats_bounce(stats, &cause);
		return true;
	case RDMASCOPE_EVENT_connect:
		if (record->status)
			stats_connect_failed(stats,
					     (struct cause){ .err = record->status,
							     .value = record->reject_reason });
		else
			stats_connected(stats, record->again);
		return true;
	case RDMASCOPE_EVENT_disconnect:
		if (record->status)
			stats_disconnected(stats, record->status, NOTE_no_cause);
		else
			stats_set_state(stats, CONN_idle);
		return true;
	case RDMASCOPE_EVENT_send_acked:
		stats_round_trip(stats, record->nanoseconds, stats->gauges.read_ns);
		return true;
	case RDMASCOPE_EVENT_send_waiting:
		stats->gauges.unacked_ns = stats->gauges.read_ns - 1000ULL * record->microseconds;
		return true;
	default:
		return count_verbs_record(stats, record, &cause);
	}
}

/* Everything but a good post or completion. */
__noinline int count_rare_record(struct conn_stats *stats, const struct rdmascope_record *shared)
{
	struct rdmascope_record record;

	if (!stats || !shared)
		return 0;
	record = *shared;
	barrier();
	if (!count_record(stats, &record))
		lose(LOSS_bad_batch, 1);
	return 0;
}

/* Global, because the verifier checks a callback several times over, and a loop turn by turn. */
__noinline int count_fetched_records(struct conn_stats *stats, __u64 items)
{
	if (!stats)
		return 0;
	for (__u64 i = 0; i < CHUNK_RECORDS && i < items; i++) {
		const volatile struct rdmascope_record *record = &stats->priv.records[i];
		__u64 event = record->event, detail = record->detail, status = record->status;

		barrier_var(detail);
		if (!status && event == RDMASCOPE_EVENT_wc && detail < RDMASCOPE_NR_OPCODES)
			stats_completion(stats, detail, 0, 0);
		else if (!status && event == RDMASCOPE_EVENT_post_send)
			stats_post(stats, detail);
		else
			count_rare_record(stats, &stats->priv.records[i]);
	}
	return 0;
}

static long count_records(__u32 chunk, const struct walk *walk)
{
	__u64 items = fetch(walk, chunk, sizeof(struct rdmascope_record), CHUNK_RECORDS);

	count_fetched_records(walk->stats, items);
	return !items;
}
