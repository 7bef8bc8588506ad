/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The only way to change a snapshot. */
#pragma once

#include "tools/model/snapshot.h"

/* Returns the connection that @input is about, or NULL. It leaves the incidents alone. */
struct conn *snapshot_update(struct snapshot *snapshot, const struct input *input);
