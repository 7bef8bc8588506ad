/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Prepares the maps of an object that is about to be loaded. */
#pragma once

#include <bpf/libbpf.h>

#include "bpf/abi/conn_stats.h"

void maps_fit(struct bpf_object *object, struct settings *settings);

/* The maps that all of this process's BPF objects share: see bpf/abi/qp_owner.h. */

/* Before @object is loaded. Returns 0, or a negative errno. */
int common_maps_reuse(struct bpf_object *object);

/* Negative until an object with that map has begun to load. */
int common_map_fd(const char *name);
