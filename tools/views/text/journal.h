/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* A line whenever an incident opens, changes its verdict or closes, for a service's log. */
#pragma once

#include "tools/views/text/incident_log.h"
#include "tools/views/text/page.h"

/* Lines in a window. One that closes an incident whose opening was logged is always printed. */
#define JOURNAL_BURST 30
#define JOURNAL_WINDOW_NS (60 * NS_PER_S)

/* Each unprivileged user has 10 lines in such a window, apart from those. */
#define USER_LINE_NS (JOURNAL_WINDOW_NS / 10)

struct journal {
	struct page page;
	bool has_priorities; /* each line begins with one, for systemd's journal */
	bool is_resuming;
	struct budget user_lines;
	struct incident_log incident_log;
	uint64_t now, window_ns;
	unsigned int printed, left_out;
};

/* Before the first refresh. The incidents that are open in @previous will each get their closing
 * line. */
void journal_resume(struct journal *journal, const struct snapshot *previous);
/* After a refresh. */
void journal_update(struct journal *journal, const struct snapshot *snapshot);
void journal_close(struct journal *journal);
