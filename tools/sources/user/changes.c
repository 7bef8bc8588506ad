// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "tools/sources/user/changes.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <errno.h>
#include <linux/netlink.h>
#include <linux/perf_event.h>
#include <sys/param.h>
#include <sys/socket.h>
#include <unistd.h>

#include "tools/base/files.h"
#include "tools/base/memory.h"

/*
 * Room for about a hundred short programs. More would not pay: the kernel spends microseconds on
 * the records of each, and beyond that rate a scan is cheaper.
 */
#define RING_BYTES 65536

/* Between two reads. The reader pauses in proportion to its work, so a backlog would only grow. */
#define MOST_RECORDS 65536

/* PERF_RECORD_MMAP */
struct mapping_record {
	struct perf_event_header header;
	__u32 pid, tid;
	__u64 address, length, offset;
	char path[];
};

/* PERF_RECORD_FORK and PERF_RECORD_EXIT */
struct task_record {
	struct perf_event_header header;
	__u32 pid, parent_pid, tid;
};

#define LONGEST_RECORD (sizeof(struct mapping_record) + PATH_MAX)

struct changes {
	int map_fd; /* libbpf wants one, though no program writes to these rings */
	struct perf_buffer *rings;
	int uevents; /* a socket */
	int64_t suspended_ns;

	size_t bytes_taken; /* from the ring that is being read */
	bool has_lost;
	int *pids;
	size_t nr_pids, room;
};

static bool numbers_as_we_do(const char *procfs)
{
	char link[16] = "";

	return readlink(path_of("%s/self", procfs).text, link, sizeof(link) - 1) > 0 &&
	       strtol(link, NULL, 10) == getpid();
}

/* Each ring takes one, and the probes must not run short. */
static bool has_descriptors_for(long nr_cpus)
{
	return nr_cpus <= sysconf(_SC_OPEN_MAX) / 4;
}

static int64_t time_suspended_ns(void)
{
	return (int64_t)(clock_ns(CLOCK_BOOTTIME) - now_ns());
}

static int listen_to_uevents(void)
{
	const struct sockaddr_nl kernel = { .nl_family = AF_NETLINK, .nl_groups = 1 };
	int fd = socket(AF_NETLINK, SOCK_DGRAM | SOCK_NONBLOCK | SOCK_CLOEXEC,
			NETLINK_KOBJECT_UEVENT);

	if (fd < 0 || !bind(fd, (const struct sockaddr *)&kernel, sizeof(kernel)))
		return fd;
	close(fd);
	return -1;
}

/* A CPU that comes online has no ring, even if it had one before. A suspend stops all but one. */
static bool cpus_have_changed(const struct changes *changes)
{
	static const char online[] = "online@/devices/system/cpu/";
	char start[sizeof(online) - 1];
	ssize_t length;

	while ((length = recv(changes->uevents, start, sizeof(start), 0)) > 0)
		if (length == sizeof(start) && !memcmp(start, online, sizeof(start)))
			return true;
	return errno != EAGAIN || time_suspended_ns() > changes->suspended_ns + (int64_t)NS_PER_S;
}

/* Returns 0 if the record is of no interest, as the kernel does for a pid outside our namespace. */
static int pid_changed_by(const struct perf_event_header *header)
{
	const struct mapping_record *mapping = (const void *)header;
	const struct task_record *task = (const void *)header;

	if (header->type == PERF_RECORD_MMAP)
		return strcmp(mapping->path, "//anon") ? (int)mapping->pid : 0;
	if (header->type == PERF_RECORD_FORK || header->type == PERF_RECORD_EXIT)
		return task->pid == task->tid ? (int)task->pid : 0;
	return 0;
}

static void add_pid(struct changes *changes, int pid)
{
	if (changes->nr_pids == changes->room) {
		changes->room = 2 * changes->room + 64;
		changes->pids = must(reallocarray(changes->pids, changes->room, sizeof(pid)));
	}
	changes->pids[changes->nr_pids++] = pid;
}

/* The kernel tells of a loss only with the next record that fits, and none may come. */
static enum bpf_perf_event_ret take_record(void *context, int cpu, struct perf_event_header *header)
{
	struct changes *changes = context;
	int pid = pid_changed_by(header);

	changes->bytes_taken += header->size;
	changes->has_lost |= header->type == PERF_RECORD_LOST ||
			     changes->bytes_taken + LONGEST_RECORD >= RING_BYTES ||
			     changes->nr_pids >= MOST_RECORDS;
	if (pid > 0)
		add_pid(changes, pid);
	return LIBBPF_PERF_EVENT_CONT;
}

struct changes *changes_open(const char *procfs)
{
	struct perf_event_attr wanted = { .size = sizeof(wanted),
					  .type = PERF_TYPE_SOFTWARE,
					  .config = PERF_COUNT_SW_DUMMY,
					  .mmap = true,
					  .task = true };
	long nr_cpus = sysconf(_SC_NPROCESSORS_ONLN);
	struct changes *changes;

	if (!numbers_as_we_do(procfs) || !has_descriptors_for(nr_cpus))
		return NULL;
	changes = must(calloc(1, sizeof(*changes)));
	changes->uevents = listen_to_uevents();
	changes->suspended_ns = time_suspended_ns();
	changes->map_fd = bpf_map_create(BPF_MAP_TYPE_PERF_EVENT_ARRAY, "changes", sizeof(int),
					 sizeof(int), libbpf_num_possible_cpus(), NULL);
	changes->rings = perf_buffer__new_raw(changes->map_fd, howmany(RING_BYTES, getpagesize()),
					      &wanted, take_record, changes, NULL);
	if (changes->rings && changes->uevents >= 0)
		return changes;
	changes_close(changes);
	return NULL;
}

static int compare_pids(const void *a, const void *b)
{
	return *(const int *)a - *(const int *)b;
}

void changes_collect(struct changes *changes)
{
	if (!changes || changes->has_lost)
		return;
	for (size_t i = 0; i < perf_buffer__buffer_cnt(changes->rings); i++) {
		changes->bytes_taken = 0;
		perf_buffer__consume_buffer(changes->rings, i);
	}
}

bool changes_read(struct changes *changes, change_fn *changed, void *context)
{
	changes_collect(changes);
	if (changes->has_lost || cpus_have_changed(changes))
		return false;
	if (changes->nr_pids)
		qsort(changes->pids, changes->nr_pids, sizeof(int), compare_pids);
	for (size_t i = 0; i < changes->nr_pids; i++)
		if (!i || changes->pids[i] != changes->pids[i - 1])
			changed(context, changes->pids[i]);
	changes->nr_pids = 0;
	return true;
}

void changes_close(struct changes *changes)
{
	if (!changes)
		return;
	perf_buffer__free(changes->rings);
	if (changes->map_fd >= 0)
		close(changes->map_fd);
	if (changes->uevents >= 0)
		close(changes->uevents);
	free(changes->pids);
	free(changes);
}
