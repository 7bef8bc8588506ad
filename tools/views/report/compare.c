// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Two recordings side by side: before a change, and after it. */
#include <math.h>
#include <sys/param.h>

#include "tools/base/memory.h"
#include "tools/model/input/counters.h"
#include "tools/model/input/names.h"
#include "tools/views/report/report.h"

static double per_second(const struct report_conn *summary, uint64_t count)
{
	return summary->recorded_ns ? (double)count * NS_PER_S / (double)summary->recorded_ns : NAN;
}

static double per_request(const struct report_conn *summary, uint64_t ns)
{
	return SUM(summary->totals.latency) ? (double)ns / (double)SUM(summary->totals.latency)
					    : NAN;
}

static double quantile(const struct report_conn *summary, int percent)
{
	struct histogram histogram = {};

	histogram_add(&histogram, &summary->totals);
	return histogram_quantile_ns(&histogram, percent / 100.0);
}

#define FIGURE(function, value)                                                           \
	static double function(const struct report_conn *summary, int which)              \
	{                                                                                 \
		const struct counters *totals __attribute__((unused)) = &summary->totals; \
		return (double)(value);                                                   \
	}

FIGURE(request_rate,
       per_second(summary, totals->bare_requests ? totals->bare_requests : SUM(totals->latency)))
FIGURE(byte_rate, per_second(summary, totals->bytes[which]))
FIGURE(mean, per_request(summary, SUM(totals->duration_ns)))
FIGURE(stage, per_request(summary, totals->stage_ns[which]))
FIGURE(round_trip, SUM(totals->round_trips)
			   ? (double)totals->round_trip_ns / (double)SUM(totals->round_trips)
			   : NAN)
FIGURE(failed, summary->failed)
FIGURE(events, SUM(totals->reported) + SUM(totals->suppressed))
FIGURE(reconnects, totals->reconnects)

#define AS_STAGE_FIGURE(stage_name, help)        \
	{ .name = "  " #stage_name,              \
	  .value = stage,                        \
	  .which = RDMASCOPE_STAGE_##stage_name, \
	  .format = human_duration,              \
	  .needs = CAP(stage_##stage_name) },

static const struct figure {
	const char *name;
	double (*value)(const struct report_conn *summary, int which);
	int which;
	struct human (*format)(double value);
	uint64_t needs;
} figures[] = {
	{ .name = "requests/s",
	  .value = request_rate,
	  .format = human_count,
	  .needs = CAP(requests) },
	{ .name = "read/s",
	  .value = byte_rate,
	  .which = RDMASCOPE_OP_read,
	  .format = human_bytes,
	  .needs = CAP(bytes) },
	{ .name = "write/s",
	  .value = byte_rate,
	  .which = RDMASCOPE_OP_write,
	  .format = human_bytes,
	  .needs = CAP(bytes) },
	{ .name = "P50",
	  .value = quantile,
	  .which = 50,
	  .format = human_duration,
	  .needs = CAP(histogram) },
	{ .name = "P99",
	  .value = quantile,
	  .which = 99,
	  .format = human_duration,
	  .needs = CAP(histogram) },
	{ .name = "mean", .value = mean, .format = human_duration, .needs = CAP(durations) },
	RDMASCOPE_STAGES(AS_STAGE_FIGURE){ .name = "round trip",
					   .value = round_trip,
					   .format = human_duration,
					   .needs = CAP(round_trip) },
	{ .name = "failed", .value = failed, .format = human_count, .needs = CAP(failures) },
	{ .name = "error events", .value = events, .format = human_count, .needs = CAP(errors) },
	{ .name = "reconnects",
	  .value = reconnects,
	  .format = human_count,
	  .needs = CAP(reconnects) },
};

static double value_of(const struct figure *figure, const struct report_conn *summary)
{
	return summary && (summary->caps & figure->needs) == figure->needs
		       ? figure->value(summary, figure->which)
		       : NAN;
}

static struct text_buf change_text(double before, double after)
{
	struct text_buf text = {};

	if (before > 0 && after >= 2 * before)
		APPEND(text, "x%.1f", after / before);
	else if (before > 0 && !isnan(after))
		APPEND(text, "%+.0f%%", 100 * (after / before - 1));
	return text;
}

/* Either may be NULL. */
static void print_pair(const struct page *page, const char *subject,
		       const struct report_conn *before, const struct report_conn *after)
{
	page_print(page, STYLE_bold, "\n%s\n", subject);
	page_print(page, STYLE_dim, "   %-12s %9s %9s %8s\n", "", "BEFORE", "AFTER", "CHANGE");
	for (const struct figure *figure = figures; figure < figures + ARRAY_SIZE(figures);
	     figure++) {
		double old = value_of(figure, before), new = value_of(figure, after);

		if (!isnan(old) || !isnan(new))
			page_print(page, STYLE_plain, "   %-12s %9s %9s %8s\n", figure->name,
				   figure->format(old).text, figure->format(new).text,
				   change_text(old, new).text);
	}
}

static const struct report_conn *namesake(const struct report *report,
					  const struct report_conn *summary)
{
	const struct report_conn *found;

	HASH_FIND_STR(report->conns, summary->subject, found);
	return found;
}

/* Returns how many it has added up. Their rates add, since they ran side by side. */
static size_t sum_clients(const struct report *report, struct report_conn *all)
{
	size_t count = 0;

	*all = (struct report_conn){ .caps = UINT64_MAX };
	for_each_item(summary, report->conns) {
		if (summary->role != RDMASCOPE_CLIENT)
			continue;
		counters_add(&all->totals, &summary->totals);
		all->failed += summary->failed;
		all->caps &= summary->caps;
		all->recorded_ns = MAX(all->recorded_ns, summary->recorded_ns);
		count++;
	}
	return count;
}

static void print_period(const struct page *page, const char *label, const struct report *report)
{
	page_print(page, STYLE_plain, "%-8s", label);
	report_print_heading(page, report);
}

void report_print_comparison(const struct page *page, const struct report *one,
			     const struct report *other)
{
	const struct report *before = one->first_ns < other->first_ns ? one : other,
			    *after = before == one ? other : one;
	struct report_conn all_before, all_after;

	print_period(page, "Before:", before);
	print_period(page, "After:", after);
	/* A change may have given the connections new names, or changed their number. */
	if (sum_clients(before, &all_before) && sum_clients(after, &all_after))
		print_pair(page, "All clients together", &all_before, &all_after);
	for_each_item(summary, before->conns)
		print_pair(page, summary->subject, summary, namesake(after, summary));
	for_each_item(summary, after->conns)
		if (!namesake(before, summary))
			print_pair(page, summary->subject, NULL, summary);
}
