// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "tools/views/text/columns.h"

#include <math.h>

#include "tools/model/input/names.h"
#include "tools/model/trend.h"
#include "tools/views/text/events.h"
#include "tools/views/text/short_names.h"

#define TEXT(function, ...)                                           \
	static void function(const void *item, struct text_buf *cell) \
	{                                                             \
		const struct conn *conn = item;                       \
		APPEND(*cell, __VA_ARGS__);                           \
	}

#define VALUE(function, needs, value)                                      \
	static double function(const void *item)                           \
	{                                                                  \
		const struct conn *conn = item;                            \
		return conn_has_caps(conn, needs) ? (double)(value) : NAN; \
	}

static double total_quantile_ns(const struct conn *conn, double quantile)
{
	struct histogram histogram = {};

	histogram_add(&histogram, &conn->totals);
	return histogram_quantile_ns(&histogram, quantile);
}

/* Totals that people compare with each other deserve every digit. */
static struct human every_digit(double count)
{
	struct human human = human_count(count);

	if (!isnan(count))
		text_format(human.text, sizeof(human.text), "%.0f", count);
	return human;
}

static struct human age(double ns)
{
	return ns == 0 ? human_count(0) : human_duration(ns);
}

TEXT(name, "%s%s", conn_title(conn).text, conn->closed_ns ? " (closed)" : "")
TEXT(bare_name, "%s", conn_title(conn).text)
TEXT(source, "%s", conn->source->name)
TEXT(role, "%s", role_names[conn->key.role])
TEXT(target, "%s", conn->place)
TEXT(peer, "%s", conn->info.peer)
TEXT(port, "%s", *conn->info.device ? port_text(conn).text : "")

VALUE(request_rate, 0, trend_value(conn, MEASURE_requests, 0))
VALUE(read_rate, 0, trend_value(conn, MEASURE_read_bytes, 0))
VALUE(write_rate, 0, trend_value(conn, MEASURE_write_bytes, 0))
VALUE(post_rate, 0, trend_value(conn, MEASURE_posts, 0))
VALUE(completion_rate, 0, trend_value(conn, MEASURE_completions, 0))
VALUE(latest_mean, 0, trend_value(conn, MEASURE_mean, 0))
VALUE(latest_p50, 0, trend_value(conn, MEASURE_p50, 0))
VALUE(latest_p99, 0, trend_value(conn, MEASURE_p99, 0))
VALUE(latest_round_trip, 0, trend_value(conn, MEASURE_round_trip, 0))
VALUE(unacked, CAP(round_trip), conn->gauges.unacked_age_ns)
VALUE(in_flight, CAP(in_flight), conn->gauges.in_flight)
VALUE(credits, CAP(credits), conn->gauges.credits)
VALUE(oldest, CAP(age), conn->gauges.oldest_age_ns)

VALUE(requests, CAP(requests), conn_requests(conn))
VALUE(failed, CAP(failures), conn_error_counts_of(conn, EVENT_request_error))
VALUE(bytes_read, CAP(bytes), conn->totals.bytes[RDMASCOPE_OP_read])
VALUE(bytes_written, CAP(bytes), conn->totals.bytes[RDMASCOPE_OP_write])
VALUE(p50, CAP(histogram), total_quantile_ns(conn, 0.5))
VALUE(p99, CAP(histogram), total_quantile_ns(conn, 0.99))
VALUE(bytes_sent, CAP(sent_bytes), conn->totals.sent_bytes)
VALUE(bytes_received, CAP(received_bytes), conn->totals.received_bytes)
VALUE(posts, CAP(posts), SUM(conn->totals.posts))
VALUE(completions, CAP(completions), conn_completions(conn))
VALUE(sgerrs, CAP(map_errors), conn_error_counts_of(conn, EVENT_sgerr))
VALUE(maperrs, CAP(map_errors), conn_error_counts_of(conn, EVENT_maperr))
VALUE(violations, CAP(alignment), conn_events_of(conn, EVENT_alignment_violation))
VALUE(error_events, CAP(errors), conn_errors(conn))
VALUE(mean, CAP(durations),
      (double)SUM(conn->totals.duration_ns) / (double)SUM(conn->totals.latency))
VALUE(reconnects, CAP(reconnects), conn->totals.reconnects)

static double errors(const void *conn)
{
	return isnan(error_events(conn)) ? failed(conn) : error_events(conn);
}

static bool has_only_a_mean(const void *conn)
{
	return conn_has_caps(conn, CAP(durations)) && !conn_has_caps(conn, CAP(histogram));
}

