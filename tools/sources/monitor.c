// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "tools/sources/monitor.h"

#include <stdlib.h>
#include <sys/param.h>

#include "tools/base/memory.h"
#include "tools/base/text.h"
#include "tools/loader/modules.h"
#include "tools/loader/symbols.h"
#include "tools/sources/kernel_source.h"

#define HOUSEKEEPING_NS (100 * NS_PER_MS)
#define RETRY_NS (500 * NS_PER_MS)
#define RETRY_MAX_NS (60 * NS_PER_S)
#define RETRY_COST_FACTOR 100
#define WARM_UP_NS NS_PER_S
/* A listener is told of suppressed events, and these are found by a refresh. */
#define LISTENER_REFRESH_NS NS_PER_S

static void start_source(struct source *source)
{
	uint64_t start_ns = now_ns(), took_ns;

	if (source->scope->excluded_sources >> (source->status - source->sampler->sources) & 1) {
		source_fail(source->status, SOURCE_ABSENT, NULL,
			    "it is excluded by --exclude-source");
		source->next_try_ns = UINT64_MAX;
		return;
	}
	source->is_paused = false;
	source_start(source);
	/* Finding a module missing costs nothing, but being refused by the verifier does. */
	took_ns = source->status->state == SOURCE_FAILED ? now_ns() - start_ns : 0;
	source->next_try_ns = now_ns() + MIN(RETRY_NS + RETRY_COST_FACTOR * took_ns, RETRY_MAX_NS);
}

/* To replace the modules, somebody has closed every connection. So no count is lost here. */
static void deepen_source(struct source *source)
{
	source->next_try_ns = now_ns() + RETRY_NS;
	if (!source_can_deepen(source))
		return;
	source->level->refresh(source);
	source->level->stop(source);
	start_source(source);
}

/* Its connections go at once, or each would be listed twice. */
static void step_aside(struct source *source)
{
	source->level->stop(source);
	sampler_remove_all(source->sampler, source->status);
	source->status->warning[0] = '\0';
	start_source(source);
}

static bool is_displaced(const struct source *source)
{
	return source->status->state == SOURCE_UP && source->type->is_displaced &&
	       source->type->is_displaced(source);
}

static void start_missing_sources(struct monitor *monitor)
{
	bool is_unloading = unloading_goes_on(&monitor->unloading);

	for (size_t i = 0; i < NR_SOURCES; i++) {
		struct source *source = &monitor->sources[i];
		bool was_running = kernel_source_is_running(source);
		const struct source_level *level = source->level;

		monitor->unloading.is_stale |= source->has_new_hooks;
		source->has_new_hooks = false;
		if (is_displaced(source))
			step_aside(source);
		else if (now_ns() < source->next_try_ns || (source->is_paused && is_unloading))
			continue;
		else if (source->status->state == SOURCE_UP)
			deepen_source(source);
		else
			start_source(source);
		monitor->unloading.is_stale |= kernel_source_is_running(source) &&
					       (!was_running || source->level != level);
	}
	vmlinux_release();
	symbols_release();
	unloading_watch(&monitor->unloading);
}

/* It changes only when the clock is set. Less than that is the time between our two readings. */
static int64_t wall_offset_ns(struct monitor *monitor, uint64_t now)
{
	int64_t offset_ns = (int64_t)(clock_ns(CLOCK_REALTIME) - now);

	if (llabs(offset_ns - monitor->wall_offset_ns) >= (int64_t)NS_PER_MS)
		monitor->wall_offset_ns = offset_ns;
	return monitor->wall_offset_ns;
}

/* @ports is NULL unless they have just been read. */
static void refresh(struct monitor *monitor, const struct ports *ports)
{
	uint64_t now = now_ns();

	sampler_begin(&monitor->sampler, now, wall_offset_ns(monitor, now));
	if (ports)
		sampler_send(&monitor->sampler, (struct input){ INPUT_ports, .ports = ports });
	for (size_t i = 0; i < NR_SOURCES; i++)
		if (source_is_up(&monitor->sampler, i))
			monitor->sources[i].level->refresh(&monitor->sources[i]);
	sampler_end(&monitor->sampler);
}

void monitor_open(struct monitor *monitor, const struct scope *scope)
{
	monitor->scope = scope;
	monitor->unloading = (struct unloading){ .sources = monitor->sources, .is_stale = true };
	monitor->sampler.nr_sources = NR_SOURCES;
	for (size_t i = 0; i < NR_SOURCES; i++) {
		const struct source_type *type = source_types[i];
		struct source_status *status = &monitor->sampler.sources[i];

		*status = (struct source_status){ .has_older_totals = type->has_older_totals,
						  .optional_caps = type->optional_caps,
						  .needs_signals = type->needs_signals,
						  .sees_whole_host = !type->follows_processes };
		text_copy(status->name, sizeof(status->name), type->name);
		text_copy(status->subject, sizeof(status->subject), type->subject);
		monitor->sources[i] =
			(struct source){ type, type->levels, scope, &monitor->sampler, status };
	}
	start_missing_sources(monitor);
	for (size_t i = 0; i < NR_SOURCES; i++)
		monitor->sources[i].starts_late = true;
	refresh(monitor, NULL);
}

