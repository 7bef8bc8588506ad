/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Makes a request's labels of the names that a BPF object has copied. */
#pragma once

#include "tools/model/input/sampler.h"

#define LABEL_SIZE 1536

/* Text from outside. Each is empty where it is not known. */
struct location {
	char target[LABEL_SIZE], file[LABEL_SIZE];
};

/* Corrects @location, which has the disk and the file as the kernel calls them. */
typedef void locate_fn(void *context, uint64_t volume, struct location *location);

struct naming {
	int cgroups_fd;
	locate_fn *locate; /* optional */
	void *context;
};

struct labels_room {
	struct labels labels;
	char texts[NR_LABELS][LABEL_SIZE];
};

/* @file may be NULL. The result lies in @room. */
struct labels *naming_labels(const struct naming *naming, const struct sampled_conn *conn,
			     const struct owner_names *names, const struct reverse_path *file,
			     struct labels_room *room);
