/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* A source fills its part of the snapshot. It fails alone, and is tried again later. */
#ifndef SOURCES_SOURCE_H
#define SOURCES_SOURCE_H

#include "tools/model/snapshot.h"

/* What the command line says about where to look, and at what. */
struct scope {
	const char *sysfs, *procfs;
	const char *device_glob;
	struct settings settings;
	bool descendants_only; /* of this process, for user-space connections */
};

struct source {
	const struct source_type *type;
	const struct scope *scope;
	struct snapshot *snapshot;
	struct source_status *status;
	struct tracer *tracer; /* its BPF object, while it is up and if it has one */
	uint64_t next_try_ns;
	void *state; /* the type's own */
};

struct source_type {
	const char *name;
	const char *subject;
	uint32_t knows[RDMASCOPE_NR_ROLES];
	const uint32_t *map_errors;
	bool follows_processes; /* else it counts what the whole host does */

	const struct kernel_source *kernel;	 /* if it traces the kernel */
	const struct source_type *stands_in_for; /* it runs only while that one cannot */

	/* Called until it returns true. If not, it tells source_fail() why, and stop() follows. */
	bool (*start)(struct source *source);
	void (*refresh)(struct source *source);
	void (*stop)(struct source *source);
	/* Optional: might it yet hear of connections that were there before it started? */
	bool (*is_warming_up)(const struct source *source);
};

#define SOURCES(X) X(ref) X(xprtrdma) X(svcrdma) X(iser) X(rtrs) X(nvme) X(mountstats)

#define DECLARE_SOURCE(name) extern const struct source_type name##_source;
SOURCES(DECLARE_SOURCE)

/* What a map error makes of an RPC. */
extern const uint32_t rpc_client_map_errors[];

/* Returns false, for start() to pass on. @cure may be NULL. */
bool source_fail(struct source *source, enum source_state state, const char *cure,
		 const char *reason_format, ...) PRINTF_LIKE(4);

bool scope_wants_device(const struct scope *scope, const char *device);

#endif
