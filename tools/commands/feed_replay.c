// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* The feed of a recording. On the screen it moves only when a key asks for that, or while it plays.
 */
#include <sys/param.h>

#include "tools/base/memory.h"
#include "tools/commands/feed.h"
#include "tools/commands/replay.h"
#include "tools/recording/marks.h"

#define PLAYING_NS (250 * NS_PER_MS)
#define LEAPS 50

struct replay_feed {
	struct feed feed;
	struct replay replay;
	struct timeline timeline;
	struct pollfd signals; /* on the screen */
	uint64_t given_ns;     /* the time of the latest refresh that the command got */
	bool is_over;
};

static struct replay_feed *replay_feed_of(struct feed *feed)
{
	return container_of(feed, struct replay_feed, feed);
}

static void set_notice(struct replay *replay, const char *text)
{
	text_copy(replay->snapshot.notice, sizeof(replay->snapshot.notice), text);
}

static void show_gap(const struct gap *gap, void *arg)
{
	struct feed *feed = arg;

	gap_period(gap, feed->snapshot->notice, sizeof(feed->snapshot->notice));
}

static bool step_on(struct replay *replay)
{
	if (player_next(&replay->player))
		return true;
	if (!*replay->snapshot.notice)
		set_notice(replay, *replay->player.error ? replay->player.error
							 : "The recording ends here.");
	return false;
}

static void go_to(struct replay *replay, uint64_t time_ns)
{
	player_seek(&replay->player, MIN(MAX(time_ns, replay->first_ns), replay->last_ns));
	step_on(replay);
}

/* A segment that follows a gap opens at the time of its own first refresh. */
static void step_back(struct replay *replay)
{
	uint64_t from_ns = replay->player.now_ns, earlier_ns = 0;

	if (replay->player.before_ns && replay->player.before_ns < from_ns) {
		go_to(replay, replay->player.before_ns);
		if (replay->player.now_ns < from_ns)
			return;
	}
	player_seek(&replay->player,
		    MAX(player_earlier_start(&replay->player, from_ns), replay->first_ns));
	while (player_next(&replay->player) && replay->player.now_ns < from_ns)
		earlier_ns = replay->player.now_ns;
	go_to(replay, earlier_ns);
}

static void go_to_incident(struct replay *replay, bool forwards)
{
	uint64_t time_ns = marks_find(&replay->player, replay->player.now_ns, forwards);

	if (time_ns >= replay->first_ns && time_ns <= replay->last_ns)
		go_to(replay, time_ns);
	else
		set_notice(replay, forwards ? "No incident begins after this."
					    : "No incident begins before this.");
}

static void replay_move(struct feed *feed, enum move move, bool forwards)
{
	struct replay *replay = &replay_feed_of(feed)->replay;
	uint64_t now = replay->player.now_ns,
		 leap_ns = (replay->last_ns - replay->first_ns) / LEAPS + 1;

	set_notice(replay, "");
	if (move == MOVE_incident)
		go_to_incident(replay, forwards);
	else if (move == MOVE_leap && (forwards || now - leap_ns < replay->player.before_ns))
		go_to(replay, forwards ? now + leap_ns : now - leap_ns);
	else if (forwards)
		step_on(replay);
	else
		step_back(replay);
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
	player->on_gap = feed->is_on_screen ? show_gap : gap_complain;
	if (feed->options.duration_ns)
		player->to_ns =
			MIN(player->to_ns, self->replay.first_ns + feed->options.duration_ns);
	if (feed->is_on_screen) {
		self->signals = signals_open(0);
		marks_draw(player, feed->timeline);
		step_on(&self->replay);
	}
}

static enum feed_step next_on_screen(struct replay_feed *self, struct pollfd *keys)
{
	uint64_t interval_ns = self->feed.options.pace.interval_ns;
	struct timespec pause = timespec_of(interval_ns ? interval_ns : PLAYING_NS);
	struct pollfd fds[] = { self->signals, { keys->fd, POLLIN } };

	if (ppoll(fds, ARRAY_SIZE(fds), self->timeline.is_playing ? &pause : NULL, NULL)) {
		keys->revents = fds[1].revents;
		return signals_take(&self->signals, NULL) ? FEED_ended : FEED_woken;
	}
	set_notice(&self->replay, "");
	self->timeline.is_playing = step_on(&self->replay) && !*self->replay.snapshot.notice;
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
	static const struct feed_type type = { .start = replay_start,
					       .next = replay_next,
					       .move = replay_move,
					       .close = close_replay };
	struct replay_feed *self = must(calloc(1, sizeof(*self)));

	self->feed = (struct feed){ .type = &type,
				    .options = *options,
				    .snapshot = &self->replay.snapshot,
				    .timeline = &self->timeline };
	if (!replay_open(&self->replay, folder, NULL, false)) {
		close_replay(&self->feed);
		return NULL;
	}
	self->replay.snapshot.shows_cgroup_series = options->has_cgroup_series;
	self->timeline.first_ns = self->replay.first_ns;
	self->timeline.last_ns = self->replay.last_ns;
	return &self->feed;
}
