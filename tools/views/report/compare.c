// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Two recordings side by side: before a change, and after it. */
#include <math.h>
#include <sys/param.h>

#include "tools/base/memory.h"
#include "tools/model/input/counters.h"
#include "tools/model/input/names.h"
#include "tools/views/report/charts.h"
#include "tools/views/report/report.h"

/* Less of a change is within what two runs of one load differ by. */
#define NOTABLE 1.25
#define MOST_WORSE 30

static double per_second(const struct conn_history *conn, uint64_t count)
{
	return conn->recorded_ns ? (double)count * NS_PER_S / (double)conn->recorded_ns : NAN;
}

static double per_request(const struct conn_history *conn, uint64_t ns)
{
	return SUM(conn->totals.latency) ? (double)ns / (double)SUM(conn->totals.latency) : NAN;
}

static double quantile(const struct conn_history *conn, int percent)
{
	struct histogram histogram = {};

	histogram_add(&histogram, &conn->totals);
	return histogram_quantile_ns(&histogram, percent / 100.0);
}

#define COMPARED(function, value)                                                      \
	static double function(const struct conn_history *conn, int which)             \
	{                                                                              \
		const struct counters *totals __attribute__((unused)) = &conn->totals; \
		return (double)(value);                                                \
	}

COMPARED(request_rate,
	 per_second(conn, totals->bare_requests ? totals->bare_requests : SUM(totals->latency)))
COMPARED(byte_rate, per_second(conn, totals->bytes[which]))
COMPARED(mean, per_request(conn, SUM(totals->duration_ns)))
COMPARED(stage, per_request(conn, totals->stage_ns[which]))
COMPARED(round_trip, SUM(totals->round_trips)
			     ? (double)totals->round_trip_ns / (double)SUM(totals->round_trips)
			     : NAN)
COMPARED(failed, conn->failed)
COMPARED(events, SUM(totals->reported) + SUM(totals->suppressed))
COMPARED(reconnects, totals->reconnects)

