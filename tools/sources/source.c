// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "tools/sources/source.h"

#define AS_TYPE(name) &name##_source,
const struct source_type *const source_types[NR_SOURCES] = { SOURCES(AS_TYPE) };

bool source_open_tracer(struct source *source, open_skeleton_fn *open_skeleton,
			describe_fn *describe, const char *btf_path)
{
	const struct stats_reader reader = { .scope = source->scope,
					     .snapshot = source->snapshot,
					     .status = source->status,
					     .describe = describe,
					     .naming = { .locate = source->type->locate,
							 .context = source } };

	source->tracer = tracer_open(&reader, open_skeleton, btf_path);
	return source->tracer;
}

void source_close_tracer(struct source *source)
{
	tracer_close(source->tracer);
	source->tracer = NULL;
}

bool source_is_up(const struct snapshot *snapshot, const struct source_type *type)
{
	const struct source_status *status = snapshot_find_source(snapshot, type->name);

	return status && status->state == SOURCE_UP;
}
