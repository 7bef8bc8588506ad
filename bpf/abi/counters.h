/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * The counters of a connection. Each is a total that only grows.
 *
 * PLAIN(member, stored name, metric, help) is one number. It is exported for the sources whose BPF
 * object counts it with COUNTER(), or that have its CAP(). ARRAY(member, dimensions) has its own
 * code in the views and in tools/recording/format.c.
 */
#pragma once

#include "bpf/abi/bucket.h"
#include "bpf/abi/kinds.h"

/* clang-format off */
#define COUNTERS(PLAIN, ARRAY) \
	ARRAY(latency, [RDMASCOPE_NR_OPS][NR_BUCKETS]) /* adds up to the requests */ \
	ARRAY(duration_ns, [RDMASCOPE_NR_OPS]) \
	ARRAY(bytes, [RDMASCOPE_NR_OPS]) \
	ARRAY(stage_ns, [RDMASCOPE_NR_STAGES]) \
	ARRAY(round_trips, [NR_BUCKETS]) /* from the post of a Send to its completion */ \
	ARRAY(posts, [2]) /* unsignalled, signalled */ \
	ARRAY(completed, [RDMASCOPE_NR_OPCODES]) \
	ARRAY(flushed, [RDMASCOPE_NR_OPCODES]) \
	ARRAY(reported, [NR_ERROR_EVENTS]) \
	ARRAY(suppressed, [NR_ERROR_EVENTS]) \
	PLAIN(bare_requests, "bare_requests", NULL, "All requests, where the buckets hold only some.") \
	PLAIN(round_trip_ns, "round_trip_ns", NULL, "The sum of those.") \
	PLAIN(busy_ns, "busy_ns", NULL, "Time in which some request was in flight, of those that have ended.") \
	PLAIN(thread_wait_ns, "thread_wait_ns", NULL, "Time that calls lay in a server before a thread took them.") \
	PLAIN(reconnects, "reconnects", "reconnects_total", "Times that the connection came up again.") \
	PLAIN(connects, "connects", "connects_total", "Queue pairs that were made ready.") \
	PLAIN(timeouts, "timeouts", "timeouts_total", "Times that a request used up its retries without a reply.") \
	PLAIN(failovers, "failovers", "failovers_total", "Requests that left this path, and were sent on another.") \
	PLAIN(credit_waits, "credit_waits", "credit_waits_total", "Posts that took the last credit while other requests waited.") \
	PLAIN(send_queue_full, "send_queue_full", "send_queue_full_total", "Posts that had to wait for room in the send queue.") \
	PLAIN(regions, "regions", "memory_regions_total", "Memory regions offered to the peer.") \
	PLAIN(scatter_entries, "scatter_entries", "scatter_entries_total", "Scatter list entries whose boundaries were checked.") \
	PLAIN(marshal_failures, "marshal_failures", "marshal_failures_total", "Failures to marshal a call, retried ones included.") \
	PLAIN(bounced_bytes, "bounced_bytes", "bounced_bytes_total", "Bytes copied because of a gap in a scatter list.") \
	PLAIN(sent_bytes, "sent_bytes", "sent_bytes_total", "Payload of the Sends that succeeded.") \
	PLAIN(received_bytes, "received_bytes", "received_bytes_total", "Payload of the Receives that succeeded.")
/* clang-format on */

#define AS_PLAIN_MEMBER(name, stored, metric, help) __u64 name;
#define AS_ARRAY_MEMBER(name, dimensions) __u64 name dimensions;

/* Nothing but __u64, so that the tool can treat it as an array. */
struct counters {
	COUNTERS(AS_PLAIN_MEMBER, AS_ARRAY_MEMBER)
};
