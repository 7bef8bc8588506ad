/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* A source fills its part of the snapshot. It fails alone, and is tried again later. */
#ifndef SOURCES_SOURCE_H
#define SOURCES_SOURCE_H

#include "tools/loader/tracer.h"

struct source {
	const struct source_type *type; /* of the level that it runs at, or was last tried at */
	const struct scope *scope;
	struct snapshot *snapshot;
	struct source_status *status;
	struct tracer *tracer;		      /* its BPF object, while it is up and if it has one */
	uint64_t next_try_ns, next_search_ns; /* to start it; to look for its targets */
	uint64_t lacks;	     /* the CAP() of its type that this kernel cannot give */
	bool is_paused;	     /* see unloading.h */
	bool starts_late;    /* after the tool has */
	bool awaits_modules; /* it runs at level `outer` until they have BTF */
	void *state;	     /* the type's own */
};

struct source_type {
	const char *name;
	const char *subject;
	enum level level;
	const struct source_type
		*outer;	   /* the same source at a lower level, for when this one fails */
	const char *lacks; /* at that lower level, in words */
	/*
	 * By role. The plain counters that its BPF object counts are added, but for those in the
	 * second.
	 */
	uint64_t caps[RDMASCOPE_NR_ROLES], missing_caps[RDMASCOPE_NR_ROLES];
	uint64_t caps_with_sysfs; /* as in struct source_status */
	const uint32_t *map_errors;
	bool has_older_totals;	/* as in struct source_status */
	bool follows_processes; /* else it counts what the whole host does */

	const void *details; /* for the functions below, where several types share them */

	/* Called until it returns true. If not, it tells source_fail() why, and stop() follows. */
	bool (*start)(struct source *source);
	void (*refresh)(struct source *source);
	void (*stop)(struct source *source);
	locate_fn *locate; /* optional; its context is the source */
	/* Optional: might it yet hear of connections that were there before it started? */
	bool (*is_warming_up)(const struct source *source);
	/* Optional: has something happened that should not wait for the next refresh? */
	bool (*has_news)(struct source *source);
	/* Of one that stands in for others: has one of them come up? It is then started anew. */
	bool (*is_displaced)(const struct source *source);
	/* Of one that has an `outer`: are its modules there, with BTF? */
	bool (*has_modules)(const struct source_type *type, const struct scope *scope);
};

/* clang-format off */
#define SOURCES(X) \
	X(ref) X(xprtrdma) X(svcrdma) X(iser) X(rtrs) X(nvme) X(srp) X(nvmet) X(isert) X(srpt) \
	X(verbs) X(qp) X(mountstats) X(diskstats)
/* clang-format on */

#define AS_SOURCE_INDEX(name) SOURCE_INDEX_##name,
enum { SOURCES(AS_SOURCE_INDEX) NR_SOURCES };

#define source_is_excluded(scope, name) ((scope)->excluded_sources >> SOURCE_INDEX_##name & 1)

_Static_assert(NR_SOURCES <= MAX_SOURCES, "a snapshot needs room for every source");

#define DECLARE_SOURCE(name) extern const struct source_type name##_source;
SOURCES(DECLARE_SOURCE)

/* Each at its deepest level. */
extern const struct source_type *const source_types[NR_SOURCES];

/* At any level. */
bool source_is_up(const struct snapshot *snapshot, const struct source_type *type);

/* As tracer_open(), for a source's own tracer. */
bool source_open_tracer(struct source *source, open_skeleton_fn *open_skeleton,
			describe_fn *describe, const char *btf_path);
void source_close_tracer(struct source *source);

/* What a map error makes of an RPC. */
#define RPC_CLIENT_MAP_ERRORS                                                                     \
	(const uint32_t[])                                                                        \
	{                                                                                         \
		ERROR_COUNT_KEY(EVENT_sgerr, 0, EIO), ERROR_COUNT_KEY(EVENT_sgerr, 0, EREMOTEIO), \
			ERROR_COUNT_KEY(EVENT_maperr, 0, EIO), 0                                  \
	}

#endif
