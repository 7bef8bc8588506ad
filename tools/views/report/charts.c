// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "tools/views/report/charts.h"

#include <math.h>
#include <sys/param.h>

#include "tools/base/memory.h"
#include "tools/model/incidents.h"

#define OVERVIEW_STEPS 960
#define CLOSE_UP_STEPS 120
#define MOST_LINES 6
#define MOST_BANDS 1000
#define LEAST_MARGIN_NS (30 * NS_PER_S)

struct axis {
	uint64_t start_ns, step_ns;
	size_t count;
};

struct chart_line {
	struct text_buf name;
	struct conn_set conns;
	uint64_t start_ns;
};

static uint64_t interval_of(const struct fleet *fleet)
{
	uint64_t interval_ns = NS_PER_MS;

	for_each_host(history, fleet)
		interval_ns = MAX(interval_ns, history->interval_ns);
	return interval_ns;
}

static struct axis axis_of(uint64_t from_ns, uint64_t to_ns, uint64_t interval_ns, size_t most)
{
	uint64_t length_ns = MAX(time_before(to_ns, from_ns), 1);
	size_t count = MIN(MAX(length_ns / interval_ns, 1), most);

	return (struct axis){ from_ns, MAX(length_ns / count, 1), count };
}

static void append(struct json_object *list, struct json_object *item)
{
	json_object_array_add(list, item);
}

/* Three digits are all that the page shows. */
static struct json_object *number_of(double value)
{
	char digits[32];

	text_format(digits, sizeof(digits), "%.3g", value);
	return isfinite(value) ? must(json_object_new_double_s(value, digits)) : NULL;
}

static double milliseconds(uint64_t ns)
{
	return round((double)ns / NS_PER_MS);
}

/* Returns a bit for each figure that is known at some time. */
static unsigned int add_line(struct json_object *const *charts, const struct chart_line *line,
			     const struct axis *axis)
{
	struct json_object *values[NR_FIGURES];
	unsigned int known = 0;

	for (int i = 0; i < NR_FIGURES; i++) {
		values[i] = must(json_object_new_array());
		append(json_member(charts[i], "lines", json_type_array), values[i]);
	}
	for (size_t step = 0; step < axis->count; step++) {
		uint64_t from_ns = line->start_ns + step * axis->step_ns;
		struct figures figures = figures_of(&line->conns, from_ns, from_ns + axis->step_ns);

		for (int i = 0; i < NR_FIGURES; i++) {
			append(values[i], number_of(figures.values[i]));
			known |= (unsigned int)!isnan(figures.values[i]) << i;
		}
	}
	return known;
}

/* It has a chart for each of the @wanted figures that is known. */
static struct json_object *charts_of(const struct axis *axis, const struct chart_line *lines,
				     size_t count, unsigned int wanted)
{
	struct json_object *group = json_new(), *charts[NR_FIGURES];
	struct json_object *names = json_put_list(group, "names"),
			   *list = json_put_list(group, "charts");
	unsigned int known = 0;

	json_put_count(group, "start", (uint64_t)milliseconds(axis->start_ns));
	json_put_number(group, "step", (double)axis->step_ns / NS_PER_MS);
	json_put_list(group, "bands");
	for (int i = 0; i < NR_FIGURES; i++) {
		charts[i] = json_new();
		json_put_text(charts[i], "title", figure_kinds[i].title);
		json_put_text(charts[i], "unit", figure_kinds[i].unit);
		json_put_list(charts[i], "lines");
	}
	for (size_t i = 0; i < count; i++) {
		append(names, must(json_object_new_string(lines[i].name.text)));
		known |= add_line(charts, &lines[i], axis);
	}
	for (int i = 0; i < NR_FIGURES; i++) {
		if ((known & wanted) >> i & 1)
			append(list, charts[i]);
		else
			json_object_put(charts[i]);
	}
	return group;
}

/* The axis is in the time zone of the report's text, whatever that of the browser. */
static void add_zone(struct json_object *group, uint64_t time_ns)
{
	time_t seconds = (time_t)(time_ns / NS_PER_S);
	struct tm local = {};

	localtime_r(&seconds, &local);
	json_put_number(group, "zone", 1000.0 * (double)local.tm_gmtoff);
}

static void add_band(struct json_object *group, const char *kind, uint64_t from_ns, uint64_t to_ns,
		     size_t incident)
{
	struct json_object *bands = json_member(group, "bands", json_type_array), *band;

	if (json_length(bands) == MOST_BANDS)
		return;
	band = json_new();
	json_put_text(band, "kind", kind);
	json_put_count(band, "from", (uint64_t)milliseconds(from_ns));
	json_put_count(band, "to", (uint64_t)milliseconds(to_ns));
	json_put_count(band, "incident", incident);
	append(bands, band);
}

static void add_incident_band(struct json_object *group, const struct fleet_incident *incident,
			      size_t number)
{
	add_band(group, severity_names[incident->severity], incident->start_ns, incident->end_ns,
		 number);
}

