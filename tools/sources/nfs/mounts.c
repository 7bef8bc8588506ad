// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "tools/sources/nfs/mounts.h"

#include <errno.h>
#include <libmount.h>
#include <string.h>

#include "tools/base/files.h"
#include "tools/base/memory.h"
#include "tools/sources/mount_points.h"

#define BLANKS " \t\r\n"
#define TCP_MOUNTS_NAMED 3
#define MAX_TCP_MOUNTS 1024
#define MAX_PROCEDURES 256

enum { BYTES_SERVER_READ = 4, BYTES_SERVER_WRITTEN, BYTES_NUMBERS };

/* Of a procedure's line. The last came with Linux 5.3. */
enum {
	OP_COUNT,
	OP_TIMEOUTS = 2,
	OP_QUEUE_MS = 5,
	OP_ROUND_TRIP_MS,
	OP_TOTAL_MS,
	OP_ERRORS,
	OP_NUMBERS
};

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

/* Returns how many of the first words are numbers. */
static size_t parse_numbers(char **words, size_t count, uint64_t *numbers, size_t most)
{
	size_t i;

	for (i = 0; i < count && i < most; i++) {
		char *end;
		uint64_t number = strtoull(words[i], &end, 10);

		if (*end)
			break;
		numbers[i] = number;
	}
	return i;
}

/* "device SERVER:/EXPORT mounted on PATH with fstype TYPE", or "no device mounted on ..." */
static struct nfs_mount *begin_mount(struct nfs_mounts *mounts, char **words, size_t count)
{
	struct nfs_mount *mount;
	const char *export;

	if (count < 8 || !fs_type_is_nfs(words[7]))
		return NULL;
	if (mounts->count == mounts->room) {
		mounts->room = 2 * mounts->room + 1;
		mounts->all = must(reallocarray(mounts->all, mounts->room, sizeof(*mount)));
	}
	mount = &mounts->all[mounts->count++];
	*mount = (struct nfs_mount){ .source = must(mnt_unmangle(words[1])),
				     .path = must(mnt_unmangle(words[4])) };
	export = strstr(mount->source, ":/");
	if (!export)
		export = strrchr(mount->source, ':');
	text_format(mount->server, sizeof(mount->server), "%.*s",
		    export ? (int)(export - mount->source) : INT_MAX, mount->source);
	text_copy(mount->version, sizeof(mount->version), words[7] + strlen("nfs"));
	return mount;
}

static void parse_options(struct nfs_mount *mount, char *options)
{
	for (char *value; (value = strsep(&options, ","));) {
		const char *name = strsep(&value, "=");

		if (value && !strcmp(name, "vers"))
			text_copy(mount->version, sizeof(mount->version), value);
		else if (value && !strcmp(name, "port"))
			mount->port = strtoul(value, NULL, 10);
		else if (value && !strcmp(name, "timeo"))
			mount->timeout_s = strtoull(value, NULL, 10) / 10;
	}
}

/* "xprt: PROTOCOL NUMBER..." The options can say rdma where the transport has fallen back. */
static void parse_transport(struct nfs_mount *mount, char **words, size_t count)
{
	struct nfs_transport transport = { .is_rdma = !strcmp(words[1], "rdma") };

	transport.nr_numbers = parse_numbers(words + 2, count - 2, transport.numbers, XPRT_NUMBERS);
	*array_append(mount->transports, mount->nr_transports) = transport;
}

static void parse_bytes(struct nfs_mount *mount, char **words, size_t count)
{
	uint64_t numbers[BYTES_NUMBERS];

	if (parse_numbers(words + 1, count - 1, numbers, BYTES_NUMBERS) < BYTES_NUMBERS)
		return;
	mount->figures.bytes_read = numbers[BYTES_SERVER_READ];
	mount->figures.bytes_written = numbers[BYTES_SERVER_WRITTEN];
	mount->caps |= CAP(bytes);
}

/* These belong to the client and not to a mount, and the kernel repeats them under each. */
static bool keeps_lease(const char *procedure)
{
	static const char *const names[] = { "NULL",
					     "RENEW",
					     "SEQUENCE",
					     "SETCLIENTID",
					     "SETCLIENTID_CONFIRM",
					     "EXCHANGE_ID",
					     "CREATE_SESSION",
					     "DESTROY_SESSION",
					     "DESTROY_CLIENTID",
					     "BIND_CONN_TO_SESSION",
					     "GET_LEASE_TIME",
					     "RECLAIM_COMPLETE" };

	for (size_t i = 0; i < ARRAY_SIZE(names); i++)
		if (!strcmp(procedure, names[i]))
			return true;
	return false;
}

enum rdmascope_op nfs_op_of(const char *procedure)
{
	if (!strcmp(procedure, "READ") || !strcmp(procedure, "READ_PLUS"))
		return RDMASCOPE_OP_read;
	if (!strcmp(procedure, "WRITE"))
		return RDMASCOPE_OP_write;
	return strcmp(procedure, "COMMIT") ? RDMASCOPE_OP_other : RDMASCOPE_OP_sync;
}

