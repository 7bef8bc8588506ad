/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Which events somebody has asked for. */
#pragma once

#include "tools/cli/args.h"
#include "tools/model/conn.h"

/* An event must fit each part that is given. */
struct filter {
	struct text_list conns; /* names or globs */
	uint64_t pid;
	const char *cgroup;
};

static inline bool filter_asks_for_tenant(const struct filter *filter)
{
	return filter->pid || filter->cgroup;
}

bool filter_has_conn(const struct filter *filter, const struct conn *conn);

/*
 * An event that is nobody's, such as a disconnect, passes for each tenant that is known to use the
 * connection. That needs a snapshot which keeps all breakdowns.
 */
bool filter_has_event(const struct filter *filter, const struct conn *conn,
		      const struct event *event);
