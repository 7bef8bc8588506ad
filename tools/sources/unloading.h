/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * A BPF program holds the module of its hook. If we attached only while there are connections, we
 * would miss the error of a first connect. So we stay attached, and let go at the moment when root
 * tries to unload a module that has no connection. See rmmod_watcher.h.
 */
#pragma once

#include "tools/base/child.h"
#include "tools/sources/rmmod_watcher.h"
#include "tools/sources/source.h"

struct unloading {
	struct source *sources; /* NR_SOURCES of them */
	struct child watcher;
	bool is_stale; /* a source has started since the watcher did, or the watcher has gone */
	struct unload_attempt attempt; /* the latest */
	uint64_t attempt_ns;
};

/* After sources may have started. */
void unloading_watch(struct unloading *unloading);
void unloading_close(struct unloading *unloading);

/* To poll. It is -1 while nothing is watched. */
int unloading_fd(const struct unloading *unloading);

/* Is a program waiting to unload a module? If so, refresh, and then call the next. */
bool unloading_is_wanted(struct unloading *unloading);
void unloading_answer(struct unloading *unloading);

/* Must the paused sources stay off? Other instances of the tool take their turns after us. */
bool unloading_goes_on(const struct unloading *unloading);
