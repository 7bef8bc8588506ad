// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "tools/sources/source.h"

#define AS_TYPE(name) &name##_source,
const struct source_type *const source_types[NR_SOURCES] = { SOURCES(AS_TYPE) };

bool source_open_tracer(struct source *source, open_skeleton_fn *open_skeleton,
			describe_fn *describe, const char *btf_path)
{
	const struct stats_reader reader = { .scope = source->scope,
					     .sampler = source->sampler,
					     .status = source->status,
					     .describe = describe,
					     .naming = { .locate = source->level->locate,
							 .context = source } };

	source->tracer = tracer_open(&reader, open_skeleton, btf_path);
	return source->tracer;
}

void source_close_tracer(struct source *source)
{
	tracer_close(source->tracer);
	source->tracer = NULL;
}

static void update_caps(const struct source *source)
{
	const struct source_level *level = source->level;
	uint64_t counted = source->tracer ? tracer_counters(source->tracer) : 0;
	struct source_status *status = source->status;

	if (source->tracer
		    ? source->tracer->skeleton.settings->tracks_tenants
		    : source->type->follows_processes && source->scope->settings.tracks_tenants)
		counted |= CAP(tenants);
	for (int role = 0; role < RDMASCOPE_NR_ROLES; role++) {
		uint64_t caps = level->caps[role] | (counted & ~level->missing_caps[role]);

		status->caps[role] = level->caps[role] ? caps & ~source->lacks : 0;
	}
	/* A server works for its clients. */
	status->caps[RDMASCOPE_SERVER] &= ~CAP(tenants);
	status->map_errors = source->lacks & CAP(map_errors) ? NULL : level->map_errors;
	status->level = level->level;
	sampler_change_level(source->sampler, status);
}

static bool start_at(struct source *source, const struct source_level *level)
{
	source->status->reason[0] = source->status->hint[0] = '\0';
	source->level = level;
	source->lacks = 0;
	if (!level->start(source)) {
		level->stop(source);
		return false;
	}
	source->status->state = SOURCE_UP;
	update_caps(source);
	return true;
}

/* What keeps it from level `full` comes first, since that is what its hint is for. */
static bool fall_back_to(struct source *source, const struct source_level *level)
{
	struct source_status *status = source->status, full = *status, own;
	bool is_up = start_at(source, level);
	bool adds_news = *status->reason && strcmp(status->reason, full.reason) != 0;

	own = *status;
	if (is_up)
		source_fail(status, SOURCE_UP, full.hint, "no %s, since %s%s%s", level->lacks,
			    full.reason, adds_news ? "; and " : "", adds_news ? own.reason : "");
	else if (own.state == SOURCE_FAILED && adds_news)
		source_fail(status, SOURCE_FAILED, own.hint, "%s, and %s", full.reason, own.reason);
	else
		*status = full;
	return is_up;
}

uint64_t source_generation(const struct source *source)
{
	return modules_generation(source->scope->sysfs, source->type->levels->modules);
}

bool source_start(struct source *source)
{
	const struct source_level *level = source->type->levels;
	bool is_up;

	/* This comes first, since a module may be loaded while the levels are being tried. */
	source->generation = source_generation(source);
	is_up = start_at(source, level);
	while (!is_up && source->status->state == SOURCE_FAILED && (++level)->start) {
		if (level->level == LEVEL_outer && !modules_can_have_btf(source->scope->sysfs))
			continue;
		is_up = fall_back_to(source, level);
	}
	return is_up;
}

bool source_can_deepen(const struct source *source)
{
	uint64_t generation = source->level != source->type->levels ? source_generation(source) : 0;

	return generation && generation != source->generation;
}
