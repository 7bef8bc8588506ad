// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include <errno.h>

#include "tools/model/memory.h"
#include "tools/sources/qp_rows.h"
#include "tools/sources/rdma_netlink.h"

#include "qp.skel.h"

DEFINE_OPEN_SKELETON(qp)

/* A list that changes while it is read can leave a queue pair out. */
#define ROLL_CALLS_TO_MISS 3

/* When the latest began, the oldest first. */
struct roll_calls {
	uint64_t start_ns[ROLL_CALLS_TO_MISS];
};

static void describe(const void *own, struct description *description)
{
	const struct qp_account *account = own;

	qp_describe(&account->origin, &account->ends, description);
	description->is_withdrawn = account->is_withdrawn;
	if (!account->origin.shows_completions)
		description->lacks = KNOWS(completions);
}

static const struct kernel_source kernel_source = {
	.modules = { RDMA_CORE_MODULE,
		     { .name = "rdma_cm", .function = "rdma_disconnect" },
		     { .name = "ib_uverbs", .function = "ib_uverbs_cq_event_handler" } },
	.open_skeleton = open_qp,
	.lists_queue_pairs = true,
	.describe = describe,
};

/* With the core alone there can be queue pairs, which the other level then lists. */
static bool qp_start(struct source *source)
{
	static const module_list core = { RDMA_CORE_MODULE };

	if (!modules_are_ready(source->status, source->scope->sysfs, core))
		return false;
	if (!kernel_source_start(source)) {
		source->status->state = SOURCE_FAILED;
		return false;
	}
	source->state = must(calloc(1, sizeof(struct roll_calls)));
	source->next_search_ns = qp_next_roll_call_ns(now_ns());
	return true;
}

static void call_the_roll(struct source *source)
{
	struct roll_calls *calls = source->state;
	uint64_t start_ns = now_ns();

	if (!rdma_resources_list(NULL, NULL)) {
		memmove(calls->start_ns, calls->start_ns + 1, sizeof(*calls) - sizeof(start_ns));
		calls->start_ns[ROLL_CALLS_TO_MISS - 1] = start_ns;
	}
	source->next_search_ns = qp_next_roll_call_ns(start_ns);
}

static void qp_refresh(struct source *source)
{
	const struct roll_calls *calls = source->state;

	if (source->snapshot->time_ns >= source->next_search_ns)
		call_the_roll(source);
	tracer_call(source->tracer, "walk_pairs", source->snapshot->time_ns, calls->start_ns[0]);
	tracer_refresh(source->tracer, NULL);
}

static void qp_stop(struct source *source)
{
	free(source->state);
	source->state = NULL;
	source_close_tracer(source);
}

#define KNOWS_OF_PAIRS (KNOWS(errors) | KNOWS(completions) | KNOWS(async_events) | KNOWS(memlock))

const struct source_type qp_source = {
	.name = "qp",
	.subject = "any other queue pair",
	.knows = { KNOWS_OF_PAIRS, KNOWS_OF_PAIRS },
	.never_knows = { KNOWS(reconnects), KNOWS(reconnects) },
	.outer = &qp_counters_source,
	.details = &kernel_source,
	.start = qp_start,
	.refresh = qp_refresh,
	.stop = qp_stop,
	.has_modules = kernel_source_has_modules,
};
