// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* The feed of a recording. On the screen it moves only for a key, or while it plays. */
#include <sys/param.h>

#include "tools/base/memory.h"
#include "tools/commands/feeds/feed.h"
#include "tools/commands/replay.h"

struct replay_feed {
	struct feed feed;
	struct replay replay;
	struct pollfd signals; /* on the screen */
	uint64_t given_ns;     /* the time of the latest refresh that the command got */
	bool is_over;
};

static struct replay_feed *replay_feed_of(struct feed *feed)
{
	return container_of(feed, struct replay_feed, feed);
}

static void move_replay(struct feed *feed, enum move move, bool forwards)
{
	replay_move(&replay_feed_of(feed)->replay, move, forwards);
}

/* With --from, the totals begin there. */
static void start_totals(void *feed)
{
	struct replay *replay = &replay_feed_of(feed)->replay;

	if (replay->has_from && replay->player.now_ns < replay->first_ns)
		decoder_add_line(&replay->player.decoder, RECORD_restart, NULL);
}

static void replay_start(struct feed *feed)
{
	struct replay_feed *self = replay_feed_of(feed);
	struct player *player = &self->replay.player;

	player->arg = feed;
	player->on_event = feed->options.listener;
	player->on_gap = gap_complain;
	if (feed->options.duration_ns)
		player->to_ns =
			MIN(player->to_ns, self->replay.first_ns + feed->options.duration_ns);
	if (feed->is_on_screen) {
		self->signals = signals_open(0);
		replay_show(&self->replay, 0);
	}
}

static enum feed_step next_on_screen(struct replay_feed *self, struct pollfd *keys)
{
	uint64_t interval_ns = self->feed.options.pace.interval_ns;
	struct timespec pause = timespec_of(interval_ns ? interval_ns : PLAYING_NS);
	struct pollfd fds[] = { self->signals, { keys->fd, POLLIN } };

	if (ppoll(fds, ARRAY_SIZE(fds), self->replay.timeline.is_playing ? &pause : NULL, NULL)) {
		keys->revents = fds[1].revents;
		return signals_take(&self->signals, NULL) ? FEED_ended : FEED_woken;
	}
	replay_play(&self->replay);
	return FEED_refreshed;
}

static enum feed_step skip_to_end(struct replay_feed *self)
{
	struct player *player = &self->replay.player;

	player->on_start = start_totals;
	if (!self->replay.has_from)
		player_seek(player, player_earlier_start(player, self->replay.last_ns));
	while (player_next(player))
		continue;
	self->is_over = true;
	return *player->error ? FEED_ended : FEED_refreshed;
}

static enum feed_step replay_next(struct feed *feed, struct pollfd *keys)
{
	struct replay_feed *self = replay_feed_of(feed);
	struct player *player = &self->replay.player;
	struct pace *pace = &feed->options.pace;

	if (self->is_over)
		return FEED_ended;
	if (keys)
		return next_on_screen(self, keys);
	if (feed->options.skips_to_end)
		return skip_to_end(self);
	do {
		if (!player_next(player))
			return FEED_ended;
	} while (player->now_ns - self->given_ns < pace->interval_ns);
	self->given_ns = player->now_ns;
	self->is_over = pace->count && !--pace->count;
	return FEED_refreshed;
}

static bool close_replay(struct feed *feed)
{
	struct replay_feed *self = replay_feed_of(feed);
	bool is_whole = replay_close(&self->replay);

	free(self);
	return is_whole;
}

struct feed *replay_feed_open(const struct feed_options *options, const char *folder)
{
	static const struct feed_type type = { .kind = FEED_OF_recording,
					       .start = replay_start,
					       .next = replay_next,
					       .move = move_replay,
					       .close = close_replay };
	struct replay_feed *self = must(calloc(1, sizeof(*self)));

	self->feed = (struct feed){ .type = &type,
				    .options = *options,
				    .snapshot = &self->replay.snapshot,
				    .timeline = &self->replay.timeline };
	if (!replay_open(&self->replay, folder, false)) {
		close_replay(&self->feed);
		return NULL;
	}
	self->replay.snapshot.shows_cgroup_series = options->has_cgroup_series;
	return &self->feed;
}
