// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* The metrics. Their names and labels are a promise to the people who alert on them. */
#include "tools/views/metrics/metrics.h"

#include <stdlib.h>

#include "tools/base/text.h"
#include "tools/model/incidents.h"
#include "tools/model/input/counters.h"
#include "tools/model/input/names.h"
#include "tools/model/paths.h"

static void connection_info(struct samples *samples, const struct conn *conn)
{
	char port[16] = "";

	if (*conn->info.device && conn->info.port)
		text_format(port, sizeof(port), "%u", conn->info.port);
	label_push(samples, "peer", conn->info.peer);
	label_push(samples, "device", conn->info.device);
	label_push(samples, "port", port);
	sample_by(samples, "target", conn->target, 1);
}

static void connection_up(struct samples *samples, const struct conn *conn)
{
	if (conn->gauges.state != CONN_unknown)
		sample_count(samples, "", conn_is_up(conn));
}

static void redundancy_lost(struct samples *samples, const struct conn *conn)
{
	if (conn_is_down(conn))
		sample_count(samples, "", conn->lost_redundancy);
}

static void severity(struct samples *samples, const struct conn *conn)
{
	if (severity_is_known(conn))
		sample_count(samples, "", severity_of(conn));
}

static void requests(struct samples *samples, const struct conn *conn)
{
	if (!conn_has_caps(conn, CAP(ops))) {
		sample_count(samples, "", conn_requests(conn));
		return;
	}
	for (int op = 0; op < RDMASCOPE_NR_OPS; op++)
		sample_by(samples, "op", op_names[op], SUM(conn->totals.latency[op]));
}

static void error_counts_by_errno(struct samples *samples, const struct conn *conn,
				  enum event_kind kind)
{
	for_each_error_count(error_count, &conn->errors)
		if (error_count->key == ERROR_COUNT_KEY(kind, 0, 0))
			sample_count(samples, "", error_count->count); /* its errno is not known */
		else if (ERROR_COUNT_KIND(error_count->key) == kind)
			sample_by(samples, "errno",
				  errno_name(ERROR_COUNT_CODE(error_count->key)).text,
				  error_count->count);
}

static void request_errors(struct samples *samples, const struct conn *conn)
{
	error_counts_by_errno(samples, conn, EVENT_request_error);
}

