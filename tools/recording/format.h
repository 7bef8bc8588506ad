/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * The names under which things are stored. Every later release must read them, so a name is never
 * changed or given another meaning. docs/recording-format.md describes them.
 */
#pragma once

#include "tools/model/snapshot.h"
#include "tools/recording/schema.h"

/* It grows only with a change that an older reader would misread. To add a field is none. */
#define RECORDING_FORMAT 1

/* A reader refuses a longer line. */
#define MAX_LINE_BYTES (4 << 20)

/* A request that takes this long is recorded, with its XID. */
#define RECORDED_SLOW_NS NS_PER_S

/* The values of a line's "type". */
enum record {
	RECORD_segment,
	RECORD_host,
	RECORD_sum,
	RECORD_past,
	RECORD_ready,
	RECORD_next,
	RECORD_end,
	RECORD_begin,
	RECORD_settle,
	RECORD_restart,
	RECORD_announce,
	RECORD_source,
	RECORD_conn,
	RECORD_gone,
	RECORD_event,
	RECORD_note,
	RECORD_labels,
	RECORD_share,
	RECORD_port,
	RECORD_ports,
	RECORD_incident,
	RECORD_tcp_mounts,
	RECORD_relearn,
	NR_RECORDS
};

extern const char *const record_names[NR_RECORDS];
extern const char *const trouble_names[NR_TROUBLES];

/* A line is made with the first, and written and freed with the second. */
struct json_object *record_new(enum record type);
void record_print(FILE *out, struct json_object *record);
/* For json_object_put(). NULL if @line, without its line break, is no record. */
struct json_object *record_parse(struct json_tokener *tokener, const char *line, size_t length);
/* -1 for one that a later release has added. */
int record_type(struct json_object *record);

struct stored_error_count {
	uint32_t kind, opcode, code;
	uint64_t count;
};

/* The input, and the incidents as they were reported. */
extern const struct schema clock_fields[], source_fields[], host_fields[], fact_fields[];
extern const struct schema info_fields[], gauge_fields[], stalled_gauge_fields[], gains_fields[];
extern const struct schema error_count_fields[], path_fields[], labels_fields[], usage_fields[];
extern const struct schema raw_event_fields[], stall_fields[], incident_fields[];
extern const struct schema port_fields[], counter_fields_of_port[];

/* What has been worked out of it. A segment opens with this, so that it can be read alone. */
extern const struct schema snapshot_state[], conn_state[], sums_state[], suppressed_state[];
extern const struct schema counter_state[], diagnosis_state[], slowness_state[], watch_state[];

/* Zeros enough for any of those structs. */
extern const void *const nothing;
