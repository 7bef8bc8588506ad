// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* The feed of the running service. On the screen it can move into the service's recording. */
#include <sys/param.h>

#include "tools/base/memory.h"
#include "tools/cli/times.h"
#include "tools/commands/feeds/feed.h"
#include "tools/commands/replay.h"
#include "tools/model/trend.h"
#include "tools/service/client.h"
#include "tools/service/server.h"

/* node-problem-detector gives a check 5 s. */
#define OPENING_PATIENCE_NS (3 * NS_PER_S)
/* It owes a refresh each second, but takes longer while it loads a source. */
#define SILENCE_NS (10 * NS_PER_S)
#define RECONNECT_NS (500 * NS_PER_MS)
/* Enough for systemd to start it again. The screen waits without end. */
#define ABSENCE_NS (60 * NS_PER_S)
/* The service's refreshes are not exactly a second apart. */
#define JITTER_NS (100 * NS_PER_MS)

struct service_feed {
	struct feed feed;
	const char *path;
	struct snapshot snapshot;
	struct service_client client;
	struct replay *history; /* while that is shown */
	struct pollfd signals;
	uint64_t end_ns;
	uint64_t due_ns;       /* to give up on the silent service, or to connect again */
	uint64_t play_ns;      /* the next step of the history, while it plays */
	uint64_t lost_ns;      /* since when the figures are not the present ones; or 0 */
	uint64_t lost_wall_ns; /* the time of the last figures before that */
	bool is_over;
};

static struct service_feed *service_feed_of(struct feed *feed)
{
	return container_of(feed, struct service_feed, feed);
}

static void lose_service(struct service_feed *self)
{
	struct snapshot *snapshot = &self->snapshot;

	self->due_ns = now_ns() + RECONNECT_NS;
	if (self->lost_ns)
		return;
	self->lost_ns = now_ns();
	self->lost_wall_ns = snapshot_wall_ns(snapshot, snapshot->time_ns);
	snapshot->is_stale = true;
	text_format(snapshot->notice, sizeof(snapshot->notice), "Waiting for the service: %s.",
		    self->client.why.text);
	if (!self->feed.is_on_screen)
		complain("waiting for the service: %s", self->client.why.text);
}

static void regain_service(struct service_feed *self)
{
	struct snapshot *snapshot = &self->snapshot;

	if (self->lost_ns && !self->feed.is_on_screen)
		gap_complain(&(struct gap){ .from_ns = self->lost_wall_ns,
					    .to_ns = snapshot_wall_ns(snapshot, snapshot->time_ns),
					    .why = "there was no connection to the service" },
			     NULL);
	self->lost_ns = 0;
	snapshot->is_stale = false;
	snapshot->notice[0] = '\0';
	trends_sample(snapshot);
}

static void reconnect_if_due(struct service_feed *self)
{
	if (now_ns() < self->due_ns)
		return;
	if (self->client.fd >= 0)
		client_disconnect(&self->client, "it does not answer");
	else if (!client_connect(&self->client, self->path))
		self->due_ns = now_ns() + SILENCE_NS;
	if (self->client.fd < 0)
		lose_service(self);
}

/* Returns true if an interval has ended. */
static bool take_input(struct service_feed *self)
{
	struct snapshot *snapshot = &self->snapshot;

	while (self->client.fd >= 0) {
		enum client_news news = client_read(&self->client);

		if (news == CLIENT_nothing)
			break;
		self->due_ns = now_ns() + SILENCE_NS;
		if (news == CLIENT_disconnected)
			lose_service(self);
		else if (news == CLIENT_opened)
			regain_service(self);
		else if (snapshot->time_ns + JITTER_NS >=
			 snapshot->sampled_ns + self->feed.options.pace.interval_ns)
			return true;
	}
	return false;
}

static void leave_history(struct service_feed *self)
{
	if (self->history)
		player_close(&self->history->player);
	free(self->history);
	self->history = NULL;
	self->feed.snapshot = &self->snapshot;
	self->feed.timeline = NULL;
}

static bool enter_history(struct service_feed *self)
{
	struct replay *history = self->history = must(calloc(1, sizeof(*history)));
	const char *folder = self->client.recording;
	char why[sizeof(history->player.error)];

	if (!replay_open(history, folder, true)) {
		text_sanitize(why, sizeof(why), history->player.error, SIZE_MAX);
		text_format(self->snapshot.notice, sizeof(self->snapshot.notice), "No history: %s",
			    *folder ? why : "the service runs without --record");
		leave_history(self);
		return false;
	}
	replay_show(history, history->last_ns);
	self->feed.snapshot = &history->snapshot;
	self->feed.timeline = &history->timeline;
	return true;
}

/* The recording has grown since it was opened, so its end is taken for the present. */
static bool is_at_end(const struct replay *history)
{
	return history->player.now_ns >= history->last_ns;
}

