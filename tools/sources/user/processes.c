// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "tools/sources/user/processes.h"

#include <dirent.h>
#include <errno.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>
#include <uthash.h>
#include <utlist.h>

#include "tools/base/files.h"
#include "tools/base/memory.h"
#include "tools/sources/user/changes.h"
#include "tools/sources/user/inspection.h"

/* A young process may still be loading libraries. An old one seldom does. */
#define YOUNG_ROUNDS 4
#define ROUNDS_BETWEEN_CHECKS 16

/* Looking for changes takes at most a hundredth of a core, however many there are. */
#define REST_FACTOR 100

/*
 * An unprivileged user's processes get a two-hundredth, and 50 ms at once. At the start there is
 * more to do.
 */
#define USER_CPU_FACTOR 200
#define USER_BURST_NS (USER_CPU_FACTOR * 50 * NS_PER_MS)
#define USER_FIRST_BURST_NS (20 * USER_BURST_NS)
#define USER_INSPECTION_NS (20 * NS_PER_MS)
#define MAX_INSPECTIONS_OF_USER 4
#define MAX_INSPECTIONS_OF_ALL_USERS 32

/* After this long an inspection goes on by itself, and we turn to the next process. */
#define WAIT_NS (250 * NS_PER_MS)
#define PATIENCE_NS (2 * NS_PER_S)

struct process_entry {
	int pid;
	uid_t uid;
	struct file_id program;
	unsigned long library_kib;
	uint64_t first_round, last_round;
	bool is_due; /* for an inspection */
	bool was_stuck;
	bool has_gone;
	struct process_entry *prev, *next;   /* in the queue; the first is NULL outside it */
	struct inspection *running, *latest; /* either may be NULL; the second holds its files */
	UT_hash_handle hh;
};

static FILE *open_about(const struct processes *processes, int pid, const char *name)
{
	return fopen(path_of("%s/%d/%s", processes->procfs, pid, name).text, "re");
}

/* Changes when a library is loaded, and is far cheaper to read than the maps. */
static unsigned long read_library_kib(const struct processes *processes, int pid)
{
	FILE *status = open_about(processes, pid, "status");
	unsigned long kib = 0;
	char line[256];

	if (!status)
		return 0;
	while (!kib && fgets(line, sizeof(line), status))
		if (!strncmp(line, "VmLib:", strlen("VmLib:")))
			kib = strtoul(line + strlen("VmLib:"), NULL, 10);
	fclose(status);
	return kib;
}

static struct process_entry *entry_of(struct processes *processes, int pid)
{
	struct process_entry *entry;

	HASH_FIND_INT(processes->entries, &pid, entry);
	if (!entry) {
		entry = must(calloc(1, sizeof(*entry)));
		entry->pid = pid;
		HASH_ADD_INT(processes->entries, pid, entry);
	}
	entry->last_round = processes->round;
	return entry;
}

// NOLINTBEGIN(clang-analyzer-core.NullDereference): the first of a list has a prev too
static void enqueue(struct processes *processes, struct process_entry *entry)
{
	if (!entry->prev)
		DL_APPEND(processes->queue, entry);
}

static void dequeue(struct processes *processes, struct process_entry *entry)
{
	if (entry->prev)
		DL_DELETE(processes->queue, entry);
	entry->prev = NULL;
}
// NOLINTEND(clang-analyzer-core.NullDereference)

static void mark_due(struct processes *processes, struct process_entry *entry)
{
	struct stat about;

	entry->has_gone = stat(path_of("%s/%d/.", processes->procfs, entry->pid).text, &about);
	entry->is_due = !entry->has_gone;
	if (!entry->running && !entry->has_gone)
		entry->uid = about.st_uid;
	enqueue(processes, entry);
}

static void start_inspection(struct processes *processes, struct process_entry *entry)
{
	entry->is_due = false;
	entry->running = inspection_start(&(struct inspection){
		.files = processes->files,

		.procfs = processes->procfs,
		.pid = entry->pid,
		.most_cpu_ns = entry->uid ? USER_INSPECTION_NS : UINT64_MAX });
	quota_add(&processes->user_inspections, entry->uid, 1);
}

/* One that has not seen all the mappings cannot tell which files the process has let go. */
static void collect(struct processes *processes, struct process_entry *entry, uint64_t deadline_ns)
{
	struct inspection *ended = entry->running;

	if (!ended || !job_wait(&ended->job, deadline_ns))
		return;
	budget_spend(&processes->user_cpu, entry->uid, now_ns(), USER_CPU_FACTOR * ended->cpu_ns);
	quota_add(&processes->user_inspections, entry->uid, -1);
	/* Once may only mean that the host was busy. */
	processes->cut_short += ended->is_stuck && entry->was_stuck;
	entry->was_stuck = ended->is_stuck;
	entry->is_due |= ended->needs_retry;
	if (entry->latest && ended->needs_retry)
		inspection_merge(ended, entry->latest);
	if (entry->latest)
		job_release(&entry->latest->job);
	entry->latest = ended;
	entry->running = NULL;
}

static bool runs_probes(const struct process_entry *entry)
{
	return entry->latest && entry->latest->nr_held;
}

static bool may_inspect(const struct processes *processes, const struct process_entry *entry)
{
	return entry->is_due && !entry->running &&
	       quota_allows(&processes->user_inspections, entry->uid, MAX_INSPECTIONS_OF_USER,
			    MAX_INSPECTIONS_OF_ALL_USERS) &&
	       budget_allows(&processes->user_cpu, entry->uid, now_ns(),
			     processes->round > 1 ? USER_BURST_NS : USER_FIRST_BURST_NS);
}

