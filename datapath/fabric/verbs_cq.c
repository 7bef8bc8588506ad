// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * Completions. Endpoints share a device's completion queues, so that polling and sleeping cost the
 * same for one connection as for hundreds. A queue is never overbooked: when all are taken, another
 * is made, twice as large.
 */
#include "datapath/fabric/verbs.h"

#include <fcntl.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#define FIRST_CQ_ENTRIES 1024
#define LARGEST_CQ_ENTRIES 65536
#define POLL_BATCH 32
#define QP_BUCKETS 256

/* Lives while an endpoint uses it, so a device that has been removed leaves nothing behind. */
struct verbs_device {
	struct ibv_context *context;
	struct ibv_comp_channel *channel;
	uint32_t max_entries, next_entries;
	uint32_t nr_cqs;
	bool has_windows;
};

struct verbs_cq {
	struct verbs_device *device;
	struct ibv_cq *cq;
	uint32_t entries, reserved;
	bool armed;
	LIST_HEAD(, verbs_ep) eps[QP_BUCKETS];
	TAILQ_ENTRY(verbs_cq) link;

	/* Taken from the device ahead of poll(), to see if any wait or to drop an endpoint's. */
	uint32_t nr_held;
	struct fabric_wc held[];
};

int verbs_set_nonblocking(int fd)
{
	return fcntl(fd, F_SETFL, fcntl(fd, F_GETFL) | O_NONBLOCK) ? verbs_errno() : 0;
}

/* bnxt_re says that it has type 2 windows, and then refuses to make one. */
static bool makes_windows(struct ibv_context *context, const struct ibv_device_attr *attr)
{
	const unsigned int type_2 = IBV_DEVICE_MEM_WINDOW_TYPE_2A | IBV_DEVICE_MEM_WINDOW_TYPE_2B;
	struct ibv_pd *pd = attr->device_cap_flags & type_2 ? ibv_alloc_pd(context) : NULL;
	struct ibv_mw *window = pd ? ibv_alloc_mw(pd, IBV_MW_TYPE_2) : NULL;
	bool made = window;

	if (window)
		ibv_dealloc_mw(window);
	if (pd)
		ibv_dealloc_pd(pd);
	return made;
}

static int device_init(struct verbs_device *device, struct ibv_context *context)
{
	struct ibv_device_attr attr;

	if (ibv_query_device(context, &attr))
		return verbs_errno();
	device->context = context;
	device->max_entries = attr.max_cqe;
	device->next_entries = FIRST_CQ_ENTRIES;
	device->has_windows = !getenv("RDMASCOPE_NO_WINDOWS") && makes_windows(context, &attr);
	device->channel = ibv_create_comp_channel(context);
	return device->channel ? verbs_set_nonblocking(device->channel->fd) : verbs_errno();
}

static void device_free_if_unused(struct verbs_fabric *fabric, struct verbs_device *device)
{
	if (device->nr_cqs)
		return;
	for (int i = 0; i < fabric->nr_devices; i++)
		if (fabric->devices[i] == device)
			fabric->devices[i] = fabric->devices[--fabric->nr_devices];
	if (device->channel)
		ibv_destroy_comp_channel(device->channel);
	free(device);
}

static int device_get(struct verbs_fabric *fabric, struct ibv_context *context,
		      struct verbs_device **device)
{
	int err;

	for (int i = 0; i < fabric->nr_devices; i++) {
		*device = fabric->devices[i];
		if ((*device)->context == context)
			return 0;
	}
	if (fabric->nr_devices == VERBS_MAX_DEVICES)
		return -EMFILE;
	*device = calloc(1, sizeof(**device));
	if (!*device)
		return -ENOMEM;
	fabric->devices[fabric->nr_devices++] = *device;
	err = device_init(*device, context);
	if (err)
		device_free_if_unused(fabric, *device);
	return err;
}

