/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#ifndef RDMASCOPE_ANNOUNCE_H
#define RDMASCOPE_ANNOUNCE_H

/* On an overloaded host, attaching has taken 4 s. What a program does before that is not seen. */
#define RDMASCOPE_ANNOUNCE_MS 10000

/* Gives each `rdmascope run` above this process a chance to attach before its first event. */
__attribute__((visibility("hidden"))) void rdmascope_announce(void);

#endif
