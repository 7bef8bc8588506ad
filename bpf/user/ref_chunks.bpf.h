/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Copying a batch's records or requests from the process, many at a time. */
#pragma once

#include "bpf/lib/conn_stats.bpf.h"

#define MAX_ERRNO 4095

/* Constant during a loop: before 6.7 the verifier checks its body once, with the first values. */
struct walk {
	struct conn_stats *stats;
	const void *items; /* in the process */
	__u32 count;
};

/* Copies chunk @chunk to the stats entry, which holds @most items. Returns how many it has. */
static __always_inline __u64 fetch(const struct walk *walk, __u64 chunk, __u64 item_size,
				   __u64 most)
{
	__u64 items = walk->count - chunk * most;

	barrier_var(items);
	if (items > most)
		items = most;
	if (!bpf_probe_read_user(walk->stats->priv.records, items * item_size,
				 walk->items + chunk * most * item_size))
		return items;
	lose(LOSS_bad_batch, 1);
	return 0;
}
