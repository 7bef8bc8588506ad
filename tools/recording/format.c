// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "tools/recording/format.h"

#include "tools/diagnosis/slowness.h"
#include "tools/model/incidents.h"
#include "tools/model/input/host.h"
#include "tools/model/input/names.h"

/*
 * Every stored name is a literal, here or in the lists of bpf/abi, so that renaming a member or an
 * enumerator changes no recording. The exceptions are the words of tools/model/input/names.h, which
 * are as fixed as the metrics and JSON that show them.
 */
const char *const record_names[] = {
	[RECORD_segment] = "segment",	[RECORD_host] = "host",
	[RECORD_sum] = "sum",		[RECORD_past] = "past",
	[RECORD_ready] = "ready",	[RECORD_next] = "next",
	[RECORD_end] = "end",		[RECORD_begin] = "begin",
	[RECORD_settle] = "settle",	[RECORD_restart] = "restart",
	[RECORD_announce] = "announce", [RECORD_source] = "source",
	[RECORD_conn] = "conn",		[RECORD_gone] = "gone",
	[RECORD_event] = "event",	[RECORD_note] = "note",
	[RECORD_labels] = "labels",	[RECORD_share] = "share",
	[RECORD_port] = "port",		[RECORD_ports] = "ports",
	[RECORD_incident] = "incident", [RECORD_tcp_mounts] = "tcp_mounts",
	[RECORD_relearn] = "relearn",
};
const char *const trouble_names[] = {
	[TROUBLE_stall] = "stall",
	[TROUBLE_outage] = "outage",
	[TROUBLE_failures] = "failures",
};

struct json_object *record_new(enum record type)
{
	struct json_object *record = json_new();

	json_put_text(record, "type", record_names[type]);
	return record;
}

void record_print(FILE *out, struct json_object *record)
{
	json_print(out, record);
	fputc('\n', out);
}

struct json_object *record_parse(struct json_tokener *tokener, const char *line, size_t length)
{
	struct json_object *record;

	json_tokener_reset(tokener);
	record = length > MAX_LINE_BYTES ? NULL : json_tokener_parse_ex(tokener, line, (int)length);
	if (json_object_is_type(record, json_type_object))
		return record;
	json_object_put(record);
	return NULL;
}

int record_type(struct json_object *record)
{
	return word_in(record, "type", record_names, NR_RECORDS);
}

static const union {
	struct conn conn;
	struct incident incident;
	struct slowness slowness;
	struct watch watch;
	struct snapshot snapshot;
} zeros;
const void *const nothing = &zeros;

static const char *const states[NR_CONN_STATES] = {
	[CONN_unknown] = "unknown",   [CONN_idle] = "idle", [CONN_up] = "up",
	[CONN_given_up] = "given_up", [CONN_lost] = "lost", [CONN_down] = "down",
	[CONN_broken] = "broken",
};
static const char *const source_states[] = { "failed", "absent", "up" };
static const char *const blames[NR_BLAMES] = { "nobody", "fabric", "peer", "host" };
static const char *const phases[] = { "none", "open", "quiet", "recovered" };
static const char *const slowdowns[NR_SLOWDOWNS] = { "threads",	   "latency", "credits",
						     "send_queue", "bounces", "gaps" };
