// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* The `srp` source at level `outer`. A reconnect counts if it lasts until the tool looks. */
#include "bpf/abi/block.h"

#define STATS_PRIV struct outer_priv
#define owns_cm_context(stats, context) is_channel_of(context, (stats)->priv.mark)
static _Bool is_channel_of(__u64 context, __u64 target);
#include "bpf/block/outer_scsi.bpf.h"

/*
 * The context of SRP's connection manager is a channel. Its second cache line, of 64 or 128 bytes,
 * begins with a pointer to its target port. If a vendor has moved that, nothing matches.
 */
static __always_inline bool is_channel_of(__u64 context, __u64 target)
{
	return target && (array_element((void *)context, 8) == target ||
			  array_element((void *)context, 16) == target);
}

static __always_inline void on_connection_set(struct conn_stats *stats, int folder)
{
}

/* The mark is the target port, which is the driver's part of the SCSI host. */
static __always_inline void on_disk_set(struct conn_stats *stats, const struct sysfs_disk *given,
					const struct request_queue *queue)
{
	const struct Scsi_Host *host =
		core_container_of(stats->priv.tag_set, struct Scsi_Host, tag_set);

	stats->priv.mark = (__u64)host + bpf_core_field_offset(struct Scsi_Host, hostdata);
}