// NOLINTBEGIN(clang-analyzer-*): it cannot follow uthash's list through a deletion
static void forget(struct processes *processes, struct process_entry *entry)
{
	if (entry->latest)
		job_release(&entry->latest->job);
	dequeue(processes, entry);
	HASH_DEL(processes->entries, entry);
	free(entry);
}

static void forget_unseen(struct processes *processes)
{
	struct process_entry *entry, *next;

	HASH_ITER(hh, processes->entries, entry, next)
		if (entry->last_round != processes->round && !entry->running)
			forget(processes, entry);
}

/* One that needs another turn goes to the back, so that it keeps no other of its user's waiting. */
static void work_on_queue(struct processes *processes, bool of_root)
{
	struct process_entry *entry, *next;
	size_t left;

	DL_COUNT(processes->queue, entry, left);
	for (entry = processes->queue; left--; entry = next) {
		next = entry->next;
		if (of_root != !entry->uid)
			continue;
		collect(processes, entry, 0);
		if (may_inspect(processes, entry)) {
			start_inspection(processes, entry);
			collect(processes, entry, now_ns() + WAIT_NS);
			dequeue(processes, entry);
			/* The kernel also tells of each inspection's thread. */
			changes_collect(processes->changes);
		}
		if (entry->is_due || entry->running)
			enqueue(processes, entry);
		else if (entry->has_gone)
			forget(processes, entry);
		else
			dequeue(processes, entry);
	}
}
// NOLINTEND(clang-analyzer-*)

void processes_inspect(struct processes *processes, int pid)
{
	struct process_entry *entry = entry_of(processes, pid);
	uint64_t deadline_ns = now_ns() + PATIENCE_NS;

	collect(processes, entry, deadline_ns);
	entry->is_due = true;
	if (entry->running)
		return;
	entry->uid = 0;
	enqueue(processes, entry);
	start_inspection(processes, entry);
	collect(processes, entry, deadline_ns);
}

bool processes_have_inspected(const struct processes *processes, int pid)
{
	const struct process_entry *entry;

	HASH_FIND_INT(processes->entries, &pid, entry);
	return !entry || (!entry->is_due && !entry->running);
}

/* The kernel does not tell of a dlclose. */
static void check_traced(struct processes *processes)
{
	for_each_item(entry, processes->entries) {
		unsigned long known_kib = entry->library_kib;

		if (!runs_probes(entry))
			continue;
		entry->library_kib = read_library_kib(processes, entry->pid);
		if (!entry->library_kib || entry->library_kib != known_kib)
			mark_due(processes, entry);
	}
}

static void mark_if_changed(struct processes *processes, int pid, bool even_if_old)
{
	struct process_entry *entry;
	unsigned long library_kib;
	struct file_id program;
	bool is_new;

	if (!file_id_of(path_of("%s/%d/exe", processes->procfs, pid).text, &program))
		return; /* a kernel thread, or gone */
	entry = entry_of(processes, pid);
	is_new = memcmp(&program, &entry->program, sizeof(program)) != 0;
	if (is_new) {
		entry->program = program;
		entry->first_round = processes->round;
	}
	if (!even_if_old && processes->round >= entry->first_round + YOUNG_ROUNDS)
		return;
	library_kib = read_library_kib(processes, pid);
	if (is_new || library_kib != entry->library_kib)
		mark_due(processes, entry);
	entry->library_kib = library_kib;
}

static void scan(struct processes *processes, bool even_the_old)
{
	DIR *procfs = opendir(processes->procfs);
	const struct dirent *name;

	if (!procfs)
		return;
	while ((name = readdir(procfs))) {
		long pid = strtol(name->d_name, NULL, 10);

		if (pid > 0)
			mark_if_changed(processes, (int)pid, even_the_old);
	}
	closedir(procfs);
	forget_unseen(processes);
}

/* Most have come and gone within the round, and procfs is slow to say so. */
static void mark_changed(void *context, int pid)
{
	struct processes *processes = context;
	struct process_entry *entry;

	HASH_FIND_INT(processes->entries, &pid, entry);
	if (entry || getpgid(pid) >= 0 || errno != ESRCH)
		mark_due(processes, entry_of(processes, pid));
}

static void stop_listening(struct processes *processes)
{
	changes_close(processes->changes);
	processes->changes = NULL;
}

/*
 * Once the kernel has had more to tell than fits, we stop listening, which spares it the records,
 * and scan in each round. At the next check we listen again, and then scan for what came before.
 */
static void look_for_changes(struct processes *processes)
{
	bool is_check = processes->round++ % ROUNDS_BETWEEN_CHECKS == 0;

	if (processes->changes && changes_read(processes->changes, mark_changed, processes)) {
		if (is_check)
			check_traced(processes);
		return;
	}
	stop_listening(processes);
	if (is_check)
		processes->changes = changes_open(processes->procfs);
	scan(processes, is_check);
}

void processes_update(struct processes *processes)
{
	uint64_t cpu_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID);

	if (now_ns() >= processes->rest_until_ns) {
		look_for_changes(processes);
		cpu_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID) - cpu_ns;
		processes->rest_until_ns =
			processes->round > 1 ? now_ns() + REST_FACTOR * cpu_ns : 0;
	} else {
		changes_collect(processes->changes);
	}
	work_on_queue(processes, true);
	work_on_queue(processes, false);
	if (processes->round == 1)
		processes->user_cpu = (struct budget){};
}

bool processes_clear(struct processes *processes)
{
	uint64_t deadline_ns = now_ns() + PATIENCE_NS;

	stop_listening(processes);
	for_each_item(entry, processes->entries)
		collect(processes, entry, deadline_ns);
	processes->round++;
	forget_unseen(processes);
	return !processes->entries;
}