static const char *const notes[NR_NOTES] = {
	[NOTE_none] = "none",
	[NOTE_no_cause] = "no_cause",
	[NOTE_peer_left] = "peer_left",
	[NOTE_timeout] = "timeout",
	[NOTE_no_keep_alive] = "no_keep_alive",
	[NOTE_err_vers] = "err_vers",
	[NOTE_err_chunk] = "err_chunk",
	[NOTE_bad_reply] = "bad_reply",
	[NOTE_dropped_reply] = "dropped_reply",
	[NOTE_bad_call] = "bad_call",
	[NOTE_not_bounced] = "not_bounced",
	[NOTE_one_file] = "one_file",
	[NOTE_try_again] = "try_again",
	[NOTE_grace] = "grace",
	[NOTE_host_not_allowed] = "host_not_allowed",
	[NOTE_no_such_target] = "no_such_target",
	[NOTE_bad_secret] = "bad_secret",
	[NOTE_login_refused] = "login_refused",
	[NOTE_retries_exceeded] = "retries_exceeded",
	[NOTE_address_changed] = "address_changed",
	[NOTE_no_path] = "no_path",
	[NOTE_by_target] = "by_target",
	[NOTE_unused] = "unused",
	[NOTE_not_sent] = "not_sent",
};
static const char *const reasons[NR_REASONS] = {
	[REASON_undecided] = "undecided",
	[REASON_peer_slow] = "peer_slow",
	[REASON_fabric_slow] = "fabric_slow",
	[REASON_fabric_loses] = "fabric_loses",
	[REASON_fabric_paused] = "fabric_paused",
	[REASON_host_queue] = "host_queue",
	[REASON_host_finish] = "host_finish",
	[REASON_unacknowledged] = "unacknowledged",
	[REASON_acknowledged] = "acknowledged",
	[REASON_nothing_resent] = "nothing_resent",
	[REASON_unanswered] = "unanswered",
	[REASON_data_lost] = "data_lost",
	[REASON_no_news] = "no_news",
	[REASON_try_again] = "try_again",
	[REASON_grace] = "grace",
	[REASON_link_down] = "link_down",
	[REASON_adapter_gone] = "adapter_gone",

};
#define AS_STORED_CAP(name, stored, metric, help) [CAP_##name] = (stored),
static const char *const caps[NR_CAPS] = { [CAP_requests] = "requests",
					   [CAP_ops] = "ops",
					   [CAP_bytes] = "bytes",
					   [CAP_durations] = "durations",
					   [CAP_histogram] = "histogram",
					   [CAP_failures] = "failures",
					   [CAP_age] = "age",
					   [CAP_posts] = "posts",
					   [CAP_signaling] = "signaling",
					   [CAP_completions] = "completions",
					   [CAP_round_trip] = "round_trip",
					   [CAP_thread_wait] = "thread_wait",
					   [CAP_errors] = "errors",
					   [CAP_map_errors] = "map_errors",
					   [CAP_post_errors] = "post_errors",
					   [CAP_alignment] = "alignment",
					   [CAP_async_events] = "async_events",
					   [CAP_memlock] = "memlock",
					   [CAP_disk_removals] = "disk_removals",
					   [CAP_tenants] = "tenants",
					   [CAP_causes] = "causes",
					   [CAP_idle_connections] = "idle_connections",
					   [CAP_targets] = "targets",
					   [CAP_stage_queue] = "queue",
					   [CAP_stage_marshal] = "marshal",
					   [CAP_stage_remote] = "remote",
					   [CAP_stage_finish] = "finish",
					   COUNTERS(AS_STORED_CAP, AS_NOTHING)
						   PLAIN_GAUGES(AS_STORED_CAP) };
static const char *const tenant_kinds[] = { "unknown", "kernel", "process" };
static const char *const signalling[] = { "unsignaled", "signaled" };
static const char *const port_states[] = {
	"unknown", "down", "init", "armed", "active", "deferred"
};
static const char *const counter_kinds[] = { "error", "event", "traffic", "transmit", "receive" };
static const char *const counter_symptoms[] = { "none", "harmless", "resend", "pause_frames",
						"pause_time" };

/* Each table defines OF as the struct that it describes. The stored name comes first. */
#define FIELD(name_, member, ...)                                \
	{                                                        \
		.name = (name_), .offset = offsetof(OF, member), \
		.size = sizeof(((OF *)0)->member), __VA_ARGS__   \
	}

#define A_NUMBER .kind = SCHEMA_number
#define A_TOTAL .kind = SCHEMA_total
#define A_FLAG .kind = SCHEMA_flag
#define A_REAL .kind = SCHEMA_real
#define A_TEXT(privacy_) .kind = SCHEMA_text, .privacy = PRIVACY_##privacy_
#define ONE_OF(names_) .kind = SCHEMA_word, .names = (names_), .count = ARRAY_SIZE(names_)
#define SOME_OF(names_) .kind = SCHEMA_set, .names = (names_), .count = ARRAY_SIZE(names_)
#define MADE_OF(fields) .kind = SCHEMA_struct, .parts = (fields)
#define LIST_OF(type, ...)                                    \
	.kind = SCHEMA_array, .parts = &(const struct schema) \
	{                                                     \
		.size = sizeof(type), __VA_ARGS__             \
	}
