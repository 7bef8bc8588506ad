/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Finds that a connection is slower than usual, and whose fault that or a stall is. */
#ifndef MODEL_SLOWNESS_H
#define MODEL_SLOWNESS_H

#include "tools/model/port.h"
#include "tools/model/row.h"

/* After each refresh, and before incident_settle(). It sets row->slow and row->stall_finding. */
void slowness_settle(struct row *row, const struct ports *ports, uint64_t now);

/* It learns anew what is usual. */
void slowness_forget(struct row *row);

#endif
