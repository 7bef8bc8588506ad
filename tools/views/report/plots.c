// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* The page's charts. They share one time axis, on which the incidents and the gaps are shaded. */
#include <math.h>
#include <sys/param.h>

#include "tools/base/memory.h"
#include "tools/base/units.h"
#include "tools/cli/times.h"
#include "tools/views/report/report.h"

#define WIDTH 1000
#define LEFT 64
#define RIGHT (WIDTH - 30)
#define TOP 22
#define BOTTOM 102
#define HEIGHT 124
#define MOST_TICKS 8
#define LABEL_ROOM 16

/* Okabe and Ito's, which people who are colour-blind can tell apart. */
static const char *const colours[] = { "#0072b2", "#d55e00", "#009e73", "#cc79a7",
				       "#e69f00", "#56b4e9", "#000000" };

struct plot {
	FILE *out;
	const struct report *reports;
	size_t nr_reports;
	double first_ns, last_ns;
	struct curve {
		const struct report *report;
		const struct report_conn *summary;
	} curves[ARRAY_SIZE(colours)];
	size_t nr_curves, nr_conns;
};

static double ratio(double amount, double whole)
{
	return whole > 0 ? amount / whole : NAN;
}

#define MEASURE(function, value)                      \
	static double function(const struct bin *bin) \
	{                                             \
		return value;                         \
	}

MEASURE(requests, ratio(bin->requests, bin->seconds))
MEASURE(bytes, ratio(bin->bytes, bin->seconds))
MEASURE(latency, ratio(bin->duration_ns, bin->requests))
MEASURE(round_trip, ratio(bin->trip_ns, bin->trips))
MEASURE(oldest, bin->oldest_ns)
MEASURE(errors, ratio(bin->errors, bin->seconds))

static const struct chart {
	const char *title;
	double (*value)(const struct bin *bin);
	struct human (*format)(double value);
	uint64_t needs;
	bool is_logarithmic; /* or else one stall would flatten all the rest */
} charts[] = {
	{ .title = "Requests a second",
	  .value = requests,
	  .format = human_count,
	  .needs = CAP(durations) },
	{ .title = "Payload a second", .value = bytes, .format = human_bytes, .needs = CAP(bytes) },
	{ .title = "Mean latency (logarithmic)",
	  .value = latency,
	  .format = human_duration,
	  .needs = CAP(durations),
	  .is_logarithmic = true },
	{ .title = "The fabric's round trip (logarithmic)",
	  .value = round_trip,
	  .format = human_duration,
	  .needs = CAP(round_trip),
	  .is_logarithmic = true },
	{ .title = "Oldest request in flight",
	  .value = oldest,
	  .format = human_duration,
	  .needs = CAP(age) },
	{ .title = "Error events a second",
	  .value = errors,
	  .format = human_count,
	  .needs = CAP(errors) },
};

static bool is_more_telling(const struct report_conn *a, const struct report_conn *b)
{
	return a->had_trouble == b->had_trouble ? SUM(a->totals.latency) > SUM(b->totals.latency)
						: a->had_trouble;
}

static void consider_curve(struct plot *plot, struct curve curve)
{
	size_t at = plot->nr_curves;

	plot->nr_conns++;
	if (!curve.summary->bins)
		return;
	plot->nr_curves = MIN(plot->nr_curves + 1, ARRAY_SIZE(plot->curves));
	for (; at && is_more_telling(curve.summary, plot->curves[at - 1].summary); at--)
		if (at < plot->nr_curves)
			plot->curves[at] = plot->curves[at - 1];
	if (at < plot->nr_curves)
		plot->curves[at] = curve;
}

static double on_first_clock(const struct report *report, double time_ns)
{
	return time_ns - (double)report->clock_lead_ns;
}

static double x_of(const struct plot *plot, double time_ns)
{
	return LEFT +
	       (RIGHT - LEFT) *
		       fmin(fmax((time_ns - plot->first_ns) / (plot->last_ns - plot->first_ns), 0),
			    1);
}

static double value_in(const struct chart *chart, const struct report_conn *summary, int bin)
{
	bool is_known =
		(summary->caps & chart->needs) == chart->needs && summary->bins[bin].seconds > 0;
	double value = is_known ? chart->value(&summary->bins[bin]) : NAN;

	return chart->is_logarithmic && !isnan(value) ? log10(fmax(value, 1)) : value;
}

