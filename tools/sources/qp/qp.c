// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause

#include <bpf/bpf.h>

#include "bpf/abi/names.h"
#include "tools/base/memory.h"
#include "tools/loader/maps.h"
#include "tools/sources/qp/counters.h"
#include "tools/sources/qp/drivers.h"
#include "tools/sources/qp/dumps.h"

#include "bpf/qp/qp.skel.h"
#include "bpf/qp/qp_outer.skel.h"

DEFINE_OPEN_SKELETON(qp)
DEFINE_OPEN_SKELETON(qp_outer)

#define UNKNOWN_LAYOUT "its struct ib_qp is laid out in a way that we do not know"

struct tracing {
	struct qp_dumps dumps;
	struct driver_hooks *driver_hooks;
};

/* It outlasts the level that has found it, so that this level is not tried again. */
static bool has_unknown_layout;

static void describe(const void *priv, struct description *description)
{
	const struct qp_priv *own = priv;

	qp_describe(&own->identity, &own->ends, description);
	description->is_withdrawn = own->is_withdrawn;
	description->lacks = ~description->caps & CAP(moving_qps);
	if (description->caps & CAP(posts))
		description->caps |= CAP(bytes) | CAP(sent_bytes);
	if (description->caps & CAP(posts) && description->caps & CAP(completions))
		description->caps |= CAP(age);
	if (description->caps & CAP(completions))
		description->caps |= CAP(received_bytes);
}

/* A source at level `outer` gets from the drivers what it counts by itself at level `full`. */
static void find_counted_modules(struct qp_walk *walk, const struct sampler *sampler)
{
	walk->counted_modules = walk->posting_modules = 1U << MODULE_uncovered;
	for (size_t i = 0; i < NR_SOURCES; i++) {
		const struct source_level *full = source_types[i]->levels;
		uint32_t module;

		if (!source_is_up(sampler, i) || sampler->sources[i].level != LEVEL_outer)
			continue;
		module = 1U << qp_module_of(full->modules->name);
		walk->counted_modules |= module;
		if ((full->caps[RDMASCOPE_CLIENT] | full->caps[RDMASCOPE_SERVER]) & CAP(posts))
			walk->posting_modules |= module;
	}
}

/* Returns the flags of bpf/abi/qp.h. */
static int walk_queue_pairs(const struct source *source, uint64_t now)
{
	const struct tracing *tracing = source->state;
	struct qp_walk walk = { .now_ns = now,
				.current_since_ns = qp_dumps_current_since(&tracing->dumps),
				.complete_since_ns = qp_dumps_complete_since(&tracing->dumps) };
	int flags;

	find_counted_modules(&walk, source->sampler);
	flags = tracer_call(source->tracer, PROGRAM_WALK_QPS, (uintptr_t)&walk, 0);
	has_unknown_layout |= flags > 0 && flags & HAS_UNKNOWN_LAYOUT;
	return flags > 0 ? flags : 0;
}

static bool start_tracing(struct source *source)
{
	struct tracing *tracing;

	if (!kernel_source_start(source)) {
		source->status->state = SOURCE_FAILED;
		return false;
	}
	source->state = tracing = must(malloc(sizeof(*tracing)));
	tracing->driver_hooks = driver_hooks_open(source);
	qp_dumps_open(&tracing->dumps, source);
	if (tracing->dumps.err)
		source_fail(source->status, SOURCE_UP, HINT_FOR_NETLINK,
			    "no idle connections, since RDMA's netlink fails: %s",
			    strerror(-tracing->dumps.err));
	return true;
}

/* With the core alone there can be queue pairs, which level `counters` then lists. */
static bool full_start(struct source *source)
{
	static const module_list core = { RDMA_CORE_MODULE };

	return modules_are_ready(source->status, source->scope->sysfs, core) &&
	       start_tracing(source);
}

static bool outer_start(struct source *source)
{
	if (!source_generation(source))
		return false;
	if (!has_unknown_layout && !start_tracing(source))
		return false;
	if (!has_unknown_layout)
		walk_queue_pairs(source, now_ns());
	return !has_unknown_layout ||
	       source_fail(source->status, SOURCE_FAILED, NULL, UNKNOWN_LAYOUT);
}

