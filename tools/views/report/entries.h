/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The part of a story that follows its incidents. */
#ifndef VIEWS_REPORT_ENTRIES_H
#define VIEWS_REPORT_ENTRIES_H

#include "tools/views/report/report.h"

/* NULL at MAX_CHAPTERS. */
struct chapter *chapter_add(struct story *story);

/* Leaves incidents out until MAX_CHAPTERS remain. */
void chapters_cut(struct story *story);
void chapter_free(struct chapter *chapter);

/* @conn is that of the episode's row, or NULL. */
void chapter_follow(struct story *story, struct episode *episode, enum turn turn,
		    struct story_conn *conn);

#endif
