// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "tools/views/text/filter.h"

#include <fnmatch.h>
#include <stdlib.h>

#include "tools/model/input/labels.h"

/* The brackets of an IPv6 address mean something else in a glob. */
bool filter_has_conn(const struct filter *filter, const struct conn *conn)
{
	for (size_t i = 0; i < filter->conns.count; i++)
		if (!strcmp(filter->conns.items[i], conn->key.name) ||
		    !fnmatch(filter->conns.items[i], conn->key.name, FNM_NOESCAPE))
			return true;
	return !filter->conns.count;
}

static bool has_tenant(const struct filter *filter, const struct labels *labels)
{
	const char *cgroup = LABEL(labels, cgroup);

	return labels && (!filter->pid || filter->pid == labels->pid) &&
	       (!filter->cgroup ||
		(cgroup && cgroup_is_within(cgroup, LABEL(labels, pod), filter->cgroup)));
}

static bool is_used_by_pid(const struct conn *conn, uint64_t pid)
{
	for_each_entry(entry, &conn->breakdowns[BY_process]) {
		const char *bracket = strrchr(entry->name, '[');

		if (bracket && strtoull(bracket + 1, NULL, 10) == pid)
			return true;
	}
	return false;
}

static bool is_used_by_cgroup(const struct conn *conn, const char *cgroup)
{
	for_each_entry(entry, &conn->breakdowns[BY_cgroup])
		if (cgroup_is_within(entry->name, entry->pod, cgroup))
			return true;
	return false;
}

bool filter_has_event(const struct filter *filter, const struct conn *conn,
		      const struct event *event)
{
	if (!filter_has_conn(filter, conn))
		return false;
	if (!filter_asks_for_tenant(filter))
		return true;
	if (event->raw.cause.kind == EVENT_slow ||
	    (event->labels && event->labels->kind != TENANT_unknown))
		return has_tenant(filter, event->labels);
	return has_tenant(filter, conn->stalled) ||
	       ((!filter->pid || is_used_by_pid(conn, filter->pid)) &&
		(!filter->cgroup || is_used_by_cgroup(conn, filter->cgroup)));
}
