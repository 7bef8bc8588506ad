/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * Turns what the sources read into input: one sample for each connection in each refresh. A
 * connection can have several instances at once, such as the processes of one program, and it
 * outlives them all. The sampler adds them up, and bounds the number of connections.
 */
#pragma once

#include <uthash.h>

#include "tools/model/input/input.h"

/* An unprivileged user's. Each series repeats the name, so a name counts once for each 64 bytes. */
#define MAX_USER_NAMES 64
#define MAX_NAMES_OF_ALL_USERS 1024
#define USER_NAME_BYTES 64

/* What a source says of a connection. Its texts may hold any bytes. */
struct description {
	char name[CONN_NAME_SIZE];
	char local[64], peer[64], target[128], device[64];
	uint32_t port, role, uid;
	const char *source; /* by name, if it is another than the one that counts it */
	uint64_t caps;	    /* the CAP() that it has beyond those of its source */
	uint64_t lacks;	    /* the CAP() of its source that do not hold for it */
	bool is_of_process;
	bool is_withdrawn; /* it has turned out to be on another source's connection */
};

struct sampled_conn {
	struct sample sample; /* the next one. A source writes its info, gains and errors. */
	struct source_status *source;
	/* These are collected during a refresh, and go into the sample when they are complete. */
	struct conn_gauges gauges;
	struct labels *stalled;
	struct paths paths; /* without any it keeps the earlier ones, as when it is unmounted */
	bool has_no_paths;  /* unless its source sets this */
	uint64_t sent_caps;
	bool was_sent, has_signaled;
	uint32_t holders; /* one that nobody holds is freed by the refresh that finds it closed */
	UT_hash_handle hh;
};

struct sampler {
	/* Returns false if the input has been left out of a recording, for a user's budget. */
	bool (*sink)(const struct input *input, void *arg);
	void *arg;
	bool keeps_closed_conns;
	uint64_t time_ns; /* of the latest refresh */
	struct source_status sources[MAX_SOURCES];
	size_t nr_sources;
	struct sampled_conn *conns;
	struct closed_conn
		*closed; /* they are in the model, and get no samples. The oldest is first. */
	struct quota user_names;
	struct paths tcp_mounts;
};

/* A refresh: begin, let each source add what it reads, and end. */
void sampler_begin(struct sampler *sampler, uint64_t now, int64_t wall_offset_ns);
void sampler_end(struct sampler *sampler);
/* For input that has no key. */
void sampler_send(struct sampler *sampler, struct input input);
/* For an event, a trouble or a usage. It fills in the key. */
void sampler_send_for(struct sampler *sampler, struct sampled_conn *conn, struct input input);

/*
 * Finds or adds a connection, and describes it. A user who is beyond their budget of names gets
 * their connection "other". At MAX_CONNS it returns NULL, and the caller counts the loss.
 */
struct sampled_conn *sampler_conn(struct sampler *sampler, struct source_status *source,
				  const struct description *description);
void sampler_remove(struct sampler *sampler, struct sampled_conn *conn);
void sampler_remove_all(struct sampler *sampler, const struct source_status *source);
/* Sends nothing. */
void sampler_clear(struct sampler *sampler);

/* @mounts are sorted. It sends them if they have changed. */
void sampler_set_tcp_mounts(struct sampler *sampler, const struct paths *mounts);

/* NULL if there is none. */
struct source_status *sampler_source(struct sampler *sampler, const char *name);
/* Its connections keep their totals, and from now on have the capabilities that it has. */
void sampler_change_level(struct sampler *sampler, const struct source_status *source);

/* A text that is empty, as the device may be while it is down, stays as it was. */
void sampled_describe(struct sampled_conn *conn, const struct description *description);
/* Adds one instance. Returns true if the connection has stalled on that one's oldest request. */
bool sampled_add_gauges(struct sampled_conn *conn, const struct gauges *gauges, uint64_t now);
void sampled_name_stall(struct sampled_conn *conn, const struct labels *labels);
/* The end of a refresh does this anyway. A usage that has no target needs it sooner. */
void sampled_finish_paths(struct sampled_conn *conn);
