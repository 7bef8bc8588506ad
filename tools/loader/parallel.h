/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * Lets several objects load at once. Most of a load is the kernel's verifier, on one CPU.
 *
 * Each job has a thread, and all share one lock, so the rest of our code needs none. A job releases
 * the lock only for a call into libbpf that touches nothing but its own object.
 */
#ifndef LOADER_PARALLEL_H
#define LOADER_PARALLEL_H

#include <stddef.h>

/* Calls @job with each of @count arguments, and returns when all have returned. */
void parallel_run(void (*job)(void *argument), void *const *arguments, size_t count);

/* Outside such a job, these do nothing. */
void parallel_unlock(void);
void parallel_lock(void);

#endif
