// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "tools/commands/commands.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "tools/base/memory.h"
#include "tools/base/text.h"
#include "tools/views/metrics/textfile.h"

#define DEFAULT_SCOPE                                            \
	{                                                        \
		.sysfs = "/sys", .procfs = "/proc",              \
		.settings = { .error_burst = 10,                 \
			      .error_interval_ns = 5 * NS_PER_S, \
			      .slower_ns = UINT64_MAX },         \
	}

struct scope command_scope = DEFAULT_SCOPE;

const char *flag_that_changes_scope(void)
{
	const struct scope usual = DEFAULT_SCOPE, *scope = &command_scope;

	if (scope_filters_devices(scope))
		return scope->devices.count ? "--device" : "--exclude-device";
	if (strcmp(scope->sysfs, usual.sysfs) != 0)
		return "--sysfs";
	if (strcmp(scope->procfs, usual.procfs) != 0)
		return "--procfs";
	if (scope->settings.error_burst != usual.settings.error_burst)
		return "--error-burst";
	if (scope->settings.error_interval_ns != usual.settings.error_interval_ns)
		return "--error-interval";
	return scope->excluded_sources ? "--exclude-source" : NULL;
}

static int parse_directory(const struct arg *arg, const char *text)
{
	struct stat about;

	if (stat(text, &about) || !S_ISDIR(about.st_mode))
		return -EINVAL;
	return arg_text.parse(arg, text);
}

static const struct arg_type arg_directory = { parse_directory, NULL, "a directory that exists" };

const struct arg place_flags[] = {
	{ .name = "device",
	  .meta = "GLOB",
	  .type = &arg_texts,
	  .value = &command_scope.devices,
	  .help = "only the RDMA devices whose names match; may be repeated",
	  .example = "'mlx5_*'" },
	{ .name = "exclude-device",
	  .meta = "GLOB",
	  .type = &arg_texts,
	  .value = &command_scope.excluded_devices,
	  .help = "none of those whose names match; may be repeated",
	  .example = "'mlx5_1[2-5]'" },
	{ .name = "sysfs",
	  .meta = "DIR",
	  .type = &arg_directory,
	  .value = &command_scope.sysfs,
	  .help = "read DIR in place of /sys",
	  .example = "/sys" },
	{ .name = "procfs",
	  .meta = "DIR",
	  .type = &arg_directory,
	  .value = &command_scope.procfs,
	  .help = "read DIR in place of /proc",
	  .example = "/proc" },
	{},
};

#define AS_SOURCE_NAME(name) #name,

static const char *const source_names[] = { SOURCES(AS_SOURCE_NAME) NULL };

/* Also takes a list, as in "qp,verbs". */
static int parse_sources(const struct arg *arg, const char *text)
{
	char *names = must(strdup(text)), *rest;
	int err = -EINVAL, index;

	for (const char *name = strtok_r(names, ", ", &rest); name;
	     name = strtok_r(NULL, ", ", &rest)) {
		err = arg_keyword.parse(&(struct arg){ .value = &index, .keywords = source_names },
					name);
		if (err)
			break;
		*(uint32_t *)arg->value |= 1U << index;
	}
	free(names);
	return err;
}

static const struct arg_type arg_sources = { parse_sources, NULL, "one of" };

const struct arg limit_flags[] = {
	{ .name = "exclude-source",
	  .meta = "NAME",
	  .type = &arg_sources,
	  .value = &command_scope.excluded_sources,
	  .keywords = source_names,
	  .help = "do not start that source; may be repeated",
	  .example = "qp" },
	{ .name = "error-burst",
	  .meta = "N",
	  .type = &arg_count,
	  .value = &command_scope.settings.error_burst,
	  .help = "report N errors a window, per connection and kind (10)",
	  .example = "10" },
	{ .name = "error-interval",
	  .meta = "S",
	  .type = &arg_duration,
	  .value = &command_scope.settings.error_interval_ns,
	  .help = "the length of that window; 0 reports every error (5)",
	  .example = "5s" },
	{},
};

void pace_start(struct pace *pace)
{
	pace->deadline_ns = now_ns() + pace->interval_ns;
}

bool pace_advance(struct pace *pace)
{
	pace->deadline_ns += pace->interval_ns;
	/* After a suspension, do not make up for what was missed. */
	if (pace->deadline_ns < now_ns())
		pace_start(pace);
	return !pace->count || --pace->count;
}

void refuse_two_formats_on_stdout(bool json, const char *textfile)
{
	if (json && textfile && textfile_is_stdout(textfile))
		usage_error("--json and --textfile - both want standard output; give --textfile a "
			    "file");
}

bool stdout_is_whole(void)
{
	if (fflush(stdout) || ferror(stdout))
		complain("cannot write to standard output: %s", strerror(errno));
	else if (signals_lost_output())
		complain("output was lost, because nobody was reading it");
	else
		return true;
	return false;
}
