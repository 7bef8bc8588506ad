// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "tools/recording/writer.h"

#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <string.h>
#include <utlist.h>

#include "tools/base/memory.h"
#include "tools/recording/store.h"

#define MAX_QUEUED_BYTES (32 << 20)
#define PATIENCE_S 3

/* A write that takes this long counts as a failure, although what waits behind it is kept. */
#define HANG_NS (60 * NS_PER_S)

struct writer {
	struct store store; /* the thread's alone */
	char *path;
	pthread_t thread;
	pthread_mutex_t lock;
	pthread_cond_t changed;
	struct chunk *queue; /* the first is being written */
	size_t queued_bytes;
	uint64_t limit_bytes; /* a copy of the store's */
	int err;
	bool has_opened, has_overflowed, is_stopping, has_stopped;
};

static int write_chunk(struct store *store, const struct chunk *chunk, int earlier_err)
{
	int err = chunk->begins_segment_ns ? store_begin_segment(store, chunk->begins_segment_ns)
					   : earlier_err;

	err = err ? err : store_append(store, chunk->text, chunk->length);
	return err || !*chunk->mark ? err : store_mark(store, chunk->mark);
}

/* Returns the next chunk, or NULL at the end. */
static struct chunk *finish(struct writer *writer, struct chunk *done, int err)
{
	struct chunk *next;

	pthread_mutex_lock(&writer->lock);
	writer->has_opened = true;
	writer->err = err;
	writer->limit_bytes = writer->store.limit_bytes;
	if (done) {
		writer->queue = done->next;
		writer->queued_bytes -= done->length;
		free(done->text);
		free(done);
	}
	pthread_cond_broadcast(&writer->changed);
	while (!writer->queue && !writer->is_stopping)
		pthread_cond_wait(&writer->changed, &writer->lock);
	next = writer->queue;
	pthread_mutex_unlock(&writer->lock);
	return next;
}

static void *write_chunks(void *arg)
{
	struct writer *writer = arg;
	int err = store_open(&writer->store);

	for (struct chunk *chunk = NULL; (chunk = finish(writer, chunk, err));)
		err = write_chunk(&writer->store, chunk, err);
	store_close(&writer->store);
	pthread_mutex_lock(&writer->lock);
	writer->has_stopped = true;
	pthread_cond_broadcast(&writer->changed);
	pthread_mutex_unlock(&writer->lock);
	return NULL;
}

/* With the lock held. Returns @flag. */
static bool await_flag(struct writer *writer, const bool *flag)
{
	struct timespec deadline;

	clock_gettime(CLOCK_MONOTONIC, &deadline);
	deadline.tv_sec += PATIENCE_S;
	while (!*flag &&
	       !pthread_cond_clockwait(&writer->changed, &writer->lock, CLOCK_MONOTONIC, &deadline))
		continue;
	return *flag;
}

struct writer *writer_start(const char *path, uint64_t keep_bytes, int *err)
{
	struct writer *writer = must(malloc(sizeof(*writer)));
	sigset_t all, before;

	*writer = (struct writer){ .path = must(strdup(path)),
				   .limit_bytes = keep_bytes,
				   .lock = PTHREAD_MUTEX_INITIALIZER,
				   .changed = PTHREAD_COND_INITIALIZER };
	writer->store = store_of(writer->path, keep_bytes);
	/* That includes SIGXFSZ, so a limit on the size of files is an error like any other. */
	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &before);
	must(pthread_create(&writer->thread, NULL, write_chunks, writer) ? NULL : writer);
	pthread_sigmask(SIG_SETMASK, &before, NULL);
	pthread_mutex_lock(&writer->lock);
	await_flag(writer, &writer->has_opened);
	*err = writer->err;
	pthread_mutex_unlock(&writer->lock);
	return writer;
}

void writer_add(struct writer *writer, const struct chunk *chunk)
{
	struct chunk *copy = must(malloc(sizeof(*copy)));

	*copy = *chunk;
	copy->queued_ns = now_ns();
	pthread_mutex_lock(&writer->lock);
	writer->has_overflowed = (writer->has_overflowed && !chunk->begins_segment_ns) ||
				 writer->queued_bytes > MAX_QUEUED_BYTES;
	if (writer->has_overflowed) {
		free(copy->text);
		free(copy);
	} else {
		LL_APPEND(writer->queue, copy);
		writer->queued_bytes += copy->length;
		pthread_cond_broadcast(&writer->changed);
	}
	pthread_mutex_unlock(&writer->lock);
}

int writer_error(struct writer *writer)
{
	int err;

	pthread_mutex_lock(&writer->lock);
	err = writer->has_overflowed ? -EBUSY : writer->err;
	pthread_mutex_unlock(&writer->lock);
	return err;
}

uint64_t writer_limit_bytes(struct writer *writer)
{
	uint64_t bytes;

	pthread_mutex_lock(&writer->lock);
	bytes = writer->limit_bytes;
	pthread_mutex_unlock(&writer->lock);
	return bytes;
}

bool writer_hangs(struct writer *writer)
{
	bool hangs;

	pthread_mutex_lock(&writer->lock);
	hangs = writer->queue && now_ns() > writer->queue->queued_ns + HANG_NS;
	pthread_mutex_unlock(&writer->lock);
	return hangs;
}

bool writer_is_idle(struct writer *writer)
{
	bool is_idle;

	pthread_mutex_lock(&writer->lock);
	is_idle = !writer->queue;
	pthread_mutex_unlock(&writer->lock);
	return is_idle;
}

/* A thread that is stuck still uses the writer. The process is about to exit. */
int writer_stop(struct writer *writer)
{
	bool has_stopped;
	int err;

	pthread_mutex_lock(&writer->lock);
	writer->is_stopping = true;
	pthread_cond_broadcast(&writer->changed);
	has_stopped = await_flag(writer, &writer->has_stopped);
	pthread_mutex_unlock(&writer->lock);
	if (!has_stopped)
		return -EBUSY;
	pthread_join(writer->thread, NULL);
	err = writer_error(writer);
	free(writer->path);
	free(writer);
	return err;
}
