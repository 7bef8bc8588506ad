// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* A connection's totals, series and tenants. */
#include <sys/param.h>

#include "tools/base/memory.h"
#include "tools/views/report/gather.h"

#define MAX_HISTORY_TARGETS 16
#define MAX_HISTORY_TENANTS 4096

/* A point may be this part of the time since the recording began, or since trouble came or went. */
#define PART_OF_RECORDING (1.0 / 128)
#define PART_SINCE_CHANGE (1.0 / 16)

void gather_begin_counting(struct gathered_conn *gathered, const struct conn *conn,
			   bool began_earlier)
{
	if (!gathered)
		return;
	gathered->taken = began_earlier ? conn->totals : (struct counters){};
	gathered->failed_taken =
		began_earlier ? conn_error_counts_of(conn, EVENT_request_error) : 0;
	gathered->errors_taken = began_earlier ? conn_errors(conn) : 0;
	gathered->epoch = conn->epoch;
}

/* Returns the name as the history keeps it, or NULL if that has no room. */
static const char *add_tenant(struct breakdown *all, const char *name, const struct sums *sums)
{
	const struct breakdown_entry *entry =
		breakdown_add(all, MAX_HISTORY_TENANTS, name, sums, 0);

	if (!entry)
		breakdown_add(all, SIZE_MAX, BREAKDOWN_OTHER, sums, 0);
	return entry ? entry->name : NULL;
}

/* A command is the name of a process without its "[PID]". */
static struct text_buf tenant_name(const struct breakdown_entry *entry, enum dimension by)
{
	const char *pid = by == BY_process ? strrchr(entry->name, '[') : NULL;
	struct text_buf name;

	if (entry->pod)
		return cgroup_short_name(entry->name, entry->pod);
	text_format(name.text, sizeof(name.text), "%.*s",
		    (int)(pid ? (size_t)(pid - entry->name) : strlen(entry->name)), entry->name);
	return name;
}

/* Adds the latest gains to @all. Returns a point that has only the busiest tenant. */
static struct point add_tenants(struct breakdown *all, const struct conn *conn, enum dimension by)
{
	struct point busiest = {};

	for_each_entry(entry, &conn->breakdowns[by]) {
		float work = (float)sums_work(&entry->latest);
		const char *name =
			work ? add_tenant(all, tenant_name(entry, by).text, &entry->latest) : NULL;

		if (name && name == busiest.tenant)
			busiest.tenant_work += work;
		else if (name && work > busiest.tenant_work)
			busiest = (struct point){ .tenant = name, .tenant_work = work };
	}
	return busiest;
}

/* The root cgroup tells nothing, so there the command names the tenant. */
static struct point busiest_tenant(struct history *history, const struct conn *conn)
{
	struct point cgroup, command;

	if (conn->key.role != RDMASCOPE_CLIENT || !conn_has_caps(conn, CAP(tenants)))
		return (struct point){};
	cgroup = add_tenants(&history->cgroups, conn, BY_cgroup);
	command = add_tenants(&history->commands, conn, BY_process);
	return cgroup.tenant && !strcmp(cgroup.tenant, "/") ? command : cgroup;
}

/* NULL if there is no room. */
static struct target_history *target_of(struct conn_history *history, const struct path_to *path)
{
	struct target_history *target = history->targets;

	for (size_t i = 0; i < history->nr_targets; i++)
		if (!strcmp(target[i].target, path->target))
			return &target[i];
	if (history->nr_targets == MAX_HISTORY_TARGETS)
		return NULL;
	target = array_append(history->targets, history->nr_targets);
	*target = (struct target_history){ must(strdup(path->target)), .is_mount = path->is_mount };
	return target;
}

