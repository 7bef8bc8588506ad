// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* The `srp` source at level `outer`. A reconnect counts if it lasts until the tool looks. */
#include "bpf/abi/block.h"

#define HAS_NO_BTF
#define STATS_PRIV struct outer_priv
#define TRANSPORT_MODULE MODULE_ib_srp
#define TRANSPORT_SEES (SEES_POSTS | SEES_COMPLETIONS)
/* A context is a channel. Its second cache line, of 64 or 128 bytes, begins with its target port.
 */
#define CONTEXT_WORDS 17
#include "bpf/block/outer_scsi.bpf.h"

/* The anchor is the target port, which is the driver's part of the SCSI host. */
static __always_inline void on_connection_set(struct conn_stats *stats, int folder)
{
	const struct device *remote_port = (void *)kobject_of(folder);
	const struct Scsi_Host *host = core_container_of(BPF_CORE_READ(remote_port, parent),
							 struct Scsi_Host, shost_gendev);

	if (folder >= 0)
		set_anchor(stats, (__u64)host + bpf_core_field_offset(struct Scsi_Host, hostdata));
}

ON_TRACEPOINT("cm_event_handler" GIVES(causes), cm_event, 2)
{
	struct cause failure = cm_failure_of(call);
	__u64 id = call->args[0];

	if (!failure.err || !cm_id_is_of(id, "ib_srp"))
		return 0;
	return report_failed_reconnect(stats_find(key_of_context(cm_id_context(id))), &failure);
}
