// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * The `ref` source: the reference data path, and any other process that carries our tracepoints.
 * The preloaded library sends the same batches, so this also counts for the `verbs` source.
 */
#include <errno.h>

#include "bpf/abi/ref.h"
#include "tools/base/text.h"
#include "tools/loader/prerequisites.h"
#include "tools/sources/source.h"
#include "tools/sources/user/finder.h"

#include "bpf/user/ref.skel.h"

DEFINE_OPEN_SKELETON(ref)

/* A process wrote these texts, and may have left out their NUL. */
#define COPY_TEXT(field)                                                    \
	text_format(description->field, sizeof(description->field), "%.*s", \
		    (int)sizeof(identity->field), identity->field)

#define CAPS_MESSAGES (CAP(sent_bytes) | CAP(received_bytes))
#define CAPS_OF_VERBS_ALONE (CAPS_MESSAGES | CAP(send_queue_full))

static uint64_t caps_of_topics(unsigned int topics)
{
	static const uint64_t caps[RDMASCOPE_NR_TOPICS] = {
		[RDMASCOPE_TOPIC_requests] = (CAPS_REQUESTS & ~CAP(errors)) | CAP(tenants),
		[RDMASCOPE_TOPIC_stages] = CAPS_STAGES,
		[RDMASCOPE_TOPIC_posts] = CAP(posts) | CAP(signaling) | CAP(post_errors),
		[RDMASCOPE_TOPIC_completions] = CAP(completions),
		[RDMASCOPE_TOPIC_mapping] = CAP(map_errors),
		[RDMASCOPE_TOPIC_alignment] = CAP(alignment) | CAP(bounced_bytes),
		[RDMASCOPE_TOPIC_credits] = CAP(credits),
		[RDMASCOPE_TOPIC_reconnects] = CAP(reconnects),
	};
	uint64_t all = 0;

	for (int topic = 0; topic < RDMASCOPE_NR_TOPICS; topic++)
		all |= topics >> topic & 1 ? caps[topic] : 0;
	return all;
}

static void describe(const void *priv, struct description *description)
{
	const struct ref_priv *own = priv;
	const struct rdmascope_identity *identity = &own->identity;

	COPY_TEXT(name);
	COPY_TEXT(local);
	COPY_TEXT(peer);
	COPY_TEXT(target);
	COPY_TEXT(device);
	description->port = identity->port;
	description->role = identity->role;
	description->is_of_process = true;
	description->lacks = caps_of_topics(own->flags >> RDMASCOPE_BATCH_UNTOLD_SHIFT);
	if (own->flags & RDMASCOPE_BATCH_VERBS)
		description->source = verbs_source.name;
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
	source->state = finder_start(
		ref->progs.on_batch, source->scope,
		source_is_excluded(source->scope, verbs) ? "librdmascope-verbs.so" : NULL);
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
	status->lost[LOSS_user_budget] += finder_take_cut_short(source->state);
	/* That was the hint for the reason which has just been replaced. */
	if (failures)
		status->hint[0] = '\0';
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
	.optional_caps = CAP(round_trip),
	.follows_processes = true,
	.levels[0] = {
		.caps[RDMASCOPE_CLIENT] = CAPS_BASICS | CAP(alignment) | CAP(credits) | CAPS_STAGES,
		.caps[RDMASCOPE_SERVER] = CAPS_BASICS | CAP(alignment) | CAP(credits),
		.missing_caps = { CAPS_OF_VERBS_ALONE, CAPS_OF_VERBS_ALONE | CAP(reconnects) },
		.map_errors = RPC_CLIENT_MAP_ERRORS,
		.start = ref_start,
		.refresh = ref_refresh,
		.stop = ref_stop,
		.is_warming_up = ref_is_warming_up,
	},
};

static bool verbs_start(struct source *source)
{
	return source_is_up(source->sampler, SOURCE_INDEX_ref) ||
	       source_fail(source->status, SOURCE_ABSENT, NULL, "it needs the source ref");
}

static void leave_it_to_ref(struct source *source)
{
}

const struct source_type verbs_source = {
	.name = "verbs",
	.subject = "programs that preload librdmascope-verbs.so",
	.needs_signals = true,
	.follows_processes = true,
	.levels[0] = {
		.caps[RDMASCOPE_CLIENT] = (CAPS_BASICS & ~CAP(map_errors)) | CAPS_OF_VERBS_ALONE,
		.start = verbs_start,
		.refresh = leave_it_to_ref,
		.stop = leave_it_to_ref,
	},
};