static bool has_round_trips(const void *conn)
{
	return conn_has_caps(conn, CAP(round_trip));
}

static bool has_messages(const void *conn)
{
	return bytes_sent(conn) + bytes_received(conn) > 0;
}

double column_unacked_ns(const struct conn *conn)
{
	return unacked(conn);
}

double column_credits(const struct conn *conn)
{
	return credits(conn);
}

static void rq_state(const void *conn, struct text_buf *cell)
{
	APPEND(*cell, "%s", human_count(in_flight(conn)).text);
	if (!isnan(credits(conn)))
		APPEND(*cell, "/%s", human_count(credits(conn)).text);
}

const struct column live_columns[] = {
	{ .heading = "CONNECTION",
	  .width = 20,
	  .text = name,
	  .shorten = shorten_conn_name,
	  .meaning = "its name, which survives a reconnect" },
	{ .heading = "SOURCE",
	  .rank = 6,
	  .text = source,
	  .meaning = "who counts it: one of the sources below" },
	{ .heading = "ROLE", .rank = 9, .text = role, .meaning = "client or server" },
	{ .heading = "TARGET",
	  .rank = 2,
	  .width = 10,
	  .text = target,
	  .shorten = shorten_targets,
	  .meaning = "its mount points or disks" },
	{ .heading = "PEER", .rank = 8, .width = 22, .text = peer, .meaning = "the other end" },
	{ .heading = "PORT",
	  .rank = 4,
	  .width = 16,
	  .text = port,
	  .meaning = "the local [device:port]" },
	{ .heading = "REQ/s",
	  .width = 5,
	  .value = request_rate,
	  .format = human_count,
	  .meaning = "requests that ended",
	  .field = "requests_per_second" },
	{ .heading = "READ/s",
	  .rank = 3,
	  .width = 7,
	  .value = read_rate,
	  .format = human_bytes,
	  .meaning = "payload read",
	  .field = "read_bytes_per_second" },
	{ .heading = "WRITE/s",
	  .rank = 3,
	  .width = 7,
	  .value = write_rate,
	  .format = human_bytes,
	  .meaning = "payload written",
	  .field = "write_bytes_per_second" },
	{ .heading = "P50",
	  .rank = 5,
	  .width = 6,
	  .value = latest_p50,
	  .format = human_duration,
	  .meaning = "median latency in the last interval",
	  .field = "p50_seconds" },
	{ .heading = "P99",
	  .rank = 1,
	  .width = 6,
	  .value = latest_p99,
	  .format = human_duration,
	  .meaning = "its 99th percentile",
	  .field = "p99_seconds" },
	{ .heading = "FLIGHT",
	  .rank = 1,
	  .width = 6,
	  .value = in_flight,
	  .text = rq_state,
	  .meaning = "requests in flight; after a slash, the credits that limit them",
	  .field = "in_flight" },
	{ .heading = "OLDEST",
	  .width = 6,
	  .value = oldest,
	  .format = age,
	  .meaning = "age of the oldest request in flight",
	  .field = "oldest_seconds" },
	{ .heading = "POST/s",
	  .rank = 8,
	  .width = 6,
	  .value = post_rate,
	  .format = human_count,
	  .meaning = "Sends posted",
	  .field = "posts_per_second" },
	{ .heading = "COMPL/s",
	  .rank = 8,
	  .width = 7,
	  .value = completion_rate,
	  .format = human_count,
	  .meaning = "work completions",
	  .field = "completions_per_second" },
	{ .heading = "SGERR",
	  .rank = 7,
	  .width = 5,
	  .value = sgerrs,
	  .format = human_count,
	  .unless_zero = STYLE_bad,
	  .meaning = "DMA mappings that failed, in all",
	  .field = "sgerrs" },
	{ .heading = "MAPERR",
	  .rank = 7,
	  .width = 6,
	  .value = maperrs,
	  .format = human_count,
	  .unless_zero = STYLE_bad,
	  .meaning = "registrations that failed, in all",
	  .field = "maperrs" },
	{ .heading = "UNALIGNED",
	  .rank = 7,
	  .width = 5,
	  .value = violations,
	  .format = human_count,
	  .unless_zero = STYLE_warn,
	  .meaning = "buffers that were badly aligned, in all",
	  .field = "alignment_violations" },
	{ .heading = "RECONN",
	  .rank = 9,
	  .width = 6,
	  .value = reconnects,
	  .format = human_count,
	  .unless_zero = STYLE_warn,
	  .meaning = "reconnects, in all",
	  .field = "reconnects" },
	{ .heading = "ERRS",
	  .width = 5,
	  .value = errors,
	  .format = human_count,
	  .unless_zero = STYLE_bad,
	  .meaning = "error events of any kind, in all",
	  .field = "errors" },
	/* Last, so that the other columns of --batch keep their places for scripts. */
	{ .heading = "RTT",
	  .rank = 4,
	  .width = 6,
	  .value = latest_round_trip,
	  .format = human_duration,
	  .is_needed_by = has_round_trips,
	  .meaning = "the fabric's mean round trip in the last interval",
	  .field = "rtt_seconds" },
	{ .heading = "MEAN",
	  .rank = 1,
	  .width = 6,
	  .value = latest_mean,
	  .format = human_duration,
	  .is_needed_by = has_only_a_mean,
	  .meaning = "mean latency, where percentiles are not known",
	  .field = "mean_seconds" },
	{},
};

