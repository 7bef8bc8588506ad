// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "datapath/fabric/fabric.h"

#include <errno.h>

int fabric_sg_run(const struct fabric_sg *sg, int nents, uint32_t *length)
{
	int i;

	*length = 0;
	for (i = 0; i < nents && sg[i].addr == sg[0].addr + *length; i++) {
		if (sg[i].p2p)
			return -EREMOTEIO;
		*length += sg[i].length;
	}
	return i;
}
