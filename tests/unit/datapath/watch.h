/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* A layer in the rig's fabric, which counts for itself what the client must keep to. */
#pragma once

#include "rpc_rig.h"

/* From the client's next connection on, a call beyond the server's grant fails the test. */
void watch_attach(void);

/* Regions of the present connection that have been mapped, and not unmapped. */
int watch_mapped_regions(void);

/* How many of these bytes the client's peer could reach now, with the right keys. */
size_t watch_reachable(const char *addr, size_t length);
