/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Fits the maps of an object that is about to be loaded to the kernel and to the settings. */
#ifndef LOADER_MAP_SIZES_H
#define LOADER_MAP_SIZES_H

#include <bpf/libbpf.h>

#include "bpf/abi/conn_stats.h"

void maps_fit(struct bpf_object *object, struct settings *settings);

#endif
