/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * The traffic of the kernel's queue pairs, as their drivers see it. It serves where no source can
 * hook the module above: at level `outer`, and for a module that has no source.
 *
 * Three kinds of BPF object share these records. The `qp` source opens and deletes them. The hooks
 * in the drivers and in the RDMA core count in them (bpf/qp/work.bpf.h). The source whose
 * connection it is moves the counts to its stats entry (traffic_stats.bpf.h).
 */
#pragma once

#include "bpf/abi/qp.h"
#include "bpf/lib/core_read.bpf.h"

/* Each is what has been counted since it was last moved. */
struct traffic_counts {
	__u64 posts[2];
	__u64 completed[RDMASCOPE_NR_OPCODES], flushed[RDMASCOPE_NR_OPCODES];
	__u64 round_trips[NR_BUCKETS], round_trip_ns;
	__u64 posted_bytes[RDMASCOPE_NR_OPCODES], received_bytes;
};

/* A signalled work request. Its time is 0 once it has completed. */
struct posted_work {
	__u64 id, time_ns;
};

struct qp_traffic {
	__u64 context, cq_context; /* the module's, by which its source knows the queue pair */
	__u64 send_cq, recv_cq;
	__u64 device, netdev;
	__u64 device_layout; /* class_device_offset, in layout.bpf.h */
	struct address local, peer;
	__u32 number, port;
	__u8 module; /* enum module */
	__u8 is_counted;
	__u8 polls_itself;   /* the module does, and not the RDMA core, for some queue */
	__u8 reaps_promptly; /* it does not leave the completions of its Sends lying */
	__u8 was_stopped;    /* by the module */
	__u8 has_posted, has_completed, has_flushed, has_silent_send;
	__u64 ended_ns, hung_up_ns;

	/*
	 * A hook can miss a completion, and a module may give all its work one id. So we keep no
	 * list of what is outstanding, in which a missed one would hang for ever. The queue pair
	 * waits since the first signalled post that no successful completion has followed.
	 */
	__u64 waiting_ns;
	__s64 nr_outstanding;
	struct posted_work timed; /* one round trip is measured at a time */
	struct posted_work latest;
	__u64 acked_ns; /* as in struct gauges */

	__u64 has_cause; /* of its failure, which has yet to be reported */
	struct cause cause;
	struct timestamp owner; /* its stats entry in a source at level `outer` */
	struct traffic_counts counts;
};

/* By the address of the ib_qp. */
struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__uint(max_entries, 32768);
	__type(key, __u64);
	__type(value, struct qp_traffic);
} common_traffic SEC(".maps");

/* By ib_cq, for those of a module that reaps late: when a poll last left it empty. */
struct {
	__uint(type, BPF_MAP_TYPE_LRU_HASH);
	__uint(max_entries, 4096);
	__type(key, __u64);
	__type(value, __u64);
} common_emptied SEC(".maps");

/* Its one element asks the tool for a refresh. */
struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, __u32);
} common_traffic_news SEC(".maps");

static __always_inline struct qp_traffic *traffic_find(__u64 qp)
{
	return bpf_map_lookup_elem(&common_traffic, &qp);
}

static __always_inline void traffic_set_news(bool has_news)
{
	__u32 first = 0, *news = bpf_map_lookup_elem(&common_traffic_news, &first);

	if (news)
		*news = has_news;
}

/* The first cause stays until it has been reported. */
static __always_inline void traffic_fail(struct qp_traffic *traffic, const struct cause *cause)
{
	if (traffic->has_cause)
		return;
	traffic->cause = *cause;
	store_release(traffic->has_cause, true);
	traffic_set_news(true);
}
