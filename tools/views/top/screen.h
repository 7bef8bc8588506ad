/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#pragma once

#include "tools/views/top/top.h"

/* Returns false if the terminal cannot hold a screen. However we end, it is restored. */
bool screen_open(void);
void screen_close(void);

void screen_draw(struct top *top);

/* Takes the keys that are waiting. Returns false to quit. */
bool screen_read_keys(struct top *top);
