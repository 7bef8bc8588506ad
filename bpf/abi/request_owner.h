/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Whose a request is and what it was for, as BPF objects keep that and the tool reads it. */
#pragma once

#include <linux/types.h>

enum tenant_kind {
	TENANT_unknown,
	TENANT_kernel, /* it acts for itself, as to renew a lease */
	TENANT_process,
};

struct tenant {
	__u64 cgroup; /* its id, or 0 */
	__u32 uid;    /* the real one. Like the next, it is that of the host's namespace. */
	/* Each request in flight has this struct, and no pid is over 2^22. */
	__u32 pid : 23;
	__u32 is_followed : 1; /* it descends from the tool */
	__u32 kind : 8;
	char comm[16];
};

/* What a source knows of one request. Each field may be 0. */
struct request_owner {
	struct tenant tenant;
	__u64 procedure, disk; /* the addresses of their names */
	__u64 request;	       /* from which the source can find its file */
	__u64 volume;	       /* the source's own number for its mount or its disk */
};

/* The same, once the names have been copied. */
struct owner_names {
	struct tenant tenant;
	__u64 volume;
	char procedure[24], disk[32];
};

#define PATH_ROOM 512
#define PATH_NAME_SIZE 256

/* A path as a walk to the root finds it: the last name first, and a NUL after each. */
struct reverse_path {
	__u32 length;
	enum { PATH_unread, PATH_cut, PATH_whole } state;
	char text[PATH_ROOM + PATH_NAME_SIZE];
};

struct cgroup_name {
	__u64 used; /* health.cgroups_named, when a request last had it */
	struct reverse_path path;
};

/* A cgroup's name is kept until this many others have come since its last request. */
#define CGROUPS_KEPT 4096

struct usage {
	__u64 requests, errors, duration_ns, bytes;
};

/* A breakdown entry sums the requests of one stats entry that have the same owner and procedure. */
struct breakdown_key {
	union {
		struct {
			__u64 cgroup, procedure;
			__u32 serial, pid, volume;
			__u8 kind, op;
			__u16 epoch;
		};
		__u64 words[4];
	};
};

struct breakdown_value {
	struct usage usage;
	struct owner_names names;
	__u64 is_named;
};
