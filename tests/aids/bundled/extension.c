// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* A Python extension, as far as its use of a bundled libibverbs goes. */
#include "bundled.h"

int use(void)
{
	struct ibv_context *plain = ibv_open_device(NULL);

	return !(ibv_create_cq(direct_open(), 1, NULL, NULL, 0) && plain &&
		 ibv_create_cq(plain, 1, NULL, NULL, 0));
}

struct ibv_context *open_last(void)
{
	return ibv_open_device(bundled_device());
}

struct ibv_cq *create_last(struct ibv_context *context)
{
	return ibv_create_cq(context ? context : direct_open(), 1, NULL, NULL, 0);
}
