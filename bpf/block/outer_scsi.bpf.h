/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* A SCSI initiator at level `outer`. */
#pragma once

#include "bpf/block/scsi.bpf.h"

#include "bpf/block/outer.bpf.h"

static __always_inline void on_disk_set(struct conn_stats *stats, const struct sysfs_disk *given,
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
	stats_for_sample(ctx->key, ctx->now_ns);
	return 0;
}

SEC("run/in_flight" GIVES(in_flight, age))
int sample_rq_state(const struct sample *ctx)
{
	return sample_outer_tags(ctx);
}
