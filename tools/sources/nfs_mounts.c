// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "tools/sources/nfs_mounts.h"

#include <errno.h>
#include <libmount.h>
#include <string.h>
#include <sys/sysmacros.h>

#include "tools/cli/files.h"
#include "tools/model/memory.h"

#define BLANKS " \t\r\n"
#define TCP_MOUNTS_NAMED 3

/* Splits @line in place, and returns how many words it stored. */
static size_t split(char *line, char **words, size_t most)
{
	size_t count = 0;
	char *rest;

	for (char *word = strtok_r(line, BLANKS, &rest); word && count < most;
	     word = strtok_r(NULL, BLANKS, &rest))
		words[count++] = word;
	return count;
}

static bool is_nfs(const char *type)
{
	return !strcmp(type, "nfs") || !strcmp(type, "nfs4");
}

/* "device SERVER:/EXPORT mounted on PATH with fstype TYPE", or "no device mounted on ..." */
static void begin_mount(struct nfs_transport *mount, char **words, size_t count)
{
	char *server, *export;

	free(mount->mount_point);
	*mount = (struct nfs_transport){};
	if (count < 8 || !is_nfs(words[7]))
		return;
	server = must(mnt_unmangle(words[1]));
	export = strstr(server, ":/");
	if (!export)
		export = strrchr(server, ':');
	if (export)
		*export = '\0';
	text_copy(mount->server, sizeof(mount->server), server);
	free(server);
	text_copy(mount->version, sizeof(mount->version), words[7] + strlen("nfs"));
	mount->mount_point = must(mnt_unmangle(words[4]));
}

static void take_options(struct nfs_transport *mount, char *options)
{
	for (char *option; (option = strsep(&options, ","));) {
		if (!strncmp(option, "vers=", strlen("vers=")))
			text_copy(mount->version, sizeof(mount->version), option + strlen("vers="));
		else if (!strncmp(option, "port=", strlen("port=")))
			mount->port = strtoul(option + strlen("port="), NULL, 10);
	}
}

/* "xprt: PROTOCOL NUMBER..." The options can say rdma where the transport has fallen back. */
static void add_transport(struct nfs_mounts *mounts, struct nfs_transport *mount, char **words,
			  size_t count)
{
	struct nfs_transport transport = *mount;

	transport.mount_point = must(strdup(mount->mount_point));
	transport.is_rdma = !strcmp(words[1], "rdma");
	for (size_t i = 2; i < count; i++) {
		char *end;

		transport.numbers[i - 2] = strtoull(words[i], &end, 10);
		if (*end)
			break;
		transport.nr_numbers++;
	}
	mounts->transports =
		must(reallocarray(mounts->transports, mounts->count + 1, sizeof(transport)));
	mounts->transports[mounts->count++] = transport;
	mount->index++;
}

void nfs_mounts_parse(struct nfs_mounts *mounts, FILE *mountstats)
{
	char *line = NULL, *words[2 + XPRT_NUMBERS];
	struct nfs_transport mount = {};
	size_t size = 0;

	*mounts = (struct nfs_mounts){};
	while (getline(&line, &size, mountstats) > 0) {
		size_t count = split(line, words, ARRAY_SIZE(words));

		if (count < 2)
			continue;
		if (count > 3 && !strcmp(words[2], "mounted") && !strcmp(words[3], "on"))
			begin_mount(&mount, words, count);
		else if (!strcmp(words[0], "opts:"))
			take_options(&mount, words[1]);
		else if (!strcmp(words[0], "xprt:") && mount.mount_point)
			add_transport(mounts, &mount, words, count);
	}
	free(mount.mount_point);
	free(line);
}

int nfs_mounts_read(struct nfs_mounts *mounts, const char *procfs)
{
	FILE *mountstats = fopen(path_of("%s/self/mountstats", procfs).text, "re");

	*mounts = (struct nfs_mounts){};
	if (!mountstats)
		return -errno;
	nfs_mounts_parse(mounts, mountstats);
	fclose(mountstats);
	return 0;
}

void nfs_mounts_free(struct nfs_mounts *mounts)
{
	while (mounts->count)
		free(mounts->transports[--mounts->count].mount_point);
	free(mounts->transports);
}

static bool has_rdma_device(const char *sysfs)
{
	glob_t devices;
	bool found = *paths_matching(path_of("%s/class/infiniband/*", sysfs).text, &devices);

	globfree(&devices);
	return found;
}

void nfs_mounts_point_out_tcp(const struct nfs_mounts *mounts, struct source_status *status,
			      const char *sysfs)
{
	char text[sizeof(status->warning)] = "NFS over TCP or UDP, not RDMA:";
	size_t found = 0;

	for (size_t i = 0; i < mounts->count; i++) {
		const struct nfs_transport *it = &mounts->transports[i];

		if (!it->is_rdma && !it->index && found++ < TCP_MOUNTS_NAMED)
			text_append(text, sizeof(text), "%s %s", found > 1 ? "," : "",
				    it->mount_point);
	}
	if (found > TCP_MOUNTS_NAMED)
		text_append(text, sizeof(text), " and %zu more", found - TCP_MOUNTS_NAMED);
	text_append(text, sizeof(text), "; mount with -o proto=rdma");
	text_sanitize(status->warning, sizeof(status->warning),
		      found && has_rdma_device(sysfs) ? text : "", sizeof(text));
}

static struct mount_point *mount_point_new(struct libmnt_fs *mount, struct mount_point *next)
{
	const char *path = mnt_fs_get_target(mount);
	struct mount_point *point = must(calloc(1, sizeof(*point) + strlen(path) + 1));

	point->next = next;
	point->major = major(mnt_fs_get_devno(mount));
	point->minor = minor(mnt_fs_get_devno(mount));
	memcpy(point->path, path, strlen(path) + 1);
	return point;
}

/* Without a cache, libmount resolves no path, and so touches none. It skips a line that it cannot
 * parse. */
struct mount_point *mount_points_read(FILE *mountinfo)
{
	struct mount_point *points = NULL;
	struct libmnt_table *table;
	struct libmnt_iter *iterator;
	struct libmnt_fs *mount;

	if (!mountinfo)
		return NULL;
	table = must(mnt_new_table());
	iterator = must(mnt_new_iter(MNT_ITER_FORWARD));
	rewind(mountinfo);
	/* It resolves the name that it is given, so that must not lie in the current directory. */
	mnt_table_parse_stream(table, mountinfo, "/proc/self/mountinfo");
	while (!mnt_table_next_fs(table, iterator, &mount))
		if (mnt_fs_get_target(mount) && mnt_fs_get_fstype(mount) &&
		    is_nfs(mnt_fs_get_fstype(mount)))
			points = mount_point_new(mount, points);
	mnt_free_iter(iterator);
	mnt_unref_table(table);
	return points;
}

void mount_points_free(struct mount_point *points)
{
	for (struct mount_point *next; points; points = next) {
		next = points->next;
		free(points);
	}
}
