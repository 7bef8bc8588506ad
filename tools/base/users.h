/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The names of users, from a directory service that may not answer. */
#pragma once

#include <sys/types.h>

/* NULL if it has none, or none so far. It waits only briefly. The name is printable. */
const char *user_name(uid_t uid);
