// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "tools/sources/user/probed_files.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>
#include <uthash.h>
#include <utlist.h>

#include "tools/base/memory.h"

/* A site takes two descriptors. No user may take them all, and nor may all users. */
#define MAX_SITES 256
#define MAX_SITES_OF_USER 32
#define MAX_SITES_OF_ALL_USERS 128

/* Those without probes are remembered, so that the next process to run one costs no parsing. */
#define MAX_FILES 16384

/* Spares a script that starts one short program after another a detach and an attach for each. */
#define LINGER_NS NS_PER_S

/* Before a file that could not be attached is examined again. */
#define RETRY_NS (10 * NS_PER_S)

/* For another thread that is examining the same file. */
#define PATIENCE_NS (2 * NS_PER_S)

struct probed_file {
	struct file_id id;
	bool is_being_examined; /* by one thread, which alone may then touch the next four */
	struct bpf_link *links[MAX_SITES_IN_FILE];
	int nr_links, nr_sites; /* the second are those that it has room for */
	uid_t owner;
	bool has_failed;
	unsigned int users;
	uint64_t since_ns; /* of its examination, or of its last use */
	struct probed_file *next_dropped;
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

/* With the lock held. */
static void set_sites(struct probed_files *files, struct probed_file *file, int count)
{
	quota_add(&files->user_sites, file->owner, count - file->nr_sites);
	files->nr_sites += count - file->nr_sites;
	file->nr_sites = count;
}

static bool reserve_sites(struct probed_files *files, struct probed_file *file, int count)
{
	bool has_room;

	pthread_mutex_lock(&files->lock);
	has_room = files->nr_sites + count <= MAX_SITES &&
		   quota_allows(&files->user_sites, file->owner, MAX_SITES_OF_USER + 1 - count,
				MAX_SITES_OF_ALL_USERS + 1 - count);
	if (has_room)
		set_sites(files, file, count);
	pthread_mutex_unlock(&files->lock);
	return has_room;
}

static void detach(struct probed_file *file)
{
	while (file->nr_links)
		bpf_link__destroy(file->links[--file->nr_links]);
}

/* Returns NULL, or why it failed. Given an offset, libbpf does not look into the file. */
static const char *attach(struct probed_files *files, struct probed_file *file, const char *path,
			  const struct uprobe_sites *sites)
{
	if (sites->count == -E2BIG)
		return "it has too many probe sites or notes";
	if (sites->count == -ECHILD)
		return "the process that parses files has failed";
	if (sites->count < 0)
		return "its probe's note is malformed";
	if (sites->count && !reserve_sites(files, file, (int)sites->count))
		return file->owner ? "too many files of its owner are being traced"
				   : "too many files are being traced";
	for (const struct uprobe_site *site = sites->all; site < sites->all + sites->count;
	     site++) {
		LIBBPF_OPTS(bpf_uprobe_opts, options, .ref_ctr_offset = site->semaphore_offset,
			    .bpf_cookie = (uint64_t)site->registers[1] << 32 | site->registers[0]);
		struct bpf_link *link = bpf_program__attach_uprobe_opts(files->program, -1, path,
									site->offset, &options);

		if (!link)
			return strerrordesc_np(errno);
		file->links[file->nr_links++] = link;
	}
	return NULL;
}

/* @pinned keeps the process from putting another file in its place between the steps. */
static const char *examine(struct probed_files *files, struct probed_file *file,
			   struct elf_parser *parser, int pinned)
{
	const char *failure = NULL;
	char path[64];
	int fd;

	text_format(path, sizeof(path), "/proc/self/fd/%d", pinned);
	fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	if (fd >= 0) {
		struct uprobe_sites sites = elf_parser_ask(parser, fd);

		file->owner = parser->owner;
		failure = attach(files, file, path, &sites);
		close(fd);
	}
	if (failure)
		detach(file);
	return failure;
}

/* With the lock held. */
static void count_failure(struct probed_files *files, const char *name, const char *failure)
{
	char text[sizeof(files->failure)];

	files->failures++;
	text_format(text, sizeof(text), "cannot attach to %.160s: %s", name, failure);
	text_sanitize(files->failure, sizeof(files->failure), text, sizeof(text));
}

void probed_files_add_failure(struct probed_files *files, const char *name, const char *failure)
{
	pthread_mutex_lock(&files->lock);
	count_failure(files, name, failure);
	pthread_mutex_unlock(&files->lock);
}

/* With the lock held, which it gives up meanwhile. A file's failure is counted once. */
static void examine_unlocked(struct probed_files *files, struct probed_file *file,
			     struct elf_parser *parser, int pinned, const char *name)
{
	const char *failure;