void monitor_close(struct monitor *monitor)
{
	for (size_t i = 0; i < NR_SOURCES; i++)
		if (monitor->sources[i].status->state == SOURCE_UP)
			monitor->sources[i].level->stop(&monitor->sources[i]);
	unloading_close(&monitor->unloading);
	vmlinux_release();
	symbols_release();
	adapters_clear(&monitor->adapters);
	ports_clear(&monitor->ports);
	sampler_clear(&monitor->sampler);
}

void monitor_refresh(struct monitor *monitor)
{
	adapters_read(&monitor->adapters, &monitor->ports, monitor->scope, monitor->port_needs);
	refresh(monitor, &monitor->ports);
}

void monitor_refresh_conns(struct monitor *monitor)
{
	refresh(monitor, NULL);
}

void monitor_accept_changes(struct monitor *monitor)
{
	for_each_item(conn, monitor->sampler.conns)
		conn->gauges.was_given_up = false;
	for_each_port(port, &monitor->ports)
		port->history.was_up &= !port->history.has_vanished;
	sampler_send(&monitor->sampler, (struct input){ INPUT_relearn });
}

void monitor_restart_totals(struct monitor *monitor)
{
	refresh(monitor, NULL);
	sampler_send(&monitor->sampler, (struct input){ INPUT_announce });
	sampler_send(&monitor->sampler, (struct input){ INPUT_restart });
}

void monitor_finish(struct monitor *monitor)
{
	monitor_refresh(monitor);
	sampler_send(&monitor->sampler, (struct input){ INPUT_announce });
}

static bool wants_refresh(struct source *source)
{
	if (source->status->state != SOURCE_UP)
		return false;
	return (source->tracer && tracer_wants_refresh(source->tracer)) ||
	       (source->level->has_news && source->level->has_news(source));
}

static void keep_house(struct monitor *monitor)
{
	bool is_due =
		monitor->has_listener && now_ns() >= monitor->sampler.time_ns + LISTENER_REFRESH_NS;

	if (unloading_is_wanted(&monitor->unloading)) {
		refresh(monitor, NULL);
		unloading_answer(&monitor->unloading);
	}
	monitor->kept_house_ns = now_ns();
	start_missing_sources(monitor);
	for (size_t i = 0; i < NR_SOURCES; i++)
		is_due |= wants_refresh(&monitor->sources[i]);
	if (is_due)
		refresh(monitor, NULL);
}

/* Returns true if the caller has something to attend to. */
static bool poll_once(struct monitor *monitor, uint64_t wait_ns, struct pollfd *fds, size_t nr_fds)
{
	struct timespec timeout = { .tv_nsec = (long)wait_ns };
	struct pollfd all[NR_SOURCES + nr_fds + 1];
	bool attend;

	for (size_t i = 0; i < NR_SOURCES; i++) {
		const struct tracer *tracer = monitor->sources[i].tracer;

		all[i] = (struct pollfd){ tracer ? tracer_ring_fd(tracer) : -1, POLLIN };
	}
	for (size_t i = 0; i < nr_fds; i++)
		all[NR_SOURCES + i] = (struct pollfd){ fds[i].fd, fds[i].events };
	all[NR_SOURCES + nr_fds] = (struct pollfd){ unloading_fd(&monitor->unloading), POLLIN };
	attend = ppoll(all, ARRAY_SIZE(all), &timeout, NULL) < 0;
	for (size_t i = 0; i < NR_SOURCES; i++)
		if (all[i].revents)
			tracer_drain(monitor->sources[i].tracer);
	for (size_t i = 0; i < nr_fds; i++) {
		fds[i].revents = all[NR_SOURCES + i].revents;
		attend |= fds[i].revents != 0;
	}
	return attend;
}

bool monitor_wait(struct monitor *monitor, uint64_t deadline_ns, struct pollfd *fds, size_t nr_fds)
{
	for (;;) {
		uint64_t now = now_ns(), left_ns = deadline_ns > now ? deadline_ns - now : 0;

		/* Even if it is late, so that a caller who is always behind still hears signals. */
		bool is_woken = poll_once(monitor, MIN(left_ns, HOUSEKEEPING_NS), fds, nr_fds);

		/* Nor may a caller who is always woken put off the housekeeping. */
		if (!is_woken || now >= monitor->kept_house_ns + HOUSEKEEPING_NS)
			keep_house(monitor);
		if (is_woken)
			return true;
		if (now_ns() >= deadline_ns)
			return false;
	}
}

void monitor_warm_up(struct monitor *monitor)
{
	uint64_t deadline_ns = now_ns() + WARM_UP_NS;

	for (size_t i = 0; i < NR_SOURCES; i++) {
		const struct source *source = &monitor->sources[i];

		while (source->status->state == SOURCE_UP && source->level->is_warming_up &&
		       source->level->is_warming_up(source) && now_ns() < deadline_ns)
			poll_once(monitor, 2 * NS_PER_MS, NULL, 0);
	}
	refresh(monitor, NULL);
}

bool monitor_is_tracing(const struct monitor *monitor)
{
	const struct source_status *first = &monitor->sampler.sources[0];

	for (size_t i = 0; i < NR_SOURCES; i++)
		if (monitor->sources[i].tracer)
			return true;
	complain("%s%s%s", first->reason, *first->hint ? "; " : "", first->hint);
	return false;
}
