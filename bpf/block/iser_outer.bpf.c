// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* The `iser` source at level `outer`. A vendor replaces ib_iser, and leaves libiscsi as it is. */
#include "bpf/abi/block.h"

#define STATS_PRIV struct outer_priv
#include "bpf/block/outer_scsi.bpf.h"

#include "vmlinux/iser.h"

#define NR_AGES 16

/* The mark is the session's age, plus NR_AGES so that it is never 0. */
static __always_inline void on_connection_set(struct conn_stats *stats, int folder)
{
	const struct iscsi_cls_session *cls;
	const struct iscsi_session *session;
	__u64 mark;

	if (folder < 0 || !bpf_core_field_exists(struct iscsi_cls_session, dev) ||
	    !bpf_core_field_exists(struct iscsi_session, age))
		return;
	cls = core_container_of(kobject_of(folder), struct iscsi_cls_session, dev);
	session = BPF_CORE_READ(cls, dd_data);
	mark = NR_AGES + BPF_CORE_READ(session, age);
	if (stats->priv.mark)
		stats->priv.reconnects += (mark - stats->priv.mark) % NR_AGES;
	stats->priv.mark = mark;
}

static __always_inline void on_disk_set(struct conn_stats *stats, const struct sysfs_disk *given,
					const struct request_queue *queue)
{
}
