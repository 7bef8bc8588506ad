/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Carries what a BPF object's shares have gained over to the rows. See bpf/lib/breakdown.bpf.h. */
#ifndef LOADER_BREAKDOWN_MAP_H
#define LOADER_BREAKDOWN_MAP_H

#include "tools/loader/stats_reader.h"

struct share_map {
	int fd;
	struct mapped_array lanes; /* see bpf/lib/breakdown_percpu.bpf.h */
	volatile __u64 *epoch;
	volatile __u64 *is_due;
	bool is_settled; /* the latest reading found no gain, and nothing to delete */
	uint64_t epoch_began_ns;
	struct known_share *known;
};

/* After @accounts have been read, and before those that have ended are collected. */
void share_map_read(struct share_map *map, const struct accounts *accounts);
void share_map_clear(struct share_map *map);

#endif
