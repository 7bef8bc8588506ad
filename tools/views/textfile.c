// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "tools/views/textfile.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <sys/stat.h>
#include <unistd.h>

#include "tools/cli/text.h"
#include "tools/views/metrics.h"

#define WORLD_READABLE 0644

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

bool textfile_is_stdout(const char *path)
{
	return !strcmp(path, "-") || !strcmp(path, "/dev/stdout");
}

/*
 * The name does not end in .prom, so node_exporter passes over it. mkostemp() creates the file
 * exclusively, and so follows no link that somebody has laid for root.
 */
static int create_sibling(const char *path, char sibling[static PATH_MAX])
{
	struct stat about;
	int fd;

	/* Renaming would put our file in the place of a device, such as /dev/null. */
	if (!lstat(path, &about) && !S_ISREG(about.st_mode) && !S_ISLNK(about.st_mode))
		return S_ISDIR(about.st_mode) ? -EISDIR : -ENODEV;
	if (snprintf(sibling, PATH_MAX, "%s.tmp-XXXXXX", path) >= PATH_MAX)
		return -ENAMETOOLONG;
	fd = mkostemp(sibling, O_CLOEXEC);
	return fd < 0 ? -errno : fd;
}

int textfile_write(const char *path, const struct snapshot *snapshot)
{
	char sibling[PATH_MAX];
	int fd, err;

	if (textfile_is_stdout(path))
		return write_stream(stdout, snapshot);
	fd = create_sibling(path, sibling);
	if (fd < 0)
		return fd;
	err = write_file(fd, snapshot);
	if (!err && rename(sibling, path))
		err = -errno;
	if (err)
		unlink(sibling);
	return err;
}

int textfile_check(const char *path)
{
	char sibling[PATH_MAX];
	int fd;

	if (textfile_is_stdout(path))
		return 0;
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
	else
		complain("cannot write %s: %s", path, strerror(-err));
}
