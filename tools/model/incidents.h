/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The snapshot's table of incidents, and their texts. */
#pragma once

#include "tools/model/snapshot.h"

extern const char *const severity_names[NR_SEVERITIES];
extern const char *const blame_names[NR_BLAMES]; /* NULL for nobody */

struct conn_key incident_key_of_port(const struct port *port);

/* These return NULL if there is none. */
const struct incident *incident_find(const struct snapshot *snapshot, const struct conn_key *key);
const struct port *incident_port(const struct snapshot *snapshot, const struct conn_key *key);
/* Takes the place of the earlier one with its key. */
void incident_set(struct snapshot *snapshot, const struct incident *incident);

/* One of its texts, for a person. @conn is NULL for a port. */
struct text_buf incident_text(const struct snapshot *snapshot, const struct conn *conn,
			      const struct text_buf *text);
/* It leads with conn_leading_mount(). Empty for a connection that has never been in trouble. */
struct text_buf verdict_of(const struct snapshot *snapshot, const struct conn *conn);
/* Empty unless it is in trouble. */
const char *advice_of(const struct conn *conn);
