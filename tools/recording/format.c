// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "tools/recording/format.h"

#include "tools/model/host.h"
#include "tools/model/names.h"
#include "tools/model/slowness.h"

#define AS_NAME(name, ...) #name,

const char *const record_names[] = { RECORDS(AS_NAME) };
const char *const trouble_names[] = { SIGNS_OF_TROUBLE(AS_NAME) };

static const union {
	struct row row;
	struct slowness slowness;
	struct snapshot snapshot;
} zeros;
const void *const nothing = &zeros;

static const char *const states[NR_CONN_STATES] = {
	[CONN_unknown] = "unknown",   [CONN_idle] = "idle", [CONN_up] = "up",
	[CONN_given_up] = "given_up", [CONN_lost] = "lost", [CONN_down] = "down",
	[CONN_broken] = "broken",
};
static const char *const source_states[] = { "failed", "absent", "up" };
static const char *const phases[] = { "none", "open", "quiet", "recovered" };
static const char *const slowdowns[NR_SLOWDOWNS] = { "threads",	   "latency", "credits",
						     "send_queue", "bounces", "gaps" };
static const char *const notes[] = { NOTES(AS_NAME) };
static const char *const reasons[] = { REASONS(AS_NAME) };
static const char *const tenant_kinds[] = { "unknown", "kernel", "process" };
static const char *const signalling[] = { "unsignaled", "signaled" };
static const char *const port_states[] = {
	"unknown", "down", "init", "armed", "active", "deferred"
};
static const char *const counter_kinds[] = { "error", "event", "traffic", "transmit", "receive" };
static const char *const counter_signs[] = { "none", "harmless", "resend", "pause_frames",
					     "pause_time" };

/* Each table defines OF as the struct that it describes. */
#define FIELD_AS(name_, member, ...)                             \
	{                                                        \
		.name = (name_), .offset = offsetof(OF, member), \
		.size = sizeof(((OF *)0)->member), __VA_ARGS__   \
	}
#define FIELD(member, ...) FIELD_AS(#member, member, __VA_ARGS__)

#define A_NUMBER .kind = SHAPE_number
#define A_TOTAL .kind = SHAPE_total
#define A_FLAG .kind = SHAPE_flag
#define A_REAL .kind = SHAPE_real
#define A_TEXT(privacy_) .kind = SHAPE_text, .privacy = PRIVACY_##privacy_
#define ONE_OF(names_) .kind = SHAPE_word, .names = (names_), .count = ARRAY_SIZE(names_)
#define SOME_OF(names_) .kind = SHAPE_set, .names = (names_), .count = ARRAY_SIZE(names_)
#define MADE_OF(fields) .kind = SHAPE_struct, .parts = (fields)
#define LIST_OF(type, ...)                                  \
	.kind = SHAPE_array, .parts = &(const struct shape) \
	{                                                   \
		.size = sizeof(type), __VA_ARGS__           \
	}
#define EACH_OF(names_, type, ...) .names = (names_), LIST_OF(type, __VA_ARGS__)

#define A_HISTOGRAM LIST_OF(__u64, A_TOTAL)
#define TOTALS_BY(names) EACH_OF(names, __u64, A_TOTAL)

/* A new array among the counters does not compile until it has a line here. */
#define COUNTER_latency EACH_OF(op_names, __u64[NR_BUCKETS], A_HISTOGRAM)
#define COUNTER_duration_ns TOTALS_BY(op_names)
#define COUNTER_bytes TOTALS_BY(op_names)
#define COUNTER_stage_ns TOTALS_BY(stage_names)
#define COUNTER_round_trips A_HISTOGRAM
#define COUNTER_posts TOTALS_BY(signalling)
#define COUNTER_completed TOTALS_BY(opcode_names)
#define COUNTER_flushed TOTALS_BY(opcode_names)
#define COUNTER_reported TOTALS_BY(event_names)
#define COUNTER_suppressed TOTALS_BY(event_names)

#define AS_PLAIN_SHAPE(name, ...) FIELD(name, A_TOTAL),
#define AS_ARRAY_SHAPE(name, ...) FIELD(name, COUNTER_##name),

