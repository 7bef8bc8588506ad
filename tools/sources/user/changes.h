/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * Which processes have begun, ended or mapped code, as an exec or a dlopen does. The kernel writes
 * that in a ring for each CPU, as it does for a profiler. This needs no more of it than a uprobe.
 */
#pragma once

#include <stdbool.h>

typedef void change_fn(void *context, int pid);

/* Returns NULL if we cannot have the rings, or if @procfs is not of our own pid namespace. */
struct changes *changes_open(const char *procfs);

/* Calls @changed once for each process. Returns false instead, if any may have been missed. */
bool changes_read(struct changes *changes, change_fn *changed, void *context);

/* @changes may be NULL. */
void changes_close(struct changes *changes);

/* Empties the kernel's rings, and keeps what they held for the next read. @changes may be NULL. */
void changes_collect(struct changes *changes);
