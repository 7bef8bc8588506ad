/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#pragma once

#include "tools/model/snapshot.h"
#include "tools/views/metrics/samples.h"

void metrics_write(FILE *out, const struct snapshot *snapshot, enum sample_format format);
