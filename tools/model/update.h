/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The only way to change a snapshot. */
#ifndef MODEL_UPDATE_H
#define MODEL_UPDATE_H

#include "tools/model/snapshot.h"

/* Returns the connection that @input is about, or NULL. It leaves the incidents alone. */
struct conn *snapshot_update(struct snapshot *snapshot, const struct input *input);

#endif
