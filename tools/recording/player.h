/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Plays a recording into a snapshot, one refresh at a time. Every time here is Unix time. */
#pragma once

#include "tools/model/gap.h"
#include "tools/recording/decoder.h"
#include "tools/recording/reader.h"
#include "tools/recording/segments.h"

struct player {
	struct decoder decoder;
	uint64_t from_ns, to_ns; /* nothing outside these is shown */
	/* Each is optional. The snapshot's own listener is the player's. */
	event_listener *on_event;
	void (*on_gap)(const struct gap *gap, void *arg); /* the snapshot is still that before it */
	/* The snapshot has been set from a segment's opening, or has reached from_ns. */
	void (*on_start)(void *arg);
	void *arg;

	uint64_t now_ns, before_ns; /* of this refresh and of the one before; or 0 */
	uint64_t nr_merged;	    /* earlier refreshes that thinning has merged into this one */
	char error[384];	    /* why it cannot go on, or empty */

	const char *path;
	int folder;
	struct segments segments;
	size_t next_segment;
	struct reader reader;
	struct segment_state {
		char run[32];
		uint64_t index;
		enum { READING_NOTHING, READING_OPENING, SKIPPING_OPENING, READING_BODY } at;
		enum segment_end { ENDED_ABRUPTLY, ENDED_FOR_NEXT, ENDED_WITH_RUN, LEFT_OUT } end;
	} segment;
	enum segment_end last_end; /* of the last segment that was played */
	struct gap gap;
	bool has_started;
};

/* Returns false, with the error set, if @path holds no recording that we can read. Keep @path. */
bool player_open(struct player *player, const char *path, struct snapshot *snapshot,
		 struct redactor *redactor);
void player_close(struct player *player);

/*
 * The times of the first and the last refresh. This plays the last segment, so ask before setting
 * anything.
 */
void player_span(struct player *player, uint64_t *first_ns, uint64_t *last_ns);

/* When the last segment began that has a refresh before @time_ns for sure; or 0. */
uint64_t player_earlier_start(const struct player *player, uint64_t time_ns);

/* The next refresh will be the first at or after @from_ns. */
void player_seek(struct player *player, uint64_t from_ns);

/* Returns false at the end, and after an error. */
bool player_next(struct player *player);

/* After the last refresh: if the recording broke off or ended before to_ns, fills in @gap. */
bool player_ends_early(const struct player *player, struct gap *gap);
