/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#pragma once

#include "tools/model/input/host.h"
#include "tools/model/input/scope.h"

/* @host starts empty. */
void host_read(struct host *host, const struct scope *scope);
void host_read_boot_id(struct host *host, const struct scope *scope);
