/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The columns of the tables whose items are connections. */
#pragma once

#include "tools/model/conn.h"
#include "tools/views/text/table.h"

extern const struct column live_columns[];	/* of `top` */
extern const struct column traffic_columns[];	/* totals: what was asked for */
extern const struct column transport_columns[]; /* totals: what that took */
extern const struct column followed_columns[];	/* totals of the tool's descendants */

/* The second figure of FLIGHT. NAN if it is unknown. */
double column_credits(const struct conn *conn);
double column_unacked_ns(const struct conn *conn);
