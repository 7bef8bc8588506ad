// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * Writes and reads from the first RDMA device to the last, and prints what it saw in the format of
 * our metrics. It finds libibverbs with dlopen() and dlvsym(), as NCCL does. All its threads share
 * one queue pair, and post until that is full.
 */
#include <assert.h>
#include <dlfcn.h>
#include <errno.h>
#include <infiniband/verbs.h>
#include <pthread.h>
#include <stdatomic.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define SETTINGS(X)                                                             \
	X(threads, 1, "that post")                                              \
	X(count, 100, "posts of each thread, Writes and Reads in turn")         \
	X(bytes, 1024, "of each")                                               \
	X(signal, 1, "one post in that many is signalled")                      \
	X(signals_last, 1, "and so is the last")                                \
	X(extended, 0, "use ibv_wr_*() and ibv_start_poll()")                   \
	X(next_poll, 1, "and ibv_next_poll()")                                  \
	X(bad_key, 0, "spoil the remote key")                                   \
	X(entries, 1024, "of the completion queue")                             \
	X(channel, 0, "give that a completion channel, on which nobody waits")  \
	X(fork, 0, "afterwards a child does it all again, with its own queues") \
	X(before_ms, 0, "wait before the first post")                           \
	X(away_ms, 0, "wait after the last post, before polling")               \
	X(after_ms, 0, "wait before destroying the queues")                     \
	X(timed, 0, "print the least nanoseconds of a post and of an empty poll")
#include "tests/aids/settings.h"

#define DEPTH 64
#define MAX_THREADS 8
#define GID_OF_IPV4 1

#define VERBS(X)           \
	X(get_device_list) \
	X(open_device)     \
	X(alloc_pd)        \
	X(reg_mr) X(create_cq) X(create_qp) X(modify_qp) X(query_gid) X(destroy_qp) X(destroy_cq)
#define AS_POINTER(name) typeof(&(ibv_##name)) name;
#define LOOK_UP(name) verbs.name = must(dlvsym(library, "ibv_" #name, "IBVERBS_1.1"), #name);

static struct {
	VERBS(AS_POINTER)
	AS_POINTER(create_comp_channel) /* which has only the first version */
} verbs;

static struct end {
	struct ibv_mr *region;
	struct ibv_cq *cq;
	struct ibv_qp *qp;
	union ibv_gid gid;
} near, far;

static struct {
	atomic_long signaled, completed, failed, refused;
} seen;

static void *must(void *result, const char *what)
{
	if (!result) {
		perror(what);
		exit(1);
	}
	return result;
}

static void make_extended_queues(struct end *end, struct ibv_pd *domain, struct ibv_qp_cap room)
{
	struct ibv_cq_init_attr_ex queue = { .cqe = settings.entries };
	struct ibv_qp_init_attr_ex pair = {
		.cap = room,
		.qp_type = IBV_QPT_RC,
		.comp_mask = IBV_QP_INIT_ATTR_PD | IBV_QP_INIT_ATTR_SEND_OPS_FLAGS,
		.pd = domain,
		.send_ops_flags = IBV_QP_EX_WITH_RDMA_WRITE | IBV_QP_EX_WITH_RDMA_READ,
	};

	end->cq = must(ibv_create_cq_ex(domain->context, &queue), "create_cq_ex");
	pair.send_cq = pair.recv_cq = end->cq;
	/* ibv_create_qp_ex() would have us linked with the library. */
	end->qp = must(verbs_get_ctx(domain->context)->create_qp_ex(domain->context, &pair),
		       "create_qp_ex");
}

