// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause

#include "bpf/abi/names.h"
#include "tools/base/memory.h"
#include "tools/sources/qp/counters.h"
#include "tools/sources/qp/dumps.h"

#include "bpf/qp/qp.skel.h"

DEFINE_OPEN_SKELETON(qp)

static void describe(const void *priv, struct description *description)
{
	const struct qp_priv *own = priv;

	qp_describe(&own->identity, &own->ends, description);
	description->is_withdrawn = own->is_withdrawn;
	if (!own->identity.shows_completions)
		description->lacks = CAP(completions);
}

/* With the core alone there can be queue pairs, which the other level then lists. */
static bool qp_start(struct source *source)
{
	static const module_list core = { RDMA_CORE_MODULE };
	struct qp_dumps *dumps;

	if (!modules_are_ready(source->status, source->scope->sysfs, core))
		return false;
	if (!kernel_source_start(source)) {
		source->status->state = SOURCE_FAILED;
		return false;
	}
	source->state = dumps = must(malloc(sizeof(*dumps)));
	qp_dumps_open(dumps, source);
	if (dumps->err)
		source_fail(source->status, SOURCE_UP, HINT_FOR_NETLINK,
			    "no idle connections, since RDMA's netlink fails: %s",
			    strerror(-dumps->err));
	return true;
}

static void qp_refresh(struct source *source)
{
	struct qp_dumps *dumps = source->state;
	struct qp_walk walk = { .now_ns = source->sampler->time_ns };

	qp_dumps_update(dumps);
	walk.current_since_ns = qp_dumps_current_since(dumps);
	walk.complete_since_ns = qp_dumps_complete_since(dumps);
	tracer_call(source->tracer, PROGRAM_WALK_QPS, (uintptr_t)&walk, 0);
	tracer_refresh(source->tracer, NULL);
}

static void qp_stop(struct source *source)
{
	if (source->state)
		qp_dumps_close(source->state);
	free(source->state);
	source->state = NULL;
	source_close_tracer(source);
}

#define CAPS_OF_QPS (CAP(errors) | CAP(completions) | CAP(async_events) | CAP(memlock))

const struct source_type qp_source = {
	.name = "qp",
	.subject = "any other queue pair",
	.levels[0] = {
		.caps = { CAPS_OF_QPS, CAPS_OF_QPS },
		.missing_caps = { CAP(reconnects), CAP(reconnects) },
		.start = qp_start,
		.refresh = qp_refresh,
		.stop = qp_stop,
		.modules = { RDMA_CORE_MODULE, { .name = "rdma_cm", .function = "rdma_disconnect" }, { .name = "ib_uverbs", .function = "ib_uverbs_cq_event_handler" } },
		.open_skeleton = open_qp,
		.describe = describe,
	},
	.levels[1] = {
		.level = LEVEL_counters,
		.lacks = "events, connects, completions or roles",
		.start = qp_counters_start,
		.refresh = qp_counters_refresh,
		.stop = qp_counters_stop,
	},
};
