// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* The `ref` source: the reference data path, and any other process that carries our tracepoints. */
#include <errno.h>

#include "tools/sources/finder.h"
#include "tools/sources/prerequisites.h"
#include "tools/sources/tracer.h"

#include "ref.skel.h"

DEFINE_OPEN_SKELETON(ref)

static bool ref_start(struct source *source)
{
	const struct scope *scope = source->scope;
	struct ref_bpf *ref;
	int err = 0;

	for (int i = 0; i < NR_PREREQUISITES; i++)
		if (!source_needs(source, i))
			return false;
	if (!tracer_open(source, open_skeleton) || !tracer_start(source))
		return false;
	ref = source->tracer->skeleton.self;
	if (scope->descendants_only)
		err = tracer_run(ref->progs.follow_caller, 0);
	if (!err) {
		source->state = finder_start(ref->progs.on_batch, scope);
		err = source->state ? 0 : -errno;
	}
	return !err || source_fail(source, SOURCE_FAILED, NULL, "cannot look for processes: %s",
				   strerror(-err));
}

static void ref_refresh(struct source *source)
{
	struct source_status *status = source->status;

	tracer_refresh(source);
	status->lost[LOSS_attach_failed] +=
		finder_take_failures(source->state, status->reason, sizeof(status->reason));
}

static void ref_stop(struct source *source)
{
	/* A finder that hangs still uses the object. The process is about to exit. */
	if (source->state && !finder_stop(source->state))
		return;
	tracer_close(source);
}

static bool ref_is_warming_up(const struct source *source)
{
	return finder_is_warming_up(source->state);
}

const struct source_type ref_source = {
	.name = "ref",
	.subject = "programs with rdmascope's tracepoints",
	.knows[RDMASCOPE_CLIENT] =
		KNOWS_BASICS | KNOWS_ALIGNMENT | KNOWS_CREDITS | KNOWS_RECONNECTS | KNOWS_STAGES,
	.knows[RDMASCOPE_SERVER] = KNOWS_BASICS | KNOWS_ALIGNMENT | KNOWS_CREDITS,
	.map_errors = (const uint32_t[]){ TALLY_KEY(EVENT_sgerr, 0, EIO),
					  TALLY_KEY(EVENT_sgerr, 0, EREMOTEIO),
					  TALLY_KEY(EVENT_maperr, 0, EIO), 0 },
	.start = ref_start,
	.refresh = ref_refresh,
	.stop = ref_stop,
	.is_warming_up = ref_is_warming_up,
};
