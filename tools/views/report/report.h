/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* What a report keeps of one recording. Every time here is Unix time, by that host's clock. */
#pragma once

#include <stdio.h>

#include "tools/model/input/host.h"
#include "tools/views/report/lines.h"
#include "tools/views/text/incident_log.h"
#include "tools/views/text/page.h"

#define MAX_ENTRIES 10000
#define MAX_REPORT_CONNS 32768
#define MAX_CHARTED_CONNS 1024
#define MAX_OBSERVATIONS 200000
#define REPORT_BINS 240

/* In the page: by the indexes of its report and of itself. */
#define ENTRY_ANCHOR "incident-%zu-%zu"

/* What a connection did in one of the equal parts of the report's time. */
struct bin {
	float seconds, requests, bytes, errors, duration_ns, trips, trip_ns, oldest_ns;
	bool follows_gap;
};

struct report_conn {
	char *subject;
	char source[32], local[64], peer[64];
	enum rdmascope_role role;
	uint32_t uid;
	uint64_t caps, epoch;
	struct counters totals, taken;
	__u64 failed, failed_taken, errors_taken;
	uint64_t recorded_ns; /* for how long */
	struct lines events;  /* since the last refresh */
	struct bin *bins;     /* or NULL */
	bool had_trouble;
	UT_hash_handle hh;
};

/* An incident, or a gap in the recording. */
struct report_entry {
	char *subject;		     /* NULL for a gap */
	struct report_conn *summary; /* NULL for a port too */
	uint64_t from_ns, to_ns;     /* a gap may lack either */
	uint64_t start_ns;	     /* the incident's own, which no step of the clock changes */
	uint64_t end_ns;	/* of the trouble, which is some seconds before it closes; or 0 */
	bool is_of_user;	/* of an unprivileged one */
	bool is_open;		/* where the recording ends or breaks off */
	enum severity severity; /* the worst */
	char *verdict;		/* at its worst; or why there is a gap */
	char *place, *first_cause, *waiting, *advice;
	uint64_t first_cause_ns;
	enum blame blame;
	struct lines turns, events, other_end;
	struct breakdown processes, cgroups, port_counters;
};

/* A slow or failed request that has an XID, by which the other end's can be found. */
struct observation {
	const struct report_conn *summary;
	uint64_t end_ns, duration_ns;
	uint32_t xid;
	uint16_t err;
};

struct report {
	uint64_t first_ns, last_ns; /* set before the first call */
	const struct snapshot *snapshot;
	const struct host *host;
	bool is_redacted;
	int64_t clock_lead_ns; /* over the first report's, as far as is known */

	uint64_t broke_off_ns; /* the snapshot's time before the latest gap */
	struct report_conn *conns;
	struct report_entry **entries; /* in the end, by their beginnings */
	size_t nr_entries, left_out;
	size_t next_cut; /* the number of entries at which some are left out again */
	bool ends_early; /* the last entry is the gap that says why */
	struct observation *observations;
	size_t nr_observations;
	struct lines notices, joins;

	struct incident_log incident_log;
	struct ports ports_before;
	uint64_t latest_ns;
	bool follows_gap;
};

/* Adds to the entries of each report what the other ends of their connections saw. */
void reports_join(struct report *reports, size_t count);

/* The parts of a report, for a terminal or inside the page. */
void report_print_heading(const struct page *page, const struct report *report);
void report_print_entry(const struct page *page, const struct report_entry *entry, size_t number);
void report_print_host(const struct page *page, const struct report *report);
void report_print_comparison(const struct page *page, const struct report *one,
			     const struct report *other);

void report_print(const struct page *page, const struct report *reports, size_t count);

/* With @against, which may be NULL, it holds the comparison too. */
void report_write_html(FILE *out, const struct report *reports, size_t count,
		       const struct report *against);

/* One SVG for each measure, all on the first report's clock. */
void report_write_charts(FILE *out, const struct report *reports, size_t count);

/* These gather a report, in the order of a replay. @arg is the report. */
void report_start(void *arg);
void report_add_event(const struct conn *conn, const struct event *event, void *arg);
void report_add_refresh(struct report *report);
void report_add_gap(struct report *report, uint64_t from_ns, uint64_t to_ns, const char *why);
void report_finish(struct report *report);
void report_clear(struct report *report);

struct report_entry *report_entry_add(struct report *report);
/* Leaves incidents out until MAX_ENTRIES remain. */
void report_entries_cut(struct report *report);
void report_entry_free(struct report_entry *entry);
/* @summary is that of the incident's connection, or NULL. */
void report_entry_follow(struct report *report, struct logged_incident *logged,
			 enum transition transition, struct report_conn *summary);

/* Escapes it for an element or an attribute. The marks of STYLES_MARKED become spans. */
void html_put_text(FILE *out, const char *text);
