/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Whose a request is and what it is for, and how people know its process and cgroup. */
#pragma once

#include "bpf/abi/request_owner.h"
#include "tools/base/base.h"
#include "tools/base/text.h"

/* A user is a uid in digits, and a pod is NAMESPACE/NAME. */
#define LABELS(X) X(comm) X(cgroup) X(procedure) X(target) X(file) X(user) X(pod)

#define AS_LABEL(name) LABEL_##name,
enum label_kind { LABELS(AS_LABEL) NR_LABELS };

struct labels {
	enum tenant_kind kind;
	uint32_t pid;
	uint32_t volume; /* on a server, which has no name for it: its file system, namespace or LUN
			  */
	bool is_followed;	      /* it descends from the tool */
	const char *texts[NR_LABELS]; /* through text_sanitize(); NULL where it is not known */
};

/* @labels may be NULL. */
#define LABEL(labels, name) ((labels) ? (labels)->texts[LABEL_##name] : NULL)

/* In one piece, for free(). NULL gives NULL. */
struct labels *labels_copy(const struct labels *labels);

/* "dd[4711] in backup.service", or nothing. @labels may be NULL. */
struct text_buf tenant_text(const struct labels *labels);

/* "dd[4711] in backup.service waits for WRITE on /mnt/f", or nothing. @stalled may be NULL. */
struct text_buf who_waits_text(const struct labels *stalled);

/* The pod, container, job or unit that @path belongs to; or else the path itself. @pod may be NULL.
 */
struct text_buf cgroup_short_name(const char *path, const char *pod);

/* Is @path, or a cgroup above it, the one that somebody means by @typed? */
bool cgroup_is_within(const char *path, const char *pod, const char *typed);