/* clang-format off */
#define OF struct counters
static const struct shape counters[] = { COUNTERS(AS_PLAIN_SHAPE, AS_ARRAY_SHAPE) {} };
#undef OF

#define OF struct snapshot
const struct shape clock_fields[] = { FIELD(time_ns, A_NUMBER), FIELD(wall_offset_ns, A_TOTAL), {} };
const struct shape snapshot_state[] = {
	FIELD(counted_from_ns, A_NUMBER), FIELD(error_interval_ns, A_NUMBER),
	FIELD(keeps_closed_rows, A_FLAG), {}
};
#undef OF

#define OF struct host
const struct shape host_fields[] = { FIELD(name, A_TEXT(name)), FIELD(boot_id, A_TEXT(name)), {} };
#undef OF

#define OF struct host_fact
const struct shape fact_fields[] = {
	FIELD(subject, A_TEXT(name)), FIELD(name, A_TEXT(name)), FIELD(value, A_TEXT(name)), {}
};
#undef OF

#define OF struct stored_source
#define STATUS(member, ...) FIELD_AS(#member, status.member, __VA_ARGS__)
const struct shape source_fields[] = {
	FIELD(subject, A_TEXT(generated)),
	STATUS(state, ONE_OF(source_states)), STATUS(level, ONE_OF(level_names)),
	STATUS(knows, EACH_OF(role_names, uint64_t, SOME_OF(fact_names))),
	STATUS(sees_whole_host, A_FLAG), STATUS(has_older_totals, A_FLAG),
	STATUS(reason, A_TEXT(message)), STATUS(cure, A_TEXT(message)), STATUS(warning, A_TEXT(message)),
	STATUS(lost, TOTALS_BY(loss_names)), {}
};
#undef OF

#define OF struct cause
static const struct shape cause[] = {
	FIELD_AS("event", kind, ONE_OF(event_names)), FIELD_AS("errno", err, A_NUMBER),
	FIELD(note, ONE_OF(notes)), FIELD(op, ONE_OF(op_names)),
	FIELD(opcode, ONE_OF(opcode_names)), FIELD(status, A_NUMBER), FIELD(breaks, A_FLAG),
	FIELD(has_xid, A_FLAG), FIELD(xid, A_NUMBER), FIELD(value, A_NUMBER), {}
};
#undef OF

#define OF struct report
const struct shape report_fields[] = {
	FIELD(time_ns, A_NUMBER), FIELD(cause, MADE_OF(cause)),
	FIELD(stage_ns, TOTALS_BY(stage_names)), {}
};
#undef OF

#define OF struct event
const struct shape suppressed_state[] = { FIELD(of, ONE_OF(event_names)), FIELD(count, A_NUMBER), {} };
#undef OF

#define OF struct stall
const struct shape stall_fields[] = { FIELD(ended_ns, A_NUMBER), FIELD(longest_ns, A_NUMBER), {} };
#undef OF

#define OF struct stored_tally
const struct shape tally_fields[] = {
	FIELD_AS("event", kind, ONE_OF(event_names)), FIELD(opcode, ONE_OF(opcode_names)),
	FIELD(code, A_NUMBER, .most = UINT16_MAX), FIELD(count, A_TOTAL), {}
};
#undef OF

#define OF struct path_to
const struct shape path_fields[] = { FIELD(inaccessible, A_FLAG), FIELD(is_foreign, A_FLAG), {} };
#undef OF

#define OF struct labels
const struct shape labels_fields[] = {
	FIELD(kind, ONE_OF(tenant_kinds)), FIELD(pid, A_NUMBER), FIELD(is_followed, A_FLAG), {}
};
#undef OF

#define OF struct usage
const struct shape usage_fields[] = {
	FIELD(requests, A_TOTAL), FIELD(errors, A_TOTAL), FIELD(duration_ns, A_TOTAL),
	FIELD(bytes, A_TOTAL), {}
};
#undef OF

#define OF struct sums
const struct shape sums_state[] = {
	FIELD(requests, A_TOTAL), FIELD(errors, A_TOTAL), FIELD(duration_ns, A_TOTAL),
	FIELD(read_bytes, A_TOTAL), FIELD(write_bytes, A_TOTAL), {}
};
#undef OF

