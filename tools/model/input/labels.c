// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "tools/model/input/labels.h"

#include <pthread.h>
#include <regex.h>
#include <string.h>

#include "tools/base/memory.h"

#define HEX "[0-9a-f]"
#define UNIT "([^/]+\\.(service|scope|mount|socket))(/|$)"
#define MOUNT_POINT "/sys/fs/cgroup"

/* The first that fits counts. Each has the forms of both the systemd and the cgroupfs driver. */
static const struct kind {
	const char *pattern;
	const char *prefix;
	int parts[2]; /* the groups that make the name */
} kinds[] = {
	{ .pattern = "kubepods.*[-/]pod(" HEX "{8})", .prefix = "pod ", .parts = { 1 } },
	{ .pattern = "/docker[-/](" HEX "{12})", .prefix = "docker ", .parts = { 1 } },
	{ .pattern = "/libpod-(" HEX "{12})", .prefix = "podman ", .parts = { 1 } },
	{ .pattern = "slurm.*/job_([0-9]+)", .prefix = "job ", .parts = { 1 } },
	{ .pattern = "/(user-[0-9]+)\\.slice(/.*)?/" UNIT, .prefix = "", .parts = { 1, 3 } },
	{ .pattern = "^(/[^/]+\\.slice)*/" UNIT, .prefix = "", .parts = { 2 } },
};

static regex_t patterns[ARRAY_SIZE(kinds)];

static void compile_patterns(void)
{
	for (size_t i = 0; i < ARRAY_SIZE(kinds); i++)
		regcomp(&patterns[i], kinds[i].pattern, REG_EXTENDED);
}

/* A report reads its recordings on several threads. */
static const regex_t *compiled(const struct kind *kind)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	pthread_once(&once, compile_patterns);
	return &patterns[kind - kinds];
}

struct text_buf cgroup_short_name(const char *path, const char *pod)
{
	struct text_buf name = {};
	regmatch_t groups[4];

	if (pod) {
		APPEND(name, "pod %s", pod);
		return name;
	}
	for (const struct kind *kind = kinds; kind < kinds + ARRAY_SIZE(kinds); kind++) {
		if (regexec(compiled(kind), path, ARRAY_SIZE(groups), groups, 0))
			continue;
		for (size_t i = 0; i < ARRAY_SIZE(kind->parts) && kind->parts[i]; i++) {
			const regmatch_t *part = &groups[kind->parts[i]];

			APPEND(name, "%s%.*s", i ? "/" : kind->prefix, part->rm_eo - part->rm_so,
			       path + part->rm_so);
		}
		return name;
	}
	text_sanitize(name.text, sizeof(name.text), path, SIZE_MAX);
	return name;
}

static bool begins_with_folders(const char *path, const char *folders, size_t length)
{
	return !strncmp(path, folders, length) && (!path[length] || path[length] == '/');
}

/* A path from the root, or from where cgroups are mounted; some folders of it; a short name; or a
 * pod. */
bool cgroup_is_within(const char *path, const char *pod, const char *typed)
{
	bool is_from_root = *typed == '/';
	size_t length;

	if (begins_with_folders(typed, MOUNT_POINT, strlen(MOUNT_POINT)))
		typed += strlen(MOUNT_POINT);
	for (length = strlen(typed); length && typed[length - 1] == '/';)
		length--;
	if (is_from_root)
		return begins_with_folders(path, typed, length);
	for (const char *slash = path; (slash = strchr(slash, '/'));)
		if (begins_with_folders(++slash, typed, length))
			return true;
	return (pod && !strcmp(pod, typed)) || !strcmp(cgroup_short_name(path, pod).text, typed) ||
	       !strcmp(cgroup_short_name(path, NULL).text, typed);
}

struct labels *labels_copy(const struct labels *labels)
{
	size_t size = sizeof(*labels);
	struct labels *copy;
	char *room;

	if (!labels)
		return NULL;
	for (int i = 0; i < NR_LABELS; i++)
		size += labels->texts[i] ? strlen(labels->texts[i]) + 1 : 0;
	copy = must(malloc(size));
	*copy = *labels;
	room = (char *)(copy + 1);
	for (int i = 0; i < NR_LABELS; i++) {
		if (!labels->texts[i])
			continue;
		copy->texts[i] = room;
		room = stpcpy(room, labels->texts[i]) + 1;
	}
	return copy;
}

struct text_buf tenant_text(const struct labels *labels)
{
	const char *cgroup = LABEL(labels, cgroup);
	struct text_buf text = {};

	if (LABEL(labels, comm))
		APPEND(text, "%s[%u]", LABEL(labels, comm), labels->pid);
	else if (labels && labels->kind == TENANT_kernel)
		APPEND(text, "the kernel");
	if (cgroup && strcmp(cgroup, "/") != 0)
		APPEND(text, "%s in %s", *text.text ? "" : "somebody",
		       cgroup_short_name(cgroup, LABEL(labels, pod)).text);
	return text;
}

struct text_buf who_waits_text(const struct labels *stalled)
{
	const char *place = LABEL(stalled, file) ? LABEL(stalled, file) : LABEL(stalled, target);
	struct text_buf text = tenant_text(stalled);

	if (!*text.text)
		return text;
	APPEND(text, " waits");
	if (LABEL(stalled, procedure))
		APPEND(text, " for %s", LABEL(stalled, procedure));
	if (place)
		APPEND(text, " on %s", place);
	return text;
}
