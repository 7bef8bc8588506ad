/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* What a vendor asks first: the kernel, drivers, firmware and mount options. */
#pragma once

#include "tools/base/base.h"

#define MAX_HOST_FACTS 256

struct host {
	char name[128], boot_id[40];
	struct host_fact {
		char subject[256]; /* such as a device or a mount point */
		char name[32], value[768];
	} * facts;
	size_t count;
};

/* The texts are from outside. A fact that is empty, is known or has no room is left out. */
void host_add(struct host *host, const char *subject, const char *name, const char *value);
void host_clear(struct host *host);
