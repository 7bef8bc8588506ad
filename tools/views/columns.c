// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "tools/views/columns.h"

#include <math.h>

#include "tools/model/names.h"
#include "tools/model/trend.h"
#include "tools/views/events.h"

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

TEXT(name, "%s%s", row->key.name, row->closed_ns ? " (closed)" : "")
TEXT(bare_name, "%s", row->key.name)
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
VALUE(latest_p50, 0, trend_value(row, MEASURE_p50, 0))
VALUE(latest_p99, 0, trend_value(row, MEASURE_p99, 0))
VALUE(in_flight, KNOWS_IN_FLIGHT, row->in_flight)
VALUE(credits, KNOWS_CREDITS, row->credits)
VALUE(oldest, KNOWS_AGE, row->oldest_age_ns)

VALUE(requests, KNOWS_REQUESTS, row_requests(row))
VALUE(failed, KNOWS_OPS, row_tallies_of(row, EVENT_request_error))
VALUE(bytes_read, KNOWS_OPS, row->totals.bytes[RDMASCOPE_OP_read])
VALUE(bytes_written, KNOWS_OPS, row->totals.bytes[RDMASCOPE_OP_write])
VALUE(p50, KNOWS_OPS, total_quantile_ns(row, 0.5))
VALUE(p99, KNOWS_OPS, total_quantile_ns(row, 0.99))
VALUE(posts, KNOWS_POSTS, SUM(row->totals.posts))
VALUE(completions, KNOWS_COMPLETIONS, row_completions(row))
VALUE(sgerrs, KNOWS_ERRORS, row_tallies_of(row, EVENT_sgerr))
VALUE(maperrs, KNOWS_ERRORS, row_tallies_of(row, EVENT_maperr))
VALUE(violations, KNOWS_ALIGNMENT, row_events_of(row, EVENT_alignment_violation))
VALUE(errors, KNOWS_ERRORS, row_errors(row))
VALUE(reconnects, KNOWS_RECONNECTS, row->totals.reconnects)

double column_credits(const struct row *row)
{
	return credits(row);
}

TEXT(flight, "%s/%s", human_count(in_flight(row)).text, human_count(credits(row)).text)

/* clang-format off */
const struct column live_columns[] = {
	{ "CONNECTION", 0, 20, .text = name, .meaning = "its name, which survives a reconnect" },
	{ "SOURCE", 6, .text = source, .meaning = "who counts it" },
	{ "ROLE", 9, .text = role, .meaning = "client or server" },
	{ "TARGET", 2, 10, .text = target, .meaning = "its mount points or disks" },
	{ "PEER", 8, 22, .text = peer, .meaning = "the other end" },
	{ "PORT", 4, 16, .text = port, .meaning = "the local [device:port]" },
	{ "REQ/s", 0, 5, request_rate, human_count, .meaning = "requests that ended",
	  .field = "requests_per_second" },
	{ "READ/s", 3, 7, read_rate, human_bytes, .meaning = "payload read",
	  .field = "read_bytes_per_second" },
	{ "WRITE/s", 3, 7, write_rate, human_bytes, .meaning = "payload written",
	  .field = "write_bytes_per_second" },
	{ "P50", 5, 6, latest_p50, human_duration, .meaning = "median latency in the last interval",
	  .field = "p50_seconds" },
	{ "P99", 1, 6, latest_p99, human_duration, .meaning = "its 99th percentile",
	  .field = "p99_seconds" },
	{ "FLIGHT", 1, 6, in_flight, .text = flight, .meaning = "requests in flight / credits",
	  .field = "in_flight" },
	{ "OLDEST", 0, 6, oldest, age, .meaning = "age of the oldest request in flight",
	  .field = "oldest_seconds" },
	{ "POST/s", 8, 6, post_rate, human_count, .meaning = "Sends posted",
	  .field = "posts_per_second" },
	{ "COMPL/s", 8, 7, completion_rate, human_count, .meaning = "work completions",
	  .field = "completions_per_second" },
	{ "SGERR", 7, 5, sgerrs, human_count, NULL, STYLE_bad, "DMA mappings that failed, in all",
	  .field = "sgerrs" },
	{ "MAPERR", 7, 6, maperrs, human_count, NULL, STYLE_bad, "registrations that failed, in all",
	  .field = "maperrs" },
	{ "ALIGN", 7, 5, violations, human_count, NULL, STYLE_warn, "alignment violations, in all",
	  .field = "alignment_violations" },
	{ "RECONN", 9, 6, reconnects, human_count, NULL, STYLE_warn, "reconnects, in all",
	  .field = "reconnects" },
	{ "ERRS", 0, 5, errors, human_count, NULL, STYLE_bad, "error events of any kind, in all",
	  .field = "errors" },
	{},
};

const struct column traffic_columns[] = {
	{ "CONNECTION", 0, 20, .text = bare_name },
	{ "SOURCE", 2, .text = source },
	{ "ROLE", 1, .text = role },
	{ "PORT", 3, .text = port },
	{ "TARGET", 4, 16, .text = target },
	{ "REQUESTS", 0, 0, requests, every_digit },
	{ "FAILED", 0, 0, failed, every_digit, NULL, STYLE_bad },
	{ "READ", 0, 0, bytes_read, human_bytes },
	{ "WRITTEN", 0, 0, bytes_written, human_bytes },
	{ "P50", 0, 0, p50, human_duration },
	{ "P99", 0, 0, p99, human_duration },
	{},
};

const struct column transport_columns[] = {
	{ "CONNECTION", 0, 20, .text = bare_name },
	{ "POSTS", 0, 0, posts, every_digit },
	{ "COMPLETIONS", 0, 0, completions, every_digit },
	{ "SGERR", 0, 0, sgerrs, every_digit, NULL, STYLE_bad },
	{ "MAPERR", 0, 0, maperrs, every_digit, NULL, STYLE_bad },
	{ "UNALIGNED", 0, 0, violations, every_digit, NULL, STYLE_warn },
	{ "RECONNECTS", 0, 0, reconnects, every_digit, NULL, STYLE_warn },
	{},
};
/* clang-format on */