static void service_move(struct feed *feed, enum move move, bool forwards)
{
	struct service_feed *self = service_feed_of(feed);
	struct replay *history = self->history;

	if (move == MOVE_to_now || (forwards && (!history || is_at_end(history))))
		leave_history(self);
	else if (history || (enter_history(self) && move != MOVE_step))
		replay_move(self->history, move, forwards);
}

static bool is_playing(const struct service_feed *self)
{
	return self->history && self->history->timeline.is_playing;
}

static enum feed_step play_history(struct service_feed *self)
{
	self->play_ns = now_ns() + PLAYING_NS;
	if (is_at_end(self->history))
		leave_history(self);
	else
		replay_play(self->history);
	return FEED_refreshed;
}

/* Returns true if a key or a signal handler has ended the wait. */
static bool await_input(struct service_feed *self, struct pollfd *keys, uint64_t deadline_ns)
{
	struct pollfd fds[] = { self->signals,
				{ keys ? keys->fd : -1, POLLIN },
				{ self->client.fd, POLLIN } };
	uint64_t now = now_ns();
	struct timespec timeout = timespec_of(deadline_ns - MIN(deadline_ns, now));
	bool is_interrupted = ppoll(fds, ARRAY_SIZE(fds), &timeout, NULL) < 0;

	if (keys)
		keys->revents = fds[1].revents;
	return is_interrupted || fds[0].revents || fds[1].revents;
}

static enum feed_step end_interval(struct service_feed *self)
{
	struct pace *pace = &self->feed.options.pace;

	trends_sample(&self->snapshot);
	self->is_over = pace->count && !--pace->count;
	return FEED_refreshed;
}

static enum feed_step service_next(struct feed *feed, struct pollfd *keys)
{
	struct service_feed *self = service_feed_of(feed);
	bool was_lost = self->lost_ns, is_woken;

	while (!self->is_over) {
		if (take_input(self))
			return end_interval(self);
		reconnect_if_due(self);
		if (now_ns() >= self->end_ns ||
		    (!keys && self->lost_ns && now_ns() > self->lost_ns + ABSENCE_NS))
			break;
		if (is_playing(self) && now_ns() >= self->play_ns)
			return play_history(self);
		if (keys && was_lost != (self->lost_ns != 0))
			return FEED_refreshed;
		is_woken = await_input(
			self, keys,
			MIN(self->due_ns, is_playing(self) ? self->play_ns : self->end_ns));
		if (is_woken && signals_take(&self->signals, NULL))
			break;
		if (is_woken && keys)
			return FEED_woken;
	}
	return FEED_ended;
}

static void service_start(struct feed *feed)
{
	struct service_feed *self = service_feed_of(feed);
	struct feed_options *options = &feed->options;

	self->signals = signals_open(0);
	self->end_ns = options->duration_ns ? now_ns() + options->duration_ns : UINT64_MAX;
	self->due_ns = now_ns() + SILENCE_NS;
	if (!options->pace.interval_ns)
		options->pace.interval_ns = CLIENT_INTERVAL_NS;
	trends_sample(&self->snapshot);
}

/* Without the service at its end, the output is not whole, even if a signal has ended it. */
static bool close_service(struct feed *feed)
{
	struct service_feed *self = service_feed_of(feed);
	bool is_whole = feed->is_on_screen || !self->lost_ns;

	if (!is_whole)
		complain("the service has not come back: %s", self->client.why.text);
	leave_history(self);
	client_close(&self->client);
	free(self);
	return is_whole;
}

static int read_opening(struct service_feed *self)
{
	uint64_t deadline_ns = now_ns() + OPENING_PATIENCE_NS;
	int err = client_connect(&self->client, self->path);

	while (!err && client_read(&self->client) != CLIENT_opened) {
		if (self->client.fd >= 0 && now_ns() >= deadline_ns)
			client_disconnect(&self->client, "it does not answer");
		if (self->client.fd < 0)
			return -EPROTO;
		await_input(self, NULL, deadline_ns);
	}
	return err;
}

struct feed *service_feed_open(const struct feed_options *options, const char *path, int *err,
			       struct text_buf *why)
{
	static const struct feed_type type = { FEED_OF_service, service_start, service_next,
					       service_move, close_service };
	struct service_feed *self = must(calloc(1, sizeof(*self)));

	self->feed =
		(struct feed){ .type = &type, .options = *options, .snapshot = &self->snapshot };
	self->path = path;
	self->signals.fd = -1;
	self->snapshot.listener = options->listener;
	self->snapshot.listener_arg = &self->feed;
	reserve_standard_descriptors();
	client_open(&self->client, &self->snapshot);
	*err = read_opening(self);
	if (!*err)
		return &self->feed;
	*why = self->client.why;
	close_service(&self->feed);
	return NULL;
}
