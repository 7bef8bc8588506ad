// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "tools/views/text/columns.h"

#include <math.h>

#include "tools/model/names.h"
#include "tools/model/trend.h"
#include "tools/views/text/events.h"

#define TEXT(function, ...)                                       \
	static void function(const void *item, struct cell *cell) \
	{                                                         \
		const struct row *row = item;                     \
		APPEND(*cell, __VA_ARGS__);                       \
	}

#define VALUE(function, needs, value)                                 \
	static double function(const void *item)                      \
	{                                                             \
		const struct row *row = item;                         \
		return row_knows(row, needs) ? (double)(value) : NAN; \
	}

static double total_quantile_ns(const struct row *row, double quantile)
{
	struct histogram histogram = {};

	histogram_add(&histogram, &row->totals);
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

TEXT(name, "%s%s", row_title(row).text, row->closed_ns ? " (closed)" : "")
TEXT(bare_name, "%s", row_title(row).text)
TEXT(source, "%s", row->source->name)
TEXT(role, "%s", role_names[row->key.role])
TEXT(target, "%s", row->target)
TEXT(peer, "%s", row->peer)
TEXT(port, "%s", *row->device ? port_text(row).text : "")

VALUE(request_rate, 0, trend_value(row, MEASURE_requests, 0))
VALUE(read_rate, 0, trend_value(row, MEASURE_read_bytes, 0))
VALUE(write_rate, 0, trend_value(row, MEASURE_write_bytes, 0))
VALUE(post_rate, 0, trend_value(row, MEASURE_posts, 0))
VALUE(completion_rate, 0, trend_value(row, MEASURE_completions, 0))
VALUE(latest_mean, 0, trend_value(row, MEASURE_mean, 0))
VALUE(latest_p50, 0, trend_value(row, MEASURE_p50, 0))
VALUE(latest_p99, 0, trend_value(row, MEASURE_p99, 0))
VALUE(latest_round_trip, 0, trend_value(row, MEASURE_round_trip, 0))
VALUE(unacked, KNOWS(round_trip), row->unacked_age_ns)
VALUE(in_flight, KNOWS(in_flight), row->in_flight)
VALUE(credits, KNOWS(credits), row->credits)
VALUE(oldest, KNOWS(age), row->oldest_age_ns)

VALUE(requests, KNOWS(requests), row_requests(row))
VALUE(failed, KNOWS(failures), row_tallies_of(row, EVENT_request_error))
VALUE(bytes_read, KNOWS(bytes), row->totals.bytes[RDMASCOPE_OP_read])
VALUE(bytes_written, KNOWS(bytes), row->totals.bytes[RDMASCOPE_OP_write])
VALUE(p50, KNOWS(histogram), total_quantile_ns(row, 0.5))
VALUE(p99, KNOWS(histogram), total_quantile_ns(row, 0.99))
VALUE(bytes_sent, KNOWS(sent_bytes), row->totals.sent_bytes)
VALUE(bytes_received, KNOWS(received_bytes), row->totals.received_bytes)
VALUE(posts, KNOWS(posts), SUM(row->totals.posts))
VALUE(completions, KNOWS(completions), row_completions(row))
VALUE(sgerrs, KNOWS(map_errors), row_tallies_of(row, EVENT_sgerr))
VALUE(maperrs, KNOWS(map_errors), row_tallies_of(row, EVENT_maperr))
VALUE(violations, KNOWS(alignment), row_events_of(row, EVENT_alignment_violation))
VALUE(error_events, KNOWS(errors), row_errors(row))
VALUE(mean, KNOWS(durations),
      (double)SUM(row->totals.duration_ns) / (double)SUM(row->totals.latency))
VALUE(reconnects, KNOWS(reconnects), row->totals.reconnects)

static double errors(const void *row)
{
	return isnan(error_events(row)) ? failed(row) : error_events(row);
}

static bool has_only_a_mean(const void *row)
{
	return row_knows(row, KNOWS(durations)) && !row_knows(row, KNOWS(histogram));
}

static bool has_round_trips(const void *row)
{
	return row_knows(row, KNOWS(round_trip));
}

static bool has_messages(const void *row)
{
	return bytes_sent(row) + bytes_received(row) > 0;
}

double column_unacked_ns(const struct row *row)
{
	return unacked(row);
}

double column_credits(const struct row *row)
{
	return credits(row);
}

static void flight(const void *row, struct cell *cell)
{
	APPEND(*cell, "%s", human_count(in_flight(row)).text);
	if (!isnan(credits(row)))
		APPEND(*cell, "/%s", human_count(credits(row)).text);
}

const struct column live_columns[] = {
	{ .heading = "CONNECTION",
	  .width = 20,
	  .text = name,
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
	  .spell = human_count,
	  .meaning = "requests that ended",
	  .field = "requests_per_second" },
	{ .heading = "READ/s",
	  .rank = 3,
	  .width = 7,
	  .value = read_rate,
	  .spell = human_bytes,
	  .meaning = "payload read",
	  .field = "read_bytes_per_second" },
	{ .heading = "WRITE/s",
	  .rank = 3,
	  .width = 7,
	  .value = write_rate,
	  .spell = human_bytes,
	  .meaning = "payload written",
	  .field = "write_bytes_per_second" },
	{ .heading = "P50",
	  .rank = 5,
	  .width = 6,
	  .value = latest_p50,
	  .spell = human_duration,
	  .meaning = "median latency in the last interval",
	  .field = "p50_seconds" },
	{ .heading = "P99",
	  .rank = 1,
	  .width = 6,
	  .value = latest_p99,
	  .spell = human_duration,
	  .meaning = "its 99th percentile",
	  .field = "p99_seconds" },
	{ .heading = "FLIGHT",
	  .rank = 1,
	  .width = 6,
	  .value = in_flight,
	  .text = flight,
	  .meaning = "requests in flight; after a slash, the credits that limit them",
	  .field = "in_flight" },
	{ .heading = "OLDEST",
	  .width = 6,
	  .value = oldest,
	  .spell = age,
	  .meaning = "age of the oldest request in flight",
	  .field = "oldest_seconds" },
	{ .heading = "POST/s",
	  .rank = 8,
	  .width = 6,
	  .value = post_rate,
	  .spell = human_count,
	  .meaning = "Sends posted",
	  .field = "posts_per_second" },
	{ .heading = "COMPL/s",
	  .rank = 8,
	  .width = 7,
	  .value = completion_rate,
	  .spell = human_count,
	  .meaning = "work completions",
	  .field = "completions_per_second" },
	{ .heading = "SGERR",
	  .rank = 7,
	  .width = 5,
	  .value = sgerrs,
	  .spell = human_count,
	  .unless_zero = STYLE_bad,
	  .meaning = "DMA mappings that failed, in all",
	  .field = "sgerrs" },
	{ .heading = "MAPERR",
	  .rank = 7,
	  .width = 6,
	  .value = maperrs,
	  .spell = human_count,
	  .unless_zero = STYLE_bad,
	  .meaning = "registrations that failed, in all",
	  .field = "maperrs" },
	{ .heading = "UNALIGNED",
	  .rank = 7,
	  .width = 5,
	  .value = violations,
	  .spell = human_count,
	  .unless_zero = STYLE_warn,
	  .meaning = "buffers that were badly aligned, in all",
	  .field = "alignment_violations" },
	{ .heading = "RECONN",
	  .rank = 9,
	  .width = 6,
	  .value = reconnects,
	  .spell = human_count,
	  .unless_zero = STYLE_warn,
	  .meaning = "reconnects, in all",
	  .field = "reconnects" },
	{ .heading = "ERRS",
	  .width = 5,
	  .value = errors,
	  .spell = human_count,
	  .unless_zero = STYLE_bad,
	  .meaning = "error events of any kind, in all",
	  .field = "errors" },
	/* Last, so that a script which counts the columns of --batch finds the others where they
	   were. */
	{ .heading = "RTT",
	  .rank = 4,
	  .width = 6,
	  .value = latest_round_trip,
	  .spell = human_duration,
	  .is_needed_by = has_round_trips,
	  .meaning = "the fabric's mean round trip in the last interval",
	  .field = "rtt_seconds" },
	{ .heading = "MEAN",
	  .rank = 1,
	  .width = 6,
	  .value = latest_mean,
	  .spell = human_duration,
	  .is_needed_by = has_only_a_mean,
	  .meaning = "mean latency, where percentiles are not known",
	  .field = "mean_seconds" },
	{},
};

const struct column traffic_columns[] = {
	{ .heading = "CONNECTION", .width = 20, .text = bare_name },
	{ .heading = "SOURCE", .rank = 2, .text = source },
	{ .heading = "ROLE", .rank = 1, .text = role },
	{ .heading = "PORT", .rank = 3, .text = port },
	{ .heading = "TARGET", .rank = 4, .width = 16, .text = target },
	{ .heading = "REQUESTS", .value = requests, .spell = every_digit },
	{ .heading = "FAILED", .value = failed, .spell = every_digit, .unless_zero = STYLE_bad },
	{ .heading = "READ", .value = bytes_read, .spell = human_bytes },
	{ .heading = "WRITTEN", .value = bytes_written, .spell = human_bytes },
	{ .heading = "SENT",
	  .value = bytes_sent,
	  .spell = human_bytes,
	  .is_needed_by = has_messages },
	{ .heading = "RECEIVED",
	  .value = bytes_received,
	  .spell = human_bytes,
	  .is_needed_by = has_messages },
	{ .heading = "P50", .value = p50, .spell = human_duration },
	{ .heading = "P99", .value = p99, .spell = human_duration },
	{ .heading = "MEAN",
	  .value = mean,
	  .spell = human_duration,
	  .is_needed_by = has_only_a_mean },
	{},
};

const struct column transport_columns[] = {
	{ .heading = "CONNECTION", .width = 20, .text = bare_name },
	{ .heading = "POSTS", .value = posts, .spell = every_digit },
	{ .heading = "COMPLETIONS", .value = completions, .spell = every_digit },
	{ .heading = "SGERR", .value = sgerrs, .spell = every_digit, .unless_zero = STYLE_bad },
	{ .heading = "MAPERR", .value = maperrs, .spell = every_digit, .unless_zero = STYLE_bad },
	{ .heading = "UNALIGNED",
	  .value = violations,
	  .spell = every_digit,
	  .unless_zero = STYLE_warn },
	{ .heading = "RECONNECTS",
	  .value = reconnects,
	  .spell = every_digit,
	  .unless_zero = STYLE_warn },
	{},
};

VALUE(own_requests, 0, row->followed.requests)
VALUE(own_failed, 0, row->followed.errors)
VALUE(own_read, 0, row->followed.read_bytes)
VALUE(own_written, 0, row->followed.write_bytes)
VALUE(own_mean, 0, (double)row->followed.duration_ns / (double)row->followed.requests)
VALUE(others_requests, 0, fdim((double)row_requests(row), (double)row->followed.requests))

const struct column followed_columns[] = {
	{ .heading = "CONNECTION", .width = 20, .text = bare_name },
	{ .heading = "TARGET", .rank = 1, .width = 16, .text = target },
	{ .heading = "REQUESTS", .value = own_requests, .spell = every_digit },
	{ .heading = "FAILED",
	  .value = own_failed,
	  .spell = every_digit,
	  .unless_zero = STYLE_bad },
	{ .heading = "READ", .value = own_read, .spell = human_bytes },
	{ .heading = "WRITTEN", .value = own_written, .spell = human_bytes },
	{ .heading = "MEAN", .value = own_mean, .spell = human_duration },
	{ .heading = "BY-OTHERS", .value = others_requests, .spell = every_digit },
	{},
};
