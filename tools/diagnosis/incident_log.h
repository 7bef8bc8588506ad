/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Follows each incident, of a connection or a port, from its first refresh to its last. */
#ifndef DIAGNOSIS_INCIDENT_LOG_H
#define DIAGNOSIS_INCIDENT_LOG_H

#include "tools/diagnosis/verdict.h"

enum transition { TRANSITION_opens, TRANSITION_changes, TRANSITION_goes_on, TRANSITION_closes };

struct logged_incident {
	struct text_buf subject; /* "192.0.2.1/v4#0 xprtrdma client", or "port [mlx5_0:1]" */
	struct verdict verdict;
	uint64_t start_ns;
	/* One of these, or at its close perhaps neither. They last only until the next refresh. */
	const struct conn *conn;
	const struct port *port;
	void *priv; /* the follower's */

	struct conn_key key;
	uint64_t seen_ns;
	UT_hash_handle hh;
};

struct incident_log {
	void (*follow)(struct logged_incident *logged, enum transition transition, void *arg);
	void *arg;
	struct logged_incident *open;
	uint64_t updated_ns;
};

/* After a refresh. Trouble that came and went since the last call opens and closes at once. */
void incident_log_update(struct incident_log *log, const struct snapshot *snapshot);

/* Without a word to the follower. */
void incident_log_clear(struct incident_log *log);

#endif
