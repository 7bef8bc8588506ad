// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * The judge of the lab's tests: it does direct I/O, and prints what it saw. The report has the
 * names and the format of our metrics, so one reader serves both, and reports add up when appended.
 *
 * Each thread keeps to slots of its own, and fills at most half of one. So the block layer neither
 * merges nor splits the calls, and each is one request. `stride` set to `bytes` makes them
 * adjacent.
 */
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#define PAGE 4096L
#define MAX_BYTES (16 * PAGE)
#define MAX_THREADS 32
#define MAX_ERRNO 4095

#define SETTINGS(X)                                                                   \
	X(threads, 1, "calls at a time")                                              \
	X(count, 1, "calls of each thread; 0 goes on until SIGTERM")                  \
	X(bytes, PAGE, "of a call; 0 draws each size")                                \
	X(from, 0, "the first offset")                                                \
	X(span, 8L << 20, "the length of the zone that is used")                      \
	X(stride, 2 * MAX_BYTES, "the length of a slot")                              \
	X(pause_ms, 0, "after each call")                                             \
	X(period_ms, 0, "start a call this often, on whichever thread is free")       \
	X(log, 0, "print each call in place of the report: start, seconds and errno") \
	X(seed, 0, "draws the slots, which are otherwise taken in their order")
#include "tests/aids/settings.h"

enum op { READ, WRITE, MIXED, CHMOD, NR_OPS };
static const char *const op_names[] = { "read", "write", "mixed", "chmod" };

static struct {
	pthread_mutex_t lock;
	long requests[MIXED], bytes[MIXED], errors[MAX_ERRNO + 1];
	double seconds[MIXED], longest;
} seen = { .lock = PTHREAD_MUTEX_INITIALIZER };

struct worker {
	_Alignas(PAGE) char buffer[MAX_BYTES];
	pthread_t thread;
	long index;
	unsigned int random;
};

static struct worker workers[MAX_THREADS];
static atomic_bool stopping;
static enum op wanted_op;
static atomic_long nr_begun;
static double began;
static int file;

static double now(void)
{
	struct timespec time;

	clock_gettime(settings.log ? CLOCK_REALTIME : CLOCK_MONOTONIC, &time);
	return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

/* @result is the bytes moved, or a negative errno. */
static void record(enum op op, long result, double seconds)
{
	pthread_mutex_lock(&seen.lock);
	seen.requests[op]++;
	seen.seconds[op] += seconds;
	if (seconds > seen.longest)
		seen.longest = seconds;
	if (result < 0)
		seen.errors[-result]++;
	else
		seen.bytes[op] += result;
	pthread_mutex_unlock(&seen.lock);
}

static long slots_per_thread(void)
{
	return settings.span / settings.stride / settings.threads;
}

static long call(enum op op, struct worker *worker, long bytes, off_t offset)
{
	if (op == CHMOD)
		return fchmod(file, rand_r(&worker->random) % 2 ? 0644 : 0664);
	return op == READ ? pread(file, worker->buffer, bytes, offset)
			  : pwrite(file, worker->buffer, bytes, offset);
}

static void call_once(struct worker *worker, long round)
{
	enum op op = wanted_op == MIXED ? (enum op)(rand_r(&worker->random) % MIXED) : wanted_op;
	long bytes = settings.bytes ?: (rand_r(&worker->random) % (MAX_BYTES / PAGE) + 1) * PAGE;
	long slot = (settings.seed ? rand_r(&worker->random) : round) % slots_per_thread();
	off_t offset = settings.from + (slot * settings.threads + worker->index) * settings.stride;
	double start = now();
	long result = call(op, worker, bytes, offset);

	if (result < 0)
		result = -errno;
	if (settings.log)
		dprintf(STDOUT_FILENO, "%.3f %.6f %ld\n", start, now() - start,
			result < 0 ? -result : 0);
	else if (op != CHMOD)
		record(op, result, now() - start);
}

static void await_turn(void)
{
	double wait = began + (double)(nr_begun++ * settings.period_ms) / 1e3 - now();

	if (wait > 0)
		usleep((useconds_t)(wait * 1e6));
}

static void *work(void *argument)
{
	for (long round = 0; !stopping && (!settings.count || round < settings.count); round++) {
		if (settings.period_ms)
			await_turn();
		call_once(argument, round);
		if (settings.pause_ms)
			usleep(settings.pause_ms * 1000);
	}
	return NULL;
}

static void report(void)
{
	for (enum op op = READ; op < MIXED; op++) {
		const char *name = op_names[op];

		printf("rdmascope_requests_total{op=\"%s\"} %ld\n", name, seen.requests[op]);
		printf("rdmascope_payload_bytes_total{direction=\"%s\"} %ld\n", name,
		       seen.bytes[op]);
		printf("rdmascope_request_duration_seconds_sum{op=\"%s\"} %.6f\n", name,
		       seen.seconds[op]);
	}
	for (int err = 1; err <= MAX_ERRNO; err++)
		if (seen.errors[err])
			printf("rdmascope_request_errors_total{errno=\"%s\"} %ld\n",
			       strerrorname_np(err), seen.errors[err]);
	printf("rdmascope_longest_request_seconds %.6f\n", seen.longest);
}

static bool parse(int argc, char **argv)
{
	if (argc < 3)
		return false;
	while (wanted_op < NR_OPS && strcmp(argv[1], op_names[wanted_op]) != 0)
		wanted_op++;
	for (int i = 3; i < argc; i++)
		if (!take_setting(argv[i]))
			return false;
	return wanted_op < NR_OPS && settings.threads && settings.threads <= MAX_THREADS &&
	       settings.bytes <= MAX_BYTES && settings.stride && slots_per_thread();
}

static int usage(void)
{
	fprintf(stderr, "usage: application read|write|mixed|chmod PATH [SETTING=NUMBER]...\n");
	list_settings();
	return 2;
}

static void stop(int signal)
{
	stopping = true;
}

static int fail(const char *what, int err)
{
	fprintf(stderr, "application: %s: %s\n", what, strerror(err));
	return 1;
}

int main(int argc, char **argv)
{
	if (!parse(argc, argv))
		return usage();
	file = open(argv[2], (wanted_op == READ ? O_RDONLY : O_RDWR) | O_DIRECT);
	if (file < 0)
		return fail(argv[2], errno);
	signal(SIGTERM, stop);
	began = now();
	for (long i = 0; i < settings.threads; i++) {
		int err;

		memset(workers[i].buffer, 'x', sizeof(workers[i].buffer));
		workers[i].index = i;
		workers[i].random = settings.seed * MAX_THREADS + i;
		err = pthread_create(&workers[i].thread, NULL, work, &workers[i]);
		if (err)
			return fail("a thread", err);
	}
	for (long i = 0; i < settings.threads; i++)
		pthread_join(workers[i].thread, NULL);
	if (!settings.log)
		report();
	return 0;
}