const struct column traffic_columns[] = {
	{ .heading = "CONNECTION", .width = 20, .text = bare_name, .shorten = shorten_conn_name },
	{ .heading = "SOURCE", .rank = 2, .text = source },
	{ .heading = "ROLE", .rank = 1, .text = role },
	{ .heading = "PORT", .rank = 3, .text = port },
	{ .heading = "TARGET", .rank = 4, .width = 16, .text = target, .shorten = shorten_targets },
	{ .heading = "REQUESTS", .value = requests, .format = every_digit },
	{ .heading = "FAILED", .value = failed, .format = every_digit, .unless_zero = STYLE_bad },
	{ .heading = "READ", .value = bytes_read, .format = human_bytes },
	{ .heading = "WRITTEN", .value = bytes_written, .format = human_bytes },
	{ .heading = "SENT",
	  .value = bytes_sent,
	  .format = human_bytes,
	  .is_needed_by = has_messages },
	{ .heading = "RECEIVED",
	  .value = bytes_received,
	  .format = human_bytes,
	  .is_needed_by = has_messages },
	{ .heading = "P50", .value = p50, .format = human_duration },
	{ .heading = "P99", .value = p99, .format = human_duration },
	{ .heading = "MEAN",
	  .value = mean,
	  .format = human_duration,
	  .is_needed_by = has_only_a_mean },
	{},
};

const struct column transport_columns[] = {
	{ .heading = "CONNECTION", .width = 20, .text = bare_name, .shorten = shorten_conn_name },
	{ .heading = "POSTS", .value = posts, .format = every_digit },
	{ .heading = "COMPLETIONS", .value = completions, .format = every_digit },
	{ .heading = "SGERR", .value = sgerrs, .format = every_digit, .unless_zero = STYLE_bad },
	{ .heading = "MAPERR", .value = maperrs, .format = every_digit, .unless_zero = STYLE_bad },
	{ .heading = "UNALIGNED",
	  .value = violations,
	  .format = every_digit,
	  .unless_zero = STYLE_warn },
	{ .heading = "RECONNECTS",
	  .value = reconnects,
	  .format = every_digit,
	  .unless_zero = STYLE_warn },
	{},
};

VALUE(own_requests, 0, conn->followed.requests)
VALUE(own_failed, 0, conn->followed.errors)
VALUE(own_read, 0, conn->followed.read_bytes)
VALUE(own_written, 0, conn->followed.write_bytes)
VALUE(own_mean, 0, (double)conn->followed.duration_ns / (double)conn->followed.requests)
VALUE(others_requests, 0, fdim((double)conn_requests(conn), (double)conn->followed.requests))

const struct column followed_columns[] = {
	{ .heading = "CONNECTION", .width = 20, .text = bare_name, .shorten = shorten_conn_name },
	{ .heading = "TARGET", .rank = 1, .width = 16, .text = target, .shorten = shorten_targets },
	{ .heading = "REQUESTS", .value = own_requests, .format = every_digit },
	{ .heading = "FAILED",
	  .value = own_failed,
	  .format = every_digit,
	  .unless_zero = STYLE_bad },
	{ .heading = "READ", .value = own_read, .format = human_bytes },
	{ .heading = "WRITTEN", .value = own_written, .format = human_bytes },
	{ .heading = "MEAN", .value = own_mean, .format = human_duration },
	{ .heading = "BY-OTHERS", .value = others_requests, .format = every_digit },
	{},
};
