// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "tools/processes/processes.h"

#include <dirent.h>
#include <errno.h>
#include <stdio.h>
#include <unistd.h>

#include "tools/cli/files.h"
#include "tools/model/memory.h"
#include "tools/processes/changes.h"

/* A young process may still be loading libraries. An old one seldom does. */
#define YOUNG_ROUNDS 4
#define ROUNDS_BETWEEN_CHECKS 16

struct process_entry {
	int pid;
	struct file_id program;
	unsigned long library_kib;
	uint64_t first_round, last_round;
	struct probed_file **files;
	size_t nr_files;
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

/*
 * @line is "START-END r-xp OFFSET DEVICE INODE /PATH". Through map_files we reach the file in any
 * mount namespace, even if it has been deleted.
 */
static struct probed_file *get_mapped_code(struct processes *processes, int pid, char *line)
{
	char *name = strchr(line, '/'), *rest;
	unsigned long start = strtoul(line, &rest, 16);
	unsigned long end = *rest == '-' ? strtoul(rest + 1, &rest, 16) : 0;

	if (!name || strncmp(rest, " r-xp ", strlen(" r-xp ")) != 0)
		return NULL;
	name[strcspn(name, "\n")] = '\0';
	return probed_file_get(
		processes->files,
		path_of("%s/%d/map_files/%lx-%lx", processes->procfs, pid, start, end).text, name);
}

static void put_files(struct process_entry *entry)
{
	while (entry->nr_files)
		probed_file_put(entry->files[--entry->nr_files]);
}

static void read_maps(struct processes *processes, struct process_entry *entry)
{
	FILE *maps = open_about(processes, entry->pid, "maps");
	size_t size = 0;
	char *line = NULL;

	put_files(entry);
	if (!maps)
		return;
	while (getline(&line, &size, maps) > 0) {
		struct probed_file *file = get_mapped_code(processes, entry->pid, line);

		if (!file)
			continue;
		entry->files =
			must(reallocarray(entry->files, entry->nr_files + 1, sizeof(void *)));
		entry->files[entry->nr_files++] = file;
	}
	free(line);
	fclose(maps);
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

// NOLINTBEGIN(clang-analyzer-*): it cannot follow uthash's list through a deletion
static void forget(struct processes *processes, struct process_entry *entry)
{
	put_files(entry);
	HASH_DEL(processes->entries, entry);
	free(entry->files);
	free(entry);
}

static void forget_unseen(struct processes *processes)
{
	struct process_entry *entry, *next;

	HASH_ITER(hh, processes->entries, entry, next)
		if (entry->last_round != processes->round)
			forget(processes, entry);
}

void processes_inspect(struct processes *processes, int pid)
{
	struct process_entry *entry = entry_of(processes, pid);

	read_maps(processes, entry);
	if (!entry->nr_files)
		forget(processes, entry);
}

static bool runs_probes(const struct process_entry *entry)
{
	for (size_t i = 0; i < entry->nr_files; i++)
		if (probed_file_is_attached(entry->files[i]))
			return true;
	return false;
}

/* The kernel does not tell of a dlclose. */
static void check_traced(struct processes *processes)
{
	struct process_entry *entry, *next;

	HASH_ITER(hh, processes->entries, entry, next) {
		unsigned long known_kib = entry->library_kib;

		if (!runs_probes(entry))
			continue;
		entry->library_kib = read_library_kib(processes, entry->pid);
		if (!entry->library_kib || entry->library_kib != known_kib)
			processes_inspect(processes, entry->pid);
	}
}
// NOLINTEND(clang-analyzer-*)

static void inspect_if_changed(struct processes *processes, int pid, bool even_if_old)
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
		read_maps(processes, entry);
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
			inspect_if_changed(processes, (int)pid, even_the_old);
	}
	closedir(procfs);
	forget_unseen(processes);
}

/* Most have come and gone within the round, and procfs is slow to say so. */
static void inspect_changed(void *context, int pid)
{
	struct processes *processes = context;
	struct process_entry *entry;

	HASH_FIND_INT(processes->entries, &pid, entry);
	if (entry || getpgid(pid) >= 0 || errno != ESRCH)
		processes_inspect(processes, pid);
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
void processes_update(struct processes *processes)
{
	bool is_check = processes->round++ % ROUNDS_BETWEEN_CHECKS == 0;

	if (processes->changes && changes_take(processes->changes, inspect_changed, processes)) {
		if (is_check)
			check_traced(processes);
		return;
	}
	stop_listening(processes);
	if (is_check)
		processes->changes = changes_open(processes->procfs);
	scan(processes, is_check);
}

void processes_clear(struct processes *processes)
{
	stop_listening(processes);
	processes->round++;
	forget_unseen(processes);
}
