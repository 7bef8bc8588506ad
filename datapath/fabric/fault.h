/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * A layer in front of any fabric, which makes chosen operations fail as a provider's would.
 *
 * The tag of a region or a Send is NULL, or points to an enum fabric_fault. The first operation
 * that the fault fits is struck and resets it, so a second attempt goes through.
 */
#ifndef DATAPATH_FAULT_H
#define DATAPATH_FAULT_H

#include "datapath/fabric/fabric.h"

enum fabric_fault {
	FABRIC_FAULT_NONE,
	FABRIC_FAULT_MAP,	/* map() fails with -ENOMEM */
	FABRIC_FAULT_SHORT_MAP, /* load() takes one entry too few */
	FABRIC_FAULT_KEY,	/* load() gives out a handle that is not the region's */
	FABRIC_FAULT_POST,	/* post_send() refuses the Send with -ENOMEM */
};

struct fault_layer {
	struct fabric_ops ops;
	const struct fabric_ops *below;
};

/* @layer must outlive @fabric. */
void fault_layer_insert(struct fault_layer *layer, struct fabric *fabric);

#endif