/* Among the errors of other procedures is each "no such file", so we leave those out. */
static void parse_procedure(struct nfs_mount *mount, char **words, size_t count)
{
	struct nfs_figures *figures = &mount->figures;
	uint64_t numbers[OP_NUMBERS] = {};
	size_t known = parse_numbers(words + 1, count - 1, numbers, OP_NUMBERS);
	const char *name = strsep(&words[0], ":");
	enum rdmascope_op op = nfs_op_of(name);
	struct sums sums = { .requests = numbers[OP_COUNT],
			     .errors = op == RDMASCOPE_OP_other ? 0 : numbers[OP_ERRORS],
			     .duration_ns = numbers[OP_TOTAL_MS] * NS_PER_MS };

	if (known <= OP_TOTAL_MS || keeps_lease(name))
		return;
	if (sums.requests)
		breakdown_add(&mount->procedures, MAX_PROCEDURES, name, &sums, 0);
	figures->requests[op] += numbers[OP_COUNT];
	figures->duration_ms[op] += numbers[OP_TOTAL_MS];
	figures->queue_ms += numbers[OP_QUEUE_MS];
	figures->round_trip_ms += numbers[OP_ROUND_TRIP_MS];
	figures->timeouts += numbers[OP_TIMEOUTS];
	figures->failures += sums.errors;
	if (!strcmp(name, "DELEGRETURN"))
		figures->delegations_returned = numbers[OP_COUNT];
	mount->caps |= CAP(durations) | CAP(timeouts) | CAP(stage_queue) | CAP(stage_remote) |
		       CAP(stage_finish) | (known > OP_ERRORS ? CAP(failures) : 0);
}

static void parse_line(struct nfs_mount *mount, char **words, size_t count)
{
	if (!strcmp(words[0], "opts:"))
		parse_options(mount, words[1]);
	else if (!strcmp(words[0], "age:"))
		parse_numbers(words + 1, 1, &mount->age_s, 1);
	else if (!strcmp(words[0], "bytes:"))
		parse_bytes(mount, words, count);
	else if (!strcmp(words[0], "xprt:"))
		parse_transport(mount, words, count);
	else if (mount->nr_transports)
		parse_procedure(mount, words, count);
}

void nfs_mounts_parse(struct nfs_mounts *mounts, FILE *mountstats)
{
	char *line = NULL, *words[2 + XPRT_NUMBERS];
	struct nfs_mount *mount = NULL;
	size_t size = 0;

	while (getline(&line, &size, mountstats) > 0) {
		size_t count = split(line, words, ARRAY_SIZE(words));

		if (count > 3 && !strcmp(words[2], "mounted") && !strcmp(words[3], "on"))
			mount = begin_mount(mounts, words, count);
		else if (mount && count > 1)
			parse_line(mount, words, count);
	}
	free(line);
}

int nfs_mounts_add(struct nfs_mounts *mounts, const char *path, pid_t seen_by)
{
	FILE *mountstats = fopen(path, "re");
	size_t first = mounts->count;

	if (!mountstats)
		return -errno;
	nfs_mounts_parse(mounts, mountstats);
	fclose(mountstats);
	while (first < mounts->count)
		mounts->all[first++].seen_by = seen_by;
	return 0;
}

void nfs_mounts_free(struct nfs_mounts *mounts)
{
	while (mounts->count) {
		struct nfs_mount *mount = &mounts->all[--mounts->count];

		breakdown_clear(&mount->procedures);
		free(mount->source);
		free(mount->path);
		free(mount->transports);
	}
	free(mounts->all);
}

static bool has_rdma_device(const char *sysfs)
{
	glob_t devices;
	bool found = *paths_matching(path_of("%s/class/infiniband/*", sysfs).text, &devices);

	globfree(&devices);
	return found;
}

static void warn_of_tcp(const struct paths *mounts, struct source_status *status)
{
	char text[sizeof(status->warning)] = "NFS over TCP or UDP, not RDMA:";

	for (size_t i = 0; i < mounts->count && i < TCP_MOUNTS_NAMED; i++)
		text_append(text, sizeof(text), "%s %s", i ? "," : "", mounts->all[i].target);
	if (mounts->count > TCP_MOUNTS_NAMED)
		text_append(text, sizeof(text), " and %zu more", mounts->count - TCP_MOUNTS_NAMED);
	text_append(text, sizeof(text), "; mount with -o proto=rdma");
	text_copy(status->warning, sizeof(status->warning), mounts->count ? text : "");
}

void nfs_mounts_point_out_tcp(const struct nfs_mounts *mounts, struct sampler *sampler,
			      struct source_status *status, const char *sysfs)
{
	struct paths found = {};

	for (size_t i = 0; i < mounts->count && found.count < MAX_TCP_MOUNTS; i++) {
		const struct nfs_mount *it = &mounts->all[i];

		if (!is_foreign_viewer(it->seen_by) && it->nr_transports &&
		    !it->transports->is_rdma)
			paths_add(&found, (struct path_to){ .target = it->path });
	}
	if (found.count && !has_rdma_device(sysfs))
		paths_clear(&found);
	paths_sort(&found);
	warn_of_tcp(&found, status);
	sampler_set_tcp_mounts(sampler, &found);
	paths_clear(&found);
}
