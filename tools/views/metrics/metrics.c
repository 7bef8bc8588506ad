// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* The metrics. Their names and labels are a promise to the people who alert on them. */
#include "tools/views/metrics/metrics.h"

#include <stdlib.h>

#include "tools/base/text.h"
#include "tools/model/counters.h"
#include "tools/model/names.h"
#include "tools/model/paths.h"
#include "tools/views/metrics/breakdown_metrics.h"
#include "tools/views/metrics/port_metrics.h"

static void connection_info(struct samples *samples, const struct row *row)
{
	char port[16] = "";

	if (*row->device)
		text_format(port, sizeof(port), "%u", row->port);
	label_push(samples, "peer", row->peer);
	label_push(samples, "device", row->device);
	label_push(samples, "port", port);
	sample_by(samples, "target", row->target, 1);
}

static void connection_up(struct samples *samples, const struct row *row)
{
	if (row->state != CONN_unknown)
		sample_count(samples, "", row_is_up(row));
}

static void requests(struct samples *samples, const struct row *row)
{
	if (!row_knows(row, KNOWS(ops))) {
		sample_count(samples, "", row_requests(row));
		return;
	}
	for (int op = 0; op < RDMASCOPE_NR_OPS; op++)
		sample_by(samples, "op", op_names[op], SUM(row->totals.latency[op]));
}

static void tallies_by_errno(struct samples *samples, const struct row *row, enum event_kind kind)
{
	for (const struct tally *tally = row->tallies; tally < row_tallies_end(row); tally++)
		if (tally->key == TALLY_KEY(kind, 0, 0))
			sample_count(samples, "", tally->count); /* its errno is not known */
		else if (TALLY_KIND(tally->key) == kind)
			sample_by(samples, "errno", errno_name(TALLY_CODE(tally->key)).text,
				  tally->count);
}

static void request_errors(struct samples *samples, const struct row *row)
{
	tallies_by_errno(samples, row, EVENT_request_error);
}

static const char *bucket_limit(int bucket)
{
	static char limits[NR_BUCKETS][32] = { [NR_BUCKETS - 1] = "+Inf" };

	return *limits[bucket] ? limits[bucket]
			       : spell_seconds(limits[bucket], bucket_limit_ns(bucket));
}

static void histogram(struct samples *samples, const __u64 *buckets, int first, uint64_t sum_ns)
{
	uint64_t count = 0;

	for (int bucket = first; bucket < NR_BUCKETS; bucket++) {
		count += buckets[bucket];
		sample_bucket(samples, bucket_limit(bucket), count);
	}
	sample_seconds(samples, "_sum", sum_ns);
	sample_count(samples, "_count", count);
}

/* A source that knows only the sum keeps all its requests in the last bucket. */
static void request_duration(struct samples *samples, const struct row *row)
{
	int first = row_knows(row, KNOWS(histogram)) ? 0 : NR_BUCKETS - 1;

	for (int op = 0; op < RDMASCOPE_NR_OPS; op++) {
		size_t mark = label_push(samples, "op", op_names[op]);

		if (SUM(row->totals.latency[op]))
			histogram(samples, row->totals.latency[op], first,
				  row->totals.duration_ns[op]);
		label_pop(samples, mark);
	}
}

static void round_trips(struct samples *samples, const struct row *row)
{
	if (SUM(row->totals.round_trips))
		histogram(samples, row->totals.round_trips, 0, row->totals.round_trip_ns);
}

static void unacked_age(struct samples *samples, const struct row *row)
{
	sample_seconds(samples, "", row->unacked_age_ns);
}

static void thread_wait(struct samples *samples, const struct row *row)
{
	sample_seconds(samples, "", row->totals.thread_wait_ns);
}

static void slow(struct samples *samples, const struct row *row)
{
	const char *blame = blame_names[blame_for(row->slow.finding.reason)];

	if (row->slowdowns[SLOWDOWN_latency].open)
		sample_by(samples, "blame", blame ? blame : "unknown", 1);
}

