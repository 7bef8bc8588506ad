/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * A feed keeps a snapshot up to date, from this host's sources, from the service or from a
 * recording. A command has one loop for all three: feed_open(), feed_start(), feed_next() until it
 * ends, and feed_close().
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
	bool is_service;	  /* it goes on from its recording, and takes SIGUSR1 */
	const char *socket;	  /* on which the service answers; or NULL */
	event_listener *listener; /* its argument is the feed */
};

enum feed_step { FEED_refreshed, FEED_woken, FEED_ended };

struct feed {
	const struct feed_type *type;
	struct feed_options options;
	/* The first two change when the service's feed moves into its history, or back. */
	struct snapshot *snapshot;
	struct timeline *timeline; /* NULL while it shows the present */
	/* Of the service's last run, until the feed starts; or NULL. */
	const struct snapshot *previous;
	bool is_on_screen; /* so problems go into the snapshot's notice, not to stderr */
};

struct feed_type {
	enum feed_kind kind;
	void (*start)(struct feed *feed);
	enum feed_step (*next)(struct feed *feed, struct pollfd *keys);
	void (*move)(struct feed *feed, enum move move, bool forwards); /* NULL for a live feed */
	bool (*close)(struct feed *feed);
};

struct feed *live_feed_open(const struct feed_options *options);
struct feed *replay_feed_open(const struct feed_options *options, const char *folder);

/* Without a complaint: on failure it sets @err and @why, and returns NULL. */
struct feed *service_feed_open(const struct feed_options *options, const char *path, int *err,
			       struct text_buf *why);

/* --socket and --no-service. */
extern const struct arg service_flags[];
/* The socket to ask, or NULL if the flags rule that out. It refuses flags that contradict. */
const char *service_socket(const struct feed_options *options);
bool service_socket_is_named(void);

/*
 * That of --replay, or else the service's if it answers, or else a live one. On failure it
 * complains, and returns NULL.
 */
struct feed *feed_open(const struct feed_options *options);

/* After this its snapshot can be shown, unless it is a replay that is not on the screen. */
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

static inline bool feed_is_replay(const struct feed *feed)
{
	return feed->type->kind == FEED_OF_recording;
}

/* Complains, and returns false, if it could not be read or recorded to its end. */
static inline bool feed_close(struct feed *feed)
{
	return feed->type->close(feed);
}
