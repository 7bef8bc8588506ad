/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* --replay, --from and --to; and moving about in a recording that is on the screen. */
#pragma once

#include "tools/cli/times.h"
#include "tools/model/timeline.h"
#include "tools/recording/player.h"

extern const struct arg replay_flags[], period_flags[];

struct replay {
	struct snapshot snapshot;
	struct player player;
	uint64_t first_ns, last_ns; /* of the part that --from and --to leave */
	bool has_from;
	struct timeline timeline;
};

/* The folder of --replay, or NULL. It refuses flags that do not go with that. */
const char *replay_folder(void);

bool period_is_given(void);

/*
 * Turns the span of what was recorded into the period of --from and --to. Complains of @subject,
 * and returns false, if the two do not meet.
 */
bool period_choose(struct period *period, const char *subject);

/* Complains, and returns false, if there is nothing to play. Either way it is to be closed. */
bool replay_open(struct replay *replay, const char *folder, bool is_whole);

/* Complains, and returns false, if an error has ended it early. */
bool replay_close(struct replay *replay);

/* Goes to the refresh nearest @time_ns. From now on problems go into the snapshot's notice. */
void replay_show(struct replay *replay, uint64_t time_ns);
void replay_move(struct replay *replay, enum move move, bool forwards);

/* While its timeline is playing, this is due after each such pause. */
#define PLAYING_NS (250 * NS_PER_MS)
void replay_play(struct replay *replay);

void gap_period(const struct gap *gap, char *text, size_t size);

/* For a player's on_gap. */
void gap_complain(const struct gap *gap, void *unused);
