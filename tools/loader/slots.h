/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Reads the accounts that are seated, with their lanes. See bpf/lib/slots.bpf.h. */
#ifndef LOADER_SLOTS_H
#define LOADER_SLOTS_H

#include "bpf/abi/conn_stats.h"
#include "bpf/abi/slots.h"
#include "tools/loader/mapped_array.h"

/* Both arrays are empty if the object has no seats. */
struct seats {
	struct mapped_array accounts, lanes;
	volatile __u64 *taken;
};

/* @health is the loaded object's. Returns 0, or a negative errno. */
int seats_open(struct seats *seats, const struct bpf_object *object,
	       volatile struct health *health);
void seats_close(struct seats *seats);

/* As it is now, and without what its lanes hold. NULL if the seat is free. */
const volatile struct account *seat_peek(const struct seats *seats, size_t seat);

/* Returns the seat of the account with @serial, or -1. */
int seat_of(const struct seats *seats, uint64_t serial);

/* Copies @size bytes of that account to @account, and adds its lanes. */
void seat_read(const struct seats *seats, size_t seat, struct account *account, size_t size);

/* Once its account has ended, and has been read a last time. */
void seat_free(const struct seats *seats, size_t seat);

#endif
