// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "tools/base/job.h"

#include <pthread.h>
#include <signal.h>

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t ended = PTHREAD_COND_INITIALIZER;

static void *run_job(void *argument)
{
	struct job *job = argument;
	bool is_abandoned;

	job->run(job);
	pthread_mutex_lock(&lock);
	job->has_ended = true;
	is_abandoned = job->is_abandoned;
	pthread_cond_broadcast(&ended);
	pthread_mutex_unlock(&lock);
	if (is_abandoned)
		job->release(job);
	return NULL;
}

void job_start(struct job *job)
{
	pthread_attr_t attributes;
	pthread_t thread;
	sigset_t all;

	job->start_ns = now_ns();
	job->has_ended = job->is_abandoned = false;
	sigfillset(&all);
	pthread_attr_init(&attributes);
	pthread_attr_setsigmask_np(&attributes, &all);
	pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
	if (pthread_create(&thread, &attributes, run_job, job))
		run_job(job); /* at the limit on tasks, this is better than no figures */
	pthread_attr_destroy(&attributes);
}

bool job_wait(struct job *job, uint64_t deadline_ns)
{
	const struct timespec deadline = timespec_of(deadline_ns);
	bool has_ended;

	pthread_mutex_lock(&lock);
	while (!job->has_ended && deadline_ns &&
	       !pthread_cond_clockwait(&ended, &lock, CLOCK_MONOTONIC, &deadline))
		continue;
	has_ended = job->has_ended;
	pthread_mutex_unlock(&lock);
	return has_ended;
}

void job_release(struct job *job)
{
	bool has_ended;

	pthread_mutex_lock(&lock);
	has_ended = job->has_ended;
	job->is_abandoned = true;
	pthread_mutex_unlock(&lock);
	if (has_ended)
		job->release(job);
}
