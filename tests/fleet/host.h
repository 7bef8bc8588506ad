/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Stands in for the sources of one host of a simulated fleet, and runs the real diagnosis. */
#pragma once

#include "tools/model/input/host.h"
#include "tools/model/input/sampler.h"
#include "tools/model/snapshot.h"
#include "world.h"

/* The monotonic clock of every host at the world's time 0, which is 2026-12-25 00:00 UTC. */
#define WORLD_START_NS (1000 * NS_PER_S)
#define WORLD_START_UNIX_S 1798156800

struct simulated_host {
	const struct world *world;
	const struct machine *machine;
	struct snapshot snapshot;
	struct sampler sampler;
	struct ports ports;
	struct recorder *recorder; /* or NULL */
	double time;		   /* of its latest refresh */
};

void host_start(struct simulated_host *host, const struct world *world,
		const struct machine *machine, double time);
void host_refresh(struct simulated_host *host);
void host_stop(struct simulated_host *host);

void host_describe(const struct world *world, const struct machine *machine, struct host *facts);

/* The fault for which it records nothing at its next refresh; or NULL. */
const struct fault *host_next_pause(const struct simulated_host *host);
