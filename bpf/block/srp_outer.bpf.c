// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* The `srp` source at level `outer`. A reconnect counts if it lasts until the tool looks. */
#include "bpf/abi/block.h"

#define STATS_PRIV struct outer_priv
#include "bpf/block/outer_scsi.bpf.h"

static __always_inline void on_connection_set(struct conn_stats *stats, int folder)
{
}
