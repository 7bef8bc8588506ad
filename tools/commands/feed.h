/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * A feed keeps a snapshot up to date, from this host's sources or from a recording. A command has
 * one loop for both: feed_open(), feed_start(), feed_next() until it ends, and feed_close().
 */
#pragma once

#include "tools/commands/commands.h"
#include "tools/model/snapshot.h"
#include "tools/model/timeline.h"

struct feed_options {
	struct pace pace;     /* without an interval: each second, or each refresh of a recording */
	uint64_t duration_ns; /* 0 is without end */
	enum port_needs port_needs;
	bool has_trends, has_cgroup_series, keeps_all_breakdowns;
	bool refreshes_at_end;	  /* a live feed does so once more when it is stopped */
	bool skips_to_end;	  /* a replay gives only its last refresh */
	event_listener *listener; /* its argument is the feed */
};

enum feed_step { FEED_refreshed, FEED_woken, FEED_ended };

struct feed {
	const struct feed_type *type;
	struct feed_options options;
	struct snapshot *snapshot;
	struct timeline *timeline; /* NULL for a live feed */
	bool is_on_screen;	   /* so problems go into the snapshot's notice, not to stderr */
};

struct feed_type {
	void (*start)(struct feed *feed);
	enum feed_step (*next)(struct feed *feed, struct pollfd *keys);
	void (*move)(struct feed *feed, enum move move, bool forwards); /* if it has a timeline */
	bool (*close)(struct feed *feed);
};

struct feed *live_feed_open(const struct feed_options *options);
struct feed *replay_feed_open(const struct feed_options *options, const char *folder);

/* @folder is a recording's, or NULL for this host. On failure it complains, and returns NULL. */
static inline struct feed *feed_open(const struct feed_options *options, const char *folder)
{
	return folder ? replay_feed_open(options, folder) : live_feed_open(options);
}

/* After this the snapshot of a live feed, or of one that is on the screen, can be shown. */
static inline void feed_start(struct feed *feed, bool is_on_screen)
{
	feed->is_on_screen = is_on_screen;
	feed->type->start(feed);
}

/* Waits for the next refresh. On the screen, @keys or a signal handler can wake it sooner. */
static inline enum feed_step feed_next(struct feed *feed, struct pollfd *keys)
{
	return feed->type->next(feed, keys);
}

static inline bool feed_is_live(const struct feed *feed)
{
	return !feed->timeline;
}

/* Complains, and returns false, if a recording could not be read or written to its end. */
static inline bool feed_close(struct feed *feed)
{
	return feed->type->close(feed);
}
