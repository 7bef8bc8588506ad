// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "tools/views/report/figures.h"

#include <math.h>

#include "tools/base/memory.h"

const struct figure_kind figure_kinds[NR_FIGURES] = {
	[FIGURE_longest] = { "Longest wait", "ns", human_duration },
	[FIGURE_errors] = { "Errors", "count", human_count },
	[FIGURE_mean] = { "Mean latency", "ns", human_duration },
	[FIGURE_round_trip] = { "Round trip", "ns", human_duration },
	[FIGURE_requests] = { "Requests/s", "count", human_count },
	[FIGURE_bytes] = { "Bytes/s", "bytes", human_bytes },
};

static int compare_conns(const void *item_a, const void *item_b)
{
	const struct conn_history *a = *(const struct conn_history *const *)item_a,
				  *b = *(const struct conn_history *const *)item_b;

	return FIRST_ORDER(COMPARE(b->severity, a->severity), COMPARE(a->role, b->role),
			   COMPARE(b->errors, a->errors), COMPARE(b->trouble_ns, a->trouble_ns),
			   COMPARE(SUM(b->totals.latency), SUM(a->totals.latency)),
			   strverscmp(a->history->host.name, b->history->host.name),
			   strverscmp(a->subject, b->subject));
}

struct conn_set conns_ranked(const struct fleet *fleet)
{
	struct conn_set conns = {};

	for_each_host(history, fleet)
		for_each_item(conn, history->conns)
			*array_append(conns.all, conns.count) = conn;
	if (conns.all)
		qsort(conns.all, conns.count, sizeof(struct conn_history *), compare_conns);
	return conns;
}

struct conn_set conns_of_incident(const struct fleet_incident *incident)
{
	struct conn_set conns = {};
	size_t kept = 0;

	for (size_t i = 0; i < incident->nr_members; i++) {
		const struct conn_history *conn = incident->members[i]->conn;

		if (conn && (!conns.count || conn->role == conns.all[0]->role))
			*array_append(conns.all, conns.count) = conn;
	}
	if (!conns.all)
		return conns;
	qsort(conns.all, conns.count, sizeof(struct conn_history *), compare_conns);
	for (size_t i = 0; i < conns.count; i++)
		if (!kept || conns.all[i] != conns.all[kept - 1])
			conns.all[kept++] = conns.all[i];
	conns.count = kept;
	return conns;
}

static void add_known(double *sum, double value, bool is_known)
{
	if (is_known)
		*sum = isnan(*sum) ? value : *sum + value;
}

/* Rates add, since the connections run side by side. */
static void add_conn(struct figures *figures, const struct workload *workload, uint64_t caps)
{
	double *values = figures->values;

	add_known(&values[FIGURE_requests], workload->requests / workload->seconds,
		  caps & CAP(requests));
	add_known(&values[FIGURE_bytes], workload->bytes / workload->seconds, caps & CAP(bytes));
	add_known(&values[FIGURE_errors], workload->errors,
		  caps & CAP(errors) || workload->errors > 0);
	if (caps & CAP(age))
		values[FIGURE_longest] = fmax(values[FIGURE_longest], workload->longest_ns);
}

struct figures figures_of(const struct conn_set *conns, uint64_t from_ns, uint64_t to_ns)
{
	struct workload all = {};
	struct figures figures;

	for (int i = 0; i < NR_FIGURES; i++)
		figures.values[i] = NAN;
	for (size_t i = 0; i < conns->count; i++) {
		struct workload workload = series_sum(&conns->all[i]->series, from_ns, to_ns);

		if (workload.seconds <= 0)
			continue;
		add_conn(&figures, &workload, conns->all[i]->caps);
		workload_add(&all, &workload, 1);
	}
	figures.values[FIGURE_mean] = workload_mean_ns(&all);
	if (all.trips > 0)
		figures.values[FIGURE_round_trip] = all.trip_ns / all.trips;
	return figures;
}
