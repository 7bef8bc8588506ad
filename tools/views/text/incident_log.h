/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Tells a follower when each incident opens, changes and closes, however seldom that one looks. */
#pragma once

#include "tools/model/incidents.h"

enum transition { TRANSITION_opens, TRANSITION_changes, TRANSITION_goes_on, TRANSITION_closes };

struct logged_incident {
	struct incident incident; /* as it is now, with the start at which it opened */
	struct text_buf subject;  /* "192.0.2.1/v4#0 xprtrdma client", or "port [mlx5_0:1]" */
	struct text_buf verdict;
	/* One of these, or at its close perhaps neither. They last only until the next refresh. */
	const struct conn *conn;
	const struct port *port;
	void *priv; /* the follower's */
	UT_hash_handle hh;
};

struct incident_log {
	void (*follow)(struct logged_incident *logged, enum transition transition, void *arg);
	void *arg;
	struct logged_incident *open;
	uint64_t updated_ns;
};

struct text_buf subject_of(const struct conn *conn);

/* After a refresh. Trouble that came and went since the last call opens and closes at once. */
void incident_log_update(struct incident_log *log, const struct snapshot *snapshot);
/* Without a word to the follower. */
void incident_log_clear(struct incident_log *log);