struct range {
	double low, high;
};

/* Its high end is NAN if there is nothing to draw. */
static struct range range_of(const struct plot *plot, const struct chart *chart)
{
	struct range range = { NAN, NAN };

	for (size_t i = 0; i < plot->nr_curves * REPORT_BINS; i++) {
		double value = value_in(chart, plot->curves[i / REPORT_BINS].summary,
					(int)(i % REPORT_BINS));

		range = (struct range){ fmin(range.low, value), fmax(range.high, value) };
	}
	if (chart->is_logarithmic)
		return (struct range){ floor(range.low), floor(range.high) + 1 };
	return (struct range){ 0, range.high == 0 ? 1 : range.high };
}

/* Each stretch begins with a dash, so that a point alone shows too. */
static void draw_curve(const struct plot *plot, const struct chart *chart, struct range range,
		       size_t index)
{
	const struct curve *curve = &plot->curves[index];
	double first_ns = (double)curve->report->first_ns,
	       span_ns = (double)curve->report->last_ns - first_ns;
	bool is_lifted = true;

	fprintf(plot->out, "<path class=\"series\" stroke=\"%s\" d=\"", colours[index]);
	for (int bin = 0; bin < REPORT_BINS; bin++) {
		double value = value_in(chart, curve->summary, bin);

		is_lifted |= curve->summary->bins[bin].follows_gap ||
			     (isnan(value) && curve->summary->bins[bin].seconds > 0);
		if (isnan(value))
			continue;
		fprintf(plot->out, "%c%.1f %.1f%s", is_lifted ? 'M' : 'L',
			x_of(plot, on_first_clock(curve->report,
						  first_ns + span_ns * (bin + 0.5) / REPORT_BINS)),
			BOTTOM - (BOTTOM - TOP) * (value - range.low) / (range.high - range.low),
			is_lifted ? "m-1 0h2" : "");
		is_lifted = false;
	}
	fputs("\"/>\n", plot->out);
}

static void draw_time_axis(const struct plot *plot)
{
	static const int steps_s[] = { 1,   2,	 5,    10,   30,   60,	  120,
				       300, 600, 1800, 3600, 7200, 21600, 43200 };
	double span_s = (plot->last_ns - plot->first_ns) / NS_PER_S,
	       step_s = ceil(span_s / MOST_TICKS / 86400) * 86400;
	double first_s;

	for (size_t i = ARRAY_SIZE(steps_s); i-- && span_s / steps_s[i] <= MOST_TICKS;)
		step_s = steps_s[i];
	first_s = ceil(plot->first_ns / NS_PER_S / step_s) * step_s;
	for (int i = 0; i <= MOST_TICKS && (first_s + i * step_s) * NS_PER_S <= plot->last_ns;
	     i++) {
		double time_ns = (first_s + i * step_s) * NS_PER_S, x = x_of(plot, time_ns);
		struct date_text date = date_text((uint64_t)fmin(fmax(time_ns, 0), 1e19));

		fprintf(plot->out,
			"<path class=\"grid\" d=\"M%.1f %dV%d\"/><text x=\"%.1f\" y=\"%d\" "
			"text-anchor=\"middle\">%.*s</text>\n",
			x, TOP, BOTTOM, x, BOTTOM + 15, span_s > 86400 ? 11 : 8,
			date.text + strlen(span_s > 86400 ? "2026-" : "2026-12-25 "));
	}
}

static double from_x(const struct plot *plot, const struct report *report,
		     const struct report_entry *entry)
{
	return x_of(plot, on_first_clock(report, (double)entry->from_ns));
}

/* Incidents that would be drawn on top of each other are one band. */
static void shade_entries(const struct plot *plot, const struct report *report)
{
	double shaded_to = 0;

	for (size_t i = 0; i < report->nr_entries; i++) {
		const struct report_entry *entry = report->entries[i];
		double from = from_x(plot, report, entry);
		double to = entry->to_ns ? x_of(plot, on_first_clock(report, (double)entry->to_ns))
					 : RIGHT;

		to = fmax(to, from + 1);
		if (entry->subject) {
			from = fmax(from, shaded_to);
			shaded_to = fmax(to, shaded_to);
		}
		if (to > from)
			fprintf(plot->out,
				"<rect class=\"%s\" x=\"%.1f\" y=\"%d\" width=\"%.1f\" "
				"height=\"%d\"/>\n",
				entry->subject ? "incident" : "gap", from, TOP, to - from,
				BOTTOM - TOP);
	}
}