/* Sets errno if it fails. */
static struct verbs_cq *cq_create(struct verbs_fabric *fabric, struct verbs_device *device,
				  uint32_t needed)
{
	uint32_t entries = MAX(needed, MIN(device->next_entries, device->max_entries));
	struct verbs_cq *cq = calloc(1, sizeof(*cq) + entries * sizeof(cq->held[0]));

	if (!cq)
		return NULL;
	cq->cq = ibv_create_cq(device->context, entries, cq, device->channel, 0);
	if (!cq->cq) {
		free(cq);
		return NULL;
	}
	cq->device = device;
	cq->entries = entries;
	device->nr_cqs++;
	device->next_entries = MIN(2 * entries, LARGEST_CQ_ENTRIES);
	TAILQ_INSERT_TAIL(&fabric->cqs, cq, link);
	return cq;
}

static void cq_destroy(struct verbs_fabric *fabric, struct verbs_cq *cq)
{
	TAILQ_REMOVE(&fabric->cqs, cq, link);
	ibv_destroy_cq(cq->cq);
	cq->device->nr_cqs--;
	device_free_if_unused(fabric, cq->device);
	free(cq);
}

static uint32_t entries_needed(const struct verbs_ep *ep)
{
	return ep->depths.send + ep->depths.recv;
}

int verbs_cq_reserve(struct verbs_ep *ep, struct ibv_cq **out)
{
	struct verbs_fabric *fabric = verbs_fabric_of(ep->base.fabric);
	uint32_t needed = entries_needed(ep);
	struct verbs_device *device;
	struct verbs_cq *cq;
	int err = device_get(fabric, ep->id->verbs, &device);

	if (err)
		return err;
	TAILQ_FOREACH(cq, &fabric->cqs, link)
		if (cq->device == device && cq->entries - cq->reserved >= needed)
			break;
	if (!cq)
		cq = cq_create(fabric, device, needed);
	if (!cq) {
		err = verbs_errno();
		device_free_if_unused(fabric, device);
		return err;
	}
	cq->reserved += needed;
	ep->cq = cq;
	ep->has_windows = device->has_windows;
	*out = cq->cq;
	return 0;
}

void verbs_cq_attach(struct verbs_ep *ep)
{
	ep->qp_num = ep->id->qp->qp_num;
	LIST_INSERT_HEAD(&ep->cq->eps[ep->qp_num % QP_BUCKETS], ep, cq_link);
}

static struct verbs_ep *cq_find_ep(struct verbs_cq *cq, uint32_t qp_num)
{
	struct verbs_ep *ep;

	LIST_FOREACH(ep, &cq->eps[qp_num % QP_BUCKETS], cq_link)
		if (ep->qp_num == qp_num)
			break;
	return ep;
}

/* Takes up to @max from the device. Those of a queue pair that is gone are dropped. */
static int cq_read(struct verbs_cq *cq, struct fabric_wc *wc, int max)
{
	struct ibv_wc batch[POLL_BATCH];
	int count = 0, wanted, got;

	do {
		wanted = MIN(max - count, POLL_BATCH);
		got = wanted ? ibv_poll_cq(cq->cq, wanted, batch) : 0;
		for (int i = 0; i < got; i++) {
			struct verbs_ep *ep = cq_find_ep(cq, batch[i].qp_num);

			if (ep)
				wc[count++] = (struct fabric_wc){
					.ep = &ep->base,
					.id = batch[i].wr_id,
					.status = batch[i].status,
					.vendor_err = batch[i].vendor_err,
					.length = batch[i].status ? 0 : batch[i].byte_len,
				};
		}
	} while (got && got == wanted);
	return count;
}

/* Returns whether any completion waits. */
static bool cq_hold(struct verbs_cq *cq)
{
	cq->nr_held += cq_read(cq, cq->held + cq->nr_held, cq->entries - cq->nr_held);
	return cq->nr_held;
}

