/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* A block source at level `outer`: it tells bpf/block/outer.bpf.h what sysfs shows. */
#ifndef SOURCES_BLOCK_OUTER_H
#define SOURCES_BLOCK_OUTER_H

#include "tools/sources/block/scan.h"
#include "tools/sources/kernel_source.h"

/* The `details` of its source_type. */
struct outer_block {
	struct kernel_source kernel; /* first, since kernel_source_start() takes it for all */
	const struct block_stack *stack;
};

#define OUTER_BLOCK(description)                                                              \
	.level = LEVEL_outer, .lacks = OUTER_LACKS, .details = &(description),                \
	.start = outer_block_start, .refresh = outer_block_refresh, .stop = outer_block_stop, \
	.has_news = outer_block_has_news

bool outer_block_start(struct source *source);
void outer_block_refresh(struct source *source);
void outer_block_stop(struct source *source);
bool outer_block_has_news(struct source *source);
void outer_block_describe(const void *priv, struct description *description);

#endif
