// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "tools/loader/pods.h"

#include <dirent.h>
#include <uthash.h>

#include "tools/base/memory.h"

/* The kubelet makes a folder NAMESPACE_NAME_UID here before it starts a pod's containers. */
#define POD_LOGS "/var/log/pods"

/* Anybody can make a cgroup that looks like that of a pod. */
#define LEAST_SCAN_GAP_NS NS_PER_S

/* A pod's pages may be written back after it has gone, so this many names are kept. */
#define MAX_PODS 4096

#define UID_SIZE 40

struct pod {
	char uid[UID_SIZE];
	UT_hash_handle hh;
	char name[];
};

static struct pod *pods; /* the oldest first */

/* It is ".../podUID/...", or with systemd's driver "...-podUID.slice/..." and _ for each -. */
static bool find_uid(const char *path, char uid[static UID_SIZE])
{
	const char *at = strstr(path, "kubepods");

	while (at && (at = strstr(at + 1, "pod"))) {
		size_t length = strspn(at + strlen("pod"), "0123456789abcdef-_");

		if ((at[-1] != '/' && at[-1] != '-') || length < 32 || length >= UID_SIZE)
			continue;
		text_copy(uid, length + 1, at + strlen("pod"));
		for (char *dash = uid; (dash = strchr(dash, '_'));)
			*dash = '-';
		return true;
	}
	return false;
}

static struct pod *find_pod(const char *uid)
{
	struct pod *pod;

	HASH_FIND_STR(pods, uid, pod);
	return pod;
}

/* Neither a namespace nor a name can have an underscore. */
static void add_pod(const char *folder)
{
	const char *first = strchr(folder, '_'), *last = strrchr(folder, '_');
	struct pod *pod, *oldest = pods;

	if (first == last || strlen(last) > UID_SIZE || find_pod(last + 1))
		return;
	pod = must(calloc(1, sizeof(*pod) + (last - folder) + 1));
	text_copy(pod->uid, sizeof(pod->uid), last + 1);
	memcpy(pod->name, folder, last - folder);
	pod->name[first - folder] = '/';
	HASH_ADD_STR(pods, uid, pod);
	if (HASH_COUNT(pods) <= MAX_PODS)
		return;
	HASH_DEL(pods, oldest);
	free(oldest);
}

static void scan_pods(void)
{
	DIR *directory = opendir(POD_LOGS);

	if (!directory)
		return;
	for (const struct dirent *entry; (entry = readdir(directory));)
		add_pod(entry->d_name);
	closedir(directory);
}

const char *pod_of_cgroup(const char *path)
{
	static uint64_t next_scan_ns;
	char uid[UID_SIZE];

	if (!find_uid(path, uid))
		return NULL;
	if (!find_pod(uid) && now_ns() >= next_scan_ns) {
		scan_pods();
		next_scan_ns = now_ns() + LEAST_SCAN_GAP_NS;
	}
	return find_pod(uid) ? find_pod(uid)->name : NULL;
}
