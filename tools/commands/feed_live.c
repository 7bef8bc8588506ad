// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* The feed of this host's sources. It also records, if --record asks for that. */
#include <sys/param.h>

#include "tools/commands/feed.h"
#include "tools/commands/live.h"
#include "tools/model/trend.h"

struct live_feed {
	struct feed feed;
	struct live live;
	struct pollfd signals;
	uint64_t end_ns;
	bool is_over;
};

static void refresh(struct live_feed *self)
{
	monitor_refresh(&self->live.monitor);
	if (self->feed.options.has_trends)
		trends_sample(self->feed.snapshot);
	if (!self->feed.is_on_screen)
		live_report_trouble(&self->live);
}

static void live_start(struct feed *feed)
{
	struct live_feed *self = container_of(feed, struct live_feed, feed);
	struct feed_options *options = &feed->options;

	self->end_ns = options->duration_ns ? now_ns() + options->duration_ns : UINT64_MAX;
	monitor_warm_up(&self->live.monitor);
	refresh(self);
	if (!options->pace.interval_ns)
		options->pace.interval_ns = NS_PER_S;
	pace_start(&options->pace);
}

static enum feed_step stop(struct live_feed *self)
{
	self->is_over = true;
	if (!self->feed.options.refreshes_at_end)
		return FEED_ended;
	monitor_finish(&self->live.monitor);
	return FEED_refreshed;
}

static enum feed_step live_next(struct feed *feed, struct pollfd *keys)
{
	struct live_feed *self = container_of(feed, struct live_feed, feed);
	struct pollfd fds[] = { self->signals, { keys ? keys->fd : -1, POLLIN } };
	struct pace *pace = &feed->options.pace;

	if (self->is_over)
		return FEED_ended;
	while (monitor_wait(&self->live.monitor, MIN(pace->deadline_ns, self->end_ns), fds,
			    ARRAY_SIZE(fds))) {
		if (signals_take(&self->signals, NULL))
			return stop(self);
		if (keys) {
			keys->revents = fds[1].revents;
			return FEED_woken;
		}
	}
	if (now_ns() >= self->end_ns)
		return stop(self);
	self->is_over = !pace_advance(pace);
	refresh(self);
	return FEED_refreshed;
}

static bool close_live(struct feed *feed)
{
	return live_close(&container_of(feed, struct live_feed, feed)->live);
}

struct feed *live_feed_open(const struct feed_options *options)
{
	static const struct feed_type type = { live_start, live_next, .close = close_live };
	/* A thread that hangs on a dead mount may outlive the feed, and still point into it. */
	static struct live_feed self;
	struct snapshot *snapshot = &self.live.snapshot;

	self.feed = (struct feed){ .type = &type, .options = *options, .snapshot = snapshot };
	self.signals = signals_open(0);
	self.live.monitor.port_needs = options->port_needs;
	snapshot->keeps_all_breakdowns = options->keeps_all_breakdowns;
	snapshot->keeps_cgroup_series = snapshot->shows_cgroup_series = options->has_cgroup_series;
	snapshot->listener = options->listener;
	snapshot->listener_arg = &self.feed;
	if (!live_open(&self.live))
		return NULL;
	if (!options->listener || monitor_is_tracing(&self.live.monitor))
		return &self.feed;
	live_close(&self.live);
	return NULL;
}
