/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * The hooks in the drivers' post_send and poll_cq (bpf/qp/driver.bpf.h). Every kernel user pays for
 * them, IPoIB too, so they are attached only while a queue pair needs them.
 */
#pragma once

#include "tools/sources/source.h"

struct driver_hooks;

struct driver_hooks *driver_hooks_open(struct source *source);
/* @hooks may be NULL. */
void driver_hooks_close(struct driver_hooks *hooks);

/* At each refresh. @needs has the flags NEEDS_... of bpf/abi/qp.h. */
void driver_hooks_update(struct driver_hooks *hooks, int needs);

/* These two are as in struct source_level. */
const char *driver_hooks_module(const struct driver_hooks *hooks, int index);
bool driver_hooks_release(struct driver_hooks *hooks, const char *module);
