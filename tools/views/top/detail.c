// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* All that is known of one connection. */
#include <inttypes.h>
#include <math.h>
#include <sys/param.h>

#include "tools/cli/times.h"
#include "tools/model/incidents.h"
#include "tools/model/input/names.h"
#include "tools/model/trend.h"
#include "tools/views/text/charts.h"
#include "tools/views/text/columns.h"
#include "tools/views/text/events.h"
#include "tools/views/text/ports.h"
#include "tools/views/top/top.h"

/* What a sparkline's label and figures take. */
#define SPARKLINE_MARGIN 34
#define AXIS_STEP 20
#define FIGURE_WIDTH 16
#define BUSIEST 4

#define SINCE_START "since tracing began"

static void period_heading(const struct page *page, const char *text, const char *period)
{
	page_print(page, STYLE_bold, "\n%s", text);
	page_print(page, STYLE_dim, ", %s\n", period);
}

static const char *whole_period(const struct conn *conn)
{
	return conn->source->has_older_totals ? "since it was made" : SINCE_START;
}

static void print_identity(const struct page *page, const struct snapshot *snapshot,
			   const struct conn *conn)
{
	struct text_buf verdict = verdict_of(snapshot, conn);
	const char *state = state_text(conn);

	page_print(page, STYLE_bold, "%s", conn_title(conn).text);
	page_print(page, STYLE_plain, "  %s %s  %s\n", conn->source->name,
		   role_names[conn->key.role], place_text(conn).text);
	page_print(page, STYLE_plain, "%s %s  %s%s%s\n", path_text(conn).text, port_text(conn).text,
		   state ? state : "", state && *conn->info.remark ? ", " : "", conn->info.remark);
	page_wrap(page, severity_style(severity_of(conn)), verdict.text);
	page_wrap(page, STYLE_plain, advice_of(conn));
	if (conn->gauges.unacked_age_ns > NS_PER_MS && conn_has_caps(conn, CAP(round_trip)))
		page_print(page, STYLE_plain, "A Send has waited %s for its acknowledgement\n",
			   human_duration((double)conn->gauges.unacked_age_ns).text);
	if (conn_has_caps(conn, CAP(moving_qps)))
		page_print(page, STYLE_plain,
			   "%u of its queue pairs sent or received packets lately\n",
			   conn->gauges.moving_qps);
}

/* Every figure of the list, since a narrow window leaves some out there. */
static void print_figures(const struct page *page, const struct conn *conn)
{
	int per_line = MAX(1, page->width / FIGURE_WIDTH), printed = 0;

	for (const struct column *column = live_columns; column->heading; column++) {
		struct text_buf cell;

		if (!column->value)
			continue;
		if (printed && printed % per_line == 0)
			fputc('\n', page->out);
		column_cell(column, conn, &cell);
		page_print(page, STYLE_dim, "%-7s ", column->heading);
		page_print(page, STYLE_plain, "%-*s ",
			   FIGURE_WIDTH - 2 - MAX(7, (int)strlen(column->heading)), cell.text);
		printed++;
	}
	fputc('\n', page->out);
	page_print(page, STYLE_dim, "Rates and times are of the last interval, and counts %s.\n",
		   whole_period(conn));
	page_print(page, STYLE_dim, "The source %s counts %s.\n", conn->source->name,
		   conn->source->subject);
}

static const char *spark(const struct page *page, double share)
{
	static const char *const blocks[] = { "\u2581", "\u2582", "\u2583", "\u2584",
					      "\u2585", "\u2586", "\u2587", "\u2588" };
	static const char *const marks[] = { "_", ".", "-", "~", "=", "+", "*", "#" };
	const int highest = ARRAY_SIZE(blocks) - 1;

	return (page->unicode ? blocks : marks)[(int)ceil(share * highest)];
}

static int sparkline_length(const struct page *page)
{
	return MAX(0, MIN(TREND_LENGTH, page->width - SPARKLINE_MARGIN));
}

static void print_sparkline(const struct page *page, const struct conn *conn, const char *label,
			    enum measure measure, struct human (*format)(double value))
{
	int length = sparkline_length(page);
	double peak = NAN;

