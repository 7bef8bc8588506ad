/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * Finds the processes that carry our probes, and keeps a program attached to their files.
 *
 * It has a thread of its own, since a detach takes a tenth of a second.
 */
#pragma once

#include <bpf/libbpf.h>

#include "tools/model/input/scope.h"

/*
 * For scope->descendants_only it adds a socket to the environment, on which children announce
 * themselves. It passes over files with @unwanted_name, which may be NULL. Returns NULL, and sets
 * errno, if it fails.
 */
struct finder *finder_start(struct bpf_program *program, const struct scope *scope,
			    const char *unwanted_name);

/* Until each process of the first scan has had time to send a header. */
bool finder_is_warming_up(const struct finder *finder);

/* How many attaches have failed since the last call. If any, @reason describes the latest. */
uint64_t finder_take_failures(struct finder *finder, char *reason, size_t size);

/* How often, since the last call, a user's process had more mappings than we had time for. */
uint64_t finder_take_cut_short(struct finder *finder);

/* Returns false if an inspection is stuck, and so may yet use the program. */
bool finder_stop(struct finder *finder);
