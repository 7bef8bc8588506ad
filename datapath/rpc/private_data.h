/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* What two peers tell each other as they connect (RFC 8797). */
#ifndef DATAPATH_PRIVATE_DATA_H
#define DATAPATH_PRIVATE_DATA_H

#include "datapath/fabric/fabric.h"

/* The largest Sends that a peer makes and takes: multiples of 1 KiB, up to 256 KiB. */
struct rpcrdma_sizes {
	uint32_t send;
	uint32_t recv;
};

/* Never offers Send With Invalidate. */
struct fabric_private_data rpcrdma_private_encode(struct rpcrdma_sizes sizes);

/* Data that is absent or not understood means 1 KiB each way. */
struct rpcrdma_sizes rpcrdma_private_decode(const struct fabric_private_data *data);

#endif