#define EACH_OF(names_, type, ...) .names = (names_), LIST_OF(type, __VA_ARGS__)

#define A_HISTOGRAM LIST_OF(__u64, A_TOTAL)
#define TOTALS_BY(names) EACH_OF(names, __u64, A_TOTAL)

#define OF struct counters
#define AS_TOTAL(name, stored, metric, help) FIELD(stored, name, A_TOTAL),
static const struct schema counters[] = {
	FIELD("latency", latency, EACH_OF(op_names, __u64[NR_BUCKETS], A_HISTOGRAM)),
	FIELD("duration_ns", duration_ns, TOTALS_BY(op_names)),
	FIELD("bytes", bytes, TOTALS_BY(op_names)),
	FIELD("stage_ns", stage_ns, TOTALS_BY(stage_names)),
	FIELD("round_trips", round_trips, A_HISTOGRAM),
	FIELD("posts", posts, TOTALS_BY(signalling)),
	FIELD("completed", completed, TOTALS_BY(opcode_names)),
	FIELD("flushed", flushed, TOTALS_BY(opcode_names)),
	FIELD("reported", reported, TOTALS_BY(event_names)),
	FIELD("suppressed", suppressed, TOTALS_BY(event_names)),
	COUNTERS(AS_TOTAL, AS_NOTHING){},
};

#undef OF
#define OF struct input
const struct schema clock_fields[] = {
	FIELD("time_ns", time_ns, A_NUMBER),
	FIELD("wall_offset_ns", wall_offset_ns, A_TOTAL),
	{},
};

#undef OF
#define OF struct snapshot
const struct schema snapshot_state[] = {
	FIELD("counted_from_ns", counted_from_ns, A_NUMBER),
	FIELD("error_interval_ns", error_interval_ns, A_NUMBER),
	FIELD("keeps_closed_rows", keeps_closed_conns, A_FLAG),
	{},
};

#undef OF
#define OF struct host
const struct schema host_fields[] = {
	FIELD("name", name, A_TEXT(name)),
	FIELD("boot_id", boot_id, A_TEXT(name)),
	{},
};

#undef OF
#define OF struct host_fact
const struct schema fact_fields[] = {
	FIELD("subject", subject, A_TEXT(name)),
	FIELD("name", name, A_TEXT(name)),
	FIELD("value", value, A_TEXT(name)),
	{},
};

#undef OF
#define OF struct source_status
const struct schema source_fields[] = {
	FIELD("subject", subject, A_TEXT(generated)),
	FIELD("state", state, ONE_OF(source_states)),
	FIELD("level", level, ONE_OF(level_names)),
	FIELD("knows", caps, EACH_OF(role_names, uint64_t, SOME_OF(caps))),
	FIELD("sees_whole_host", sees_whole_host, A_FLAG),
	FIELD("has_older_totals", has_older_totals, A_FLAG),
	FIELD("reason", reason, A_TEXT(message)),
	FIELD("cure", hint, A_TEXT(message)),
	FIELD("warning", warning, A_TEXT(message)),
	FIELD("lost", lost, TOTALS_BY(loss_names)),
	{},
};

#undef OF
#define OF struct cause
static const struct schema cause[] = {
	FIELD("event", kind, ONE_OF(event_names)),
	FIELD("errno", err, A_NUMBER),
	FIELD("note", note, ONE_OF(notes)),
	FIELD("op", op, ONE_OF(op_names)),
	FIELD("opcode", opcode, ONE_OF(opcode_names)),
	FIELD("status", status, A_NUMBER),
	FIELD("breaks", breaks, A_FLAG),
	FIELD("has_xid", has_xid, A_FLAG),
	FIELD("xid", xid, A_NUMBER),
	FIELD("value", value, A_NUMBER),
	{},
};

