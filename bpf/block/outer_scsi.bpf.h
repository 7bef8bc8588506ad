/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* A SCSI initiator at level `outer`. Its disks have no multipath above them that we follow. */
#ifndef BPF_BLOCK_OUTER_SCSI_BPF_H
#define BPF_BLOCK_OUTER_SCSI_BPF_H

#include "bpf/block/outer.bpf.h"

static __always_inline void on_established(struct account *account, __u64 cm_context)
{
}

static __always_inline void on_disk_told(struct account *account, const struct told_disk *told,
					 const struct request_queue *queue)
{
}

static __always_inline void on_issue(const struct request *request)
{
}

SEC("run/state")
int sample_state(const struct sample *ctx)
{
	block_begin_sample(ctx->now_ns);
	account_for_sample(ctx->key, ctx->now_ns);
	return 0;
}

SEC("run/flight" GIVES(in_flight, age))
int sample_flight(const struct sample *ctx)
{
	return sample_told_tags(ctx);
}

#endif
