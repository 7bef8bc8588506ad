/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* What the loaders of the kernel sources share. */
#ifndef SOURCES_KERNEL_H
#define SOURCES_KERNEL_H

#include "tools/sources/hooks.h"
#include "tools/sources/tracer.h"

bool kernel_source_start(struct source *source, const struct kernel_module *modules,
			 int (*open_skeleton)(struct skeleton *skeleton));

struct address_text {
	char text[56];
};

/* "192.0.2.1:20049", "[2001:db8::1]:20049". A port of 0 or @usual_port is left out. */
struct address_text address_text(const struct address *address, unsigned int usual_port);

#endif