#undef OF
#define OF struct raw_event
const struct schema raw_event_fields[] = {
	FIELD("time_ns", time_ns, A_NUMBER),
	FIELD("cause", cause, MADE_OF(cause)),
	FIELD("stage_ns", stage_ns, TOTALS_BY(stage_names)),
	{},
};

#undef OF
#define OF struct event
const struct schema suppressed_state[] = {
	FIELD("of", of, ONE_OF(event_names)),
	FIELD("count", count, A_NUMBER),
	{},
};

#undef OF
#define OF struct stall
const struct schema stall_fields[] = {
	FIELD("ended_ns", ended_ns, A_NUMBER),
	FIELD("longest_ns", longest_ns, A_NUMBER),
	{},
};

#undef OF
#define OF struct stored_error_count
const struct schema error_count_fields[] = {
	FIELD("event", kind, ONE_OF(event_names)),
	FIELD("opcode", opcode, ONE_OF(opcode_names)),
	FIELD("code", code, A_NUMBER, .most = UINT16_MAX),
	FIELD("count", count, A_TOTAL),
	{},
};

#undef OF
#define OF struct path_counts
static const struct schema path_counts[] = {
	FIELD("up", up, A_NUMBER),
	FIELD("standby", standby, A_NUMBER),
	FIELD("down", down, A_NUMBER),
	{},
};

#undef OF
#define OF struct path_to
const struct schema path_fields[] = {
	FIELD("inaccessible", inaccessible, A_FLAG), FIELD("is_standby", is_standby, A_FLAG),
	FIELD("is_failed", is_failed, A_FLAG),	     FIELD("is_gone", is_gone, A_FLAG),
	FIELD("is_foreign", is_foreign, A_FLAG),     FIELD("is_mount", is_mount, A_FLAG),
	FIELD("all", all, MADE_OF(path_counts)),     {},
};

#undef OF
#define OF struct labels
const struct schema labels_fields[] = {
	FIELD("kind", kind, ONE_OF(tenant_kinds)),
	FIELD("pid", pid, A_NUMBER),
	FIELD("volume", volume, A_NUMBER),
	FIELD("is_followed", is_followed, A_FLAG),
	{},
};

#undef OF
#define OF struct usage
const struct schema usage_fields[] = {
	FIELD("requests", requests, A_TOTAL),
	FIELD("errors", errors, A_TOTAL),
	FIELD("duration_ns", duration_ns, A_TOTAL),
	FIELD("bytes", bytes, A_TOTAL),
	{},
};

#undef OF
#define OF struct sums
const struct schema sums_state[] = {
	FIELD("requests", requests, A_TOTAL),	    FIELD("errors", errors, A_TOTAL),
	FIELD("duration_ns", duration_ns, A_TOTAL), FIELD("read_bytes", read_bytes, A_TOTAL),
	FIELD("write_bytes", write_bytes, A_TOTAL), {},
};

#undef OF
#define OF struct timed_cause
static const struct schema timed_cause[] = {
	FIELD("time_ns", time_ns, A_NUMBER),
	FIELD("cause", cause, MADE_OF(cause)),
	{},
};

#undef OF
#define OF struct failure_marks
static const struct schema marks[] = {
	FIELD("flushes", flushes, A_NUMBER),
	FIELD("errors", errors, A_NUMBER),
	FIELD("failed_requests", failed_requests, A_NUMBER),
	FIELD("reconnects", reconnects, A_NUMBER),
	{},
};

#undef OF
#define OF struct failure
static const struct schema failure[] = {
	FIELD("phase", phase, ONE_OF(phases)),
	FIELD("start_ns", start_ns, A_NUMBER),
	FIELD("last_ns", last_ns, A_NUMBER),
	FIELD("first", first, MADE_OF(timed_cause)),
	FIELD("earlier", earlier, MADE_OF(timed_cause)),
	FIELD("attempt", attempt, MADE_OF(timed_cause)),
	FIELD("error_ns", error_ns, A_NUMBER),
	FIELD("failed_ns", failed_ns, A_NUMBER),
	FIELD("reconnected_ns", reconnected_ns, A_NUMBER),
	FIELD("harmless_ns", harmless_ns, A_NUMBER),
	FIELD("follows_another", follows_another, A_FLAG),
	FIELD("has_worked", has_worked, A_FLAG),
	FIELD("longest_stall_ns", longest_stall_ns, A_NUMBER),
	FIELD("was_down", was_down, A_FLAG),
	FIELD("was_cut_off", was_cut_off, A_FLAG),
	FIELD("had_failed_path", had_failed_path, A_FLAG),
	FIELD("before", before, MADE_OF(marks)),
	FIELD("during", during, MADE_OF(marks)),
	FIELD("errors_settled", errors_evaluated, A_NUMBER),
	FIELD("errors_reported", errors_reported, A_NUMBER),
	{},
};

