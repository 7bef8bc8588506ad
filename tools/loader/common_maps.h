/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The maps that all of this process's BPF objects share: see bpf/abi/qp_owner.h. */
#ifndef LOADER_COMMON_MAPS_H
#define LOADER_COMMON_MAPS_H

#include <bpf/libbpf.h>

/* Before @object is loaded. Returns 0, or a negative errno. */
int common_maps_reuse(struct bpf_object *object);

/* Negative until an object with that map has begun to load. */
int common_map_fd(const char *name);

#endif