static void make_end(struct end *end, struct ibv_device *device)
{
	const int access =
		IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_WRITE | IBV_ACCESS_REMOTE_READ;
	const struct ibv_qp_cap room = { DEPTH, 1, 1, 1 };
	struct ibv_context *context = must(verbs.open_device(device), "open_device");
	struct ibv_pd *domain = must(verbs.alloc_pd(context), "alloc_pd");
	struct ibv_qp_attr init = { .qp_state = IBV_QPS_INIT,
				    .port_num = 1,
				    .qp_access_flags = access };

	end->region = must(verbs.reg_mr(domain, calloc(1, settings.bytes), settings.bytes, access),
			   "reg_mr");
	if (settings.extended) {
		make_extended_queues(end, domain, room);
	} else {
		end->cq = must(verbs.create_cq(context, (int)settings.entries, NULL,
					       settings.channel ? verbs.create_comp_channel(context)
								: NULL,
					       0),
			       "create_cq");
		end->qp = must(verbs.create_qp(domain,
					       &(struct ibv_qp_init_attr){ .send_cq = end->cq,
									   .recv_cq = end->cq,
									   .cap = room,
									   .qp_type = IBV_QPT_RC }),
			       "create_qp");
	}
	assert(!verbs.query_gid(context, 1, GID_OF_IPV4, &end->gid));
	assert(!verbs.modify_qp(end->qp, &init,
				IBV_QP_STATE | IBV_QP_PKEY_INDEX | IBV_QP_PORT |
					IBV_QP_ACCESS_FLAGS));
}

/* The timeout is perftest's. Soft-RoCE takes its 7 retries to mean without end. */
static void connect_end(const struct end *end, const struct end *peer)
{
	struct ibv_qp_attr ready = {
		.qp_state = IBV_QPS_RTR,
		.path_mtu = IBV_MTU_1024,
		.dest_qp_num = peer->qp->qp_num,
		.max_dest_rd_atomic = 16,
		.max_rd_atomic = 16,
		.timeout = 14,
		.retry_cnt = 6,
		.ah_attr = { .grh = { .dgid = peer->gid,
				      .sgid_index = GID_OF_IPV4,
				      .hop_limit = 1 },
			     .is_global = 1,
			     .port_num = 1 },
	};

	assert(!verbs.modify_qp(end->qp, &ready,
				IBV_QP_STATE | IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN |
					IBV_QP_RQ_PSN | IBV_QP_MAX_DEST_RD_ATOMIC |
					IBV_QP_MIN_RNR_TIMER));
	ready.qp_state = IBV_QPS_RTS;
	assert(!verbs.modify_qp(end->qp, &ready,
				IBV_QP_STATE | IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT |
					IBV_QP_RNR_RETRY | IBV_QP_SQ_PSN |
					IBV_QP_MAX_QP_RD_ATOMIC));
}

static int post(uint64_t id, bool is_signaled)
{
	struct ibv_sge piece = { (uintptr_t)near.region->addr, settings.bytes, near.region->lkey };
	struct ibv_send_wr *refused, request = {
		.wr_id = id,
		.sg_list = &piece,
		.num_sge = 1,
		.opcode = id % 2 ? IBV_WR_RDMA_READ : IBV_WR_RDMA_WRITE,
		.send_flags = is_signaled ? IBV_SEND_SIGNALED : 0,
		.wr.rdma = { (uintptr_t)far.region->addr,
			     far.region->rkey ^ settings.bad_key << 20 },
	};
	struct ibv_qp_ex *qp = (struct ibv_qp_ex *)near.qp;

	if (!settings.extended)
		return ibv_post_send(near.qp, &request, &refused);
	ibv_wr_start(qp);
	qp->wr_id = id;
	qp->wr_flags = request.send_flags;
	(id % 2 ? qp->wr_rdma_read : qp->wr_rdma_write)(qp, request.wr.rdma.rkey,
							request.wr.rdma.remote_addr);
	ibv_wr_set_sge(qp, piece.lkey, piece.addr, piece.length);
	return ibv_wr_complete(qp);
}

static void count_completion(enum ibv_wc_status status)
{
	seen.failed += status != IBV_WC_SUCCESS;
	seen.completed++;
}

static void poll_once(void)
{
	struct ibv_cq_ex *cq = (struct ibv_cq_ex *)near.cq;
	struct ibv_wc completions[4];

	if (!settings.extended) {
		for (int i = 0, count = ibv_poll_cq(near.cq, 4, completions); i < count; i++)
			count_completion(completions[i].status);
	} else if (!ibv_start_poll(cq, &(struct ibv_poll_cq_attr){})) {
		do
			count_completion(cq->status);
		while (settings.next_poll && !ibv_next_poll(cq));
		ibv_end_poll(cq);
	}
}