	file->is_being_examined = true;
	file->since_ns = now_ns();
	pthread_mutex_unlock(&files->lock);
	failure = examine(files, file, parser, pinned);
	pthread_mutex_lock(&files->lock);
	if (failure && !file->has_failed)
		count_failure(files, name, failure);
	set_sites(files, file, file->nr_links);
	files->has_attached |= file->nr_links > 0;
	file->has_failed = failure;
	file->is_being_examined = false;
	pthread_cond_broadcast(&files->examined);
}

/* With the lock held. */
static void await_examination(struct probed_files *files, const struct probed_file *file)
{
	const struct timespec deadline = timespec_of(file->since_ns + PATIENCE_NS);

	while (file->is_being_examined &&
	       !pthread_cond_clockwait(&files->examined, &files->lock, CLOCK_MONOTONIC, &deadline))
		continue;
}

static bool get_pinned(struct probed_files *files, struct elf_parser *parser, int pinned,
		       const char *name, struct probed_file **held)
{
	struct probed_file *file;
	struct file_id id;
	bool is_new, is_known;

	if (!file_id_at(pinned, "", &id))
		return true;
	pthread_mutex_lock(&files->lock);
	HASH_FIND(hh, files->files, &id, sizeof(id), file);
	is_new = !file;
	if (is_new) {
		file = must(calloc(1, sizeof(*file)));
		file->id = id;
		HASH_ADD(hh, files->files, id, sizeof(id), file);
	}
	file->users++;
	if (file->is_being_examined)
		await_examination(files, file);
	else if (is_new || (file->has_failed && now_ns() > file->since_ns + RETRY_NS))
		examine_unlocked(files, file, parser, pinned, name);
	is_known = !file->is_being_examined;
	if (is_known && file->nr_links)
		*held = file;
	else
		file->users--;
	pthread_mutex_unlock(&files->lock);
	return is_known;
}

bool probed_file_get(struct probed_files *files, struct elf_parser *parser, const char *path,
		     const char *name, struct probed_file **held)
{
	bool is_wanted = !files->unwanted_name || !strstr(name, files->unwanted_name), is_done;
	int pinned = is_wanted ? open(path, O_PATH | O_CLOEXEC) : -1;

	*held = NULL;
	if (pinned < 0)
		return true;
	is_done = get_pinned(files, parser, pinned, name, held);
	close(pinned);
	return is_done;
}

void probed_file_put(struct probed_files *files, struct probed_file *file)
{
	pthread_mutex_lock(&files->lock);
	file->users--;
	file->since_ns = now_ns();
	pthread_mutex_unlock(&files->lock);
}

bool probed_files_have_attached(struct probed_files *files)
{
	bool have;

	pthread_mutex_lock(&files->lock);
	have = files->has_attached;
	pthread_mutex_unlock(&files->lock);
	return have;
}

// NOLINTBEGIN(clang-analyzer-unix.Malloc): it cannot follow uthash's list through a deletion
static void drop_files(struct probed_files *files, uint64_t unused_since_ns, size_t most)
{
	struct probed_file *file, *next, *dropped = NULL;

	pthread_mutex_lock(&files->lock);
	HASH_ITER(hh, files->files, file, next) {
		if (file->users || (file->nr_links ? file->since_ns > unused_since_ns
						   : HASH_COUNT(files->files) <= most))
			continue;
		set_sites(files, file, 0);
		HASH_DEL(files->files, file);
		LL_PREPEND2(dropped, file, next_dropped);
	}
	pthread_mutex_unlock(&files->lock);
	LL_FOREACH_SAFE2(dropped, file, next, next_dropped) {
		detach(file);
		free(file);
	}
}
// NOLINTEND(clang-analyzer-unix.Malloc)

void probed_files_drop_unused(struct probed_files *files)
{
	drop_files(files, now_ns() - LINGER_NS, MAX_FILES);
}

void probed_files_clear(struct probed_files *files)
{
	drop_files(files, UINT64_MAX, 0);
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
