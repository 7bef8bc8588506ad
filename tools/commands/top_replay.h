/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#ifndef COMMANDS_TOP_REPLAY_H
#define COMMANDS_TOP_REPLAY_H

#include "tools/commands/commands.h"
#include "tools/views/top/top.h"

enum top_output { TOP_SCREEN, TOP_BATCH, TOP_JSON };

/* In batches, @pace's interval is the least time between screens; on screen, that of playing. */
int top_replay(const char *folder, struct top *top, enum top_output output, struct pace pace);

#endif