static void *post_all(void *first_id)
{
	for (long i = 0; i < settings.count; i++) {
		bool is_signaled = (i + 1) % settings.signal == 0 ||
				   (settings.signals_last && i + 1 == settings.count);
		int err;

		/* Soft-RoCE's extended verbs say ENOSPC where the rest say ENOMEM. */
		while ((err = post((uintptr_t)first_id + i, is_signaled)) == ENOMEM ||
		       err == ENOSPC) {
			seen.refused++;
			poll_once();
		}
		assert(!err);
		seen.signaled += is_signaled;
	}
	return NULL;
}

static void report(void)
{
	long each[2] = { (settings.count + 1) / 2 * settings.threads,
			 settings.count / 2 * settings.threads };

	for (int i = 0; i < 2; i++) {
		printf("rdmascope_requests_total{op=\"%s\"} %ld\n", i ? "read" : "write", each[i]);
		printf("rdmascope_payload_bytes_total{direction=\"%s\"} %ld\n",
		       i ? "read" : "write", each[i] * settings.bytes);
	}
	printf("rdmascope_send_posts_total %ld\n", each[0] + each[1] + seen.refused);
	printf("rdmascope_send_queue_full_total %ld\n", seen.refused);
	printf("rdmascope_completions_total %ld\n", seen.completed);
	printf("rdmascope_request_errors_total %ld\n", seen.failed);
	fflush(stdout);
}

/* What overflows the completion queue never comes. */
static void work(void)
{
	pthread_t threads[MAX_THREADS];

	for (long i = 0; i < settings.threads; i++)
		assert(!pthread_create(&threads[i], NULL, post_all, (void *)(i << 32)));
	for (long i = 0; i < settings.threads; i++)
		pthread_join(threads[i], NULL);
	usleep(settings.away_ms * 1000);
	while (seen.completed < seen.signaled && settings.entries >= DEPTH)
		poll_once();
	report();
}

static double least_ns(void (*call)(void))
{
	const int calls = 500;
	double least = 1e18;

	for (int round = 0; round < 20; round++) {
		struct timespec start, end;
		double ns;

		clock_gettime(CLOCK_MONOTONIC, &start);
		for (int i = 0; i < calls; i++)
			call();
		clock_gettime(CLOCK_MONOTONIC, &end);
		ns = (double)(end.tv_sec - start.tv_sec) * 1e9 +
		     (double)(end.tv_nsec - start.tv_nsec);
		least = ns < least ? ns : least;
	}
	return least / calls;
}

static void post_one(void)
{
	post(0, settings.signal == 1);
}

static void time_calls(void)
{
	double poll_ns = least_ns(poll_once);

	printf("%f %f\n", least_ns(post_one), poll_ns);
}

static void use_devices(void)
{
	int count = 0;
	struct ibv_device **devices = must(verbs.get_device_list(&count), "get_device_list");

	make_end(&near, must(devices[0], "no device"));
	make_end(&far, devices[count - 1]);
	connect_end(&near, &far);
	connect_end(&far, &near);
	usleep(settings.before_ms * 1000);
	(settings.timed ? time_calls : work)();
}

int main(int argc, char **argv)
{
	void *library = must(dlopen("libibverbs.so.1", RTLD_NOW), "libibverbs");
	int status = 0;

	for (int i = 1; i < argc; i++) {
		if (!take_setting(argv[i]) || settings.threads > MAX_THREADS || !settings.signal) {
			fputs("usage: verbs_user [SETTING=NUMBER]...\n", stderr);
			list_settings();
			return 2;
		}
	}
	VERBS(LOOK_UP)
	verbs.create_comp_channel = dlsym(library, "ibv_create_comp_channel");
	use_devices();
	if (settings.fork && fork()) {
		wait(&status);
	} else if (settings.fork) {
		seen.signaled = seen.completed = seen.refused = 0;
		use_devices();
		/* It leaves its queues as they are. */
		return 0;
	}
	usleep(settings.after_ms * 1000);
	assert(!verbs.destroy_qp(near.qp) && !verbs.destroy_qp(far.qp));
	assert(!verbs.destroy_cq(near.cq) && !verbs.destroy_cq(far.cq));
	return status != 0;
}
