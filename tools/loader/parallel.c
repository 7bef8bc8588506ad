// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "tools/loader/parallel.h"

#include <pthread.h>
#include <stdbool.h>

static pthread_mutex_t turn = PTHREAD_MUTEX_INITIALIZER;
static _Thread_local bool takes_turns;

struct runner {
	pthread_t thread;
	bool has_thread;
	void (*job)(void *argument);
	void *argument;
};

void turn_give_up(void)
{
	if (takes_turns)
		pthread_mutex_unlock(&turn);
}

void turn_take_back(void)
{
	if (takes_turns)
		pthread_mutex_lock(&turn);
}

static void *run(void *argument)
{
	const struct runner *runner = argument;

	takes_turns = true;
	turn_take_back();
	runner->job(runner->argument);
	turn_give_up();
	takes_turns = false;
	return NULL;
}

void turns_run(void (*job)(void *argument), void *const *arguments, size_t count)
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
