/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Looks for gaps in a scatter list that has been mapped for DMA. */
#pragma once

#include "bpf/lib/kernel.bpf.h"

#include "tracepoints/joint.h"
#include "vmlinux/block.h"

#define MAX_ENTRIES 4097 /* 16 MiB, which begin within a page */

struct scatter_walk {
	const struct scatterlist *next;
	__u64 end; /* of the entry before */
	__u32 walked, entries;
	bool has_sg_gap;
};

__noinline int visit_next_entry(struct scatter_walk *walk)
{
	const struct scatterlist *entry;
	unsigned long link;
	__u64 start;

	if (!walk || walk->walked >= walk->entries)
		return false;
	entry = walk->next;
	link = FAST_READ(entry, page_link);
	if (link & SG_CHAIN)
		entry = (void *)(link & ~SG_FLAGS);
	start = FAST_READ(entry, dma_address);
	if (walk->walked++ && !rdmascope_joint_is_good(walk->end, start))
		walk->has_sg_gap = true;
	walk->end = start + (bpf_core_field_exists(entry->dma_length) ? FAST_READ(entry, dma_length)
								      : FAST_READ(entry, length));
	walk->next = (void *)entry + bpf_core_type_size(struct scatterlist);
	return true;
}

DEFINE_LONG_WALK(visit_entries, scatter_walk, visit_next_entry, MAX_ENTRIES)
