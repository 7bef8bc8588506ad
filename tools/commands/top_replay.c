// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* `top --replay` */
#include "tools/commands/top_replay.h"

#include <sys/param.h>
#include <unistd.h>

#include "tools/commands/replay.h"
#include "tools/recording/marks.h"
#include "tools/views/top/screen.h"

#define PLAYING_NS (250 * NS_PER_MS)
#define LEAPS 50

static void print_batches(struct replay *replay, struct top *top, enum top_output output,
			  struct pace pace)
{
	struct page page = page_on(stdout);
	uint64_t printed_ns = 0;

	page.width = PAGE_UNLIMITED;
	page.styles = STYLES_NONE;
	replay->player.on_gap = gap_complain;
	while (!ferror(stdout) && player_next(&replay->player)) {
		if (replay->player.now_ns - printed_ns < pace.interval_ns)
			continue;
		printed_ns = replay->player.now_ns;
		if (output == TOP_JSON)
			top_print_json(top, stdout);
		else
			top_print_batch(top, &page);
		if (pace.count && !--pace.count)
			return;
	}
}

static void set_notice(struct replay *replay, const char *text)
{
	text_copy(replay->snapshot.notice, sizeof(replay->snapshot.notice), text);
}

static void note_gap(const struct gap *gap, void *arg)
{
	struct replay *replay = arg;

	gap_period(gap, replay->snapshot.notice, sizeof(replay->snapshot.notice));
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

static void make_move(struct replay *replay, enum move move, bool forwards)
{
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

static void show_screen(struct replay *replay, struct top *top, uint64_t playing_ns)
{
	struct pollfd fds[] = { signals_open(0),
				{ isatty(STDIN_FILENO) ? STDIN_FILENO : -1, POLLIN } };
	const struct timespec pause = { (time_t)(playing_ns / NS_PER_S),
					(long)(playing_ns % NS_PER_S) };

	replay->player.on_gap = note_gap;
	replay->player.arg = replay;
	marks_draw(&replay->player, top->timeline);
	step_on(replay);
	for (;;) {
		screen_draw(top);
		if (!ppoll(fds, ARRAY_SIZE(fds), top->timeline->is_playing ? &pause : NULL, NULL)) {
			set_notice(replay, "");
			top->timeline->is_playing = step_on(replay) && !*replay->snapshot.notice;
		} else if (signals_take(fds, NULL) || fds[1].revents & ~POLLIN ||
			   (fds[1].fd >= 0 && !screen_take_keys(top))) {
			return;
		}
		for (; top->moves; top->moves += top->moves > 0 ? -1 : 1)
			make_move(replay, top->move, top->moves > 0);
	}
}

int top_replay(const char *folder, struct top *top, enum top_output output, struct pace pace)
{
	struct timeline timeline = {};
	struct replay replay;
	bool is_open = replay_open(&replay, folder, NULL, false);

	timeline.first_ns = replay.first_ns;
	timeline.last_ns = replay.last_ns;
	top->live = &replay.snapshot;
	top->timeline = &timeline;
	if (is_open && output == TOP_SCREEN && screen_open()) {
		show_screen(&replay, top, pace.interval_ns ? pace.interval_ns : PLAYING_NS);
		screen_close();
	} else if (is_open) {
		print_batches(&replay, top, output, pace);
	}
	top_clear(top);
	*top = (struct top){};
	return replay_close(&replay) && is_open && stdout_is_whole() ? EXIT_SUCCESS : EXIT_FAILURE;
}
