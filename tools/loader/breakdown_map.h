/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Adds the gains of a BPF object's breakdown to the connections. See bpf/lib/breakdown.bpf.h. */
#pragma once

#include "tools/loader/stats_reader.h"

struct breakdown_map {
	int fd;
	struct mapped_array percpu_array; /* see bpf/lib/breakdown_percpu.bpf.h */
	volatile __u64 *epoch;
	volatile __u64 *is_due;
	bool is_settled; /* the latest reading found no gain, and nothing to delete */
	uint64_t epoch_began_ns;
	struct known_entry *known;
};

/* After @reader have been read, and before those that have ended are collected. */
void breakdown_map_read(struct breakdown_map *map, const struct stats_reader *reader);
void breakdown_map_clear(struct breakdown_map *map);