#undef OF
#define OF struct slowdown
static const struct schema slowdown[] = {
	FIELD("open", open, A_FLAG),
	FIELD("start_ns", start_ns, A_NUMBER),
	FIELD("last_ns", last_ns, A_NUMBER),
	FIELD("seen", seen, A_NUMBER),
	{},
};

#undef OF
#define OF struct evidence
static const struct schema evidence[] = {
	FIELD("reason", reason, ONE_OF(reasons)),
	FIELD("trip_ns", trip_ns, A_REAL),
	FIELD("usual_trip_ns", usual_trip_ns, A_REAL),
	FIELD("slowest_trip_ns", slowest_trip_ns, A_REAL),
	FIELD("share", share, A_REAL),
	FIELD("counter", counter, A_TEXT(generated)),
	FIELD("counter_gain", counter_gain, A_NUMBER),
	{},
};

#undef OF
#define OF struct slow
static const struct schema slow[] = {
	FIELD("goes_on", goes_on, A_FLAG),
	FIELD("is_untested", is_untested, A_FLAG),
	FIELD("was_lighter", was_lighter, A_FLAG),
	FIELD("op", op, ONE_OF(op_names)),
	FIELD("procedure", procedure, A_TEXT(generated)),
	FIELD("start_ns", start_ns, A_NUMBER),
	FIELD("last_ns", last_ns, A_NUMBER),
	FIELD("latency_ns", latency_ns, A_REAL),
	FIELD("usual_ns", usual_ns, A_REAL),
	FIELD("finding", evidence, MADE_OF(evidence)),
	{},
};

#undef OF
#define OF struct suppression
static const struct schema suppression[] = {
	FIELD("window_ns", window_ns, A_NUMBER),
	FIELD("announced", announced, A_NUMBER),
	{},
};

#undef OF
#define OF struct conn_info
const struct schema info_fields[] = {
	FIELD("local", local, A_TEXT(name)),	    FIELD("peer", peer, A_TEXT(name)),
	FIELD("device", device, A_TEXT(device)),    FIELD("port", port, A_NUMBER),
	FIELD("remark", remark, A_TEXT(generated)), FIELD("targets_id", targets_id, A_NUMBER),
	FIELD("knows", caps, SOME_OF(caps)),	    {},
};

#undef OF
#define OF struct sample
const struct schema gains_fields[] = { FIELD("gains", gains, MADE_OF(counters)), {} };

#undef OF
#define OF struct conn_gauges
#define AS_FIELD(name, stored, metric, help) FIELD(stored, name, A_NUMBER),
const struct schema gauge_fields[] = {
	FIELD("state", state, ONE_OF(states)),
	FIELD("members", nr_instances, A_NUMBER),
	FIELD("oldest_age_ns", oldest_age_ns, A_NUMBER),
	FIELD("unacked_age_ns", unacked_age_ns, A_NUMBER),
	FIELD("has_failed_ops", has_failed_ops, A_FLAG),
	FIELD("was_given_up", was_given_up, A_FLAG),
	PLAIN_GAUGES(AS_FIELD){},
};

/* These change all the time, and bear only on a stall. */
const struct schema stalled_gauge_fields[] = {
	FIELD("acked_ns", acked_ns, A_NUMBER),
	FIELD("stall_note", stall_note, ONE_OF(notes)),
	FIELD("has_silent_send", has_silent_send, A_FLAG),
	{},
};

