// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "registry.h"

#include <sched.h>
#include <signal.h>
#include <stdlib.h>
#include <time.h>
#include <utlist.h>

#include "connection.h"

#define MAX_CPUS 8192

pthread_mutex_t registry_lock = PTHREAD_MUTEX_INITIALIZER;

struct queue *_Atomic queue_slots[NR_QUEUE_SLOTS];

static struct pair *pairs, *spare_pairs;
static struct queue *spare_queues;
static atomic_bool is_ticking;

/* It ends with the last pair, so as not to keep a process alive whose own threads have ended. */
static void *tick(void *unused)
{
	const struct timespec interval = { .tv_nsec = RDMASCOPE_TICK_MS * 1000000L };
	bool goes_on = true;

	pthread_setname_np(pthread_self(), "rdmascope");
	for (unsigned int count = 0; goes_on; count++) {
		coarse_now_ns = now_ns();
		nanosleep(&interval, NULL);
		pthread_mutex_lock(&registry_lock);
		for (struct pair *pair = pairs; pair; pair = pair->next)
			pair_tick(pair, count);
		is_ticking = goes_on = pairs;
		pthread_mutex_unlock(&registry_lock);
	}
	return NULL;
}

/*
 * A thread inherits its creator's policy and CPUs. Beside a pinned poller ours would take time from
 * that core, and beside a real-time one it would never run. So it becomes an ordinary thread, on
 * the CPUs of process 1, which leave out those that are isolated. This may fail, and does no harm.
 */
static void make_ordinary(pthread_t thread)
{
	cpu_set_t cpus[MAX_CPUS / CPU_SETSIZE];

	pthread_setschedparam(thread, SCHED_OTHER, &(struct sched_param){});
	if (!sched_getaffinity(1, sizeof(cpus), cpus))
		pthread_setaffinity_np(thread, sizeof(cpus), cpus);
}

/* It must take none of the program's signals. */
static void ticker_ensure(void)
{
	pthread_attr_t attributes;
	pthread_t thread;
	sigset_t all;

	if (atomic_exchange(&is_ticking, true))
		return;
	sigfillset(&all);
	pthread_attr_init(&attributes);
	pthread_attr_setsigmask_np(&attributes, &all);
	if (pthread_create(&thread, &attributes, tick, NULL)) {
		is_ticking = false;
	} else {
		make_ordinary(thread);
		pthread_detach(thread);
	}
	pthread_attr_destroy(&attributes);
}

static void before_fork(void)
{
	pthread_mutex_lock(&registry_lock);
}

static void after_fork_in_parent(void)
{
	pthread_mutex_unlock(&registry_lock);
}

/* What the parent has counted is the parent's. A pair is the child's too once the child uses it. */
static void after_fork_in_child(void)
{
	for (struct pair *pair = pairs; pair; pair = pair->next) {
		pair->lock.state = pair->post_lock.state = LOCK_free;
		pair_forget(pair);
	}
	spare_pairs = NULL; /* another thread may have held their locks too */
	is_ticking = false;
	pthread_mutex_unlock(&registry_lock);
}

void registry_begin(void)
{
	static struct queue none;

	for (int i = 0; i < NR_QUEUE_SLOTS; i++)
		queue_slots[i] = &none;
	on_first_use = ticker_ensure;
	pthread_atfork(before_fork, after_fork_in_parent, after_fork_in_child);
}

/* A signal's handler may have called exit() while this very thread holds a lock. */
__attribute__((destructor)) static void send_last_batches(void)
{
	struct timespec deadline = { .tv_sec = time(NULL) + 2 };

	if (!RDMASCOPE_BATCHING() || pthread_mutex_timedlock(&registry_lock, &deadline))
		return;
	for (struct pair *pair = pairs; pair; pair = pair->next) {
		while (!lock_try(&pair->lock))
			if (time(NULL) > deadline.tv_sec || sched_yield())
				goto out;
		pair_close(pair);
		lock_give(&pair->lock);
	}
out:
	pthread_mutex_unlock(&registry_lock);
}

struct queue *queue_add(const struct ibv_cq *cq, const struct device *device)
{
	struct queue *queue;

	pthread_mutex_lock(&registry_lock);
	queue = spare_queues ? spare_queues : calloc(1, sizeof(*queue));
	if (queue) {
		spare_queues = queue->next_spare;
		*queue = (struct queue){ .context = cq->context,
					 .poll_cq = device->poll_cq,
					 .device_number = device->number,
					 .has_channel = cq->channel };
	}
	if (queue && table_put(QUEUE_KEY(cq), queue)) {
		LL_PREPEND2(spare_queues, queue, next_spare);
		queue = NULL;
	} else if (queue) {
		queue->cq = cq;
		QUEUE_SLOT(cq) = queue;
	}
	pthread_mutex_unlock(&registry_lock);
	return queue;
}

void queue_remove(struct queue *queue, const struct ibv_cq *cq)
{
	pthread_mutex_lock(&registry_lock);
	table_remove(QUEUE_KEY(cq), queue);
	queue->cq = NULL;
	LL_PREPEND2(spare_queues, queue, next_spare);
	pthread_mutex_unlock(&registry_lock);
}

static struct pair *take_spare_pair(void)
{
	struct pair *pair;

	pthread_mutex_lock(&registry_lock);
	pair = spare_pairs;
	spare_pairs = pair ? pair->next : NULL;
	pthread_mutex_unlock(&registry_lock);
	return pair ? pair : calloc(1, sizeof(*pair));
}

struct pair *pair_add(const struct ibv_qp *qp, const struct queue *send_queue, uint32_t depth,
		      bool signals_all)
{
	struct pair *pair = take_spare_pair();
	bool is_whole;

	if (!pair)
		return NULL;
	is_whole = pair_open(pair, qp, send_queue, depth, signals_all);
	pthread_mutex_lock(&registry_lock);
	DL_PREPEND2(pairs, pair, previous, next);
	is_whole = is_whole && !table_put(pair->key, pair) && !table_put(QP_KEY(qp), pair);
	pthread_mutex_unlock(&registry_lock);
	if (is_whole)
		ticker_ensure();
	else
		pair_remove(pair, qp);
	return is_whole ? pair : NULL;
}

void pair_remove(struct pair *pair, const struct ibv_qp *qp)
{
	pthread_mutex_lock(&registry_lock);
	table_remove(QP_KEY(qp), pair);
	table_remove(pair->key, pair);
	lock_take(&pair->lock);
	pair_close(pair);
	pair->key = 0;
	free(pair->works);
	free(pair->batch);
	lock_give(&pair->lock);
	DL_DELETE2(pairs, pair, previous, next);
	LL_PREPEND(spare_pairs, pair);
	pthread_mutex_unlock(&registry_lock);
}
