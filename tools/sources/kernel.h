/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The loader of a kernel source is a description, and this is what carries it out. */
#ifndef SOURCES_KERNEL_H
#define SOURCES_KERNEL_H

#include "tools/cli/text.h"
#include "tools/sources/files.h"
#include "tools/sources/hooks.h"
#include "tools/sources/targets.h"
#include "tools/sources/tracer.h"

struct kernel_source {
	struct kernel_module modules[MAX_MODULES];
	open_skeleton_fn *open_skeleton;
	/* Files of sysfs. Reading one makes the BPF side find a connection that is idle. */
	const char *roll_call;
	void (*make_name)(const struct origin *origin, char *name, size_t size);
	void (*find_targets)(const struct source *source, const struct origin *origin,
			     struct row *row, struct targets *targets);
};

#define KERNEL_SOURCE(description)                                                                \
	.kernel = &(description), .start = kernel_source_start, .refresh = kernel_source_refresh, \
	.stop = tracer_close

#define KNOWS_BLOCK_STAGES \
	(KNOWS_STAGE(RDMASCOPE_STAGE_queue) | KNOWS_STAGE(RDMASCOPE_STAGE_remote))

bool kernel_source_start(struct source *source);
void kernel_source_refresh(struct source *source);

struct address_text {
	char text[56];
};

/* "192.0.2.1:20049", "[2001:db8::1]:20049". A port of 0 or @usual_port is left out. */
struct address_text address_text(const struct address *address, unsigned int usual_port);

#endif
