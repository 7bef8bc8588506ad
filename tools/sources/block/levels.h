/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * Runs a block source at the levels that trace. At both, a scan of sysfs finds its disks. At level
 * `outer` the scan also finds the connections, and we tell bpf/block/outer.bpf.h of them.
 */
#pragma once

#include "tools/sources/block/scan.h"
#include "tools/sources/kernel_source.h"

#define FULL_BLOCK_LEVEL                                                              \
	.start = full_block_start, .refresh = full_block_refresh, .stop = block_stop, \
	.locate = block_locate, .has_news = full_block_has_news

#define OUTER_BLOCK_LEVEL                                                           \
	.level = LEVEL_outer, .lacks = OUTER_LACKS, .start = outer_block_start,     \
	.refresh = outer_block_refresh, .stop = block_stop, .locate = block_locate, \
	.has_news = outer_block_has_news

bool full_block_start(struct source *source);
void full_block_refresh(struct source *source);
bool full_block_has_news(struct source *source);

bool outer_block_start(struct source *source);
void outer_block_refresh(struct source *source);
bool outer_block_has_news(struct source *source);
void outer_block_describe(const void *priv, struct description *description);

void block_stop(struct source *source);
locate_fn block_locate;
