/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#ifndef SOURCES_HOST_FACTS_H
#define SOURCES_HOST_FACTS_H

#include "tools/model/input/host.h"
#include "tools/model/input/scope.h"

/* @host starts empty. */
void host_read(struct host *host, const struct scope *scope);

#endif