#define OF struct timed_cause
static const struct shape timed_cause[] = { FIELD(time_ns, A_NUMBER), FIELD(cause, MADE_OF(cause)), {} };
#undef OF

#define OF struct incident_marks
static const struct shape marks[] = {
	FIELD(flushes, A_NUMBER), FIELD(errors, A_NUMBER), FIELD(failed_requests, A_NUMBER),
	FIELD(reconnects, A_NUMBER), {}
};
#undef OF

#define OF struct incident
static const struct shape incident[] = {
	FIELD(phase, ONE_OF(phases)), FIELD(start_ns, A_NUMBER), FIELD(last_ns, A_NUMBER),
	FIELD(first, MADE_OF(timed_cause)), FIELD(earlier, MADE_OF(timed_cause)),
	FIELD(longest_stall_ns, A_NUMBER), FIELD(was_down, A_FLAG), FIELD(was_cut_off, A_FLAG),
	FIELD(before, MADE_OF(marks)), FIELD(during, MADE_OF(marks)),
	FIELD(errors_settled, A_NUMBER), FIELD(errors_reported, A_NUMBER), {}
};
#undef OF

#define OF struct slowdown
static const struct shape slowdown[] = {
	FIELD(open, A_FLAG), FIELD(start_ns, A_NUMBER), FIELD(last_ns, A_NUMBER),
	FIELD(seen, A_NUMBER), {}
};
#undef OF

#define OF struct finding
static const struct shape finding[] = {
	FIELD(reason, ONE_OF(reasons)), FIELD(trip_ns, A_REAL), FIELD(usual_trip_ns, A_REAL),
	FIELD(slowest_trip_ns, A_REAL), FIELD(share, A_REAL), FIELD(counter, A_TEXT(generated)),
	FIELD(counter_gain, A_NUMBER), {}
};
#undef OF

#define OF struct slow
static const struct shape slow[] = {
	FIELD(goes_on, A_FLAG), FIELD(is_untested, A_FLAG), FIELD(op, ONE_OF(op_names)),
	FIELD(latency_ns, A_REAL), FIELD(usual_ns, A_REAL), FIELD(finding, MADE_OF(finding)), {}
};
#undef OF

#define OF struct suppression
static const struct shape suppression[] = { FIELD(window_ns, A_NUMBER), FIELD(announced, A_NUMBER), {} };
#undef OF

#define OF struct row
const struct shape row_fields[] = {
	FIELD(local, A_TEXT(name)), FIELD(peer, A_TEXT(name)), FIELD(device, A_TEXT(device)),
	FIELD(port, A_NUMBER), FIELD(remark, A_TEXT(generated)), FIELD(targets_id, A_NUMBER),
	FIELD(knows, SOME_OF(fact_names)), FIELD_AS("gains", totals, MADE_OF(counters)),
	FIELD(state, ONE_OF(states)), FIELD(members, A_NUMBER), FIELD(in_flight, A_NUMBER),
	FIELD(credits, A_NUMBER), FIELD(oldest_age_ns, A_NUMBER), FIELD(unacked_age_ns, A_NUMBER),
	FIELD(has_failed_ops, A_FLAG), FIELD(was_given_up, A_FLAG), {}
};
/* These change all the time, and bear only on a stall. */
const struct shape stalled_row_fields[] = { FIELD(acked_ns, A_NUMBER), FIELD(has_silent_send, A_FLAG), {} };
const struct shape row_state[] = {
	FIELD(is_cut_off, A_FLAG), FIELD(closed_ns, A_NUMBER), FIELD(incident, MADE_OF(incident)),
	FIELD(slowdowns, EACH_OF(slowdowns, struct slowdown, MADE_OF(slowdown))),
	FIELD(slow, MADE_OF(slow)), FIELD(stall_finding, MADE_OF(finding)),
	FIELD(lacks_threads, A_FLAG), FIELD(followed, MADE_OF(sums_state)),
	FIELD(suppression, EACH_OF(event_names, struct suppression, MADE_OF(suppression))), {}
};
#undef OF

