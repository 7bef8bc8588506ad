/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The figures of a set of connections in any period, for the tables and the charts alike. */
#pragma once

#include "tools/base/units.h"
#include "tools/model/fleet/fleet.h"

struct conn_set {
	const struct conn_history **all;
	size_t count;
};

/* The worst first, and then the busiest. For free(). */
struct conn_set conns_ranked(const struct fleet *fleet);

/* Those of its clients; or, if no client has recorded it, of its servers. For free(). */
struct conn_set conns_of_incident(const struct fleet_incident *incident);

enum figure {
	FIGURE_longest,
	FIGURE_errors,
	FIGURE_mean,
	FIGURE_round_trip,
	FIGURE_requests,
	FIGURE_bytes,
	NR_FIGURES
};

extern const struct figure_kind {
	const char *title;
	const char *unit; /* as page.js knows it */
	struct human (*format)(double value);
} figure_kinds[NR_FIGURES];

/* Each is NAN if it is not known. */
struct figures {
	double values[NR_FIGURES];
};

struct figures figures_of(const struct conn_set *conns, uint64_t from_ns, uint64_t to_ns);
