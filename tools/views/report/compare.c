// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Two recordings side by side: before a change, and after it. */
#include <math.h>
#include <sys/param.h>

#include "tools/base/memory.h"
#include "tools/cli/times.h"
#include "tools/model/counters.h"
#include "tools/model/names.h"
#include "tools/views/report/report.h"

static double per_second(const struct story_conn *conn, uint64_t count)
{
	return conn->recorded_ns ? (double)count * NS_PER_S / (double)conn->recorded_ns : NAN;
}

static double per_request(const struct story_conn *conn, uint64_t ns)
{
	return SUM(conn->totals.latency) ? (double)ns / (double)SUM(conn->totals.latency) : NAN;
}

static double quantile(const struct story_conn *conn, int percent)
{
	struct histogram histogram = {};

	histogram_add(&histogram, &conn->totals);
	return histogram_quantile_ns(&histogram, percent / 100.0);
}

#define FIGURE(function, value)                                                        \
	static double function(const struct story_conn *conn, int which)               \
	{                                                                              \
		const struct counters *totals __attribute__((unused)) = &conn->totals; \
		return (double)(value);                                                \
	}

FIGURE(request_rate,
       per_second(conn, totals->bare_requests ? totals->bare_requests : SUM(totals->latency)))
FIGURE(byte_rate, per_second(conn, totals->bytes[which]))
FIGURE(mean, per_request(conn, SUM(totals->duration_ns)))
FIGURE(stage, per_request(conn, totals->stage_ns[which]))
FIGURE(round_trip, SUM(totals->round_trips)
			   ? (double)totals->round_trip_ns / (double)SUM(totals->round_trips)
			   : NAN)
FIGURE(failed, conn->failed)
FIGURE(events, SUM(totals->reported) + SUM(totals->suppressed))
FIGURE(reconnects, totals->reconnects)

#define AS_STAGE_FIGURE(stage_name, help)        \
	{ .name = "  " #stage_name,              \
	  .value = stage,                        \
	  .which = RDMASCOPE_STAGE_##stage_name, \
	  .spell = human_duration,               \
	  .needs = KNOWS(stage_##stage_name) },

static const struct figure {
	const char *name;
	double (*value)(const struct story_conn *conn, int which);
	int which;
	struct human (*spell)(double value);
	uint64_t needs;
} figures[] = {
	{ .name = "requests/s",
	  .value = request_rate,
	  .spell = human_count,
	  .needs = KNOWS(requests) },
	{ .name = "read/s",
	  .value = byte_rate,
	  .which = RDMASCOPE_OP_read,
	  .spell = human_bytes,
	  .needs = KNOWS(bytes) },
	{ .name = "write/s",
	  .value = byte_rate,
	  .which = RDMASCOPE_OP_write,
	  .spell = human_bytes,
	  .needs = KNOWS(bytes) },
	{ .name = "P50",
	  .value = quantile,
	  .which = 50,
	  .spell = human_duration,
	  .needs = KNOWS(histogram) },
	{ .name = "P99",
	  .value = quantile,
	  .which = 99,
	  .spell = human_duration,
	  .needs = KNOWS(histogram) },
	{ .name = "mean", .value = mean, .spell = human_duration, .needs = KNOWS(durations) },
	RDMASCOPE_STAGES(AS_STAGE_FIGURE){ .name = "round trip",
					   .value = round_trip,
					   .spell = human_duration,
					   .needs = KNOWS(round_trip) },
	{ .name = "failed", .value = failed, .spell = human_count, .needs = KNOWS(failures) },
	{ .name = "error events", .value = events, .spell = human_count, .needs = KNOWS(errors) },
	{ .name = "reconnects",
	  .value = reconnects,
	  .spell = human_count,
	  .needs = KNOWS(reconnects) },
};

static double value_of(const struct figure *figure, const struct story_conn *conn)
{
	return conn && (conn->knows & figure->needs) == figure->needs
		       ? figure->value(conn, figure->which)
		       : NAN;
}

static struct cell change_text(double before, double after)
{
	struct cell text = {};

	if (before > 0 && after >= 2 * before)
		APPEND(text, "x%.1f", after / before);
	else if (before > 0 && !isnan(after))
		APPEND(text, "%+.0f%%", 100 * (after / before - 1));
	return text;
}

/* Either may be NULL. */
static void print_pair(const struct page *page, const char *subject,
		       const struct story_conn *before, const struct story_conn *after)
{
	page_print(page, STYLE_bold, "\n%s\n", subject);
	page_print(page, STYLE_dim, "   %-12s %9s %9s %8s\n", "", "BEFORE", "AFTER", "CHANGE");
	for (const struct figure *figure = figures; figure < figures + ARRAY_SIZE(figures);
	     figure++) {
		double old = value_of(figure, before), new = value_of(figure, after);

		if (!isnan(old) || !isnan(new))
			page_print(page, STYLE_plain, "   %-12s %9s %9s %8s\n", figure->name,
				   figure->spell(old).text, figure->spell(new).text,
				   change_text(old, new).text);
	}
}

static const struct story_conn *namesake(const struct story *story, const struct story_conn *conn)
{
	const struct story_conn *found;

	HASH_FIND_STR(story->conns, conn->subject, found);
	return found;
}

/* Returns how many it has added up. Their rates add, since they ran side by side. */
static size_t sum_clients(const struct story *story, struct story_conn *all)
{
	size_t count = 0;

	*all = (struct story_conn){ .knows = UINT64_MAX };
	for (const struct story_conn *conn = story->conns; conn; conn = conn->hh.next) {
		if (conn->role != RDMASCOPE_CLIENT)
			continue;
		counters_add(&all->totals, &conn->totals);
		all->failed += conn->failed;
		all->knows &= conn->knows;
		all->recorded_ns = MAX(all->recorded_ns, conn->recorded_ns);
		count++;
	}
	return count;
}

static void print_period(const struct page *page, const char *label, const struct story *story)
{
	page_print(page, STYLE_plain, "%-8s", label);
	report_print_heading(page, story);
}

void report_print_comparison(const struct page *page, const struct story *one,
			     const struct story *other)
{
	const struct story *before = one->first_ns < other->first_ns ? one : other,
			   *after = before == one ? other : one;
	struct story_conn all_before, all_after;

	print_period(page, "Before:", before);
	print_period(page, "After:", after);
	/* A change may have given the connections new names, or changed their number. */
	if (sum_clients(before, &all_before) && sum_clients(after, &all_after))
		print_pair(page, "All clients together", &all_before, &all_after);
	for (const struct story_conn *conn = before->conns; conn; conn = conn->hh.next)
		print_pair(page, conn->subject, conn, namesake(after, conn));
	for (const struct story_conn *conn = after->conns; conn; conn = conn->hh.next)
		if (!namesake(before, conn))
			print_pair(page, conn->subject, NULL, conn);
}