static struct point point_of_target(const struct conn *conn, const char *target,
				    const struct point *whole)
{
	const struct breakdown_entry *entry = breakdown_find(&conn->breakdowns[BY_target], target);
	struct sums sums = entry ? entry->latest : (struct sums){};

	return (struct point){ whole->end_ns,
			       { .seconds = whole->workload.seconds,
				 .requests = (float)sums.requests,
				 .bytes = (float)(sums.read_bytes + sums.write_bytes),
				 .errors = (float)sums.errors,
				 .timed = (float)sums.requests,
				 .duration_ns = (float)sums.duration_ns },
			       .has_pause = !sums.requests || whole->has_pause };
}

static void add_targets(struct conn_history *history, const struct conn *conn,
			const struct point *whole, double most_seconds)
{
	for (size_t i = 0; i < MIN(conn->paths.count, MAX_HISTORY_TARGETS); i++) {
		struct target_history *target = target_of(history, &conn->paths.all[i]);
		struct point point;

		if (!target || history->nr_targets == 1)
			continue;
		point = point_of_target(conn, target->target, whole);
		series_add(&target->series, &point, most_seconds);
	}
}

static struct workload workload_of(const struct counters *gains, const struct conn *conn)
{
	uint64_t timed = SUM(gains->latency);

	return (struct workload){ .requests = (float)(gains->bare_requests ?: timed),
				  .bytes = (float)SUM(gains->bytes),
				  .timed = conn_has_caps(conn, CAP(durations)) ? (float)timed : 0,
				  .duration_ns = (float)SUM(gains->duration_ns),
				  .trips = (float)SUM(gains->round_trips),
				  .trip_ns = (float)gains->round_trip_ns };
}

static double most_seconds_of(const struct gatherer *gatherer, const struct gathered_conn *gathered)
{
	double most_ns = PART_OF_RECORDING * (double)gatherer->recorded_ns;
	uint64_t calm_ns = time_before(gatherer->snapshot->time_ns, gathered->changed_ns);

	if (gathered->changed_ns)
		most_ns = MIN(most_ns, PART_SINCE_CHANGE * (double)calm_ns);
	return most_ns / NS_PER_S;
}

static void copy_info(struct conn_history *history, const struct conn_info *info)
{
	history->caps = info->caps;
	if (*info->local)
		memcpy(history->local, info->local, sizeof(history->local));
	if (*info->peer)
		memcpy(history->peer, info->peer, sizeof(history->peer));
	if (*info->device) {
		memcpy(history->device, info->device, sizeof(history->device));
		history->port = info->port;
	}
}

void gather_traffic(struct gatherer *gatherer, struct gathered_conn *gathered,
		    const struct conn *conn)
{
	uint64_t interval_ns = gatherer->snapshot->sample_interval_ns, errors;
	struct conn_history *history = gathered->history;
	struct point point = busiest_tenant(gatherer->history, conn);
	struct counters gains;

	if (gathered->epoch != conn->epoch)
		gather_begin_counting(gathered, conn, conn->source->has_older_totals);
	gains = counters_take_gains(&gathered->taken, &conn->totals);
	errors = take_gain(&gathered->errors_taken, conn_errors(conn));
	counters_add(&history->totals, &gains);
	history->errors += errors;
	history->failed +=
		take_gain(&gathered->failed_taken, conn_error_counts_of(conn, EVENT_request_error));
	history->recorded_ns += conn->closed_ns && !SUM(gains.latency) ? 0 : interval_ns;
	copy_info(history, &conn->info);

	/* The first refresh of a run has gains, and no time in which they were made. */
	if (interval_ns)
		point.workload = workload_of(&gains, conn);
	else
		point = (struct point){};
	point.end_ns = gatherer->now_ns;
	point.workload.seconds = (float)((double)interval_ns / NS_PER_S);
	point.workload.errors = (float)errors;
	point.workload.longest_ns = (float)MAX(conn->gauges.oldest_age_ns, gathered->longest_ns);
	point.has_pause = !workload_work(&point.workload) || gatherer->nr_merged;
	series_add(&history->series, &point, most_seconds_of(gatherer, gathered));
	add_targets(history, conn, &point, most_seconds_of(gatherer, gathered));
}
