/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * A simulated fleet: who mounts what, and which faults strike when. It knows nothing of the
 * diagnosis. Times are true seconds since the recordings began. It draws from drand48().
 */
#pragma once

#include "tools/base/base.h"

#define MAX_EXPORTS 3
#define CLIENTS_PER_SWITCH 16

/* Name, and what its `subject` numbers. The last three are noise, of one connection each. */
#define FAULT_KINDS(X)         \
	X(power, server)       \
	X(hang, server)        \
	X(slow_server, server) \
	X(slow_export, server) \
	X(lossy_link, server)  \
	X(tenant, conn)        \
	X(cut, client)         \
	X(cable, client)       \
	X(mapping, client)     \
	X(switch, switch)      \
	X(pause, client)       \
	X(errors, conn)        \
	X(stall, conn)         \
	X(slow, conn)

#define AS_FAULT_KIND(name, subject) FAULT_##name,
enum fault_kind { FAULT_KINDS(AS_FAULT_KIND) NR_FAULT_KINDS };
extern const char *const fault_names[NR_FAULT_KINDS];

struct fault {
	enum fault_kind kind;
	int subject;
	double start, end;
};

struct machine {
	char name[24], address[24];
	bool is_server, is_recorded;
	int number; /* among the clients, or among the servers */
	double phase;
	double lead, step_at; /* of its clock, which a step sets right unless that is at 0 */
};

struct mount {
	int client, server;
	unsigned int exports; /* a bit for each. Export 0 is the one that can be slow. */
	double rate, latency_ns;
	double burst, burst_phase; /* it is busy and idle by turns for so long; or 0 */
	double backoff;		   /* before it reconnects */
	bool is_signaling;	   /* it goes on sending during a stall */
};

struct world {
	double seconds, interval;
	int nr_clients, nr_servers, nr_mounts, nr_faults;
	struct machine *clients, *servers;
	struct mount *mounts;
	struct fault *faults;
};

/* What one connection meets in one interval. */
struct condition {
	enum { FLOWING, UNREACHABLE, HUNG } block;
	double blocked_from, blocked_until;
	double busy;		      /* the share of the interval in which its requests end */
	double delay_ns[MAX_EXPORTS]; /* at the server */
	double wire_ns, greedy_rate;
	bool fails_to_map, fails;
};

double between(double low, double high);
double log_between(double low, double high);

/* Every host is recorded, with a true clock and a steady load. Each client has @mounts servers. */
void world_build(struct world *world, int mounts);
void world_add_fault(struct world *world, struct fault fault);
void world_clear(struct world *world);

bool fault_strikes(const struct world *world, const struct fault *fault, const struct mount *mount);
struct condition condition_of(const struct world *world, const struct mount *mount, double from,
			      double to);

/* The fault of that kind that is going on at @machine; or NULL. */
const struct fault *fault_at(const struct world *world, const struct machine *machine,
			     enum fault_kind kind, double time);
