// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "tools/model/breakdowns.h"

#include <sys/param.h>

#include "tools/base/text.h"
#include "tools/model/input/names.h"

/* For the series that take what has no room, one for each source, target and op. */
#define SPARE_SERIES 256
#define MAX_USER_BREAKDOWN_ENTRIES 128
/* The screen wants room for who is busy now, whereas Prometheus must get to scrape a last total. */
#define ENTRY_IDLE_NS (2 * NS_PER_S)
#define SERIES_IDLE_NS CLOSED_CONN_LIFE_NS

/* No path looks like one of these, and neither does a process. */
static const char *const nobodies[] = {
	[TENANT_unknown] = "unknown", [TENANT_kernel] = "kernel", [TENANT_process] = BREAKDOWN_OTHER
};

static const char *target_of(const struct conn *conn, const struct labels *labels)
{
	if (LABEL(labels, target))
		return LABEL(labels, target);
	return conn_has_caps(conn, CAP(tenants)) || !*conn->target ? conn->key.name : conn->target;
}

static const char *label_for(const struct conn *conn, const struct labels *labels,
			     enum dimension dimension)
{
	switch (dimension) {
	case BY_target:
		return target_of(conn, labels);
	case BY_cgroup:
		return LABEL(labels, cgroup);
	case BY_user:
		return LABEL(labels, user) || labels->kind != TENANT_process
			       ? LABEL(labels, user)
			       : nobodies[TENANT_unknown];
	case BY_procedure:
		return LABEL(labels, procedure) ? LABEL(labels, procedure)
						: nobodies[TENANT_unknown];
	default:
		return NULL;
	}
}

struct breakdown_name breakdown_name(const struct conn *conn, const struct labels *labels,
				     enum dimension dimension)
{
	const char *label = label_for(conn, labels, dimension);
	struct breakdown_name name;

	if (dimension == BY_process && LABEL(labels, comm))
		text_format(name.text, sizeof(name.text), "%s[%u]", LABEL(labels, comm),
			    labels->pid);
	else
		text_copy(name.text, sizeof(name.text), label ? label : nobodies[labels->kind]);
	return name;
}

bool breakdown_is_kept(const struct snapshot *snapshot, const struct conn *conn,
		       enum dimension dimension)
{
	if (dimension == BY_procedure)
		return true;
	return snapshot->keeps_all_breakdowns &&
	       (dimension == BY_target || conn->key.role == RDMASCOPE_CLIENT);
}

static struct breakdown_entry *add_series(struct snapshot *snapshot, size_t most,
					  const char *const *parts, const struct sums *gains)
{
	char name[2 * sizeof(struct breakdown_name) + 64];

	text_format(name, sizeof(name),
		    "%s" SERIES_SEPARATOR "%s" SERIES_SEPARATOR "%s" SERIES_SEPARATOR "%s",
		    parts[0], parts[1], parts[2], parts[3]);
	return breakdown_add(&snapshot->cgroup_series, most, name, gains, snapshot->time_ns);
}

/* On Kubernetes a mount point holds the pod's id, so there is no end to the targets either. */
static void add_to_series(struct snapshot *snapshot, const struct conn *conn,
			  const struct labels *labels, enum rdmascope_op op,
			  const struct sums *gains)
{
	struct breakdown_name cgroup = breakdown_name(conn, labels, BY_cgroup);
	const char *target = LABEL(labels, target) ? LABEL(labels, target) : "";
	const char *parts[] = { conn->source->name, target, cgroup.text, op_names[op] };
	/* A program chooses its own target, so its user gets only half of the room. */
	size_t most = conn->key.uid ? MAX_CGROUP_SERIES / 2 : MAX_CGROUP_SERIES;
	struct breakdown_entry *entry = add_series(snapshot, most, parts, gains);

	if (entry) {
		entry_name_pod(entry, LABEL(labels, pod));
		return;
	}
	parts[2] = BREAKDOWN_OTHER;
	if (add_series(snapshot, most + SPARE_SERIES, parts, gains))
		return;
	parts[1] = BREAKDOWN_OTHER;
	add_series(snapshot, SIZE_MAX, parts, gains);
}

static size_t max_entries_of(const struct conn *conn)
{
	return conn->key.uid ? MAX_USER_BREAKDOWN_ENTRIES : MAX_BREAKDOWN_ENTRIES;
}

void breakdowns_add(struct snapshot *snapshot, struct conn *conn, const struct labels *labels,
		    enum rdmascope_op op, const struct usage *usage)
{
	struct sums gains = sums_of(usage, op);
	uint64_t now = snapshot->time_ns;

	for (int by = BY_conn + 1; by < NR_DIMENSIONS; by++)
		if (breakdown_is_kept(snapshot, conn, by) &&
		    !breakdown_add(&conn->breakdowns[by], max_entries_of(conn),
				   breakdown_name(conn, labels, by).text, &gains, now))
			breakdown_add(&conn->breakdowns[by], SIZE_MAX, BREAKDOWN_OTHER, &gains,
				      now);
	if (LABEL(labels, pod) && LABEL(labels, cgroup))
		entry_name_pod(breakdown_find(&conn->breakdowns[BY_cgroup], LABEL(labels, cgroup)),
			       LABEL(labels, pod));
	if (snapshot->keeps_cgroup_series && conn_has_caps(conn, CAP(tenants)))
		add_to_series(snapshot, conn, labels, op, &gains);
	if (labels->is_followed)
		sums_add(&conn->followed, &gains);
}

static uint64_t ago(const struct snapshot *snapshot, uint64_t ns)
{
	return snapshot->time_ns - MIN(snapshot->time_ns, ns);
}

/* A series that goes is not added to the others, which Prometheus would take for traffic. */
void breakdowns_make_room(struct snapshot *snapshot)
{
	if (!snapshot->keeps_closed_conns)
		breakdown_make_room(&snapshot->cgroup_series, MAX_CGROUP_SERIES,
				    ago(snapshot, SERIES_IDLE_NS), false);
	for_each_conn(conn, snapshot)
		for (int by = BY_target; snapshot->keeps_all_breakdowns && by < NR_DIMENSIONS; by++)
			if (by != BY_procedure)
				breakdown_make_room(&conn->breakdowns[by], max_entries_of(conn),
						    ago(snapshot, ENTRY_IDLE_NS), true);
}
