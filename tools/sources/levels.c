// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "tools/sources/levels.h"

#include "tools/base/text.h"
#include "tools/loader/modules.h"

static void update_caps(const struct source *source)
{
	const struct source_type *type = source->type;
	uint64_t counted = source->tracer ? tracer_counters(source->tracer) : 0;

	if (source->tracer ? source->tracer->skeleton.settings->tracks_tenants
			   : type->follows_processes && source->scope->settings.tracks_tenants)
		counted |= CAP(tenants);
	for (int role = 0; role < RDMASCOPE_NR_ROLES; role++)
		source->status->caps[role] =
			type->caps[role]
				? (type->caps[role] | (counted & ~type->missing_caps[role])) &
					  ~source->lacks
				: 0;
	/* A server works for its clients. */
	source->status->caps[RDMASCOPE_SERVER] &= ~CAP(tenants);
	source->status->map_errors = source->lacks & CAP(map_errors) ? NULL : type->map_errors;
	source->status->level = type->level;
	snapshot_change_level(source->snapshot, source->status);
}

static bool start_as(struct source *source, const struct source_type *type)
{
	source->status->reason[0] = source->status->hint[0] = '\0';
	source->type = type;
	source->lacks = 0;
	if (!type->start(source)) {
		type->stop(source);
		return false;
	}
	source->status->state = SOURCE_UP;
	update_caps(source);
	return true;
}

/* What keeps it from level `full` comes first, since that is what its hint is for. */
static bool start_as_outer(struct source *source, const struct source_type *outer)
{
	struct source_status *status = source->status, full = *status, own;
	bool is_up = start_as(source, outer);
	bool adds_news = *status->reason && strcmp(status->reason, full.reason) != 0;

	own = *status;
	if (is_up)
		source_fail(status, SOURCE_UP, full.hint, "no %s, since %s%s%s", outer->lacks,
			    full.reason, adds_news ? "; and " : "", adds_news ? own.reason : "");
	else if (own.state == SOURCE_FAILED && adds_news)
		source_fail(status, SOURCE_FAILED, own.hint, "%s, and %s", full.reason, own.reason);
	else
		*status = full;
	return is_up;
}

bool levels_start(struct source *source, const struct source_type *best)
{
	source->awaits_modules = false;
	if (start_as(source, best))
		return true;
	if (source->status->state != SOURCE_FAILED || !best->outer ||
	    (best->outer->level == LEVEL_outer && !modules_can_have_btf(source->scope->sysfs)))
		return false;
	source->awaits_modules = !best->has_modules(best, source->scope);
	return start_as_outer(source, best->outer);
}

bool levels_can_deepen(const struct source *source, const struct source_type *best)
{
	return source->awaits_modules && best->has_modules(best, source->scope);
}
