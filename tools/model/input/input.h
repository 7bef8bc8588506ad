/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * Everything that the model is ever given. The sources produce this input and a recording stores
 * it, so the model cannot tell a replay from a live run. Every text has been through
 * text_sanitize(), and every time is CLOCK_MONOTONIC.
 */
#pragma once

#include <string.h>

#include "tools/base/text.h"
#include "tools/model/input/caps.h"
#include "tools/model/input/counters.h"
#include "tools/model/input/labels.h"
#include "tools/model/input/port.h"

/* What is known of a source itself: whether it works, what it can see, and what it has lost. */

enum source_state {
	SOURCE_FAILED, /* there may be something to see, and we cannot */
	SOURCE_ABSENT, /* there is nothing to see: its module is not loaded, or it is not needed */
	SOURCE_UP,
};

/* How deep a source sees. docs/sources.md says when each applies. */
#define LEVELS(X) X(full) X(outer) X(counters)

#define AS_LEVEL(name) LEVEL_##name,
enum level { LEVELS(AS_LEVEL) NR_LEVELS };

struct source_status {
	char name[32];
	char subject[96]; /* what it traces */
	uint64_t caps[RDMASCOPE_NR_ROLES];
	uint64_t optional_caps;	    /* round trips, where only some connections tell of them */
	const uint32_t *map_errors; /* ERROR_COUNT_KEY()s to export from the start; ends with 0 */
	bool sees_whole_host;	    /* it cannot tell one process's requests from another's */
	bool has_older_totals;	    /* they are the kernel's own, and start before the tool */
	bool needs_signals;	    /* it sees a request end only by a signalled one */
	enum source_state state;
	enum level level; /* while it is up */
	char reason[384]; /* why it is not up; or, if it is, what it misses */
	char hint[256];
	char warning[256]; /* about what it has seen */
	uint64_t lost[NR_LOSSES];
	size_t nr_conns;
};

/* Returns false, for a source's start to pass on. @hint may be NULL. */
bool source_fail(struct source_status *status, enum source_state state, const char *hint,
		 const char *reason_format, ...) PRINTF_LIKE(4);

#define MAX_SOURCES 32
/* For each source, so that one cannot crowd out another. */
#define MAX_CONNS 32768
#define MAX_ERROR_COUNTS 128
#define CONN_NAME_SIZE (4 * 128) /* room for any program's identity, escaped */

/* Long enough for Prometheus to scrape a closed connection's last totals. */
#define CLOSED_CONN_LIFE_NS (300 * NS_PER_S)

struct conn_key {
	uint16_t source, role; /* the first is an index into the sources */
	uint32_t uid;	       /* of an unprivileged user; 0 for root and the kernel */
	char name[CONN_NAME_SIZE];
};

struct conn_info {
	char local[64], peer[64], device[64];
	char remark[96]; /* what else its source can say of it */
	uint32_t port;
	uint32_t targets_id; /* tells its disks from others that get their names later; or 0 */
	uint64_t caps;
	bool is_of_process; /* under `run`, of one of the command's */
};

/* Over all instances of a connection, which are its stats entries at most levels. */
struct conn_gauges {
	PLAIN_GAUGES(AS_GAUGE)
	uint32_t nr_instances;
	enum conn_state state;
	uint64_t oldest_age_ns;
	uint64_t unacked_age_ns, acked_ns; /* see struct gauges, also for the next two */
	enum note stall_note;
	bool has_silent_send;
	bool has_failed_ops; /* some op has failed, and not succeeded since */
	bool was_given_up;   /* and none of its name has come up since */
};

struct path_counts {
	uint16_t up, standby, down;
};

/* A connection's way to one of its mount points or disks. */
struct path_to {
	char *target;
	char *mounts;	   /* those above a disk, each ended by a line break; or NULL */
	bool is_mount;	   /* the target is a mount point itself */
	bool inaccessible; /* it takes no I/O, though the connection may be up */
	/* These three say why, unless the peer has simply declared it so. */
	bool is_standby; /* by design, and it would take over from another */
	bool is_failed;	 /* dm-multipath has failed it */
	bool is_gone;	 /* the disk has been removed, and is still in use */
	bool is_foreign; /* of another mount namespace, so that its name may also be another's */
	/* All paths of the target, if they are not simply one for each connection. Else all 0. */
	struct path_counts all;
};

