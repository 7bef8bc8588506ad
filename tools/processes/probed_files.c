// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "tools/processes/probed_files.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "tools/model/memory.h"
#include "tools/processes/truncation.h"
#include "tracepoints/elf/probe_sites.h"

/* A site takes descriptors, and one of libbpf's 256 slots. No user but root may take them all. */
#define MAX_SITES_OF_USER 32

/* Spares a script that starts one short program after another a detach and an attach for each. */
#define LINGER_NS NS_PER_S

struct probed_file {
	struct file_id id;
	struct bpf_link *link; /* NULL if it has no probe of ours */
	uid_t owner;
	int sites; /* that are attached */
	unsigned int users;
	uint64_t unused_since_ns;
	UT_hash_handle hh;
};

static bool file_id_at(int fd, const char *path, struct file_id *id)
{
	struct statx about;

	if (statx(fd, path, AT_STATX_DONT_SYNC | AT_EMPTY_PATH,
		  STATX_TYPE | STATX_INO | STATX_MTIME, &about))
		return false;
	*id = (struct file_id){
		.device = (uint64_t)about.stx_dev_major << 32 | about.stx_dev_minor,
		.inode = about.stx_ino,
		.modified_ns = about.stx_mtime.tv_sec * NS_PER_S + about.stx_mtime.tv_nsec,
	};
	return S_ISREG(about.stx_mode);
}

bool file_id_of(const char *path, struct file_id *id)
{
	return file_id_at(AT_FDCWD, path, id);
}

/* Returns the number of the file's probe sites, or a negative errno. */
static int examine(struct probed_file *file, const char *path)
{
	int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK), sites = 0;
	struct stat about;

	if (fd < 0)
		return 0;
	if (!fstat(fd, &about)) {
		file->owner = about.st_uid;
		sites = probe_sites_count(fd);
	}
	close(fd);
	return sites;
}

static bool has_room(const struct probed_files *files, uid_t owner, int sites)
{
	for (const struct probed_file *file = files->files; file; file = file->hh.next)
		if (file->owner == owner)
			sites += file->sites;
	return !owner || sites <= MAX_SITES_OF_USER;
}

static void note_failure(struct probed_files *files, const char *name, const char *why)
{
	char failure[sizeof(files->failure)];

	text_format(failure, sizeof(failure), "cannot attach to %.160s: %s", name, why);
	pthread_mutex_lock(&files->lock);
	files->failures++;
	text_sanitize(files->failure, sizeof(files->failure), failure, sizeof(failure));
	pthread_mutex_unlock(&files->lock);
}

/* Returns NULL, or why it failed. */
static const char *attach_sites(struct probed_files *files, struct probed_file *file,
				const char *path, int sites)
{
	if (sites < 0)
		return "it has too many probe sites or notes";
	if (!has_room(files, file->owner, sites))
		return "too many files of its owner are being traced";
	truncation_guard_begin();
	file->link = bpf_program__attach_usdt(files->program, -1, path, PROBE_PROVIDER, PROBE_NAME,
					      NULL);
	truncation_guard_end();
	if (!file->link)
		return strerror(errno);
	file->sites = sites;
	files->attached = true;
	return NULL;
}

/* @fd pins the file, so the process cannot put another in its place between the steps. */
static void attach(struct probed_files *files, struct probed_file *file, int fd, const char *name)
{
	const char *failure;
	char path[64];
	int sites;

	text_format(path, sizeof(path), "/proc/self/fd/%d", fd);
	sites = examine(file, path);
	failure = sites ? attach_sites(files, file, path, sites) : NULL;
	if (failure)
		note_failure(files, name, failure);
}

struct probed_file *probed_file_get(struct probed_files *files, const char *path, const char *name)
{
	int fd = open(path, O_PATH | O_CLOEXEC);
	struct probed_file *file = NULL;
	struct file_id id;

	if (fd < 0)
		return NULL;
	if (file_id_at(fd, "", &id)) {
		HASH_FIND(hh, files->files, &id, sizeof(id), file);
		if (!file) {
			file = must(calloc(1, sizeof(*file)));
			file->id = id;
			attach(files, file, fd, name);
			HASH_ADD(hh, files->files, id, sizeof(id), file);
		}
		file->users++;
	}
	close(fd);
	return file;
}

void probed_file_put(struct probed_file *file)
{
	if (!--file->users)
		file->unused_since_ns = now_ns();
}

bool probed_file_is_attached(const struct probed_file *file)
{
	return file->link;
}

// NOLINTBEGIN(clang-analyzer-unix.Malloc): it cannot follow uthash's list through a deletion
static void drop_unused_since(struct probed_files *files, uint64_t time_ns)
{
	struct probed_file *file, *next;

	HASH_ITER(hh, files->files, file, next) {
		if (file->users || file->unused_since_ns > time_ns)
			continue;
		bpf_link__destroy(file->link);
		HASH_DEL(files->files, file);
		free(file);
	}
}
// NOLINTEND(clang-analyzer-unix.Malloc)

void probed_files_drop_unused(struct probed_files *files)
{
	drop_unused_since(files, now_ns() - LINGER_NS);
}

void probed_files_clear(struct probed_files *files)
{
	drop_unused_since(files, UINT64_MAX);
}

uint64_t probed_files_take_failures(struct probed_files *files, char *reason, size_t size)
{
	uint64_t failures;

	pthread_mutex_lock(&files->lock);
	failures = files->failures;
	files->failures = 0;
	if (failures)
		text_copy(reason, size, files->failure);
	pthread_mutex_unlock(&files->lock);
	return failures;
}
