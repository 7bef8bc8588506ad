// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "tools/sources/probed_files.h"

#include <errno.h>
#include <fcntl.h>
#include <gelf.h>
#include <sys/stat.h>
#include <unistd.h>

#include "tools/model/memory.h"

#define PROVIDER "rdmascope"
#define PROBE "batch"
#define MAX_NOTES_BYTES (4 << 20)

/* Spares a script that starts one short program after another a detach and an attach for each. */
#define LINGER_NS NS_PER_S

struct probed_file {
	struct file_id id;
	struct bpf_link *link; /* NULL if it has no probe of ours */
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

/* In a probe's note, the provider's name and the probe's stand side by side. */
static bool section_names_probe(Elf_Scn *section)
{
	static const char names[] = PROVIDER "\0" PROBE;
	const Elf_Data *notes;
	GElf_Shdr header;

	if (!gelf_getshdr(section, &header) || header.sh_type != SHT_NOTE ||
	    header.sh_size > MAX_NOTES_BYTES)
		return false;
	notes = elf_rawdata(section, NULL);
	return notes && notes->d_buf && memmem(notes->d_buf, notes->d_size, names, sizeof(names));
}

static bool has_probe(const char *path)
{
	int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	Elf_Scn *section = NULL;
	bool found = false;
	Elf *elf;

	if (fd < 0)
		return false;
	elf_version(EV_CURRENT);
	elf = elf_begin(fd, ELF_C_READ, NULL);
	while (elf && !found && (section = elf_nextscn(elf, section)))
		found = section_names_probe(section);
	elf_end(elf);
	close(fd);
	return found;
}

static void note_failure(struct probed_files *files, const char *name, int err)
{
	char failure[sizeof(files->failure)];

	text_format(failure, sizeof(failure), "cannot attach to %.160s: %s", name, strerror(err));
	pthread_mutex_lock(&files->lock);
	files->failures++;
	text_sanitize(files->failure, sizeof(files->failure), failure, sizeof(failure));
	pthread_mutex_unlock(&files->lock);
}

/* @fd pins the file, so the process cannot put another in its place between the steps. */
static struct bpf_link *attach(struct probed_files *files, int fd, const char *name)
{
	struct bpf_link *link;
	char path[64];

	text_format(path, sizeof(path), "/proc/self/fd/%d", fd);
	if (!has_probe(path))
		return NULL;
	link = bpf_program__attach_usdt(files->program, -1, path, PROVIDER, PROBE, NULL);
	if (!link)
		note_failure(files, name, errno);
	files->attached |= link != NULL;
	return link;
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
			file->link = attach(files, fd, name);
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
