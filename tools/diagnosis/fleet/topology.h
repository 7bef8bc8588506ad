/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Which connections depend on which client, server, port and target, over all the hosts. */
#pragma once

#include "tools/model/fleet/fleet.h"

/* What can be at fault. */
struct component {
	enum suspect_kind kind;
	char *name;
	struct history *history; /* of the host that it is or is a part of; or NULL */
	struct dependent {
		struct link *link;
		const struct target_history *target; /* for a target */
	} * dependents;
	size_t nr_dependents;
	struct finding *finding;   /* the latest that suspects it */
	struct finding *earlier;   /* the latest of an earlier round */
	struct finding *blamed_by; /* the latest that does so only by the blame of its troubles */
	size_t round;		   /* in which it was last considered */
	bool is_counted;
	UT_hash_handle hh;
	char key[];
};

/* Every connection depends on these. Any may be NULL for a port's own link. */
enum end { END_client, END_server, END_client_port, END_server_port, NR_ENDS };

/* A connection as one of its ends recorded it, or a port's own link to its switch. */
struct link {
	struct history *history;
	struct conn_history *conn; /* NULL for a port */
	struct component *ends[NR_ENDS];
	struct component **targets;    /* by the index of the connection's */
	bool is_echo;		       /* the server's record of a client that has its own */
	bool is_witness;	       /* if it works, so do its components */
	struct link_trouble *troubles; /* by their starts */
	size_t nr_troubles;
	struct finding *finding; /* of its latest trouble */
	bool is_counted;
	UT_hash_handle hh;
	const void *key;
};

/* A host's incident, as the join sees it. */
struct link_trouble {
	struct host_incident *incident;
	struct link *link;
	enum blame blame;	      /* from the client's side, whichever end saw it */
	struct link_trouble *follows; /* of an echo: the client's record of the same trouble */
	struct finding *finding;      /* that explains it, or NULL */
	bool is_timed;		      /* other hosts agree on its start */
};

struct topology {
	struct fleet *fleet;
	uint64_t slack_ns; /* within which two hosts see one fault begin */
	struct component *components;
	struct link *links;
	struct address *addresses;
};

void topology_build(struct topology *topology, struct fleet *fleet);
void topology_clear(struct topology *topology);

#define for_each_dependent(it, component)                    \
	for (struct dependent *it = (component)->dependents; \
	     it && it < (component)->dependents + (component)->nr_dependents; it++)

#define for_each_trouble(it, link)                       \
	for (struct link_trouble *it = (link)->troubles; \
	     it && it < (link)->troubles + (link)->nr_troubles; it++)

/* The first that has not ended before @time_ns; or NULL. */
struct link_trouble *link_find_trouble(const struct link *link, uint64_t time_ns);

/* NULL if there is none. */
struct link *topology_link_of(const struct topology *topology, const struct conn_history *conn);

/* Is @echo the server's record of @link? It may stand for several between the same two hosts. */
bool link_has_echo(const struct link *link, const struct link *echo);

static inline uint64_t start_of(const struct link_trouble *trouble)
{
	return trouble->incident->start_ns;
}

static inline uint64_t end_of(const struct link_trouble *trouble)
{
	return trouble->incident->end_ns;
}

/* As the client of @link sees it. A port may be of a client and of a server at once. */
static inline bool is_far_end(const struct component *component, const struct link *link)
{
	return component != link->ends[END_client] && component != link->ends[END_client_port];
}
