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
		struct subject *subject;
		const struct target_history *target; /* for a target */
	} * dependents;
	size_t nr_dependents;
	struct finding *finding; /* the latest that suspects it */
	size_t pass;		 /* of the search, in which it was last tallied */
	uint64_t tallied_ns;	 /* for a fault that began then */
	UT_hash_handle hh;
	char key[];
};

/* Every connection depends on these. A port depends only on itself. */
enum end { END_client, END_server, END_client_port, END_server_port, NR_ENDS };

/* What a host has incidents about: a connection, as that end recorded it, or a port. */
struct subject {
	struct history *history;
	struct conn_history *conn; /* NULL for a port */
	struct component *ends[NR_ENDS];
	struct component **targets;	  /* by the index of the connection's */
	bool is_duplicate;		  /* the server's record of a client that has its own */
	bool is_evidence;		  /* if it works, so do its components */
	struct subject_trouble *troubles; /* by their starts */
	size_t nr_troubles;
	struct finding *finding; /* of its latest trouble */
	UT_hash_handle hh;
	const void *key;
};

/* A host's incident, as the join sees it. */
struct subject_trouble {
	struct host_incident *incident;
	struct subject *subject;
	enum blame blame;		   /* from the client's side, whichever end saw it */
	struct subject_trouble *at_client; /* of a duplicate: the client's record of this trouble */
	struct finding *finding;	   /* that explains it, or NULL */
	bool is_timed;			   /* other hosts agree on its start */
};

struct topology {
	struct fleet *fleet;
	uint64_t slack_ns; /* within which two hosts see one fault begin */
	struct component *components;
	struct subject *subjects;
	struct address *addresses;
};

void topology_build(struct topology *topology, struct fleet *fleet);
void topology_clear(struct topology *topology);

#define for_each_dependent(it, component)                    \
	for (struct dependent *it = (component)->dependents; \
	     it && it < (component)->dependents + (component)->nr_dependents; it++)

#define for_each_trouble(it, subject)                          \
	for (struct subject_trouble *it = (subject)->troubles; \
	     it && it < (subject)->troubles + (subject)->nr_troubles; it++)

/* The first that has not ended before @time_ns; or NULL. */
struct subject_trouble *subject_find_trouble(const struct subject *subject, uint64_t time_ns);

/* NULL if there is none. */
struct subject *topology_subject_of(const struct topology *topology,
				    const struct conn_history *conn);

/* The server's record may stand for several connections between the same two hosts. */
bool are_two_ends(const struct subject *subject, const struct subject *at_server);

static inline uint64_t start_of(const struct subject_trouble *trouble)
{
	return trouble->incident->start_ns;
}

static inline uint64_t end_of(const struct subject_trouble *trouble)
{
	return trouble->incident->end_ns;
}

/* As the client of @subject sees it. A port may be of a client and of a server at once. */
static inline bool is_far_end(const struct component *component, const struct subject *subject)
{
	return component != subject->ends[END_client] &&
	       component != subject->ends[END_client_port];
}
