// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "tools/commands/histories.h"

#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <sys/param.h>
#include <sys/stat.h>

#include "tools/base/memory.h"
#include "tools/commands/replay.h"
#include "tools/views/report/gather.h"

#define MOST_THREADS 32
#define LEAST_HOST_INCIDENTS 200

struct recording {
	const char *folder;
	struct stat about;
	struct history *history;
	struct period span;
	char error[sizeof(((struct player *)0)->error)];
};

struct reading {
	struct recording *recordings;
	size_t count;
	atomic_size_t next;
	void (*play)(const struct reading *reading, struct recording *recording,
		     struct player *player);
	struct redactor *redactor;
	struct period period;
};

static void find_span(const struct reading *reading, struct recording *recording,
		      struct player *player)
{
	player_span(player, &recording->span.from_ns, &recording->span.to_ns);
}

/* A host that has nothing in the period still has a name, which each segment gives. */
static void name_host(struct gatherer *gatherer, struct player *player)
{
	gather_gap(&(struct gap){ .why = "its recording has nothing in this period" }, gatherer);
	player->on_event = NULL;
	player->on_gap = NULL;
	player->on_start = NULL;
	player->to_ns = UINT64_MAX;
	player_seek(player, 0);
	player_next(player);
}

static void gather(const struct reading *reading, struct recording *recording,
		   struct player *player)
{
	struct gatherer gatherer = { recording->history, player->decoder.snapshot,
				     MAX(MAX_HOST_INCIDENTS / reading->count,
					 LEAST_HOST_INCIDENTS) };
	struct gap gap;

	player->decoder.snapshot->keeps_cgroup_series = false;
	player->on_event = gather_event;
	player->on_gap = gather_gap;
	player->on_start = gather_start;
	player->arg = &gatherer;
	player->to_ns = reading->period.to_ns;
	player_seek(player, reading->period.from_ns);
	while (player_next(player)) {
		gatherer.nr_merged = player->nr_merged;
		gather_refresh(&gatherer);
	}
	if (player_ends_early(player, &gap))
		gather_gap(&gap, &gatherer);
	if (!recording->history->first_ns)
		name_host(&gatherer, player);
	gather_finish(&gatherer);
	recording->history->host = player->decoder.host;
	player->decoder.host = (struct host){};
}

static void *play_some(void *arg)
{
	struct reading *reading = arg;
	struct replay *replay = must(malloc(sizeof(*replay)));

	for (size_t index; (index = reading->next++) < reading->count;) {
		struct recording *recording = &reading->recordings[index];

		*replay = (struct replay){};
		if (player_open(&replay->player, recording->folder, &replay->snapshot,
				reading->redactor))
			reading->play(reading, recording, &replay->player);
		memcpy(recording->error, replay->player.error, sizeof(recording->error));
		player_close(&replay->player);
	}
	free(replay);
	return NULL;
}

/* A redactor numbers the names in the order in which it meets them. */
static size_t threads_for(const struct reading *reading)
{
	cpu_set_t cpus;

	if (reading->redactor || sched_getaffinity(0, sizeof(cpus), &cpus))
		return 1;
	return MIN(MIN((size_t)CPU_COUNT(&cpus), reading->count), MOST_THREADS);
}

static bool play_all(struct reading *reading)
{
	pthread_t threads[MOST_THREADS];
	size_t wanted = threads_for(reading), started = 1;
	bool is_read = true;

	reading->next = 0;
	while (started < wanted && !pthread_create(&threads[started], NULL, play_some, reading))
		started++;
	play_some(reading);
	while (--started)
		pthread_join(threads[started], NULL);
	for (size_t i = 0; i < reading->count; i++) {
		const char *error = reading->recordings[i].error;

		if (*error)
			complain("cannot read %s", error);
		is_read &= !*error;
	}
	return is_read;
}

/* A time of day means the same day on every host. */
static bool choose_period(struct reading *reading)
{
	struct period *period = &reading->period;

	reading->play = find_span;
	if (!play_all(reading))
		return false;
	*period = reading->recordings->span;
	for (size_t i = 1; i < reading->count; i++) {
		period->from_ns = MIN(period->from_ns, reading->recordings[i].span.from_ns);
		period->to_ns = MAX(period->to_ns, reading->recordings[i].span.to_ns);
	}
	return period_choose(period, reading->count == 1 ? reading->recordings->folder
							 : "what was recorded");
}

static void add_folder(struct reading *reading, struct fleet *fleet, const char *folder)
{
	struct recording recording = { folder };
	bool is_found = !stat(folder, &recording.about);

	for (size_t i = 0; is_found && i < reading->count; i++)
		if (reading->recordings[i].about.st_dev == recording.about.st_dev &&
		    reading->recordings[i].about.st_ino == recording.about.st_ino)
			return;
	recording.history = fleet_add_host(fleet);
	*array_append(reading->recordings, reading->count) = recording;
}

bool histories_read(struct fleet *fleet, char *const *folders, size_t count,
		    struct redactor *redactor, bool is_whole)
{
	struct reading reading = { .redactor = redactor, .period.to_ns = UINT64_MAX };
	bool is_read;

	for (size_t i = 0; i < count; i++)
		add_folder(&reading, fleet, folders[i]);
	is_read = reading.count && (is_whole || !period_is_given() || choose_period(&reading));
	reading.play = gather;
	is_read = is_read && play_all(&reading);
	fleet->is_redacted = redactor;
	free(reading.recordings);
	return is_read;
}