struct paths {
	struct path_to *all; /* sorted by target */
	size_t count;
};

struct error_list {
	struct error_count {
		uint32_t key; /* ERROR_COUNT_KEY() */
		uint64_t count;
	} * all; /* sorted by key */
	size_t count;
};

/* What is known of a connection now, and what it has counted since its previous sample. */
struct sample {
	struct conn_key key;
	struct conn_info info;
	struct conn_gauges gauges;
	struct labels *stalled; /* of the oldest request, if that has stalled; or NULL */
	struct counters gains;
	struct error_list errors; /* gains too. One of 0 makes its series exist. */
	struct paths paths;
	bool has_new_paths; /* else @paths need not be filled in */
};

/* What a source has learned without an event. The first two are over by now. */
enum trouble { TROUBLE_stall, TROUBLE_outage, TROUBLE_failures, NR_TROUBLES };

/* A refresh goes from INPUT_begin to INPUT_end. Events also come between refreshes. */
struct input {
	enum input_kind {
		INPUT_begin,	  /* time_ns, wall_offset_ns */
		INPUT_source,	  /* index, status */
		INPUT_ports,	  /* ports */
		INPUT_tcp_mounts, /* mounts: all that use NFS without RDMA, when that list changes
				   */
		INPUT_sample,	  /* key, sample. It precedes any other input with that key. */
		INPUT_event,	  /* key, event, and labels or NULL */
		INPUT_trouble,	  /* key, trouble, stall */
		INPUT_usage,  /* key, labels, op, usage. The samples count those requests too. */
		INPUT_remove, /* key */
		INPUT_end,
		INPUT_announce, /* the counts of suppressed events are due, as at the end */
		INPUT_relearn,	/* an operator says that each slowdown is the usual latency from now
				   on */
		INPUT_restart,	/* the totals begin again at 0, other than the kernel's own */
	} kind;
	const struct conn_key *key;
	const struct sample *sample;
	const struct raw_event *event;
	const struct labels *labels;
	enum trouble trouble;
	struct stall stall;
	enum rdmascope_op op;
	struct usage usage;
	uint64_t time_ns;
	int64_t wall_offset_ns; /* from that to Unix time */
	size_t index;
	const struct source_status *status;
	const struct ports *ports;
	const struct paths *mounts;
};

/* What a hash table compares. */
static inline size_t conn_key_size(const struct conn_key *key)
{
	return offsetof(struct conn_key, name) + strlen(key->name);
}

#define for_each_error_count(it, list) \
	for (struct error_count *it = (list)->all; it && it < (list)->all + (list)->count; it++)

/* Returns false if the list has no room for another key. */
bool error_list_add(struct error_list *list, uint32_t key, uint64_t count);
void error_list_add_all(struct error_list *list, const struct error_list *more);
void error_list_zero(struct error_list *list);

#define for_each_path(it, paths) \
	for (struct path_to *it = (paths)->all; it && it < (paths)->all + (paths)->count; it++)

/* Leaves out a mount point that does not fit. @mount is text from outside. */
void mounts_append(struct text_buf *mounts, const char *mount);
/* Adds each mount point of @path to @list, as a target. */
void path_list_mounts(const struct path_to *path, struct paths *list);

/* The target is text from outside. It is copied, and so are the mounts. */
void paths_add(struct paths *paths, struct path_to path);
/* Also leaves out those that are listed twice. */
void paths_sort(struct paths *paths);
void paths_copy(struct paths *to, const struct paths *from);
void paths_clear(struct paths *paths);
/* Their targets as one label, for free(). */
char *paths_label(const struct paths *paths);

/* A connection that the kernel has given up stays in that state until it comes up again. */
void gauges_keep_given_up(struct conn_gauges *gauges);

static inline bool gauges_are_of_closed(const struct conn_gauges *gauges)
{
	return !gauges->nr_instances && !gauges->was_given_up;
}

void sample_clear(struct sample *sample);
