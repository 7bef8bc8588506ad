/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * Thins a segment to one refresh a minute, away from incidents. It works on the text: the counts of
 * several refreshes are added up, and every other line is copied. So the totals stay exact, and
 * what a later release has written is kept even where we do not know it.
 */
#pragma once

#include "tools/recording/segments.h"

/*
 * Returns the whole new text of the segment at @index, for free(). Returns NULL if it has been
 * thinned already, is damaged, or has a reader find the incidents in its counts.
 */
char *thinned_text(int folder, const struct segments *segments, size_t index, size_t *length);