#define AS_STAGE_FIGURE(stage_name, help)        \
	{ .name = "stage " #stage_name,          \
	  .value = stage,                        \
	  .which = RDMASCOPE_STAGE_##stage_name, \
	  .format = human_duration,              \
	  .needs = CAP(stage_##stage_name) },

static const struct compared {
	const char *name;
	double (*value)(const struct conn_history *conn, int which);
	int which;
	struct human (*format)(double value);
	uint64_t needs;
	enum { MORE_IS_WORSE, LESS_IS_WORSE, IS_COUNT } kind;
} figures[] = {
	{ .name = "requests/s",
	  .value = request_rate,
	  .format = human_count,
	  .needs = CAP(requests),
	  .kind = LESS_IS_WORSE },
	{ .name = "read/s",
	  .value = byte_rate,
	  .which = RDMASCOPE_OP_read,
	  .format = human_bytes,
	  .needs = CAP(bytes),
	  .kind = LESS_IS_WORSE },
	{ .name = "write/s",
	  .value = byte_rate,
	  .which = RDMASCOPE_OP_write,
	  .format = human_bytes,
	  .needs = CAP(bytes),
	  .kind = LESS_IS_WORSE },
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
	{ .name = "failed",
	  .value = failed,
	  .format = human_count,
	  .needs = CAP(failures),
	  .kind = IS_COUNT },
	{ .name = "error events",
	  .value = events,
	  .format = human_count,
	  .needs = CAP(errors),
	  .kind = IS_COUNT },
	{ .name = "reconnects",
	  .value = reconnects,
	  .format = human_count,
	  .needs = CAP(reconnects),
	  .kind = IS_COUNT },
};

static double value_of(const struct compared *figure, const struct conn_history *conn)
{
	return conn && (conn->caps & figure->needs) == figure->needs
		       ? figure->value(conn, figure->which)
		       : NAN;
}

/* A connection in both recordings. Either may be NULL. */
struct pair {
	const char *subject;
	const struct conn_history *before, *after;
	double worst;
};

struct change {
	const struct pair *pair;
	const struct compared *figure;
	double before, after;
	double worsening; /* a factor, which is below 1 if it got better */
};

/* A longer recording has more errors for that reason alone. */
static double worsening_of(const struct change *change)
{
	double factor = change->after / change->before;

	if (change->figure->kind == LESS_IS_WORSE)
		return 1 / factor;
	if (change->figure->kind == IS_COUNT && change->pair->before && change->pair->after) {
		double by_rate = factor * (double)MAX(change->pair->before->recorded_ns, 1) /
				 (double)MAX(change->pair->after->recorded_ns, 1);

		return factor > 1 ? fmax(fmin(factor, by_rate), 1) : fmin(fmax(factor, by_rate), 1);
	}
	return factor;
}

static struct change change_of(const struct pair *pair, const struct compared *figure)
{
	struct change change = { pair, figure, value_of(figure, pair->before),
				 value_of(figure, pair->after) };

	change.worsening = change.before == change.after || isnan(change.before + change.after)
				   ? 1
				   : worsening_of(&change);
	return change;
}

static struct text_buf change_text(const struct change *change)
{
	struct text_buf text = {};

	if (isnan(change->before + change->after) || change->before == change->after)
		return text;
	if (!change->before)
		APPEND(text, "+%s", change->figure->format(change->after).text);
	else if (change->after >= 2 * change->before)
		APPEND(text, "x%.1f", change->after / change->before);
	else
		APPEND(text, "%+.0f%%", 100 * (change->after / change->before - 1));
	return text;
}

/* With a column for the connection, or without. */
static void add_change(struct report_table *table, const struct change *change, bool has_subject)
{
	bool is_worse = change->worsening >= NOTABLE, is_better = change->worsening <= 1 / NOTABLE;
	const struct compared *figure = change->figure;

	report_table_add(table,
			 is_worse    ? STYLE_bad
			 : is_better ? STYLE_good
				     : STYLE_plain,
			 (const char *[]){ change->pair->subject, figure->name,
					   figure->format(change->before).text,
					   figure->format(change->after).text,
					   change_text(change).text,
					   is_worse    ? "worse"
					   : is_better ? "better"
						       : "" } +
				 !has_subject);
}

static const struct report_column columns[] = { { "Connection" },
						{ "Figure" },
						{ "Before", true },
						{ "After", true },
						{ "Change", true },
						{ "" },
						{} };

static void write_pair(struct document *document, const struct pair *pair)
{
	struct report_table table = { "changes", columns + 1 };

	document_open(document,
		      (struct section){ SECTION_incident, pair->subject,
					pair->worst >= NOTABLE ? STYLE_bad : STYLE_plain });
	for (size_t i = 0; i < ARRAY_SIZE(figures); i++) {
		struct change change = change_of(pair, &figures[i]);

		if (!isnan(change.before) || !isnan(change.after))
			add_change(&table, &change, false);
	}
	document_table(document, &table);
	document_close(document, SECTION_incident);
}

/* New errors weigh more than any slowdown. */
static int compare_changes(const void *item_a, const void *item_b)
{
	const struct change *a = item_a, *b = item_b;

	return FIRST_ORDER(COMPARE(b->figure->kind == IS_COUNT, a->figure->kind == IS_COUNT),
			   COMPARE(b->worsening, a->worsening), COMPARE(b->after, a->after),
			   COMPARE(a->pair, b->pair), COMPARE(a->figure, b->figure));
}

/* It also rates each pair. Returns the changes for free(), the worst first. */
static struct change *list_worse(struct pair *pairs, size_t nr_pairs, size_t *count)
{
	struct change *changes = NULL;

	for (struct pair *pair = pairs; pair && pair < pairs + nr_pairs; pair++) {
		for (size_t i = 0; i < ARRAY_SIZE(figures); i++) {
			struct change change = change_of(pair, &figures[i]);

			pair->worst = fmax(pair->worst, change.worsening);
			if (change.worsening >= NOTABLE)
				*array_append(changes, *count) = change;
		}
	}
	if (changes)
		qsort(changes, *count, sizeof(*changes), compare_changes);
	return changes;
}

static const struct conn_history *namesake(const struct history *history,
					   const struct conn_history *conn)
{
	const struct conn_history *found;

	HASH_FIND_STR(history->conns, conn->subject, found);
	return found;
}

/* Returns how many it has added up. Their rates add, since they ran side by side. */
static size_t sum_clients(const struct history *history, struct conn_history *all)
{
	size_t count = 0;

	*all = (struct conn_history){ .caps = UINT64_MAX };
	for_each_item(conn, history->conns) {
		if (conn->role != RDMASCOPE_CLIENT)
			continue;
		counters_add(&all->totals, &conn->totals);
		all->failed += conn->failed;
		all->caps &= conn->caps;
		all->recorded_ns = MAX(all->recorded_ns, conn->recorded_ns);
		count++;
	}
	return count;
}

/* For free(). @sums has room for two. */
static struct pair *list_pairs(const struct history *before, const struct history *after,
			       struct conn_history *sums, size_t *count)
{
	size_t nr_before = sum_clients(before, &sums[0]), nr_after = sum_clients(after, &sums[1]);
	struct pair *pairs = NULL;

	for_each_item(conn, before->conns)
		*array_append(pairs, *count) =
			(struct pair){ conn->subject, conn, namesake(after, conn) };
	for_each_item(conn, after->conns)
		if (!namesake(before, conn))
			*array_append(pairs, *count) = (struct pair){ conn->subject, NULL, conn };
	/* A change may have given the connections new names, or changed their number. */
	if (nr_before && nr_after && *count > 1)
		*array_append(pairs, *count) =
			(struct pair){ "All clients together", &sums[0], &sums[1] };
	return pairs;
}

static int compare_pairs(const void *item_a, const void *item_b)
{
	const struct pair *a = item_a, *b = item_b;

	return COMPARE(b->worst, a->worst) ?: strverscmp(a->subject, b->subject);
}

static void write_answer(struct document *document, const struct fleet *before,
			 const struct fleet *after, struct pair *pairs, size_t nr_pairs)
{
	struct report_table table = { "worse", columns };
	size_t count = 0;
	struct change *changes = list_worse(pairs, nr_pairs, &count);
	struct text_buf title = {};

	APPEND(title, "%zu figure%s got worse", count, plural(count));
	document->format->title(document, count ? STYLE_bad : STYLE_plain, title.text);
	report_write_period(document, before, "Before: ");
	report_write_period(document, after, "After:  ");
	for (size_t i = 0; i < MIN(count, MOST_WORSE); i++)
		add_change(&table, &changes[i], true);
	document_table(document, &table);
	free(changes);
}

static void write_incidents(struct document *document, const struct fleet *fleet, const char *when)
{
	struct text_buf title = {};

	APPEND(title, "%zu incident%s %s", fleet->nr_incidents, plural(fleet->nr_incidents), when);
	document_open(document, (struct section){ SECTION_chapter, title.text });
	report_write_incident_table(document, fleet, false);
	document_close(document, SECTION_chapter);
	report_write_coverage(document, fleet);
}

void report_write_comparison(struct document *document, const struct fleet *one,
			     const struct fleet *other)
{
	const struct fleet *before = one->first_ns < other->first_ns ? one : other,
			   *after = before == one ? other : one;
	struct conn_history sums[2];
	size_t count = 0;
	struct pair *pairs = list_pairs(before->hosts[0], after->hosts[0], sums, &count);

	write_answer(document, before, after, pairs, count);
	if (document->format->charts) {
		document_open(document,
			      (struct section){ SECTION_chapter, "Both, from their starts" });
		document->format->charts(document, charts_of_comparison(before, after));
		document_close(document, SECTION_chapter);
	}
	write_incidents(document, before, "before");
	write_incidents(document, after, "after");
	if (pairs)
		qsort(pairs, count, sizeof(*pairs), compare_pairs);
	for (size_t i = 0; i < count; i++)
		write_pair(document, &pairs[i]);
	free(pairs);
}
