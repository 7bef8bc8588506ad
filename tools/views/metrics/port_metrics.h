/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#pragma once

#include "tools/model/input/port.h"
#include "tools/views/metrics/samples.h"

void metrics_write_ports(struct samples *samples, const struct ports *ports);
