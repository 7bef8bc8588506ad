/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* A source reads the connections of one stack. It fails alone, and is tried again later. */
#pragma once

#include "tools/loader/modules.h"
#include "tools/loader/tracer.h"

struct source {
	const struct source_type *type;
	const struct source_level *level; /* that it runs at, or was last tried at */
	const struct scope *scope;
	struct sampler *sampler;
	struct source_status *status;
	struct tracer *tracer;		      /* its BPF object, while it is up and if it has one */
	uint64_t next_try_ns, next_search_ns; /* to start it; to look for its targets */
	uint64_t lacks;	     /* the CAP() of its level that this kernel cannot give */
	bool is_paused;	     /* see unloading.h */
	bool starts_late;    /* after the tool has */
	bool has_new_hooks;  /* in a module that it did not hold before */
	uint64_t generation; /* of its modules, just before it was last started */
	void *state;	     /* the level's own */
};

/* One way for a source to see its connections. */
struct source_level {
	enum level level;
	const char *lacks; /* compared with the first level, in words */
	/* By role. The plain counters of its BPF object are added, except for the missing ones. */
	uint64_t caps[RDMASCOPE_NR_ROLES], missing_caps[RDMASCOPE_NR_ROLES];
	const uint32_t *map_errors;

	/* Called until it returns true. If not, it tells source_fail() why, and stop() follows. */
	bool (*start)(struct source *source);
	void (*refresh)(struct source *source);
	void (*stop)(struct source *source);
	/* Optional: might it yet hear of connections that were there before it started? */
	bool (*is_warming_up)(const struct source *source);
	/* Optional: has something happened that should not wait for the next refresh? */
	bool (*has_news)(struct source *source);

	/* Optional, for modules that it hooks at times: counting from 0, and NULL past the last. */
	const char *(*extra_module)(const struct source *source, int index);
	/* Returns false if it had no hook there. */
	bool (*release_extra_module)(struct source *source, const char *module);

	/* The rest is for kernel_source.h. The driver is the first of the modules. */
	module_list modules;
	open_skeleton_fn *open_skeleton;
	describe_fn *describe;
	/* Reading these files of sysfs, or listing queue pairs, makes BPF find idle connections. */
	const char *discovery_files;
	bool lists_queue_pairs;
	/* These are optional. @priv is the source's part of the connection's stats entry. */
	void (*find_targets)(const char *sysfs, const void *priv, struct sampled_conn *conn);
	locate_fn *locate; /* its context is the source */
};

struct source_type {
	const char *name, *subject;
	uint64_t optional_caps; /* as in struct source_status, like the next */
	bool has_older_totals, needs_signals;
	bool follows_processes;		 /* else it counts what the whole host does */
	const struct block_stack *stack; /* of a block source: how it appears in sysfs */
	/* Must it start anew, as when a source has come up for which it stands in? */
	bool (*is_displaced)(const struct source *source);
	struct source_level levels[NR_LEVELS + 1]; /* the deepest first */
};

/*
 * They start and refresh in this order, so one that needs another or stands in for it comes later.
 * `qp` deletes the records of queue pairs that the sources before it have read.
 */
/* clang-format off */
#define SOURCES(X) \
	X(ref) X(xprtrdma) X(svcrdma) X(iser) X(rtrs) X(nvme) X(srp) X(nvmet) X(isert) X(srpt) \
	X(verbs) X(qp) X(mountstats) X(diskstats)
/* clang-format on */

#define AS_SOURCE_INDEX(name) SOURCE_INDEX_##name,
enum { SOURCES(AS_SOURCE_INDEX) NR_SOURCES };

#define source_is_excluded(scope, name) ((scope)->excluded_sources >> SOURCE_INDEX_##name & 1)

_Static_assert(NR_SOURCES <= MAX_SOURCES, "the sampler needs room for every source");

#define MAX_EXTRA_MODULES 16

#define DECLARE_SOURCE(name) extern const struct source_type name##_source;
SOURCES(DECLARE_SOURCE)

extern const struct source_type *const source_types[NR_SOURCES];

/* Starts it at the deepest level that works. If none does, its status says why. */
bool source_start(struct source *source);
/* Of the modules of its first level. */
uint64_t source_generation(const struct source *source);
/* Of one that is up: have its modules been loaded or replaced, to allow a deeper level? */
bool source_can_deepen(const struct source *source);

static inline bool source_is_up(const struct sampler *sampler, size_t index)
{
	return sampler->sources[index].state == SOURCE_UP;
}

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
