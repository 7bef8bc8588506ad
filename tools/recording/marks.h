/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* When there was trouble, from the marks that lie beside the segments. Times are Unix time. */
#pragma once

#include "tools/model/timeline.h"
#include "tools/recording/player.h"

struct mark {
	uint64_t time_ns;
	bool is_troubled, is_more;
};

typedef void mark_visitor(const struct mark *mark, void *arg);

/* In their order. A segment that begins in trouble has a mark at its start. */
void marks_visit(int folder, const struct segment *segment, mark_visitor *visit, void *arg);

/* Fills the cells of @timeline, whose ends are set. */
void marks_draw(const struct player *player, struct timeline *timeline);

/* When trouble began or spread: the first time after @time_ns, or the last before it. Or 0. */
uint64_t marks_find(const struct player *player, uint64_t time_ns, bool forwards);
