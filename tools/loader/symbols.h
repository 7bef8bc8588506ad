/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The names in kallsyms. Anybody may read them, and they include those of a module without BTF. */
#pragma once

#include "tools/base/base.h"

/*
 * The list is kept until symbols_release(). Before a no, it is read again if it is older than
 * @since_ns, since a module may have been loaded meanwhile.
 */
bool kernel_has_symbol(const char *procfs, const char *name, uint64_t since_ns);
void symbols_release(void);