/* Empties the device's queue too, since the next queue pair may get the same number. */
static void cq_forget(struct verbs_cq *cq, struct verbs_ep *ep)
{
	uint32_t kept = 0;

	LIST_REMOVE(ep, cq_link);
	for (uint32_t i = 0; i < cq->nr_held; i++)
		if (cq->held[i].ep != &ep->base)
			cq->held[kept++] = cq->held[i];
	cq->nr_held = kept;
	cq_hold(cq);
}

void verbs_cq_release(struct verbs_ep *ep)
{
	struct verbs_cq *cq = ep->cq;

	if (!cq)
		return;
	if (ep->cq_link.le_prev)
		cq_forget(cq, ep);
	cq->reserved -= entries_needed(ep);
	if (!cq->reserved)
		cq_destroy(verbs_fabric_of(ep->base.fabric), cq);
}

static int cq_poll(struct verbs_cq *cq, struct fabric_wc *wc, int max)
{
	int count = MIN(cq->nr_held, (uint32_t)max);

	if (count) {
		memcpy(wc, cq->held, count * sizeof(*wc));
		cq->nr_held -= count;
		memmove(cq->held, cq->held + count, cq->nr_held * sizeof(*wc));
	}
	return count + cq_read(cq, wc + count, max - count);
}

int verbs_poll(struct fabric *base, struct fabric_wc *wc, int max)
{
	struct verbs_fabric *fabric = verbs_fabric_of(base);
	struct verbs_cq *cq;
	int count = 0;

	TAILQ_FOREACH(cq, &fabric->cqs, link) {
		count += cq_poll(cq, wc + count, max - count);
		if (count == max) {
			/* To the back, so that a busy queue starves no other. */
			TAILQ_REMOVE(&fabric->cqs, cq, link);
			TAILQ_INSERT_TAIL(&fabric->cqs, cq, link);
			break;
		}
	}
	return count;
}

/* Only what completes after the arming wakes us, so look once more. Returns whether to sleep. */
static bool arm_all(struct verbs_fabric *fabric)
{
	struct verbs_cq *cq;

	TAILQ_FOREACH(cq, &fabric->cqs, link) {
		if (cq_hold(cq))
			return false;
		if (cq->armed)
			continue;
		cq->armed = !ibv_req_notify_cq(cq->cq, 0);
		if (cq_hold(cq))
			return false;
	}
	return true;
}

static void device_take_notice(struct verbs_device *device)
{
	struct ibv_cq *cq;
	void *context;

	if (ibv_get_cq_event(device->channel, &cq, &context))
		return;
	ibv_ack_cq_events(cq, 1);
	((struct verbs_cq *)context)->armed = false;
}

/* Returns true if all that it found was a notice, whose completion may have been polled long ago.
 */
static bool sleep_on_channels(struct verbs_fabric *fabric, uint64_t timeout_ns)
{
	struct timespec timeout = { timeout_ns / NS_PER_S, timeout_ns % NS_PER_S };
	struct pollfd fds[VERBS_MAX_DEVICES + 1];
	int count = fabric->nr_devices;
	bool noticed = false;

	for (int i = 0; i < count; i++)
		fds[i] = (struct pollfd){ .fd = fabric->devices[i]->channel->fd, .events = POLLIN };
	fds[count] = (struct pollfd){ .fd = fabric->channel->fd, .events = POLLIN };
	if (ppoll(fds, count + 1, &timeout, NULL) < 0)
		return false;
	for (int i = 0; i < count; i++) {
		if (fds[i].revents == POLLIN) {
			device_take_notice(fabric->devices[i]);
			noticed = true;
		}
	}
	fabric->event_waits = fds[count].revents;
	if (!fabric->event_waits)
		fabric->channel_read_ns = datapath_clock_ns(CLOCK_MONOTONIC_COARSE);
	return noticed && !fabric->event_waits;
}

void verbs_wait(struct fabric *base, uint64_t timeout_ns)
{
	struct verbs_fabric *fabric = verbs_fabric_of(base);

	while (arm_all(fabric) && sleep_on_channels(fabric, timeout_ns))
		;
}
