// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* The feed of this host's sources. It also records, if --record asks for that. */
#include <sys/param.h>

#include "tools/commands/feed.h"
#include "tools/commands/record.h"
#include "tools/model/trend.h"

struct live_feed {
	struct feed feed;
	struct monitor monitor;
	struct pollfd signals;
	uint64_t end_ns;
	bool is_over;
};

static void refresh(struct live_feed *live)
{
	monitor_refresh(&live->monitor);
	if (live->feed.options.has_trends)
		trends_sample(live->feed.snapshot);
	if (!live->feed.is_on_screen)
		record_report_trouble(live->feed.snapshot);
}

static void live_start(struct feed *feed)
{
	struct live_feed *live = container_of(feed, struct live_feed, feed);
	struct feed_options *options = &feed->options;

	live->end_ns = options->duration_ns ? now_ns() + options->duration_ns : UINT64_MAX;
	monitor_warm_up(&live->monitor);
	refresh(live);
	if (!options->pace.interval_ns)
		options->pace.interval_ns = NS_PER_S;
	pace_start(&options->pace);
}

static enum feed_step stop(struct live_feed *live)
{
	live->is_over = true;
	if (!live->feed.options.refreshes_at_end)
		return FEED_ended;
	monitor_finish(&live->monitor);
	return FEED_refreshed;
}

static enum feed_step live_next(struct feed *feed, struct pollfd *keys)
{
	struct live_feed *live = container_of(feed, struct live_feed, feed);
	struct pollfd fds[] = { live->signals, { keys ? keys->fd : -1, POLLIN } };
	struct pace *pace = &feed->options.pace;

	if (live->is_over)
		return FEED_ended;
	while (monitor_wait(&live->monitor, MIN(pace->deadline_ns, live->end_ns), fds,
			    ARRAY_SIZE(fds))) {
		if (signals_take(&live->signals, NULL))
			return stop(live);
		if (keys) {
			keys->revents = fds[1].revents;
			return FEED_woken;
		}
	}
	if (now_ns() >= live->end_ns)
		return stop(live);
	live->is_over = !pace_advance(pace);
	refresh(live);
	return FEED_refreshed;
}

static bool live_close(struct feed *feed)
{
	struct live_feed *live = container_of(feed, struct live_feed, feed);
	bool is_recorded = record_stop(feed->snapshot);

	monitor_close(&live->monitor);
	return is_recorded;
}

struct feed *live_feed_open(const struct feed_options *options)
{
	static const struct feed_type type = { .start = live_start,
					       .next = live_next,
					       .close = live_close };
	/* A thread that hangs on a dead mount may outlive the feed, and still point into it. */
	static struct live_feed live;
	struct snapshot *snapshot = &live.monitor.snapshot;

	live.feed = (struct feed){ .type = &type, .options = *options, .snapshot = snapshot };
	live.signals = signals_open(0);
	live.monitor.port_needs = options->port_needs;
	snapshot->keeps_all_breakdowns = options->keeps_all_breakdowns;
	snapshot->keeps_cgroup_series = snapshot->shows_cgroup_series = options->has_cgroup_series;
	snapshot->listener = options->listener;
	snapshot->listener_arg = &live.feed;
	if (!record_start(snapshot))
		return NULL;
	monitor_open(&live.monitor, &command_scope);
	if (!options->listener || monitor_is_tracing(&live.monitor))
		return &live.feed;
	live_close(&live.feed);
	return NULL;
}
