// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "tools/views/metrics/textfile.h"

#include <ctype.h>
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "tools/base/files.h"
#include "tools/base/text.h"
#include "tools/views/metrics/metrics.h"

#define WORLD_READABLE 0644
#define MAX_LINKS 40 /* in a chain, as the kernel has it */
#define NO_DESCRIPTOR (-1)
#define SIBLING_MARK ".tmp-"
#define SIBLING_SUFFIX SIBLING_MARK "XXXXXX"

static int write_stream(FILE *out, const struct snapshot *snapshot)
{
	errno = 0;
	metrics_write(out, snapshot, SAMPLES_PROMETHEUS);
	return fflush(out) || ferror(out) ? -(errno ? errno : EIO) : 0;
}

/* Takes over @fd. */
static int write_file(int fd, const struct snapshot *snapshot)
{
	static char buffer[1 << 16];
	FILE *out = fchmod(fd, WORLD_READABLE) ? NULL : fdopen(fd, "w");
	int err;

	if (!out) {
		err = -errno;
		close(fd);
		return err;
	}
	setvbuf(out, buffer, _IOFBF, sizeof(buffer));
	err = write_stream(out, snapshot);
	return fclose(out) && !err ? -errno : err;
}

/* Of the part of @path that ends with its last slash. */
static int directory_length(const char *path)
{
	const char *slash = strrchr(path, '/');

	return slash ? (int)(slash + 1 - path) : 0;
}

static bool lies_among_our_descriptors(const char *path)
{
	static const char *const lists[] = { "/proc/self/fd/.", "/proc/thread-self/fd/.",
					     "/dev/fd/." };
	char directory[PATH_MAX + 1], real[PATH_MAX], list[PATH_MAX];
	bool exists;

	text_format(directory, sizeof(directory), "%.*s.", directory_length(path), path);
	exists = realpath(directory, real);
	/* Where /proc is not mounted, there is only the name to go by. */
	for (size_t i = 0; i < ARRAY_SIZE(lists); i++)
		if (!strcmp(directory, lists[i]) ||
		    (exists && realpath(lists[i], list) && !strcmp(real, list)))
			return true;
	return false;
}

/* Takes one step, if @path is a link. */
static bool follow_link(char path[static PATH_MAX])
{
	char target[PATH_MAX];
	ssize_t length = readlink(path, target, sizeof(target));
	int kept;

	if (length <= 0)
		return false;
	kept = target[0] == '/' ? 0 : directory_length(path);
	return snprintf(path + kept, PATH_MAX - kept, "%.*s", (int)length, target) <
	       PATH_MAX - kept;
}

/*
 * Which of our descriptors does @path lead to? We go link by link, because the far end does not
 * tell: it is an ordinary file if the descriptor is redirected, and nothing if it is closed.
 */
static long descriptor_behind(const char *path)
{
	char step[PATH_MAX], *end;
	int links = 0;

	if (!strcmp(path, "-") || !strcmp(path, "/dev/stdout"))
		return STDOUT_FILENO;
	text_copy(step, sizeof(step), path);
	do {
		const char *name = step + directory_length(step);
		long fd = strtol(name, &end, 10);

		if (isdigit((unsigned char)*name) && !*end && lies_among_our_descriptors(step))
			return fd;
	} while (links++ < MAX_LINKS && follow_link(step));
	return NO_DESCRIPTOR;
}

bool textfile_is_stdout(const char *path)
{
	return descriptor_behind(path) == STDOUT_FILENO;
}

bool textfile_is_stream(const char *path)
{
	return descriptor_behind(path) != NO_DESCRIPTOR;
}

static int check_descriptor(long fd)
{
	int flags;

	if (fd != STDOUT_FILENO && fd != STDERR_FILENO)
		return -EBADFD;
	flags = fcntl((int)fd, F_GETFL);
	return flags < 0 || (flags & O_ACCMODE) == O_RDONLY ? -EBADF : 0;
}

static int write_descriptor(long fd, const struct snapshot *snapshot)
{
	int err = check_descriptor(fd);

	return err ? err : write_stream(fd == STDOUT_FILENO ? stdout : stderr, snapshot);
}