static void stages(struct samples *samples, const struct row *row)
{
	for (int stage = 0; stage < RDMASCOPE_NR_STAGES; stage++) {
		size_t mark = label_push(samples, "stage", stage_names[stage]);

		if (row_knows(row, knows_stage(stage)))
			sample_seconds(samples, "", row->totals.stage_ns[stage]);
		label_pop(samples, mark);
	}
}

static void oldest_age(struct samples *samples, const struct row *row)
{
	sample_seconds(samples, "", row->oldest_age_ns);
}

static void payload_bytes(struct samples *samples, const struct row *row)
{
	sample_by(samples, "direction", "read", row->totals.bytes[RDMASCOPE_OP_read]);
	sample_by(samples, "direction", "write", row->totals.bytes[RDMASCOPE_OP_write]);
}

static void send_posts(struct samples *samples, const struct row *row)
{
	if (!row_knows(row, KNOWS(signaling))) {
		sample_count(samples, "", SUM(row->totals.posts));
		return;
	}
	sample_by(samples, "signaled", "false", row->totals.posts[false]);
	sample_by(samples, "signaled", "true", row->totals.posts[true]);
}

static void send_post_errors(struct samples *samples, const struct row *row)
{
	tallies_by_errno(samples, row, EVENT_post_error);
}

static void completion(struct samples *samples, unsigned int opcode, unsigned int status,
		       uint64_t count)
{
	size_t mark;

	if (!count)
		return;
	mark = label_push(samples, "opcode", opcode_names[opcode]);
	sample_by(samples, "status", wc_status_name(status).text, count);
	label_pop(samples, mark);
}

static void completions(struct samples *samples, const struct row *row)
{
	for (int opcode = 0; opcode < RDMASCOPE_NR_OPCODES; opcode++) {
		completion(samples, opcode, RDMASCOPE_WC_SUCCESS, row->totals.completed[opcode]);
		completion(samples, opcode, RDMASCOPE_WC_WR_FLUSH_ERR, row->totals.flushed[opcode]);
	}
	for (const struct tally *tally = row->tallies; tally < row_tallies_end(row); tally++)
		if (TALLY_KIND(tally->key) == EVENT_wc_error)
			completion(samples, TALLY_OPCODE(tally->key), TALLY_CODE(tally->key),
				   tally->count);
}

static void map_errors(struct samples *samples, const struct row *row)
{
	for (int kind = 0; kind < NR_ERROR_EVENTS; kind++) {
		size_t mark = label_push(samples, "kind", event_names[kind]);

		if (event_is_map_error(kind))
			tallies_by_errno(samples, row, kind);
		label_pop(samples, mark);
	}
}

static void error_events(struct samples *samples, const struct row *row)
{
	for (int kind = 0; kind < NR_ERROR_EVENTS; kind++) {
		size_t mark;

		/* A source can be handed a cause of a kind that it cannot see itself. */
		if (!row_knows(row, knows_event(kind)) && !row_events_of(row, kind))
			continue;
		mark = label_push(samples, "event", event_names[kind]);
		sample_by(samples, "outcome", "reported", row->totals.reported[kind]);
		sample_by(samples, "outcome", "suppressed", row->totals.suppressed[kind]);
		label_pop(samples, mark);
	}
}

#define PLAIN(function, value)                                               \
	static void function(struct samples *samples, const struct row *row) \
	{                                                                    \
		sample_count(samples, "", value);                            \
	}

PLAIN(in_flight, row->in_flight)
PLAIN(credits, row->credits)
PLAIN(alignment_violations, row_events_of(row, EVENT_alignment_violation))

