/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* A block source at level `outer`: it tells bpf/block/outer.bpf.h what sysfs shows. */
#pragma once

#include "tools/sources/block/scan.h"
#include "tools/sources/kernel_source.h"

#define OUTER_BLOCK_LEVEL                                                                        \
	.level = LEVEL_outer, .lacks = OUTER_LACKS,                                              \
	.caps[RDMASCOPE_CLIENT] = CAPS_REQUESTS | CAPS_BLOCK_STAGES, .start = outer_block_start, \
	.refresh = outer_block_refresh, .stop = outer_block_stop,                                \
	.has_news = outer_block_has_news, .describe = outer_block_describe

/* A SCSI disk's failovers are dm-multipath's, which sends a new request. */
#define SCSI_MISSING_CAPS .missing_caps[RDMASCOPE_CLIENT] = CAP(failovers)

bool outer_block_start(struct source *source);
void outer_block_refresh(struct source *source);
void outer_block_stop(struct source *source);
bool outer_block_has_news(struct source *source);
void outer_block_describe(const void *priv, struct description *description);
