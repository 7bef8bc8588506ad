/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* When trouble begins and ends on a connection, and which of its errors came first. */
#ifndef MODEL_INCIDENT_H
#define MODEL_INCIDENT_H

#include "tools/model/row.h"

/* An incident is over after this long without a stall, an error or a missing connection. */
#define INCIDENT_QUIET_NS (5 * NS_PER_S)

void incident_note_cause(struct row *row, const struct report *report);

/* After each refresh. */
void incident_settle(struct row *row, uint64_t now);

#endif