	for (int back = 0; back < length; back++)
		peak = fmax(peak, trend_value(conn, measure, back));
	page_print(page, STYLE_plain, "  %-10s ", label);
	for (int back = length - 1; back >= 0; back--) {
		double value = trend_value(conn, measure, back);

		page_print(page, STYLE_good, "%s",
			   isnan(value) ? " " : spark(page, peak > 0 ? value / peak : 0));
	}
	page_print(page, STYLE_plain, " %7s", format(trend_value(conn, measure, 0)).text);
	page_print(page, STYLE_dim, " peak %s\n", format(peak).text);
}

/* Each time stands after a stroke beneath its mark. */
static void print_time_axis(const struct page *page, const struct snapshot *snapshot,
			    const struct conn *conn)
{
	int latest = sparkline_length(page) - 1;

	page_print(page, STYLE_dim, "  %-10s %*s", "", latest % AXIS_STEP, "");
	for (int back = latest - latest % AXIS_STEP; latest >= 0 && back >= 0; back -= AXIS_STEP) {
		uint64_t time_ns = trend_time_ns(conn, back);
		struct text_buf label = {};

		if (time_ns)
			APPEND(label, "|%s",
			       clock_text(snapshot_wall_ns(snapshot, time_ns), false).text);
		page_print(page, STYLE_dim, "%-*s", back ? AXIS_STEP : 0, label.text);
	}
	fputc('\n', page->out);
}

static void print_history(const struct page *page, const struct snapshot *snapshot,
			  const struct conn *conn)
{
	period_heading(page, "History", "one mark for each interval");
	print_sparkline(page, conn, "requests/s", MEASURE_requests, human_count);
	print_sparkline(page, conn, "read/s", MEASURE_read_bytes, human_bytes);
	print_sparkline(page, conn, "write/s", MEASURE_write_bytes, human_bytes);
	if (conn_has_caps(conn, CAP(histogram)))
		print_sparkline(page, conn, "p99", MEASURE_p99, human_duration);
	else
		print_sparkline(page, conn, "mean", MEASURE_mean, human_duration);
	if (conn_has_caps(conn, CAP(round_trip)))
		print_sparkline(page, conn, "round trip", MEASURE_round_trip, human_duration);
	print_sparkline(page, conn, "errors/s", MEASURE_errors, human_count);
	print_time_axis(page, snapshot, conn);
}

static void print_operations(const struct page *page, const struct conn *conn)
{
	period_heading(page, "Operations", whole_period(conn));
	for (int op = 0; op < RDMASCOPE_NR_OPS; op++) {
		uint64_t requests = SUM(conn->totals.latency[op]);

		if (requests)
			page_print(page, STYLE_plain, "  %-6s %12" PRIu64 " %-8s %8s, mean %s\n",
				   op_names[op], requests, requests == 1 ? "request" : "requests",
				   human_bytes((double)conn->totals.bytes[op]).text,
				   human_duration((double)conn->totals.duration_ns[op] / requests)
					   .text);
	}
}

static void print_charts(const struct page *page, const struct conn *conn,
			 const struct counters *counters, const char *period)
{
	if (conn->info.caps & CAPS_STAGES) {
		period_heading(page, "Stages of the average request", period);
		chart_stages(page, counters, conn->info.caps);
	}
	if (conn_has_caps(conn, CAP(histogram))) {
		period_heading(page, "Latency", period);
		chart_latency(page, counters);
	}
	if (conn_has_caps(conn, CAP(thread_wait)))
		page_print(page, STYLE_plain, "  Before that, a call waited %s for a thread.\n",
			   human_duration((double)counters->thread_wait_ns /
					  (double)SUM(counters->latency))
				   .text);
	if (conn_has_caps(conn, CAP(round_trip)) && SUM(counters->round_trips)) {
		period_heading(page, "The fabric's round trip", period);
		chart_round_trips(page, counters);
	}
}

/* Of the recent past if it had requests, since one old timeout outweighs hours of them. */
static void print_times(const struct page *page, const struct conn *conn)
{
	struct counters recent;
	uint64_t recent_ns = trend_recent(conn, &recent);
	struct text_buf period = {};

	if (!SUM(conn->totals.latency) || !conn_has_caps(conn, CAP(durations)))
		return;
	APPEND(period, "in the last %s", human_duration((double)recent_ns).text);
	print_charts(page, conn, recent_ns ? &recent : &conn->totals,
		     recent_ns ? period.text : whole_period(conn));
	print_operations(page, conn);
	if (conn_has_caps(conn, CAP(regions)))
		page_print(page, STYLE_plain, "  %.2f memory regions per request\n",
			   (double)conn->totals.regions / (double)conn_requests(conn));
}

