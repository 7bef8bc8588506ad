/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Decides what is trouble, how severe it is and whose fault it is. */
#pragma once

#include "tools/model/snapshot.h"

/* As snapshot_update(). At the end of each refresh it also brings the incidents up to date. */
struct conn *snapshot_diagnose(struct snapshot *snapshot, const struct input *input);
