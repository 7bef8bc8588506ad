/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* What a report keeps of one recording. Every time here is Unix time, by that host's clock. */
#ifndef REPORT_REPORT_H
#define REPORT_REPORT_H

#include "tools/model/host.h"
#include "tools/views/report/lines.h"
#include "tools/views/text/incident_log.h"

#define MAX_CHAPTERS 10000
#define MAX_STORY_CONNS 32768
#define MAX_CHARTED_CONNS 1024
#define MAX_SIGHTINGS 200000
#define STORY_BINS 240

/* In the page: by the indexes of its story and of itself. */
#define CHAPTER_ANCHOR "chapter-%zu-%zu"

/* What a connection did in one of the equal parts of the story's time. */
struct bin {
	float seconds, requests, bytes, errors, duration_ns, trips, trip_ns, oldest_ns;
	bool follows_gap;
};

struct story_conn {
	char *subject;
	char source[32], local[64], peer[64];
	enum rdmascope_role role;
	uint32_t uid;
	uint64_t knows;
	struct counters totals, taken;
	__u64 failed, failed_taken, errors_taken;
	uint64_t recorded_ns; /* for how long */
	struct lines events;  /* since the last refresh */
	struct bin *bins;     /* or NULL */
	bool had_trouble, is_taken;
	UT_hash_handle hh;
};

/* An incident, or a gap in the recording. */
struct chapter {
	char *subject;		 /* NULL for a gap */
	struct story_conn *conn; /* NULL for a port too */
	uint64_t from_ns, to_ns; /* a gap may lack either */
	bool is_of_user;	 /* of an unprivileged one */
	bool is_open;		 /* where the recording ends or breaks off */
	enum severity severity;	 /* the worst */
	char *verdict;		 /* at its worst; or why there is a gap */
	char *place, *first_cause, *waiting;
	uint64_t first_cause_ns;
	const char *advice;
	enum blame blame;
	struct lines turns, events, other_end;
	struct ledger processes, cgroups, port_counters;
};

/* A slow or failed request that has an XID, by which the other end's can be found. */
struct sighting {
	const struct story_conn *conn;
	uint64_t end_ns, duration_ns;
	uint32_t xid;
	uint16_t err;
};

struct story {
	uint64_t first_ns, last_ns; /* set before the first call */
	const struct snapshot *snapshot;
	const struct host *host;
	bool is_redacted;
	int64_t clock_lead_ns; /* over the first story's, as far as is known */

	struct story_conn *conns;
	struct chapter **chapters; /* in the end, by their beginnings */
	size_t nr_chapters, left_out;
	size_t next_cut; /* the number of chapters at which some are left out again */
	bool ends_early; /* the last chapter is the gap that says why */
	struct sighting *sightings;
	size_t nr_sightings;
	struct lines notices, joins;

	struct episodes episodes;
	struct ports ports_before;
	uint64_t latest_ns;
	bool follows_gap;
};

/* Adds to the chapters of each story what the other ends of their connections saw. */
void stories_join(struct story *stories, size_t count);

/* The parts of a report, for a terminal or inside the page. */
void report_print_heading(const struct page *page, const struct story *story);
void report_print_chapter(const struct page *page, const struct chapter *chapter, size_t number);
void report_print_host(const struct page *page, const struct story *story);
void report_print_comparison(const struct page *page, const struct story *one,
			     const struct story *other);

void report_print(const struct page *page, const struct story *stories, size_t count);

/* With @against, which may be NULL, it holds the comparison too. */
void report_write_html(FILE *out, const struct story *stories, size_t count,
		       const struct story *against);

/* One SVG for each measure, all on the first story's clock. */
void report_write_charts(FILE *out, const struct story *stories, size_t count);

#endif
