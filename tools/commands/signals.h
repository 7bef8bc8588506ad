/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Signals as a descriptor to poll. One that asks us to stop also ends a write that is stuck. */
#pragma once

#include <poll.h>
#include <stdbool.h>

/* From now on the signals that ask us to stop, and @also, make the descriptor readable. */
struct pollfd signals_open(int also);

/* Returns the signal's number, or 0 if none is pending. @from_terminal may be NULL. */
int signals_take(const struct pollfd *signals, bool *from_terminal);

/* From now on @number, which a failed write raises, only counts as lost output. */
void signals_survive(int number);

/* Did we give up on a reader that has stopped? That too makes the descriptor readable. */
bool signals_abandoned_output(void);

/* In either of those ways. */
bool signals_lost_output(void);

/* A program that is started between these two ignores the signals that it would without us. */
void signals_before_spawn(void);
void signals_after_spawn(void);

/*
 * Keeps a standard descriptor that is closed from being reused, and then written to. It is part
 * of signals_open(), so only a command that opens something sooner has to call it.
 */
void reserve_standard_descriptors(void);
