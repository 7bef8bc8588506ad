/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Reads the stats entries that have a slot, and their per-CPU counters. See slots.bpf.h. */
#pragma once

#include "bpf/abi/conn_stats.h"
#include "bpf/abi/slots.h"
#include "tools/loader/mapped_array.h"

/* Both arrays are empty if the object has no slots. */
struct slots {
	struct mapped_array array, percpu_array;
	volatile __u64 *taken;
};

/* @health is the loaded object's. Returns 0, or a negative errno. */
int slots_open(struct slots *slots, const struct bpf_object *object,
	       volatile struct health *health);
void slots_close(struct slots *slots);

/* As it is now, without its per-CPU counters. NULL if the slot is free. */
const volatile struct conn_stats *slot_peek(const struct slots *slots, size_t slot);

/* Returns the slot of the stats entry with @serial, or -1. */
int slot_of(const struct slots *slots, uint64_t serial);

/* Copies @size bytes of that entry to @stats, and adds its per-CPU counters. */
void slot_read(const struct slots *slots, size_t slot, struct conn_stats *stats, size_t size);

/* Once its stats entry has ended, and has been read a last time. */
void slot_free(const struct slots *slots, size_t slot);
