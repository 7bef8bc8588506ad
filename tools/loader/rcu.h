/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* When memory that a BPF program may have been writing to can be used again. */
#pragma once

#include "tools/base/base.h"

/*
 * Has every program returned that was running at @time_ns? A program can be preempted for any
 * length of time, so only the kernel can tell. This never waits: if the answer is no, ask again
 * later.
 */
bool rcu_has_passed_since(uint64_t time_ns);
