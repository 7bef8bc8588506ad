// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "tools/model/fleet/history.h"

#include "tools/base/memory.h"

struct shift {
	uint64_t since_ns;
	int64_t by_ns;
};

/* 0 stands for no time at all. */
static void shift_time(uint64_t *time_ns, struct shift shift)
{
	if (*time_ns && *time_ns >= shift.since_ns)
		*time_ns += (uint64_t)shift.by_ns;
}

static void shift_series(struct series *series, struct shift shift)
{
	for (size_t i = 0; i < series->count; i++)
		shift_time(&series->points[i].end_ns, shift);
}

/* An incident may have begun before its first refresh, and moves as a whole. */
static void shift_incident(struct host_incident *incident, struct shift shift)
{
	if (incident->seen_ns < shift.since_ns)
		return;
	shift.since_ns = 0;
	shift_time(&incident->start_ns, shift);
	shift_time(&incident->end_ns, shift);
	shift_time(&incident->seen_ns, shift);
}

void history_shift(struct history *history, uint64_t since_ns, int64_t by_ns)
{
	const struct shift shift = { since_ns, by_ns };

	shift_time(&history->first_ns, shift);
	shift_time(&history->last_ns, shift);
	for_each_item(conn, history->conns) {
		shift_series(&conn->series, shift);
		for (size_t i = 0; i < conn->nr_targets; i++)
			shift_series(&conn->targets[i].series, shift);
	}
	for (size_t i = 0; i < history->nr_incidents; i++)
		shift_incident(history->incidents[i], shift);
	for (size_t i = 0; i < history->nr_gaps; i++) {
		shift_time(&history->gaps[i].from_ns, shift);
		shift_time(&history->gaps[i].to_ns, shift);
	}
	for (size_t i = 0; i < history->nr_steps; i++)
		shift_time(&history->steps[i].time_ns, shift);
	for (size_t i = 0; i < history->nr_requests; i++)
		shift_time(&history->requests[i].end_ns, shift);
}

bool history_covers(const struct history *history, uint64_t time_ns)
{
	for (size_t i = 0; i < history->nr_gaps; i++)
		if (history->gaps[i].from_ns < time_ns && time_ns < history->gaps[i].to_ns)
			return false;
	return history->first_ns <= time_ns && time_ns <= history->last_ns;
}

void host_incident_free(struct host_incident *incident)
{
	free(incident->subject);
	free(incident->verdict);
	free(incident->place);
	free(incident->first_cause);
	free(incident->waiting);
	free(incident->stalled_target);
	free(incident->advice);
	lines_clear(&incident->verdicts);
	lines_clear(&incident->events);
	lines_clear(&incident->other_end);
	breakdown_clear(&incident->processes);
	breakdown_clear(&incident->cgroups);
	breakdown_clear(&incident->port_counters);
	free(incident);
}

static void free_conn(struct conn_history *conn)
{
	for (size_t i = 0; i < conn->nr_targets; i++) {
		free(conn->targets[i].target);
		free(conn->targets[i].series.points);
	}
	free(conn->targets);
	free(conn->series.points);
	free(conn->subject);
	free(conn->name);
	free(conn);
}

void history_clear(struct history *history)
{
	hash_clear(history->conns, free_conn);
	for (size_t i = 0; i < history->nr_incidents; i++)
		host_incident_free(history->incidents[i]);
	free(history->incidents);
	free(history->gaps);
	free(history->steps);
	free(history->requests);
	lines_clear(&history->notices);
	breakdown_clear(&history->cgroups);
	breakdown_clear(&history->commands);
	host_clear(&history->host);
	*history = (struct history){};
}
