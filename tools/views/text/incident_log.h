/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Follows each spell of trouble, of a connection or a port, from its first refresh to its last. */
#ifndef VIEWS_TEXT_INCIDENT_LOG_H
#define VIEWS_TEXT_INCIDENT_LOG_H

#include "tools/views/text/verdict.h"

enum turn { TURN_opens, TURN_changes, TURN_goes_on, TURN_closes };

struct episode {
	struct cell subject; /* "192.0.2.1/v4#0 xprtrdma client", or "port [mlx5_0:1]" */
	struct verdict verdict;
	uint64_t start_ns;
	/* One of these, or at its close perhaps neither. They last only until the next refresh. */
	const struct row *row;
	const struct port *port;
	void *own; /* the follower's */

	struct row_key key;
	uint64_t seen_ns;
	UT_hash_handle hh;
};

struct episodes {
	void (*follow)(struct episode *episode, enum turn turn, void *arg);
	void *arg;
	struct episode *open;
	uint64_t looked_ns;
};

/* After a refresh. Trouble that came and went since the last call opens and closes at once. */
void episodes_update(struct episodes *episodes, const struct snapshot *snapshot);

/* Without a word to the follower. */
void episodes_clear(struct episodes *episodes);

#endif