#define OF struct usual
static const struct shape usual[] = {
	FIELD_AS("latency_ns", load.latency_ns, A_REAL), FIELD_AS("size", load.size, A_REAL),
	FIELD_AS("depth", load.depth, A_REAL), FIELD_AS("crowd", load.crowd, A_REAL),
	FIELD(variance, A_REAL), FIELD(seconds, A_REAL), FIELD(steps, A_REAL),
	FIELD(used_ns, A_NUMBER), {}
};
#undef OF

#define OF struct op_watch
static const struct shape op_watch[] = {
	FIELD_AS("usuals", baseline.usuals, LIST_OF(struct usual, MADE_OF(usual))),
	FIELD_AS("score", baseline.score, A_REAL), FIELD_AS("is_slow", baseline.is_slow, A_FLAG),
	FIELD(seen_ns, A_NUMBER), FIELD(requests, A_REAL), FIELD(duration_ns, A_REAL),
	FIELD(usual_ns, A_REAL), {}
};
#undef OF

#define OF struct port_gains
static const struct shape port_gains[] = {
	FIELD(resends, A_REAL), FIELD(pauses, A_REAL), FIELD(paused_ns, A_REAL), {}
};
#undef OF

#define OF struct slow_spell
static const struct shape spell[] = {
	FIELD(seconds, A_REAL), FIELD(requests, A_REAL), FIELD(duration_ns, A_REAL),
	FIELD(excess_ns, A_REAL), FIELD(stage_ns, EACH_OF(stage_names, double, A_REAL)),
	FIELD(trips, A_REAL), FIELD(trip_ns, A_REAL), FIELD(port, MADE_OF(port_gains)),
	FIELD_AS("round_trips", trip_histogram.buckets, A_HISTOGRAM), {}
};
#undef OF

#define OF struct slowness
const struct shape slowness_state[] = {
	FIELD(marks, MADE_OF(counters)), FIELD(port_marks, MADE_OF(port_gains)),
	FIELD(step_ns, A_NUMBER), FIELD(unsynced_bytes, A_REAL),
	FIELD(ops, EACH_OF(op_names, struct op_watch, MADE_OF(op_watch))),
	FIELD(spell, MADE_OF(spell)), FIELD_AS("remote_share", ways.remote_share, A_REAL),
	FIELD_AS("trip_ns", ways.trip_ns, A_REAL), FIELD(share_steps, A_REAL),
	FIELD(trip_steps, A_REAL), {}
};
#undef OF

#define OF struct port
#define HISTORY(member, ...) FIELD_AS(#member, history.member, __VA_ARGS__)
const struct shape port_fields[] = {
	FIELD(read_ns, A_TOTAL), FIELD(state, ONE_OF(port_states)),
	FIELD(physical_state, A_TEXT(generated)), FIELD(link_layer, A_TEXT(generated)), FIELD(lid, A_NUMBER),
	FIELD(rate, A_NUMBER), FIELD(netdev, A_TEXT(name)), FIELD(pci, A_TEXT(generated)),
	FIELD(is_unresponsive, A_FLAG),
	FIELD(guid, A_TEXT(name)), HISTORY(was_up, A_FLAG), HISTORY(has_vanished, A_FLAG),
	HISTORY(downs, A_NUMBER), HISTORY(down_ns, A_NUMBER), HISTORY(best_rate, A_NUMBER), {}
};
#undef OF

#define OF struct port_counter
const struct shape counter_fields_of_port[] = {
	FIELD_AS("gain", count, A_TOTAL), FIELD(known, A_FLAG), FIELD(saturated, A_FLAG),
	FIELD(kind, ONE_OF(counter_kinds)), FIELD(sign, ONE_OF(counter_signs)),
	FIELD(scale, A_NUMBER), FIELD(is_part, A_FLAG), FIELD(is_sent, A_FLAG),
	FIELD(priority, A_NUMBER, .most = WHOLE_LINK), {}
};
const struct shape counter_state[] = {
	FIELD(read_ns, A_NUMBER), FIELD(watched_ns, A_NUMBER), FIELD(rose_ns, A_NUMBER),
	FIELD(gained, A_NUMBER), FIELD(spell_gain, A_NUMBER), {}
};
#undef OF
/* clang-format on */