static bool is_recorded(const struct fleet *fleet, uint64_t time_ns)
{
	for_each_host(history, fleet)
		if (history_covers(history, time_ns))
			return true;
	return false;
}

/* Where no host at all was recorded. */
static void add_gap_bands(struct json_object *group, const struct fleet *fleet,
			  const struct axis *axis)
{
	uint64_t from_ns = 0;

	for (size_t step = 0; step <= axis->count; step++) {
		uint64_t time_ns = axis->start_ns + step * axis->step_ns;
		bool is_gap =
			step < axis->count && !is_recorded(fleet, time_ns + axis->step_ns / 2);

		if (from_ns && !is_gap)
			add_band(group, "gap", from_ns, time_ns, 0);
		from_ns = is_gap ? from_ns ?: time_ns : 0;
	}
}

static struct chart_line line_of(const struct fleet *fleet, const struct conn_history **conn)
{
	struct chart_line line = { .conns = { conn, 1 }, .start_ns = fleet->first_ns };

	if (fleet->nr_hosts > 1)
		APPEND(line.name, "%s: ", (*conn)->history->host.name);
	APPEND(line.name, "%s", (*conn)->subject);
	return line;
}

/* A request passes both ends, so servers count only if there is no client. For free(). */
static struct conn_set one_side_of(const struct conn_set *conns)
{
	struct conn_set side = {};

	for (int role = RDMASCOPE_CLIENT; role < RDMASCOPE_NR_ROLES && !side.count; role++)
		for (size_t i = 0; i < conns->count; i++)
			if ((int)conns->all[i]->role == role)
				*array_append(side.all, side.count) = conns->all[i];
	return side;
}

struct json_object *charts_of_fleet(const struct fleet *fleet, const struct conn_set *ranked)
{
	struct axis axis =
		axis_of(fleet->first_ns, fleet->last_ns, interval_of(fleet), OVERVIEW_STEPS);
	struct conn_set conns = one_side_of(ranked);
	struct chart_line lines[MOST_LINES];
	size_t count = MIN(conns.count, MOST_LINES);
	struct json_object *group;

	for (size_t i = 0; i < count; i++)
		lines[i] = line_of(fleet, &conns.all[i]);
	if (conns.count > MOST_LINES) {
		struct chart_line *rest = &lines[MOST_LINES - 1];

		rest->conns.count = conns.count - (MOST_LINES - 1);
		text_format(rest->name.text, sizeof(rest->name.text), "the other %zu together",
			    rest->conns.count);
	}
	group = charts_of(&axis, lines, count, ~0U);
	add_zone(group, fleet->last_ns);
	add_gap_bands(group, fleet, &axis);
	for (size_t i = 0; i < fleet->nr_incidents; i++)
		add_incident_band(group, &fleet->incidents[i], i + 1);
	free(conns.all);
	return group;
}

struct json_object *charts_of_incident(const struct fleet *fleet,
				       const struct fleet_incident *incident,
				       const struct conn_set *conns)
{
	uint64_t margin_ns =
		MAX(time_before(incident->end_ns, incident->start_ns) / 2, LEAST_MARGIN_NS);
	struct axis axis = axis_of(MAX(time_before(incident->start_ns, margin_ns), fleet->first_ns),
				   MIN(incident->end_ns + margin_ns, fleet->last_ns),
				   interval_of(fleet), CLOSE_UP_STEPS);
	enum figure harm = incident->harm == HARM_errors || incident->harm == HARM_outage
				   ? FIGURE_errors
			   : incident->harm == HARM_stall ? FIGURE_longest
							  : FIGURE_round_trip;
	struct chart_line line = { .conns = *conns, .start_ns = axis.start_ns };
	struct json_object *group;

	APPEND(line.name, "the %zu connection%s in trouble", conns->count, plural(conns->count));
	group = charts_of(&axis, &line, 1, 1U << harm | 1U << FIGURE_mean | 1U << FIGURE_requests);
	add_zone(group, incident->start_ns);
	add_gap_bands(group, fleet, &axis);
	add_incident_band(group, incident, 0);
	return group;
}

static struct chart_line line_of_all(const struct fleet *fleet, const char *name)
{
	struct conn_set ranked = conns_ranked(fleet);
	struct chart_line line = { .conns = one_side_of(&ranked), .start_ns = fleet->first_ns };

	APPEND(line.name, "%s", name);
	free(ranked.all);
	return line;
}

struct json_object *charts_of_comparison(const struct fleet *before, const struct fleet *after)
{
	struct axis axis = axis_of(0,
				   MAX(time_before(before->last_ns, before->first_ns),
				       time_before(after->last_ns, after->first_ns)),
				   MAX(interval_of(before), interval_of(after)), OVERVIEW_STEPS);
	struct chart_line lines[] = { line_of_all(before, "before"), line_of_all(after, "after") };
	struct json_object *group = charts_of(&axis, lines, ARRAY_SIZE(lines), ~0U);

	json_put_number(group, "zone", 0);
	free(lines[0].conns.all);
	free(lines[1].conns.all);
	return group;
}
