/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Runs all the sources, and reads the ports. */
#pragma once

#include <poll.h>

#include "tools/ports/adapters.h"
#include "tools/sources/source.h"
#include "tools/sources/unloading.h"

struct monitor {
	/* The caller sets these two, and the sampler's sink. */
	enum port_needs port_needs;
	bool has_listener; /* for events, which then also come between the caller's refreshes */
	struct sampler sampler;
	struct source sources[NR_SOURCES];
	const struct scope *scope;
	struct adapters adapters;
	struct ports ports;
	struct unloading unloading;
	int64_t wall_offset_ns;
	uint64_t kept_house_ns;
};

/* Starts the sources that can start. */
void monitor_open(struct monitor *monitor, const struct scope *scope);
void monitor_close(struct monitor *monitor);

/* Waits until what was running before we came has been sampled, but at most a second. */
void monitor_warm_up(struct monitor *monitor);

/* Only the first reads the ports, which is slow. */
void monitor_refresh(struct monitor *monitor);
void monitor_refresh_conns(struct monitor *monitor);

/* Of what never ends by itself: connections that were given up, ports that have gone, slowdowns. */
void monitor_accept_changes(struct monitor *monitor);

/* Sources start one after another. From now on they all count over the same time. */
void monitor_restart_totals(struct monitor *monitor);

/* A last refresh, after which no suppressed event is left unannounced. */
void monitor_finish(struct monitor *monitor);

/*
 * Passes events on, and keeps house, until @deadline_ns. Returns false then; or true
 * sooner, if one of @fds is ready or a signal handler has run.
 */
bool monitor_wait(struct monitor *monitor, uint64_t deadline_ns, struct pollfd *fds, size_t nr_fds);

/* Is any source up that reports events? If not, it complains in one line. */
bool monitor_is_tracing(const struct monitor *monitor);
