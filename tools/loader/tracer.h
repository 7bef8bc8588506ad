/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* A BPF object that is built on bpf/lib/conn_stats.bpf.h: what all sources that have one share. */
#pragma once

#include <bpf/libbpf.h>

#include "tools/loader/breakdown_map.h"

#define DEBUG_ENV "RDMASCOPE_DEBUG"
#define HINT_BY_DEBUGGING "set " DEBUG_ENV "=1 to see libbpf's log"

/* The parts of a bpftool skeleton that do not depend on its type. */
struct skeleton {
	void *self;
	struct bpf_object_skeleton *generic;
	struct settings *settings;
	volatile struct health *health;
};

typedef int open_skeleton_fn(struct skeleton *skeleton, const struct bpf_object_open_opts *options);

/* Defines open_NAME() from NAME.skel.h. The variables keep their addresses when it loads. */
#define DEFINE_OPEN_SKELETON(name)                                                            \
	static int open_##name(struct skeleton *skeleton,                                     \
			       const struct bpf_object_open_opts *options)                    \
	{                                                                                     \
		struct name##_bpf *self = name##_bpf__open_opts(options);                     \
		if (!self)                                                                    \
			return -errno;                                                        \
		*skeleton = (struct skeleton){ self, self->skeleton, &self->rodata->settings, \
					       &self->bss->health };                          \
		return 0;                                                                     \
	}

/* Returns 0 or a negative errno. */
int skeleton_load(struct bpf_object_skeleton *skeleton);

struct tracer {
	struct skeleton skeleton;
	struct bpf_object *object;
	struct bpf_link **links;
	size_t nr_links;
	bool has_deferred_links;
	struct ring_buffer *ring;
	unsigned int ring_budget;
	struct stats_reader reader;
	struct breakdown_map breakdown;
	__u64 lost_read[NR_LOSSES];
	uint64_t ended_read, entries_read, cgroups_swept; /* the totals of `health` at that time */
	bool has_no_hope; /* it failed to start, and would without the program at fault too */
};

/*
 * These two tell source_fail() why they fail. @reader says where the totals go. @btf_path holds
 * the types to relocate against, or is NULL for all of the kernel's.
 */
struct tracer *tracer_open(const struct stats_reader *reader, open_skeleton_fn *open_skeleton,
			   const char *btf_path);
/* Loads the programs that are set to load, and attaches those whose section names a hook. */
bool tracer_start(struct tracer *tracer);

/* Those that PREFIX_DEFERRED marks. A second call does nothing. */
void tracer_attach_deferred(struct tracer *tracer);

/* @tracer may be NULL. */
void tracer_close(struct tracer *tracer);

/* The CAP() of the plain counters that its programs count. */
uint64_t tracer_counters(const struct tracer *tracer);

/* Runs a SEC("raw_tp") program once, in this thread. Returns its value, or a negative errno. */
int tracer_run(const struct bpf_program *program, uint64_t first, uint64_t second);

/* The same by a name of bpf/abi/names.h. A program that was not loaded does nothing. */
int tracer_call(const struct tracer *tracer, const char *name, uint64_t first, uint64_t second);

int tracer_map_fd(const struct tracer *tracer, const char *name);

static inline bool program_is(const struct bpf_program *program, const char *prefix)
{
	return !strncmp(bpf_program__name(program), prefix, strlen(prefix));
}

/* @visitor is for stats_reader_read(). */
void tracer_refresh(struct tracer *tracer, struct stats_visitor *visitor);

int tracer_ring_fd(const struct tracer *tracer);
void tracer_drain(struct tracer *tracer);

/* Ended stats and old breakdown entries take up room until a refresh has collected them. */
bool tracer_wants_refresh(const struct tracer *tracer);
