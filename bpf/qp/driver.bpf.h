/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * Hooks in a driver, where every kernel user's posts and polls pass. Each driver's two functions
 * have the same arguments. The tool loads this once for each driver and each of the two, and puts
 * the driver's prefix in place of the asterisk.
 */
#pragma once

#define MAX_STATS 1 /* it has no connections of its own */
#include "bpf/lib/hooks.bpf.h"
#include "bpf/qp/work.bpf.h"

#define MAX_POLLED 256

/* The arguments are (qp, wr, bad_wr). */
ON_ENTRY("*_post_send", shared_posting, 2)
{
	return count_chain(call->args[0], call->args[1]);
}

__noinline int count_polled(__u64 cq, __u64 array, __u64 index)
{
	struct wc_start wc;

	return completion_read(&wc, array, index) && count_completion(&wc, cq);
}

/* The arguments are (cq, num_entries, wc). What the RDMA core polls is counted at its tracepoint.
 */
ON_RETURN("*_poll_cq", shared_polled, 3)
{
	__u64 cq = call->args[0], *emptied_ns;
	int polled = (int)call->result;

	if (polled < 0 || core_polls((void *)cq))
		return 0;
	for (int i = 0; i < polled && may_walk_on(MAX_POLLED - i); i++)
		count_polled(cq, call->args[2], i);
	emptied_ns = polled < (int)call->args[1] ? bpf_map_lookup_elem(&common_emptied, &cq) : NULL;
	if (emptied_ns)
		*emptied_ns = bpf_ktime_get_ns();
	return 0;
}
