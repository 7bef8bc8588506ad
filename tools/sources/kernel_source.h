/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* A source that traces the kernel is a description, and this is what carries it out. */
#ifndef SOURCES_KERNEL_SOURCE_H
#define SOURCES_KERNEL_SOURCE_H

#include "tools/base/files.h"
#include "tools/base/text.h"
#include "tools/loader/modules.h"
#include "tools/model/targets.h"
#include "tools/sources/address.h"
#include "tools/sources/source.h"

/* The `details` of its source_type. */
struct kernel_source {
	module_list modules;
	open_skeleton_fn *open_skeleton;
	/*
	 * A pattern of files in sysfs. Reading one makes the BPF side find a connection that is
	 * idle.
	 */
	const char *discovery_files;
	bool lists_queue_pairs; /* which does the same */
	describe_fn *describe;
	/* Optional. @priv is the source's part of the connection's stats entry. */
	void (*find_targets)(const char *sysfs, const void *priv, struct conn *conn,
			     struct targets *targets);
};

#define KERNEL_SOURCE(description)                                                                 \
	.details = &(description), .start = kernel_source_start, .refresh = kernel_source_refresh, \
	.stop = source_close_tracer, .has_modules = kernel_source_has_modules

#define RDMA_CORE_MODULE                                     \
	{                                                    \
		.name = "ib_core", .function = "ib_query_qp" \
	}

#define OUTER_LACKS "posts, completions, round trips, mapping errors or ports"

#define CAPS_BLOCK_STAGES (CAP(stage_queue) | CAP(stage_remote))

bool kernel_source_has_modules(const struct source_type *type, const struct scope *scope);
bool kernel_source_start(struct source *source);
void kernel_source_refresh(struct source *source);

/* @source may be any. */
bool kernel_source_is_running(const struct source *source);

/* One of the modules that it hooks, counting from 0. NULL past the last. @type may be any. */
const char *kernel_source_module(const struct source_type *type, int index);

/* All but the name. */
void describe_endpoints(const struct endpoints *ends, struct description *description);

#endif
