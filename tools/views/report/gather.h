/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Gathers a story from a replay. */
#ifndef VIEWS_REPORT_GATHER_H
#define VIEWS_REPORT_GATHER_H

#include "tools/views/report/report.h"

/* In the order of a replay. @arg is the story. */
void story_start(void *arg);
void story_observe(void *arg, const struct deed *deed);
void story_take_event(const struct row *row, const struct event *event, void *arg);
void story_take_refresh(struct story *story);
void story_take_gap(struct story *story, uint64_t from_ns, uint64_t to_ns, const char *why);
void story_finish(struct story *story);

void story_clear(struct story *story);

#endif