/*
 * The name does not end in .prom, so node_exporter passes over it. mkostemp() creates the file
 * exclusively, and so follows no link that somebody has laid for root.
 */
static int create_sibling(const char *path, char sibling[static PATH_MAX])
{
	struct stat about;
	int fd;

	/* Renaming would put our file in the place of a device, or of a link to one. */
	if (!stat(path, &about) && !S_ISREG(about.st_mode))
		return S_ISDIR(about.st_mode) ? -EISDIR : -ENODEV;
	if (snprintf(sibling, PATH_MAX, "%s" SIBLING_SUFFIX, path) >= PATH_MAX)
		return -ENAMETOOLONG;
	fd = mkostemp(sibling, O_CLOEXEC);
	return fd < 0 ? -errno : fd;
}

/* A writer that still runs holds a lock on its file. */
static void remove_if_abandoned(int directory, const char *name)
{
	int fd = openat(directory, name, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
	struct stat about;

	if (fd < 0)
		return;
	if (!fstat(fd, &about) && S_ISREG(about.st_mode) && about.st_uid == geteuid() &&
	    !flock(fd, LOCK_SH | LOCK_NB))
		unlinkat(directory, name, 0);
	close(fd);
}

/* Those that a run has left, when it was killed in the middle of a write. */
static void remove_old_siblings(const char *path)
{
	DIR *directory = opendir(path_of("%.*s.", directory_length(path), path).text);
	struct path start = path_of("%s" SIBLING_MARK, path + directory_length(path));
	size_t length = strlen(start.text);

	if (!directory)
		return;
	for (const struct dirent *entry; (entry = readdir(directory));)
		if (!strncmp(entry->d_name, start.text, length) &&
		    strlen(entry->d_name + length) == strlen(SIBLING_SUFFIX) - strlen(SIBLING_MARK))
			remove_if_abandoned(dirfd(directory), entry->d_name);
	closedir(directory);
}

static int replace_file(const char *path, const struct snapshot *snapshot)
{
	static bool has_written;
	char sibling[PATH_MAX];
	int fd, err;

	if (!has_written)
		remove_old_siblings(path);
	fd = create_sibling(path, sibling);
	if (fd < 0)
		return fd;
	flock(fd, LOCK_EX | LOCK_NB);
	err = write_file(fcntl(fd, F_DUPFD_CLOEXEC, 0), snapshot);
	if (!err && rename(sibling, path))
		err = -errno;
	if (err)
		unlink(sibling);
	close(fd);
	has_written = !err;
	return err;
}

int textfile_write(const char *path, const struct snapshot *snapshot)
{
	long fd = descriptor_behind(path);

	return fd == NO_DESCRIPTOR ? replace_file(path, snapshot) : write_descriptor(fd, snapshot);
}

int textfile_in_memory(const struct snapshot *snapshot)
{
	int fd = memfd_create("metrics", MFD_CLOEXEC);
	int err = fd < 0 ? -errno : write_file(fcntl(fd, F_DUPFD_CLOEXEC, 0), snapshot);

	if (err)
		close(fd);
	return err ? err : fd;
}

int textfile_check(const char *path)
{
	long descriptor = descriptor_behind(path);
	char sibling[PATH_MAX];
	int fd;

	if (descriptor != NO_DESCRIPTOR)
		return check_descriptor(descriptor);
	fd = create_sibling(path, sibling);
	if (fd < 0)
		return fd;
	close(fd);
	unlink(sibling);
	return 0;
}

void textfile_complain(const char *path, int err)
{
	if (err == -ENOENT)
		complain("cannot write %s: its directory does not exist; create that first", path);
	else if (err == -EISDIR || err == -ENODEV)
		complain("cannot write %s: it is not a regular file; name a file such as "
			 "rdmascope.prom, or - for standard output",
			 path);
	else if (err == -EBADFD)
		complain("cannot write %s: it leads to a descriptor other than standard output or "
			 "error; name the file itself",
			 path);
	else if (err == -EBADF)
		complain("cannot write %s: that stream is not open for writing", path);
	else
		complain("cannot write %s: %s", path, strerror(-err));
}