static void print_count(const struct page *page, enum style style, const char *what,
			const char *outcome, uint64_t count)
{
	if (count)
		page_print(page, style, "  %-13s %-18s %12" PRIu64 "\n", what, outcome, count);
}

static void print_completions(const struct page *page, const struct conn *conn)
{
	period_heading(page, "Completions", whole_period(conn));
	for (int opcode = 0; opcode < RDMASCOPE_NR_OPCODES; opcode++) {
		print_count(page, STYLE_plain, opcode_names[opcode],
			    wc_status_name(RDMASCOPE_WC_SUCCESS).text,
			    conn->totals.completed[opcode]);
		print_count(page, STYLE_dim, opcode_names[opcode],
			    wc_status_name(RDMASCOPE_WC_WR_FLUSH_ERR).text,
			    conn->totals.flushed[opcode]);
	}
	for_each_error_count(error_count, &conn->errors)
		if (ERROR_COUNT_KIND(error_count->key) == EVENT_wc_error)
			print_count(page, STYLE_bad,
				    opcode_names[ERROR_COUNT_OPCODE(error_count->key)],
				    wc_status_name(ERROR_COUNT_CODE(error_count->key)).text,
				    error_count->count);
}

static void print_errors(const struct page *page, const struct snapshot *snapshot,
			 const struct conn *conn)
{
	struct draft events;

	period_heading(page, conn->nr_events ? "Errors" : "No errors", SINCE_START);
	for_each_error_count(error_count, &conn->errors)
		if (ERROR_COUNT_KIND(error_count->key) != EVENT_wc_error)
			print_count(page, STYLE_bad,
				    event_names[ERROR_COUNT_KIND(error_count->key)],
				    errno_name(ERROR_COUNT_CODE(error_count->key)).text,
				    error_count->count);
	draft_open(&events, page);
	for (size_t back = CONN_EVENTS; back--;)
		if (conn_event(conn, back))
			event_print_brief(&events.page, snapshot, conn, conn_event(conn, back));
	draft_fold(&events, page);
}

/* Prints nothing if the breakdown is empty. */
static void print_breakdown(const struct top *top, const struct page *page, const struct conn *conn,
			    enum dimension by, size_t most)
{
	struct groups groups = { .snapshot = top_snapshot(top),
				 .by = by,
				 .is_for_people = true,
				 .is_of_replay = top->feed == FEED_OF_recording };
	struct group_columns columns;

	groups_add_conn(&groups, conn, "");
	groups_sort(&groups);
	if (groups.count) {
		fputc('\n', page->out);
		table_print(page, group_columns(&columns, by, GROUPS_OF_ONE_CONN), groups.sorted,
			    MIN(groups.count, most));
	}
	if (groups.count > most)
		page_print(page, STYLE_dim, "and %zu more; b lists them all\n",
			   groups.count - most);
	groups_clear(&groups);
}

void top_print_detail(const struct top *top, const struct page *page, const struct conn *conn)
{
	const struct snapshot *snapshot = top_snapshot(top);
	const struct port *port = ports_find(&snapshot->ports, conn->info.device, conn->info.port);
	bool shows_errors = conn_has_caps(conn, CAP(errors));
	bool errors_lead = is_trouble(severity_of(conn)) && conn->nr_events;

	print_identity(page, snapshot, conn);
	if (top->by != BY_conn) {
		print_breakdown(top, page, conn, top->by, SIZE_MAX);
		return;
	}
	print_figures(page, conn);
	if (port)
		port_print_moving(page, port);
	if (errors_lead)
		print_errors(page, snapshot, conn);
	print_times(page, conn);
	print_breakdown(top, page, conn, BY_process, BUSIEST);
	print_breakdown(top, page, conn, BY_procedure, BUSIEST);
	if (shows_errors && !errors_lead)
		print_errors(page, snapshot, conn);
	if (conn_has_caps(conn, CAP(completions)))
		print_completions(page, conn);
	print_history(page, snapshot, conn);
}
