/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * A mutex that is taken inline. A post takes two, and libc's would cost it a hundred instructions.
 * It sleeps and does not spin, since a program's threads may have real-time priority and ours has
 * not.
 */
#ifndef TRACEPOINTS_VERBS_LOCK_H
#define TRACEPOINTS_VERBS_LOCK_H

#include <errno.h>
#include <linux/futex.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <sys/syscall.h>
#include <unistd.h>

enum lock_state { LOCK_free, LOCK_held, LOCK_awaited };

struct lock {
	_Atomic int state;
};

static inline bool lock_try(struct lock *lock)
{
	return atomic_compare_exchange_strong(&lock->state, &(int){ LOCK_free }, LOCK_held);
}

__attribute__((cold, noinline, unused)) static void lock_await(struct lock *lock)
{
	int saved_errno = errno;

	while (atomic_exchange(&lock->state, LOCK_awaited) != LOCK_free)
		syscall(SYS_futex, &lock->state, FUTEX_WAIT_PRIVATE, LOCK_awaited, NULL);
	errno = saved_errno;
}

static inline void lock_take(struct lock *lock)
{
	if (!lock_try(lock))
		lock_await(lock);
}

static inline void lock_give(struct lock *lock)
{
	if (__builtin_expect(atomic_exchange(&lock->state, LOCK_free) == LOCK_awaited, 0))
		syscall(SYS_futex, &lock->state, FUTEX_WAKE_PRIVATE, 1);
}

#endif
