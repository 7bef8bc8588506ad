// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "tools/commands/replay.h"

#include <sys/param.h>

#include "tools/base/text.h"
#include "tools/cli/times.h"
#include "tools/commands/commands.h"
#include "tools/commands/live.h"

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
	if (!folder && (from.kind || to.kind))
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

static bool choose_period(struct replay *replay, const char *path)
{
	uint64_t first_ns = replay->first_ns, last_ns = replay->last_ns;
	struct period period = typed_period_within(&from, &to, first_ns, last_ns);
	uint64_t from_ns = period.from_ns, to_ns = period.to_ns;

	if (to_ns < from_ns)
		usage_error("--to %s is before --from %s", date_text(to_ns).text,
			    date_text(from_ns).text);
	if (from_ns > last_ns || to_ns < first_ns) {
		complain("%s goes from %s to %s, and has nothing %s %s", path,
			 date_text(first_ns).text, date_text(last_ns).text,
			 from_ns > last_ns ? "after" : "before",
			 date_text(from_ns > last_ns ? from_ns : to_ns).text);
		return false;
	}
	replay->first_ns = MAX(first_ns, from_ns);
	replay->last_ns = MIN(last_ns, to_ns);
	replay->has_from = from.kind;
	replay->player.to_ns = to_ns;
	player_seek(&replay->player, from_ns);
	return true;
}

bool replay_open(struct replay *replay, const char *path, struct redactor *redactor, bool is_whole)
{
	*replay = (struct replay){};
	if (!player_open(&replay->player, path, &replay->snapshot, redactor))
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
