/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The commands, and what they share: flags, and signals. */
#pragma once

#include "tools/cli/args.h"
#include "tools/commands/signals.h"
#include "tools/sources/monitor.h"

#define COMMANDS(X)                                                              \
	X(run, "trace a workload, and sum up each connection")                   \
	X(top, "watch the connections live, the troubled ones first")            \
	X(status, "check the health of the host, a mount point or a disk")       \
	X(export, "run as the service: export metrics, and record")              \
	X(trace, "print errors, and slow requests, as they happen")              \
	X(report, "list recorded incidents, of one host or many, with suspects") \
	X(ports, "show the RDMA ports, and their error counters")                \
	X(check, "say what can be traced here, and why not")

#define DECLARE_COMMAND(name, summary) int name##_command(int argc, char **argv);
COMMANDS(DECLARE_COMMAND)

/* Filled in by the flags below. */
extern struct scope command_scope;
extern const struct arg place_flags[];
extern const struct arg limit_flags[];
/* NULL if none of those has been given. */
const char *flag_that_changes_scope(void);

/* Of a command that does something once an interval. */
struct pace {
	uint64_t interval_ns;
	uint64_t count; /* of intervals left; 0 is without end */
	uint64_t deadline_ns;
};

/* clang-format off */
#define PACE_FLAGS(pace, default_interval) \
	{ .name = "interval", .meta = "S", .type = &arg_duration, .value = &(pace).interval_ns, \
	  .help = "seconds between updates (" default_interval ")", .example = "500ms", \
	  .min = 10 * NS_PER_MS }, \
	{ .name = "count", .meta = "N", .type = &arg_count, .value = &(pace).count, \
	  .help = "stop after N intervals", .example = "3", .min = 1 }

#define CGROUPS_FLAG(flag) \
	{ .name = "cgroups", .value = &(flag), .help = "add the metrics by cgroup" }
/* clang-format on */

void pace_start(struct pace *pace);

/* When the deadline has come. Returns false if that was the last. */
bool pace_advance(struct pace *pace);

void refuse_two_formats_on_stdout(bool json, const char *textfile);

/* For the end of a command: is everything written? If not, it complains. */
bool stdout_is_whole(void);

/* Has the programs that `run` starts load the library of the `verbs` source, or says why not. */
void preload_verbs_library(void);
