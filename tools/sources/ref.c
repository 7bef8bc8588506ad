// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* The `ref` source: the reference data path, and any other process that carries our tracepoints. */
#include <errno.h>
#include <unistd.h>

#include "tools/sources/finder.h"
#include "tools/sources/privilege.h"
#include "tools/sources/tracer.h"

#include "ref.skel.h"

DEFINE_OPEN_SKELETON(ref)

static bool kernel_can_trace_processes(struct source *source)
{
	if (access("/sys/bus/event_source/devices/uprobe", F_OK))
		return source_fail(source, SOURCE_FAILED,
				   "boot a kernel built with CONFIG_UPROBE_EVENTS",
				   "the kernel has no uprobes");
	if (!libbpf_probe_bpf_helper(BPF_PROG_TYPE_KPROBE, BPF_FUNC_loop, NULL))
		return source_fail(source, SOURCE_FAILED, "boot Linux 5.17 or later",
				   "the kernel has no bpf_loop");
	return true;
}

static bool ref_start(struct source *source)
{
	const struct scope *scope = source->scope;
	struct ref_bpf *ref;
	int err = 0;

	if (!source_can_trace(source) || !kernel_can_trace_processes(source) ||
	    !tracer_open(source, open_skeleton) || !tracer_start(source))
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

const struct source_type ref_source = {
	.name = "ref",
	.subject = "processes that carry rdmascope's tracepoints",
	.knows[RDMASCOPE_CLIENT] =
		KNOWS_BASICS | KNOWS_ALIGNMENT | KNOWS_CREDITS | KNOWS_RECONNECTS | KNOWS_STAGES,
	.knows[RDMASCOPE_SERVER] = KNOWS_BASICS | KNOWS_ALIGNMENT | KNOWS_CREDITS,
	.map_errors = (const uint32_t[]){ TALLY_KEY(EVENT_sgerr, 0, EIO),
					  TALLY_KEY(EVENT_sgerr, 0, EREMOTEIO),
					  TALLY_KEY(EVENT_maperr, 0, EIO), 0 },
	.start = ref_start,
	.refresh = ref_refresh,
	.stop = ref_stop,
};
