/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The state of an NFS/RDMA transport, and what it has in flight, as far as its counters tell. */
#pragma once

#include "tools/sources/nfs/mounts.h"
#include "tools/sources/progress.h"

/*
 * What /sys/kernel/sunrpc, which came with 5.14, says of all RDMA transports to one address.
 * Nothing there tells which line of mountstats is which of them.
 */
struct rpc_peer {
	char address[64];
	unsigned int transports, connected, connecting;
	uint64_t tasks; /* of those that are connected */
	UT_hash_handle hh;
};

/* A table, for hash_clear() with free(). */
struct rpc_peer *rpc_peers_read(const char *sysfs);

struct rpc_watch {
	struct nfs_transport line; /* as last read; empty at first */
	uint64_t written_off;	   /* Sends that will never have a reply */
	uint64_t in_flight;
	uint64_t alive_ns,
		used_ns;	/* when it last showed that it was connected, and ended a request */
	uint64_t unanswered_ns; /* since when it has had a Send out, and no reconnect */
	enum conn_state state;
};

/* A new reading of one transport, and of the mounts that use it. */
struct rpc_news {
	const struct nfs_transport *line;
	const struct rpc_peer *peer; /* NULL if sysfs does not tell */
	uint64_t now_ns;	     /* by the mounts' own clock, which is their age */
	uint64_t timeout_s;
	uint64_t delegations_returned; /* since the reading before */
	bool has_callbacks;
};

/* Since the line that @watch has. */
uint64_t rpc_watch_gain(const struct rpc_watch *watch, const struct nfs_transport *line, int index);

/* Has it had no request for so long, that it will have hung up? Ask before taking @news. */
bool rpc_watch_was_idle(const struct rpc_watch *watch, const struct rpc_news *news);

void rpc_watch_update(struct rpc_watch *watch, const struct rpc_news *news);
