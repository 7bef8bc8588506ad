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

static struct traced_qp *traced_qps, *spare_qps;
static struct queue *spare_queues;
static atomic_bool is_ticking;

/* It ends with the last queue pair, lest it keep alive a process whose own threads have ended. */
static void *tick(void *unused)
{
	const struct timespec interval = { .tv_nsec = RDMASCOPE_TICK_MS * 1000000L };
	bool goes_on = true;

	pthread_setname_np(pthread_self(), "rdmascope");
	for (unsigned int count = 0; goes_on; count++) {
		coarse_now_ns = now_ns();
		nanosleep(&interval, NULL);
		pthread_mutex_lock(&registry_lock);
		for (struct traced_qp *traced = traced_qps; traced; traced = traced->next)
			qp_tick(traced, count);
		is_ticking = goes_on = traced_qps;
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

/*
 * What the parent has counted is the parent's. A queue pair is the child's too once the child uses
 * it.
 */
static void after_fork_in_child(void)
{
	for (struct traced_qp *traced = traced_qps; traced; traced = traced->next) {
		traced->lock.state = traced->post_lock.state = LOCK_free;
		qp_forget(traced);
	}
	spare_qps = NULL; /* another thread may have held their locks too */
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
	for (struct traced_qp *traced = traced_qps; traced; traced = traced->next) {
		while (!lock_try(&traced->lock))
			if (time(NULL) > deadline.tv_sec || sched_yield())
				goto out;
		qp_close(traced);
		lock_give(&traced->lock);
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
					 .channel_fd = cq->channel ? cq->channel->fd : -1 };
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

static struct traced_qp *take_spare_qp(void)
{
	struct traced_qp *traced;

	pthread_mutex_lock(&registry_lock);
	traced = spare_qps;
	spare_qps = traced ? traced->next : NULL;
	pthread_mutex_unlock(&registry_lock);
	return traced ? traced : calloc(1, sizeof(*traced));
}

struct traced_qp *qp_add(const struct ibv_qp *qp, struct queue *send_queue, uint32_t depth,
			 bool signals_all)
{
	struct traced_qp *traced = take_spare_qp();
	bool is_whole;

	if (!traced)
		return NULL;
	is_whole = qp_open(traced, qp, send_queue, depth, signals_all);
	pthread_mutex_lock(&registry_lock);
	DL_PREPEND2(traced_qps, traced, previous, next);
	is_whole = is_whole && !table_put(traced->key, traced) && !table_put(QP_KEY(qp), traced);
	pthread_mutex_unlock(&registry_lock);
	if (is_whole)
		ticker_ensure();
	else
		qp_remove(traced, qp);
	return is_whole ? traced : NULL;
}

void qp_remove(struct traced_qp *traced, const struct ibv_qp *qp)
{
	pthread_mutex_lock(&registry_lock);
	table_remove(QP_KEY(qp), traced);
	table_remove(traced->key, traced);
	lock_take(&traced->lock);
	qp_close(traced);
	traced->key = 0;
	free(traced->works);
	free(traced->batch);
	lock_give(&traced->lock);
	DL_DELETE2(traced_qps, traced, previous, next);
	LL_PREPEND(spare_qps, traced);
	pthread_mutex_unlock(&registry_lock);
}
