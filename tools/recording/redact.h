/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * Replaces names and addresses, each always by the same word.
 *
 * Which field a text stands in decides what may stay of it. What the text looks like never does,
 * since anybody can name a host, a process or a folder like a disk or a version.
 */
#pragma once

#include "tools/model/input/host.h"

enum privacy {
	PRIVACY_name,	       /* somebody chose it, so only its separators stay */
	PRIVACY_device,	       /* likewise, since an administrator can rename an RDMA device */
	PRIVACY_generated,     /* by us or by the kernel, and nobody has a say in it */
	PRIVACY_message,       /* of ours, which may quote a name anywhere */
	PRIVACY_process,       /* a name with our "[PID]" behind it, or our word for nobody */
	PRIVACY_cgroup,	       /* a path, or our word for nobody */
	PRIVACY_nfs_transport, /* a server with our "/vVERSION#INDEX" behind it */
	PRIVACY_mount_options,
	PRIVACY_disk, /* the kernel names it, unless it is in /dev/mapper */
};

struct redactor {
	struct alias *aliases;
	unsigned int nr_aliases[4]; /* of each word */
};

/* These work in place. With @redactor NULL they do nothing. */
void redact(struct redactor *redactor, enum privacy privacy, char *text, size_t size);
void redact_host_fact(struct redactor *redactor, struct host_fact *fact);

/* Of the name of a connection of @source, and of its mount points or disks. */
enum privacy privacy_of_name(const char *source);
enum privacy privacy_of_target(const char *source);

void redactor_clear(struct redactor *redactor);
