// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "tools/commands/replay.h"

#include <sys/param.h>

#include "tools/base/text.h"
#include "tools/cli/times.h"
#include "tools/commands/commands.h"
#include "tools/commands/live.h"
#include "tools/recording/marks.h"

#define LEAPS 50

static const char *folder;
static struct typed_time from, to;

const struct arg replay_flags[] = {
	{ .name = "replay",
	  .meta = "DIR",
	  .type = &arg_text,
	  .value = &folder,
	  .help = "read the recording in DIR, and not this host",
	  .example = "/var/lib/rdmascope" },
	{},
};

const struct arg period_flags[] = {
	{ .name = "from",
	  .meta = "TIME",
	  .type = &arg_time,
	  .value = &from,
	  .help = "begin there: 03:00, '2026-12-25 03:00', -2h, or RFC 3339",
	  .example = "03:00" },
	{ .name = "to",
	  .meta = "TIME",
	  .type = &arg_time,
	  .value = &to,
	  .help = "end there",
	  .example = "03:30" },
	{},
};

const char *replay_folder(void)
{
	if (!folder && period_is_given())
		usage_error("--from and --to choose a part of a recording; add --replay DIR");
	if (record_is_wanted() && folder)
		usage_error("--record and --replay do not go together");
	if (folder && scope_filters_devices(&command_scope))
		usage_error("a replay has the devices that were recorded; leave --device and "
			    "--exclude-device out");
	if (folder && command_scope.excluded_sources)
		usage_error(
			"a replay has the sources that were recorded; leave --exclude-source out");
	return folder;
}

bool period_is_given(void)
{
	return from.kind || to.kind;
}

bool period_choose(struct period *period, const char *subject)
{
	uint64_t first_ns = period->from_ns, last_ns = period->to_ns, from_ns, to_ns;

	*period = typed_period_within(&from, &to, first_ns, last_ns);
	from_ns = period->from_ns;
	to_ns = period->to_ns;
	if (to_ns < from_ns)
		usage_error("--to %s is before --from %s", date_text(to_ns).text,
			    date_text(from_ns).text);
	if (from_ns > last_ns || to_ns < first_ns) {
		complain("%s goes from %s to %s, and has nothing %s %s", subject,
			 date_text(first_ns).text, date_text(last_ns).text,
			 from_ns > last_ns ? "after" : "before",
			 date_text(from_ns > last_ns ? from_ns : to_ns).text);
		return false;
	}
	return true;
}

static bool choose_period(struct replay *replay, const char *path)
{
	struct period period = { replay->first_ns, replay->last_ns };

	if (!period_choose(&period, path))
		return false;
	replay->first_ns = MAX(replay->first_ns, period.from_ns);
	replay->last_ns = MIN(replay->last_ns, period.to_ns);
	replay->has_from = from.kind;
	replay->player.to_ns = period.to_ns;
	player_seek(&replay->player, period.from_ns);
	return true;
}

bool replay_open(struct replay *replay, const char *path, bool is_whole)
{
	*replay = (struct replay){};
	if (!player_open(&replay->player, path, &replay->snapshot, NULL))
		return false;
	player_span(&replay->player, &replay->first_ns, &replay->last_ns);
	return !*replay->player.error && (is_whole || choose_period(replay, path));
}

bool replay_close(struct replay *replay)
{
	if (*replay->player.error)
		complain("cannot read %s", replay->player.error);
	player_close(&replay->player);
	return !*replay->player.error;
}

void gap_period(const struct gap *gap, char *text, size_t size)
{
	text_format(text, size, "nothing is known%s%s%s%s: %s", gap->from_ns ? " from " : "",
		    gap->from_ns ? date_text(gap->from_ns).text : "", gap->to_ns ? " until " : "",
		    gap->to_ns ? date_text(gap->to_ns).text : "", gap->why);
}

void gap_complain(const struct gap *gap, void *unused)
{
	char text[384];

	gap_period(gap, text, sizeof(text));
	complain("%s", text);
}

static void set_notice(struct replay *replay, const char *text)
{
	text_copy(replay->snapshot.notice, sizeof(replay->snapshot.notice), text);
}

static void show_gap(const struct gap *gap, void *arg)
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

void replay_move(struct replay *replay, enum move move, bool forwards)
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

void replay_show(struct replay *replay, uint64_t time_ns)
{
	replay->timeline = (struct timeline){ replay->first_ns, replay->last_ns };
	replay->player.on_gap = show_gap;
	replay->player.arg = replay;
	marks_draw(&replay->player, &replay->timeline);
	go_to(replay, time_ns);
}

void replay_play(struct replay *replay)
{
	set_notice(replay, "");
	replay->timeline.is_playing = step_on(replay) && !*replay->snapshot.notice;
}
