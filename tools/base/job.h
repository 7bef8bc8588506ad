/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * A call that may block for minutes, as one to a hung adapter or a dead file server does. It runs
 * on a thread of its own, and the caller decides how long to wait for it.
 */
#pragma once

#include "tools/base/base.h"

/* A member of the struct that the call works on. The job owns that struct until it ends. */
struct job {
	void (*run)(struct job *job);
	void (*release)(struct job *job); /* frees that struct */
	uint64_t start_ns;
	bool has_ended, is_abandoned;
};

/* With its two functions set. Its thread takes no signals. */
void job_start(struct job *job);

/* Returns true once it has ended. A deadline of 0 only asks. */
bool job_wait(struct job *job, uint64_t deadline_ns);

/* Releases it now, or else when it ends. */
void job_release(struct job *job);
