// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* A libibverbs under another soname, as Python's wheels bundle it. Each copy refuses another's
 * objects. */
#include "bundled.h"

static struct {
	struct ibv_device device;
	const void *provider;
} own = { .device.name = "mock0" };

static int poll_cq(struct ibv_cq *cq, int wanted, struct ibv_wc *completions)
{
	return 0;
}

struct ibv_device *bundled_device(void)
{
	void *device = malloc(sizeof(own));

	own.provider = &own;
	return memcpy(device, &own, sizeof(own));
}

struct ibv_context *direct_open(void)
{
	struct ibv_context *context = calloc(1, sizeof(*context));

	context->device = &own.device;
	context->ops.poll_cq = poll_cq;
	return context;
}

struct ibv_context *ibv_open_device(struct ibv_device *device)
{
	return !device || *(void **)(device + 1) == &own ? direct_open() : NULL;
}

struct ibv_cq *ibv_create_cq(struct ibv_context *context, int cqe, void *cq_context,
			     struct ibv_comp_channel *channel, int comp_vector)
{
	struct ibv_cq *cq = context->device == &own.device ? calloc(1, sizeof(*cq)) : NULL;

	if (cq)
		cq->context = context;
	return cq;
}
