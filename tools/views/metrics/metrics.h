/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The metrics of a snapshot. */
#pragma once

#include "tools/model/input/port.h"
#include "tools/model/snapshot.h"
#include "tools/views/metrics/samples.h"

void metrics_write(FILE *out, const struct snapshot *snapshot, enum sample_format format);

void metrics_write_ports(struct samples *samples, const struct ports *ports);

void metrics_write_breakdowns(struct samples *samples, const struct snapshot *snapshot);

void label_push_user(struct samples *samples, uint32_t uid);

/* `source`, `role`, `conn` and `uid`. */
void labels_push_conn(struct samples *samples, const struct conn *conn);
