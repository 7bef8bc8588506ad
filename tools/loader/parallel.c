// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "tools/loader/parallel.h"

#include <pthread.h>
#include <stdbool.h>

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static _Thread_local bool is_parallel;

struct runner {
	pthread_t thread;
	bool has_thread;
	void (*job)(void *argument);
	void *argument;
};

void parallel_unlock(void)
{
	if (is_parallel)
		pthread_mutex_unlock(&lock);
}

void parallel_lock(void)
{
	if (is_parallel)
		pthread_mutex_lock(&lock);
}

static void *run(void *argument)
{
	const struct runner *runner = argument;

	is_parallel = true;
	parallel_lock();
	runner->job(runner->argument);
	parallel_unlock();
	is_parallel = false;
	return NULL;
}

void parallel_run(void (*job)(void *argument), void *const *arguments, size_t count)
{
	struct runner runners[count];

	for (size_t i = 0; i < count; i++) {
		runners[i] = (struct runner){ .job = job, .argument = arguments[i] };
		runners[i].has_thread = !pthread_create(&runners[i].thread, NULL, run, &runners[i]);
		if (!runners[i].has_thread)
			run(&runners[i]);
	}
	for (size_t i = 0; i < count; i++)
		if (runners[i].has_thread)
			pthread_join(runners[i].thread, NULL);
}