#undef OF
#define OF struct incident
const struct schema incident_fields[] = {
	FIELD("start_ns", start_ns, A_NUMBER),
	FIELD("end_ns", end_ns, A_NUMBER),
	FIELD("closed_ns", closed_ns, A_NUMBER),
	FIELD("changes", changes, A_NUMBER),
	FIELD("severity", severity, ONE_OF(severity_names)),
	FIELD("blame", blame, ONE_OF(blames)),
	FIELD("is_slow", is_slow, A_FLAG),
	FIELD("slowness_blame", slowness_blame, ONE_OF(blames)),
	FIELD("verdict", verdict.text, A_TEXT(generated)),
	FIELD("first_cause", first_cause.text, A_TEXT(generated)),
	FIELD("first_cause_ns", first_cause_ns, A_NUMBER),
	FIELD("advice", advice.text, A_TEXT(generated)),
	{},
};

#undef OF
#define OF struct conn
const struct schema conn_state[] = {
	FIELD("closed_ns", closed_ns, A_NUMBER),
	FIELD("followed", followed, MADE_OF(sums_state)),
	FIELD("suppression", suppression,
	      EACH_OF(event_names, struct suppression, MADE_OF(suppression))),
	{},
};

#undef OF
#define OF struct activity
static const struct schema activity[] = {
	FIELD("replies", replies, A_NUMBER),
	FIELD("posts", posts, A_NUMBER),
	FIELD("idle_ns", idle_ns, A_NUMBER),
	FIELD("replied_ns", replied_ns, A_NUMBER),
	FIELD("posted_ns", posted_ns, A_NUMBER),
	FIELD("awaits_reply", awaits_reply, A_FLAG),
	{},
};

#undef OF
#define OF struct diagnosis
const struct schema diagnosis_state[] = {
	FIELD("incident", failure, MADE_OF(failure)),
	FIELD("slowdowns", slowdowns, EACH_OF(slowdowns, struct slowdown, MADE_OF(slowdown))),
	FIELD("slow", slow, MADE_OF(slow)),
	FIELD("stall_finding", failure.evidence, MADE_OF(evidence)),
	FIELD("activity", activity, MADE_OF(activity)),
	FIELD("lacks_threads", lacks_threads, A_FLAG),
	{},
};

#undef OF
#define OF struct load
static const struct schema load[] = {
	FIELD("latency_ns", latency_ns, A_REAL),
	FIELD("size", size, A_REAL),
	FIELD("depth", depth, A_REAL),
	FIELD("crowd", concurrency, A_REAL),
	FIELD("rate", rate, A_REAL),
	FIELD("busy", busy, A_REAL),
	{},
};

#undef OF
#define OF struct usual
static const struct schema usual[] = {
	FIELD("latency_ns", load.latency_ns, A_REAL),
	FIELD("size", load.size, A_REAL),
	FIELD("depth", load.depth, A_REAL),
	FIELD("crowd", load.concurrency, A_REAL),
	FIELD("rate", load.rate, A_REAL),
	FIELD("busy", load.busy, A_REAL),
	FIELD("steady_share", steady_share, A_REAL),
	FIELD("varying_share", varying_share, A_REAL),
	FIELD("daily", daily, MADE_OF(load)),
	FIELD("variance", variance, A_REAL),
	FIELD("seconds", seconds, A_REAL),
	FIELD("steps", intervals, A_REAL),
	FIELD("used_ns", used_ns, A_NUMBER),
	{},
};

#undef OF
#define OF struct watch
const struct schema watch_state[] = {
	FIELD("key", key, A_NUMBER),
	FIELD("op", op, ONE_OF(op_names)),
	FIELD("procedure", procedure, A_TEXT(generated)),
	FIELD("first_slow_ns", first_slow_ns, A_NUMBER),
	FIELD("last_slow_ns", last_slow_ns, A_NUMBER),
	FIELD("has_only_first", has_only_first, A_FLAG),
	FIELD("learned_ns", learned_ns, A_REAL),
	FIELD("usuals", baseline.usuals, LIST_OF(struct usual, MADE_OF(usual))),
	FIELD("score", baseline.score, A_REAL),
	FIELD("is_slow", baseline.is_slow, A_FLAG),
	FIELD("seen_ns", seen_ns, A_NUMBER),
	FIELD("requests", requests, A_REAL),
	FIELD("duration_ns", duration_ns, A_REAL),
	FIELD("usual_ns", allowed_ns, A_REAL),
	{},
};

