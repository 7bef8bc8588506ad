/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * Lets several objects load at once. Most of a load is the kernel's verifier, on one CPU.
 *
 * Each job has a thread, but only one has the turn, so our own code needs no locks. A job gives up
 * its turn only for a call into libbpf that touches nothing but its own object.
 */
#ifndef LOADER_PARALLEL_H
#define LOADER_PARALLEL_H

#include <stddef.h>

/* Calls @job with each of @count arguments, and returns when all have returned. */
void turns_run(void (*job)(void *argument), void *const *arguments, size_t count);

/* Outside such a job, these do nothing. */
void turn_give_up(void);
void turn_take_back(void);

#endif