static bool cannot_read_queue_pairs(const struct source *source)
{
	return has_unknown_layout && source->level->level == LEVEL_outer;
}

/* A server's RDMA Writes have no handler, so only the poll shows why one has failed. */
static bool another_source_needs_polls(const struct sampler *sampler)
{
	for (size_t i = 0; i < NR_SOURCES; i++) {
		const struct source_level *full = source_types[i]->levels;

		if (source_is_up(sampler, i) && full->modules->name &&
		    full->caps[RDMASCOPE_SERVER] & CAP(requests))
			return true;
		if (source_is_up(sampler, i) && sampler->sources[i].level == LEVEL_outer)
			return true;
	}
	return false;
}

static void refresh(struct source *source)
{
	struct tracing *tracing = source->state;
	int needs;

	qp_dumps_update(&tracing->dumps);
	needs = walk_queue_pairs(source, source->sampler->time_ns);
	if (needs & COUNTS_TRAFFIC || another_source_needs_polls(source->sampler))
		tracer_attach_deferred(source->tracer);
	driver_hooks_update(tracing->driver_hooks, needs);
	tracer_refresh(source->tracer, NULL);
}

/* A queue pair that is to be counted has come, or one has failed. */
static bool has_news(struct source *source)
{
	uint32_t first = 0, news = false;

	bpf_map_lookup_elem(common_map_fd(MAP_TRAFFIC_NEWS), &first, &news);
	return news;
}

/* Nothing will tell the other sources when these queue pairs go. */
static void forget_traffic(void)
{
	int fd = common_map_fd(MAP_TRAFFIC);
	uint64_t key;

	while (fd >= 0 && !bpf_map_get_next_key(fd, NULL, &key) && !bpf_map_delete_elem(fd, &key))
		continue;
}

static void stop(struct source *source)
{
	struct tracing *tracing = source->state;

	if (tracing) {
		driver_hooks_close(tracing->driver_hooks);
		qp_dumps_close(&tracing->dumps);
	}
	free(tracing);
	source->state = NULL;
	source_close_tracer(source);
	forget_traffic();
}

static const char *hooked_driver(const struct source *source, int index)
{
	const struct tracing *tracing = source->state;

	return driver_hooks_module(tracing->driver_hooks, index);
}

static bool release_driver(struct source *source, const char *module)
{
	const struct tracing *tracing = source->state;

	return driver_hooks_release(tracing->driver_hooks, module);
}

#define CAPS_OF_QPS (CAP(errors) | CAP(async_events) | CAP(memlock))

#define TRACING_LEVEL                                                                           \
	.caps = { CAPS_OF_QPS, CAPS_OF_QPS },                                                   \
	.missing_caps = { CAP(reconnects), CAP(reconnects) }, .refresh = refresh, .stop = stop, \
	.has_news = has_news, .extra_module = hooked_driver,                                    \
	.release_extra_module = release_driver, .describe = describe

const struct source_type qp_source = {
	.name = "qp",
	.subject = "any other queue pair",
	.is_displaced = cannot_read_queue_pairs,
	.levels[0] = {
		TRACING_LEVEL,
		.start = full_start,
		.modules = { RDMA_CORE_MODULE, { .name = "rdma_cm", .function = "rdma_disconnect" }, { .name = "ib_uverbs", .function = "ib_uverbs_cq_event_handler" } },
		.open_skeleton = open_qp,
	},
	.levels[1] = {
		TRACING_LEVEL,
		.level = LEVEL_outer,
		.lacks = "rejects and hang-ups of processes, " OUTER_LACKS,
		.start = outer_start,
		.open_skeleton = open_qp_outer,
	},
	.levels[2] = {
		.level = LEVEL_counters,
		.lacks = "events, connects, completions or roles",
		.start = qp_counters_start,
		.refresh = qp_counters_refresh,
		.stop = qp_counters_stop,
	},
};
