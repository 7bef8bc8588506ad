// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* The `ref` source: the reference data path, and any other process that carries our tracepoints. */
#include <errno.h>

#include "bpf/ref_account.h"
#include "tools/cli/text.h"
#include "tools/loader/prerequisites.h"
#include "tools/processes/finder.h"
#include "tools/sources/source.h"

#include "ref.skel.h"

DEFINE_OPEN_SKELETON(ref)

/* A process wrote these texts, and may have left out their NUL. */
#define COPY_TEXT(field)                                                    \
	text_format(description->field, sizeof(description->field), "%.*s", \
		    (int)sizeof(identity->field), identity->field)

static void describe(const void *own, struct description *description)
{
	const struct rdmascope_identity *identity = &((const struct ref_account *)own)->identity;

	COPY_TEXT(name);
	COPY_TEXT(local);
	COPY_TEXT(peer);
	COPY_TEXT(target);
	COPY_TEXT(device);
	description->port = identity->port;
	description->role = identity->role;
}

static bool ref_start(struct source *source)
{
	struct ref_bpf *ref;

	for (int i = 0; i < NR_PREREQUISITES; i++)
		if (!source_needs(source->status, i))
			return false;
	if (!source_open_tracer(source, open_ref, describe, NULL))
		return false;
	ref = source->tracer->skeleton.self;
	if (!tracer_start(source->tracer))
		return false;
	if (!has_capability(CAP_SYS_PTRACE) ||
	    !(has_capability(CAP_DAC_OVERRIDE) || has_capability(CAP_DAC_READ_SEARCH)))
		source_fail(source->status, SOURCE_UP, "add CAP_SYS_PTRACE and CAP_DAC_READ_SEARCH",
			    "other users' processes are out of sight");
	source->state = finder_start(ref->progs.on_batch, source->scope);
	return source->state || source_fail(source->status, SOURCE_FAILED, NULL,
					    "cannot look for processes: %s", strerror(errno));
}

static void ref_refresh(struct source *source)
{
	struct source_status *status = source->status;
	uint64_t failures;

	tracer_refresh(source->tracer, NULL);
	failures = finder_take_failures(source->state, status->reason, sizeof(status->reason));
	status->lost[LOSS_attach_failed] += failures;
	/* That was the cure for the reason which has just been replaced. */
	if (failures)
		status->cure[0] = '\0';
}

static void ref_stop(struct source *source)
{
	/* A finder that hangs still uses the object. The process is about to exit. */
	if (source->state && !finder_stop(source->state))
		return;
	source_close_tracer(source);
}

static bool ref_is_warming_up(const struct source *source)
{
	return finder_is_warming_up(source->state);
}

const struct source_type ref_source = {
	.name = "ref",
	.subject = "programs with rdmascope's tracepoints",
	.knows[RDMASCOPE_CLIENT] = KNOWS_BASICS | KNOWS(alignment) | KNOWS(credits) | KNOWS_STAGES,
	.knows[RDMASCOPE_SERVER] = KNOWS_BASICS | KNOWS(alignment) | KNOWS(credits),
	.never_knows[RDMASCOPE_SERVER] = KNOWS(reconnects),
	.knows_once_told = KNOWS(round_trip),
	.map_errors = RPC_CLIENT_MAP_ERRORS,
	.follows_processes = true,
	.start = ref_start,
	.refresh = ref_refresh,
	.stop = ref_stop,
	.is_warming_up = ref_is_warming_up,
};