static const struct row_metric {
	struct family family;
	void (*write)(struct samples *samples, const struct row *row);
	uint64_t needs;
} row_metrics[] = {
	{ .family = { "connection_info", "gauge",
		      "A connection's peer, port and targets. Always 1." },
	  .write = connection_info },
	{ .family = { "connection_up", "gauge",
		      "1 while it is up or idle, 0 while it is down or given up." },
	  .write = connection_up },
	{ .family = { "requests_total", "counter",
		      "Requests that ended, well or not. A resend is not another." },
	  .write = requests,
	  .needs = KNOWS(requests) },
	{ .family = { "request_errors_total", "counter", "Requests that failed." },
	  .write = request_errors,
	  .needs = KNOWS(failures) },
	{ .family = { "request_duration_seconds", "histogram", "How long requests took." },
	  .write = request_duration,
	  .needs = KNOWS(durations) },
	{ .family = { "fabric_round_trip_seconds", "histogram",
		      "From the post of a signalled Send to its completion." },
	  .write = round_trips,
	  .needs = KNOWS(round_trip) },
	{ .family = { "oldest_unacknowledged_send_age_seconds", "gauge",
		      "Age of the oldest such Send that has not completed, or 0." },
	  .write = unacked_age,
	  .needs = KNOWS(round_trip) },
	{ .family = { "thread_wait_seconds_total", "counter",
		      "Time that calls waited for a free thread of the server." },
	  .write = thread_wait,
	  .needs = KNOWS(thread_wait) },
	{ .family = { "connection_slow", "gauge",
		      "1, and there only while its requests are slower than usual." },
	  .write = slow },
	{ .family = { "stage_seconds_total", "counter",
		      "Time that ended requests spent in each stage." },
	  .write = stages },
	{ .family = { "requests_in_flight", "gauge", "Requests that have begun and not ended." },
	  .write = in_flight,
	  .needs = KNOWS(in_flight) },
	{ .family = { "oldest_request_age_seconds", "gauge",
		      "Age of the oldest request in flight, or 0." },
	  .write = oldest_age,
	  .needs = KNOWS(age) },
	{ .family = { "credits", "gauge", "How many requests may be outstanding at once." },
	  .write = credits,
	  .needs = KNOWS(credits) },
	{ .family = { "payload_bytes_total", "counter", "Payload of the requests that succeeded." },
	  .write = payload_bytes,
	  .needs = KNOWS(bytes) },
	{ .family = { "send_posts_total", "counter", "Attempts to post a Send." },
	  .write = send_posts,
	  .needs = KNOWS(posts) },
	{ .family = { "send_post_errors_total", "counter", "Posts that the provider refused." },
	  .write = send_post_errors,
	  .needs = KNOWS(post_errors) },
	{ .family = { "completions_total", "counter", "Work completions." },
	  .write = completions,
	  .needs = KNOWS(completions) },
	{ .family = { "map_errors_total", "counter",
		      "Failures to DMA-map (sgerr) or register (maperr) a buffer." },
	  .write = map_errors,
	  .needs = KNOWS(map_errors) },
	{ .family = { "alignment_violations_total", "counter",
		      "Buffers with a bad joint between two entries." },
	  .write = alignment_violations,
	  .needs = KNOWS(alignment) },
	{ .family = { "error_events_total", "counter",
		      "Error events, by what the rate limit did with them." },
	  .write = error_events,
	  .needs = KNOWS(errors) },
};

static void write_row_metric(struct samples *samples, const struct snapshot *snapshot,
			     const struct row_metric *metric)
{
	samples_family(samples, &metric->family);
	for_each_row(row, snapshot) {
		if (!row_knows(row, metric->needs))
			continue;
		labels_push_row(samples, row);
		metric->write(samples, row);
		label_pop(samples, 0);
	}
}

static void write_counter(struct samples *samples, const struct snapshot *snapshot,
			  const struct counter_field *field)
{
	samples_family(
		samples,
		&(struct family){ .name = field->metric, .type = "counter", .help = field->help });
	for_each_row(row, snapshot) {
		if (!row_knows(row, field->knows))
			continue;
		labels_push_row(samples, row);
		sample_count(samples, "", counter_value(&row->totals, field));
		label_pop(samples, 0);
	}
}