#undef OF
#define OF struct port_gains
static const struct schema port_gains[] = {
	FIELD("resends", resends, A_REAL),
	FIELD("pauses", pauses, A_REAL),
	FIELD("paused_ns", paused_ns, A_REAL),
	{},
};

#undef OF
#define OF struct slow_period
static const struct schema period[] = {
	FIELD("start_ns", start_ns, A_NUMBER),
	FIELD("seconds", seconds, A_REAL),
	FIELD("requests", requests, A_REAL),
	FIELD("duration_ns", duration_ns, A_REAL),
	FIELD("excess_ns", excess_ns, A_REAL),
	FIELD("stage_ns", stage_ns, EACH_OF(stage_names, double, A_REAL)),
	FIELD("trips", trips, A_REAL),
	FIELD("trip_ns", trip_ns, A_REAL),
	FIELD("port", port, MADE_OF(port_gains)),
	FIELD("round_trips", trip_histogram.buckets, A_HISTOGRAM),
	{},
};

#undef OF
#define OF struct slowness
const struct schema slowness_state[] = {
	FIELD("marks", marks, MADE_OF(counters)),
	FIELD("port_marks", port_marks, MADE_OF(port_gains)),
	FIELD("step_ns", interval_ns, A_NUMBER),
	FIELD("unsynced_bytes", unsynced_bytes, A_REAL),
	FIELD("spell", period, MADE_OF(period)),
	FIELD("remote_share", timing.remote_share, A_REAL),
	FIELD("trip_ns", timing.trip_ns, A_REAL),
	FIELD("finish_ns", timing.finish_ns, A_REAL),
	FIELD("finish_steps", finish_intervals, A_REAL),
	FIELD("share_steps", share_intervals, A_REAL),
	FIELD("trip_steps", trip_intervals, A_REAL),
	{},
};

#undef OF
#define OF struct port
const struct schema port_fields[] = {
	FIELD("read_ns", read_ns, A_TOTAL),
	FIELD("state", state, ONE_OF(port_states)),
	FIELD("physical_state", physical_state, A_TEXT(generated)),
	FIELD("link_layer", link_layer, A_TEXT(generated)),
	FIELD("lid", lid, A_NUMBER),
	FIELD("rate", rate, A_NUMBER),
	FIELD("netdev", netdev, A_TEXT(name)),
	FIELD("pci", pci, A_TEXT(generated)),
	FIELD("is_unresponsive", is_unresponsive, A_FLAG),
	FIELD("guid", guid, A_TEXT(name)),
	FIELD("was_up", history.was_up, A_FLAG),
	FIELD("has_vanished", history.has_vanished, A_FLAG),
	FIELD("downs", history.downs, A_NUMBER),
	FIELD("down_ns", history.down_ns, A_NUMBER),
	FIELD("best_rate", history.best_rate, A_NUMBER),
	{},
};

#undef OF
#define OF struct port_counter
const struct schema counter_fields_of_port[] = {
	FIELD("gain", count, A_TOTAL),
	FIELD("known", known, A_FLAG),
	FIELD("saturated", saturated, A_FLAG),
	FIELD("kind", kind, ONE_OF(counter_kinds)),
	FIELD("sign", symptom, ONE_OF(counter_symptoms)),
	FIELD("scale", scale, A_NUMBER),
	FIELD("is_part", is_part, A_FLAG),
	FIELD("is_sent", is_sent, A_FLAG),
	FIELD("priority", priority, A_NUMBER, .most = WHOLE_LINK),
	{},
};
const struct schema counter_state[] = {
	FIELD("read_ns", read_ns, A_NUMBER),
	FIELD("watched_ns", watched_ns, A_NUMBER),
	FIELD("rose_ns", rose_ns, A_NUMBER),
	FIELD("gained", gained, A_NUMBER),
	FIELD("spell_gain", period_gain, A_NUMBER),
	FIELD("spell_ns", period_ns, A_NUMBER),
	{},
};
#undef OF