static void draw_chart(const struct plot *plot, const struct chart *chart)
{
	struct range range = range_of(plot, chart);

	if (isnan(range.high))
		return;
	fprintf(plot->out,
		"<svg viewBox=\"0 0 %d %d\" role=\"img\"><text class=\"title\" x=\"%d\" "
		"y=\"15\">%s</text>\n",
		WIDTH, HEIGHT, LEFT, chart->title);
	for (int half = 0; half <= 2; half++) {
		double value = range.low + (range.high - range.low) * half / 2;
		int y = BOTTOM - (BOTTOM - TOP) * half / 2;

		fprintf(plot->out,
			"<path class=\"grid\" d=\"M%d %dH%d\"/><text x=\"%d\" y=\"%d\" "
			"text-anchor=\"end\">%s</text>\n",
			LEFT, y, RIGHT, LEFT - 6, y + 4,
			chart->format(chart->is_logarithmic ? pow(10, value) : value).text);
	}
	draw_time_axis(plot);
	for (size_t i = 0; i < plot->nr_reports; i++)
		shade_entries(plot, &plot->reports[i]);
	for (size_t i = plot->nr_curves; i--;)
		draw_curve(plot, chart, range, i);
	fputs("</svg>\n", plot->out);
}

/* The number of each incident, where there is room for it, as a link to its text. */
static void draw_numbers(const struct plot *plot, size_t index)
{
	const struct report *report = &plot->reports[index];
	double free_from = 0;
	size_t number = 0;

	fprintf(plot->out,
		"<svg viewBox=\"0 0 %d 34\"><text class=\"title\" x=\"%d\" y=\"13\">Incidents on ",
		WIDTH, LEFT);
	html_put_text(plot->out, report->host->name);
	fputs("</text>\n", plot->out);
	for (size_t i = 0; i < report->nr_entries; i++) {
		double x = from_x(plot, report, report->entries[i]);

		number += report->entries[i]->subject != NULL;
		if (!report->entries[i]->subject || x < free_from)
			continue;
		fprintf(plot->out,
			"<a href=\"#" ENTRY_ANCHOR "\"><text x=\"%.1f\" y=\"29\">%zu</text></a>\n",
			index, i, x, number);
		free_from = x + LABEL_ROOM * (number > 99 ? 2 : 1);
	}
	fputs("</svg>\n", plot->out);
}

static void write_legend(const struct plot *plot)
{
	fputs("<ul class=\"legend\">\n", plot->out);
	for (size_t i = 0; i < plot->nr_curves; i++) {
		fprintf(plot->out, "<li><b style=\"color: %s\">&#9644;</b> ", colours[i]);
		html_put_text(plot->out, plot->curves[i].summary->subject);
		fputs(plot->nr_reports > 1 ? " on " : "", plot->out);
		html_put_text(plot->out,
			      plot->nr_reports > 1 ? plot->curves[i].report->host->name : "");
		fputs("</li>\n", plot->out);
	}
	if (plot->nr_conns > plot->nr_curves)
		fprintf(plot->out, "<li class=\"dim\">%zu more connections are not drawn</li>\n",
			plot->nr_conns - plot->nr_curves);
	fputs("</ul>\n", plot->out);
}

void report_write_charts(FILE *out, const struct report *reports, size_t count)
{
	struct plot plot = {
		.out = out, .reports = reports, .nr_reports = count, .first_ns = INFINITY
	};

	for (const struct report *report = reports; report < reports + count; report++) {
		plot.first_ns =
			fmin(plot.first_ns, on_first_clock(report, (double)report->first_ns));
		plot.last_ns = fmax(plot.last_ns, on_first_clock(report, (double)report->last_ns));
		for_each_item(summary, report->conns)
			consider_curve(&plot, (struct curve){ report, summary });
	}
	plot.last_ns = fmax(plot.last_ns, plot.first_ns + NS_PER_S);
	write_legend(&plot);
	for (size_t i = 0; i < count; i++)
		if (reports[i].nr_entries)
			draw_numbers(&plot, i);
	for (size_t i = 0; i < ARRAY_SIZE(charts); i++)
		draw_chart(&plot, &charts[i]);
}