static void write_rows(struct samples *samples, const struct snapshot *snapshot)
{
	for (size_t i = 0; i < ARRAY_SIZE(row_metrics); i++)
		write_row_metric(samples, snapshot, &row_metrics[i]);
	for (const struct counter_field *field = counter_fields; field->name; field++)
		if (field->metric)
			write_counter(samples, snapshot, field);
}

static void source_up(struct samples *samples, const struct snapshot *snapshot)
{
	for_each_source(source, snapshot)
		sample_by(samples, "source", source->name, source->state == SOURCE_UP);
}

static void source_info(struct samples *samples, const struct snapshot *snapshot)
{
	for_each_source(source, snapshot) {
		label_push(samples, "source", source->name);
		if (source->state == SOURCE_UP)
			sample_by(samples, "level", level_names[source->level], 1);
		label_pop(samples, 0);
	}
}

static void source_failed(struct samples *samples, const struct snapshot *snapshot)
{
	for_each_source(source, snapshot)
		sample_by(samples, "source", source->name, source->state == SOURCE_FAILED);
}

static void target_paths(struct samples *samples, const struct snapshot *snapshot)
{
	size_t count;
	struct target_paths *targets = paths_count(snapshot->rows, &count);

	for (const struct target_paths *it = targets; it < targets + count; it++) {
		label_push(samples, "source", it->source->name);
		label_push(samples, "target", it->target);
		label_push_user(samples, it->uid);
		sample_by(samples, "state", "up", it->up);
		sample_by(samples, "state", "down", it->down);
		label_pop(samples, 0);
	}
	free(targets);
}

static void lost_events(struct samples *samples, const struct snapshot *snapshot)
{
	for_each_source(source, snapshot) {
		if (source->state != SOURCE_UP && !SUM(source->lost))
			continue;
		label_push(samples, "source", source->name);
		for (int loss = 0; loss < NR_LOSSES; loss++)
			sample_by(samples, "reason", loss_names[loss], source->lost[loss]);
		label_pop(samples, 0);
	}
}

static void recorder_up(struct samples *samples, const struct snapshot *snapshot)
{
	if (snapshot->recorder != RECORDER_none)
		sample_count(samples, "", snapshot->recorder == RECORDER_up);
}

static void last_update(struct samples *samples, const struct snapshot *snapshot)
{
	sample_seconds(samples, "",
		       snapshot_wall_ns(snapshot, snapshot->time_ns) / NS_PER_MS * NS_PER_MS);
}

static const struct host_metric {
	struct family family;
	void (*write)(struct samples *samples, const struct snapshot *snapshot);
} host_metrics[] = {
	{ .family = { "target_paths", "gauge",
		      "Connections that lead to a mount point or a disk." },
	  .write = target_paths },
	{ .family = { "source_up", "gauge", "Whether a source is counting." }, .write = source_up },
	{ .family = { "source_info", "gauge",
		      "How deep a source that is counting sees. Always 1." },
	  .write = source_info },
	{ .family = { "source_failed", "gauge",
		      "Whether a source has something to trace, and cannot." },
	  .write = source_failed },
	{ .family = { "lost_events_total", "counter",
		      "Events, or batches of them, that were lost." },
	  .write = lost_events },
	{ .family = { "recorder_up", "gauge",
		      "With --record: whether the recording is being written." },
	  .write = recorder_up },
	{ .family = { "last_update_timestamp_seconds", "gauge", "When these metrics were read." },
	  .write = last_update },
};

void metrics_write(FILE *out, const struct snapshot *snapshot, enum sample_format format)
{
	struct samples samples;

	samples_begin(&samples, out, format);
	write_rows(&samples, snapshot);
	metrics_write_shares(&samples, snapshot);
	metrics_write_ports(&samples, &snapshot->ports);
	/* `ports` has no sources, and its file may lie beside export's: no series may be in both.
	 */
	for (size_t i = 0; snapshot->nr_sources && i < ARRAY_SIZE(host_metrics); i++) {
		samples_family(&samples, &host_metrics[i].family);
		host_metrics[i].write(&samples, snapshot);
	}
	samples_end(&samples);
}
