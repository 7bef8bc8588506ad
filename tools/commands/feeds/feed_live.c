// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* The feed of this host's sources. It also records and serves, if it is asked to. */
#include <signal.h>
#include <sys/param.h>

#include "tools/commands/feeds/feed.h"
#include "tools/commands/live.h"
#include "tools/model/trend.h"
#include "tools/recording/resume.h"
#include "tools/service/server.h"

struct live_feed {
	struct feed feed;
	struct live live;
	struct pollfd signals;
	uint64_t end_ns;
	uint64_t clients_due_ns; /* their next refresh */
	bool is_over;
};

static void refresh(struct live_feed *self)
{
	self->clients_due_ns = now_ns() + CLIENT_INTERVAL_NS;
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
	feed->previous = NULL;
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

/* A new client is owed the present. The ports are left out, since an adapter may be slow. */
static void admit_clients(struct live_feed *self)
{
	uint64_t now = now_ns();

	if (now >= self->feed.snapshot->time_ns + CLIENT_INTERVAL_NS) {
		live_refresh_for_clients(&self->live, monitor_refresh_conns);
		self->clients_due_ns = now + CLIENT_INTERVAL_NS;
	}
	server_admit(self->live.server, now);
}

static void refresh_for_readers(struct live_feed *self)
{
	uint64_t now = now_ns();

	self->clients_due_ns = now + CLIENT_INTERVAL_NS;
	/* The feed's own refresh does as well, if it is about to come. */
	if (now + CLIENT_INTERVAL_NS / 2 < self->feed.options.pace.deadline_ns &&
	    server_has_reader(self->live.server))
		live_refresh_for_clients(&self->live, monitor_refresh);
}

static void serve(struct live_feed *self)
{
	if (now_ns() >= self->clients_due_ns)
		refresh_for_readers(self);
	if (server_attend(self->live.server))
		admit_clients(self);
}

static bool is_asked_to_stop(struct live_feed *self)
{
	int number = signals_take(&self->signals, NULL);

	if (number == SIGUSR1)
		monitor_accept_changes(&self->live.monitor);
	return number && number != SIGUSR1;
}

static enum feed_step live_next(struct feed *feed, struct pollfd *keys)
{
	struct live_feed *self = container_of(feed, struct live_feed, feed);
	struct server *server = self->live.server;
	struct pollfd fds[] = { self->signals,
				{ keys ? keys->fd : -1, POLLIN },
				{ server ? server_fd(server) : -1, POLLIN } };
	uint64_t deadline_ns = MIN(feed->options.pace.deadline_ns, self->end_ns);
	bool is_woken;

	if (self->is_over)
		return FEED_ended;
	do {
		is_woken =
			monitor_wait(&self->live.monitor,
				     server ? MIN(deadline_ns, self->clients_due_ns) : deadline_ns,
				     fds, ARRAY_SIZE(fds));
		if (is_woken && is_asked_to_stop(self))
			return stop(self);
		if (is_woken && keys) {
			keys->revents = fds[1].revents;
			return FEED_woken;
		}
		if (server)
			serve(self);
	} while (now_ns() < deadline_ns);
	if (now_ns() >= self->end_ns)
		return stop(self);
	self->is_over = !pace_advance(&feed->options.pace);
	refresh(self);
	return FEED_refreshed;
}

static bool close_live(struct feed *feed)
{
	return live_close(&container_of(feed, struct live_feed, feed)->live);
}

struct feed *live_feed_open(const struct feed_options *options)
{
	static const struct feed_type type = { FEED_OF_host, live_start, live_next,
					       .close = close_live };
	/* A thread that hangs on a dead mount may outlive the feed, and still point into it. */
	static struct live_feed self;
	struct snapshot *snapshot = &self.live.snapshot;

	self.feed = (struct feed){ .type = &type, .options = *options, .snapshot = snapshot };
	self.signals = signals_open(options->is_service ? SIGUSR1 : 0);
	self.live.resumes = options->is_service;
	self.live.socket = options->socket;
	self.live.monitor.port_needs = options->port_needs;
	snapshot->keeps_all_breakdowns = options->keeps_all_breakdowns;
	snapshot->keeps_cgroup_series = snapshot->shows_cgroup_series = options->has_cgroup_series;
	snapshot->listener = options->listener;
	snapshot->listener_arg = &self.feed;
	if (!live_open(&self.live))
		return NULL;
	self.feed.previous = previous_run_snapshot(self.live.previous_run);
	if (!options->listener || monitor_is_tracing(&self.live.monitor))
		return &self.feed;
	live_close(&self.live);
	return NULL;
}
