/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Runs a level that traces the kernel, from its description in struct source_level. */
#pragma once

#include "tools/base/files.h"
#include "tools/base/text.h"
#include "tools/loader/modules.h"
#include "tools/model/input/sampler.h"
#include "tools/sources/address.h"
#include "tools/sources/source.h"

#define KERNEL_LEVEL \
	.start = kernel_source_start, .refresh = kernel_source_refresh, .stop = source_close_tracer

#define RDMA_CORE_MODULE                                     \
	{                                                    \
		.name = "ib_core", .function = "ib_query_qp" \
	}

#define MAP_ERRORS(err)                                            \
	((const uint32_t[]){ ERROR_COUNT_KEY(EVENT_sgerr, 0, err), \
			     ERROR_COUNT_KEY(EVENT_maperr, 0, err), 0 })

#define OUTER_LACKS "exact posts or exact completions"

#define CAPS_BLOCK (CAP(stage_queue) | CAP(stage_remote) | CAP(disk_removals))

bool kernel_source_start(struct source *source);
void kernel_source_refresh(struct source *source);

/* @source may be any. */
bool kernel_source_is_running(const struct source *source);

/* One of the modules that it hooks, counting from 0. NULL past the last. The first is its driver.
 */
const char *kernel_source_module(const struct source *source, int index);

/* All but the name. That includes the capabilities that its queue pairs have shown. */
void describe_endpoints(const struct endpoints *ends, struct description *description);
