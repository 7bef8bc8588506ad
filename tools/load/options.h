/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The command line of rdmascope-load. */
#pragma once

#include <netdb.h>

#include "tools/load/faults.h"
#include "tools/load/workload.h"

enum load_mode { MODE_SOFT, MODE_LISTEN, MODE_CONNECT, MODE_NFS };

struct load_address {
	const char *text; /* as typed */
	char host[NI_MAXHOST];
	uint16_t port;
	const char *export;
};

struct load_options {
	enum load_mode mode;
	bool verbs;
	struct load_address address;
	enum load_op op;
	uint64_t size, depth, conns;
	uint64_t count, duration_ns, rate; /* 0 is no limit */
	const char *name;
	struct fault_schedule faults;
};

extern const char *const load_op_names[];

static inline const struct workload *load_workload(const struct load_options *options)
{
	return options->mode == MODE_NFS ? &workload_nfs : &workload_pattern;
}

/* Exits after wrong usage. */
void load_options_parse(struct load_options *options, int argc, char **argv);

/* Complains if it fails. */
int load_address_resolve(const struct load_address *address, struct sockaddr_storage *resolved);