static const char *bucket_limit(int bucket)
{
	static char limits[NR_BUCKETS][32] = { [NR_BUCKETS - 1] = "+Inf" };

	return *limits[bucket] ? limits[bucket]
			       : format_seconds(limits[bucket], bucket_limit_ns(bucket));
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
static void request_duration(struct samples *samples, const struct conn *conn)
{
	int first = conn_has_caps(conn, CAP(histogram)) ? 0 : NR_BUCKETS - 1;

	for (int op = 0; op < RDMASCOPE_NR_OPS; op++) {
		size_t mark = label_push(samples, "op", op_names[op]);

		if (SUM(conn->totals.latency[op]))
			histogram(samples, conn->totals.latency[op], first,
				  conn->totals.duration_ns[op]);
		label_pop(samples, mark);
	}
}

static void round_trips(struct samples *samples, const struct conn *conn)
{
	if (SUM(conn->totals.round_trips))
		histogram(samples, conn->totals.round_trips, 0, conn->totals.round_trip_ns);
}

static void unacked_age(struct samples *samples, const struct conn *conn)
{
	sample_seconds(samples, "", conn->gauges.unacked_age_ns);
}

static void thread_wait(struct samples *samples, const struct conn *conn)
{
	sample_seconds(samples, "", conn->totals.thread_wait_ns);
}

static void slow(struct samples *samples, const struct conn *conn)
{
	if (conn->incident && conn->incident->is_slow)
		sample_by(samples, "blame",
			  blame_names[conn->incident->slowness_blame] ?: "unknown", 1);
}

static void stages(struct samples *samples, const struct conn *conn)
{
	for (int stage = 0; stage < RDMASCOPE_NR_STAGES; stage++) {
		size_t mark = label_push(samples, "stage", stage_names[stage]);

		if (conn_has_caps(conn, cap_for_stage(stage)))
			sample_seconds(samples, "", conn->totals.stage_ns[stage]);
		label_pop(samples, mark);
	}
}

static void oldest_age(struct samples *samples, const struct conn *conn)
{
	sample_seconds(samples, "", conn->gauges.oldest_age_ns);
}

static void payload_bytes(struct samples *samples, const struct conn *conn)
{
	sample_by(samples, "direction", "read", conn->totals.bytes[RDMASCOPE_OP_read]);
	sample_by(samples, "direction", "write", conn->totals.bytes[RDMASCOPE_OP_write]);
}

static void send_posts(struct samples *samples, const struct conn *conn)
{
	if (!conn_has_caps(conn, CAP(signaling))) {
		sample_count(samples, "", SUM(conn->totals.posts));
		return;
	}
	sample_by(samples, "signaled", "false", conn->totals.posts[false]);
	sample_by(samples, "signaled", "true", conn->totals.posts[true]);
}

static void send_post_errors(struct samples *samples, const struct conn *conn)
{
	error_counts_by_errno(samples, conn, EVENT_post_error);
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

static void completions(struct samples *samples, const struct conn *conn)
{
	for (int opcode = 0; opcode < RDMASCOPE_NR_OPCODES; opcode++) {
		completion(samples, opcode, RDMASCOPE_WC_SUCCESS, conn->totals.completed[opcode]);
		completion(samples, opcode, RDMASCOPE_WC_WR_FLUSH_ERR,
			   conn->totals.flushed[opcode]);
	}
	for_each_error_count(error_count, &conn->errors)
		if (ERROR_COUNT_KIND(error_count->key) == EVENT_wc_error)
			completion(samples, ERROR_COUNT_OPCODE(error_count->key),
				   ERROR_COUNT_CODE(error_count->key), error_count->count);
}

static void map_errors(struct samples *samples, const struct conn *conn)
{
	for (int kind = 0; kind < NR_ERROR_EVENTS; kind++) {
		size_t mark = label_push(samples, "kind", event_names[kind]);

		if (event_is_map_error(kind))
			error_counts_by_errno(samples, conn, kind);
		label_pop(samples, mark);
	}
}

static void error_events(struct samples *samples, const struct conn *conn)
{
	for (int kind = 0; kind < NR_ERROR_EVENTS; kind++) {
		size_t mark;

		/* A source can be handed a cause of a kind that it cannot see itself. */
		if (!conn_has_caps(conn, caps_for_event(kind)) && !conn_events_of(conn, kind))
			continue;
		mark = label_push(samples, "event", event_names[kind]);
		sample_by(samples, "outcome", "reported", conn->totals.reported[kind]);
		sample_by(samples, "outcome", "suppressed", conn->totals.suppressed[kind]);
		label_pop(samples, mark);
	}
}

#define PLAIN(function, value)                                                 \
	static void function(struct samples *samples, const struct conn *conn) \
	{                                                                      \
		sample_count(samples, "", value);                              \
	}

#define AS_WRITER(name, stored, metric, help) PLAIN(name, conn->gauges.name)
#define AS_METRIC(name, stored, metric, help) \
	{ .family = { metric, "gauge", help }, .write = (name), .needs = CAP(name) },

PLAIN_GAUGES(AS_WRITER)
PLAIN(alignment_violations, conn_events_of(conn, EVENT_alignment_violation))

static const struct conn_metric {
	struct family family;
	void (*write)(struct samples *samples, const struct conn *conn);
	uint64_t needs;
} conn_metrics[] = {
	{ .family = { "connection_info", "gauge",
		      "A connection's peer, port and targets. Always 1." },
	  .write = connection_info },
	{ .family = { "connection_up", "gauge",
		      "1 while it is up or idle, 0 while it is down or given up." },
	  .write = connection_up },
	{ .family = { "connection_redundancy_lost", "gauge",
		      "While it is down: 1 if each of its targets has another path that is up." },
	  .write = redundancy_lost },
	{ .family = { "connection_severity", "gauge",
		      "0 if it is well, 1 for a warning, 2 while an application hangs or fails." },
	  .write = severity },
	{ .family = { "requests_total", "counter",
		      "Requests that ended, well or not. A resend is not another." },
	  .write = requests,
	  .needs = CAP(requests) },
	{ .family = { "request_errors_total", "counter", "Requests that failed." },
	  .write = request_errors,
	  .needs = CAP(failures) },
	{ .family = { "request_duration_seconds", "histogram", "How long requests took." },
	  .write = request_duration,
	  .needs = CAP(durations) },
	{ .family = { "fabric_round_trip_seconds", "histogram",
		      "From the post of a signalled Send to its completion." },
	  .write = round_trips,
	  .needs = CAP(round_trip) },
	{ .family = { "oldest_unacknowledged_send_age_seconds", "gauge",
		      "Age of the oldest such Send that has not completed, or 0." },
	  .write = unacked_age,
	  .needs = CAP(round_trip) },
	{ .family = { "thread_wait_seconds_total", "counter",
		      "Time that calls waited for a free thread of the server." },
	  .write = thread_wait,
	  .needs = CAP(thread_wait) },
	{ .family = { "connection_slow", "gauge",
		      "1, and there only while its requests are slower than usual." },
	  .write = slow },
	{ .family = { "stage_seconds_total", "counter",
		      "Time that ended requests spent in each stage." },
	  .write = stages },
	{ .family = { "oldest_request_age_seconds", "gauge",
		      "Age of the oldest request in flight, or 0." },
	  .write = oldest_age,
	  .needs = CAP(age) },
	{ .family = { "payload_bytes_total", "counter", "Payload of the requests that succeeded." },
	  .write = payload_bytes,
	  .needs = CAP(bytes) },
	{ .family = { "send_posts_total", "counter", "Attempts to post a Send." },
	  .write = send_posts,
	  .needs = CAP(posts) },
	{ .family = { "send_post_errors_total", "counter", "Posts that the provider refused." },
	  .write = send_post_errors,
	  .needs = CAP(post_errors) },
	{ .family = { "completions_total", "counter", "Work completions." },
	  .write = completions,
	  .needs = CAP(completions) },
	{ .family = { "map_errors_total", "counter",
		      "Failures to DMA-map (sgerr) or register (maperr) a buffer." },
	  .write = map_errors,
	  .needs = CAP(map_errors) },
	{ .family = { "alignment_violations_total", "counter",
		      "Buffers with a gap between two entries." },
	  .write = alignment_violations,
	  .needs = CAP(alignment) },
	{ .family = { "error_events_total", "counter",
		      "Error events, by what the rate limit did with them." },
	  .write = error_events,
	  .needs = CAP(errors) },
	PLAIN_GAUGES(AS_METRIC)
};

static void write_conn_metric(struct samples *samples, const struct snapshot *snapshot,
			      const struct conn_metric *metric)
{
	samples_family(samples, &metric->family);
	for_each_conn(conn, snapshot) {
		if (!conn_has_caps(conn, metric->needs))
			continue;
		labels_push_conn(samples, conn);
		metric->write(samples, conn);
		label_pop(samples, 0);
	}
}

static void write_counter(struct samples *samples, const struct snapshot *snapshot,
			  const struct counter_field *field)
{
	samples_family(
		samples,
		&(struct family){ .name = field->metric, .type = "counter", .help = field->help });
	for_each_conn(conn, snapshot) {
		if (!conn_has_caps(conn, field->caps))
			continue;
		labels_push_conn(samples, conn);
		sample_count(samples, "", counter_value(&conn->totals, field));
		label_pop(samples, 0);
	}
}

static void write_conns(struct samples *samples, const struct snapshot *snapshot)
{
	for (size_t i = 0; i < ARRAY_SIZE(conn_metrics); i++)
		write_conn_metric(samples, snapshot, &conn_metrics[i]);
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

static void write_targets(struct samples *samples, const struct snapshot *snapshot,
			  void (*write)(struct samples *samples, const struct target_paths *target))
{
	size_t count;
	struct target_paths *targets = paths_count(snapshot->conns, &count);

	for (const struct target_paths *it = targets; it < targets + count; it++) {
		label_push(samples, "source", it->source->name);
		label_push(samples, "target", it->target);
		label_push_user(samples, it->uid);
		write(samples, it);
		label_pop(samples, 0);
	}
	free(targets);
}

static void paths_by_state(struct samples *samples, const struct target_paths *target)
{
	sample_by(samples, "state", "up", target->up);
	sample_by(samples, "state", "down", target->down);
	if (target->standby)
		sample_by(samples, "state", "standby", target->standby);
}

static void worst_severity(struct samples *samples, const struct target_paths *target)
{
	sample_count(samples, "", target->severity);
}

static void each_mount(struct samples *samples, const struct target_paths *target)
{
	struct paths mounts = {};

	path_list_mounts(target->path, &mounts);
	paths_sort(&mounts);
	for_each_path(mount, &mounts)
		sample_by(samples, "mount", mount->target, 1);
	paths_clear(&mounts);
}

static void target_info(struct samples *samples, const struct snapshot *snapshot)
{
	write_targets(samples, snapshot, each_mount);
}

static void target_paths(struct samples *samples, const struct snapshot *snapshot)
{
	write_targets(samples, snapshot, paths_by_state);
}

static void target_severity(struct samples *samples, const struct snapshot *snapshot)
{
	write_targets(samples, snapshot, worst_severity);
}

static void tcp_mounts(struct samples *samples, const struct snapshot *snapshot)
{
	for (size_t i = 0; i < snapshot->tcp_mounts.count; i++)
		sample_by(samples, "target", snapshot->tcp_mounts.all[i].target, 1);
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
	{ .family = { "target_info", "gauge", "Where a target is mounted. Always 1." },
	  .write = target_info },
	{ .family = { "target_paths", "gauge",
		      "Connections that lead to a mount point or a disk." },
	  .write = target_paths },
	{ .family = { "target_severity", "gauge", "The worst severity among its connections." },
	  .write = target_severity },
	{ .family = { "nfs_mount_without_rdma", "gauge",
		      "1 for each NFS mount that uses TCP or UDP, on a host with an RDMA device." },
	  .write = tcp_mounts },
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
	write_conns(&samples, snapshot);
	metrics_write_breakdowns(&samples, snapshot);
	metrics_write_ports(&samples, &snapshot->ports);
	/* `ports` has no sources. Its file may lie beside export's, and must repeat no series. */
	for (size_t i = 0; snapshot->nr_sources && i < ARRAY_SIZE(host_metrics); i++) {
		samples_family(&samples, &host_metrics[i].family);
		host_metrics[i].write(&samples, snapshot);
	}
	samples_end(&samples);
}
