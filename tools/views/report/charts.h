/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The data of the page's charts, in the form that page.js describes. */
#pragma once

#include "tools/base/json.h"
#include "tools/views/report/figures.h"

/* The whole period, with a line for each of the worst connections. */
struct json_object *charts_of_fleet(const struct fleet *fleet, const struct conn_set *ranked);

struct json_object *charts_of_incident(const struct fleet *fleet,
				       const struct fleet_incident *incident,
				       const struct conn_set *conns);

/* Both over the time since their starts. */
struct json_object *charts_of_comparison(const struct fleet *before, const struct fleet *after);
