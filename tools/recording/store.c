// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "tools/recording/store.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "tools/base/files.h"
#include "tools/base/memory.h"
#include "tools/recording/thinning.h"

#define CREATE (O_WRONLY | O_CREAT | O_APPEND | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC)
#define FRAME_BYTES (MAX_FRAME_BYTES / 4)
#define COMPRESSION_LEVEL 3 /* higher ones gain under 2% on these digits */

#define DAY_NS (86400 * NS_PER_S)
#define WANTED_HISTORY_NS (7 * DAY_NS)

struct store store_of(const char *path, uint64_t keep_bytes)
{
	return (struct store){ .path = path,
			       .keep_bytes = keep_bytes,
			       .limit_bytes = keep_bytes,
			       .folder = -1,
			       .lock = -1,
			       .file = -1 };
}

static void close_descriptor(int *fd)
{
	if (*fd >= 0)
		close(*fd);
	*fd = -1;
}

/* A full disk would otherwise leave an empty file at each try. */
static void end_segment(struct store *store)
{
	if (store->file >= 0 && !lseek(store->file, 0, SEEK_END))
		unlinkat(store->folder, segment_name(&store->segment, SEGMENT_SUFFIX).text, 0);
	close_descriptor(&store->file);
}

void store_close(struct store *store)
{
	end_segment(store);
	close_descriptor(&store->lock);
	close_descriptor(&store->folder);
	ZSTD_freeCCtx(store->compressor);
	store->compressor = NULL;
}

/* One that somebody has just made for us is ours to close. Any other has only our files closed. */
static void make_private_if_empty(int folder)
{
	struct stat about;
	glob_t found;

	if (!*paths_matching(path_of("/proc/self/fd/%d/*", folder).text, &found) &&
	    !fstat(folder, &about) && about.st_mode & S_IRWXO && !(about.st_mode & S_ISVTX))
		fchmod(folder, about.st_mode & ~S_IRWXO);
	globfree(&found);
}

int store_open(struct store *store)
{
	store_close(store);
	if (mkdir(store->path, S_IRWXU) && errno != EEXIST)
		return -errno;
	store->folder = open(store->path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	if (store->folder < 0)
		return -errno;
	make_private_if_empty(store->folder);
	store->lock = openat(store->folder, LOCK_NAME, CREATE, S_IRUSR | S_IWUSR);
	if (store->lock < 0 || flock(store->lock, LOCK_EX | LOCK_NB)) {
		int err = -errno;

		store_close(store);
		return err;
	}
	/* A reader can ask about this kind of lock without taking it. */
	fcntl(store->lock, F_OFD_SETLK, &(struct flock){ .l_type = F_WRLCK });
	store->compressor = must(ZSTD_createCCtx());
	ZSTD_CCtx_setParameter(store->compressor, ZSTD_c_compressionLevel, COMPRESSION_LEVEL);
	ZSTD_CCtx_setParameter(store->compressor, ZSTD_c_checksumFlag, true);
	return 0;
}

/* A folder that gives its group to new files is meant for that group to read, whatever the umask.
 */
static int create_file(const struct store *store, const char *name, int flags)
{
	int fd = openat(store->folder, name, CREATE | flags, S_IRUSR | S_IWUSR);
	struct stat about;

	if (fd >= 0 && !fstat(store->folder, &about) && about.st_mode & S_ISGID)
		fchmod(fd, S_IRUSR | S_IWUSR | S_IRGRP);
	return fd;
}

/* Do the folder's path and @name still lead to @fd? Either may have been removed or covered. */
static bool is_in_place(const struct store *store, int fd, const char *name)
{
	struct stat open_one, named;

	return fd >= 0 && !fstat(fd, &open_one) &&
	       !stat(path_of("%s/%s", store->path, name).text, &named) &&
	       open_one.st_dev == named.st_dev && open_one.st_ino == named.st_ino;
}

static uint64_t size_of(const struct store *store, const struct segment *segment)
{
	static const char *const suffixes[] = { SEGMENT_SUFFIX, MARKS_SUFFIX };
	uint64_t bytes = 0;
	struct stat about;

	for (size_t i = 0; i < ARRAY_SIZE(suffixes); i++)
		if (!fstatat(store->folder, segment_name(segment, suffixes[i]).text, &about,
			     AT_SYMLINK_NOFOLLOW))
			bytes += about.st_size;
	return bytes;
}

/* If the disk takes only a part, that is taken back: a reader would call it damage. */
static int write_whole(int fd, const char *bytes, size_t size)
{
	off_t end = lseek(fd, 0, SEEK_END);

	for (ssize_t written; size; bytes += written, size -= written) {
		int err;

		written = write(fd, bytes, size);
		if (written >= 0)
			continue;
		err = -errno;
		return ftruncate(fd, end) ? -errno : err;
	}
	return 0;
}

typedef int frame_writer(struct store *store, int fd, const char *frame, size_t size);

static int write_frame(struct store *store, int fd, const char *text, size_t length,
		       frame_writer *put)
{
	char *frame = must(malloc(ZSTD_compressBound(length)));
	size_t size =
		ZSTD_compress2(store->compressor, frame, ZSTD_compressBound(length), text, length);
	int err = ZSTD_isError(size) ? -ENOMEM : put(store, fd, frame, size);

	free(frame);
	return err;
}

static int write_text(struct store *store, int fd, const char *text, size_t length,
		      frame_writer *put)
{
	int err = 0;

	for (const char *end = text + length, *cut; !err && text < end; text = cut) {
		cut = end - text > FRAME_BYTES
			      ? memchr(text + FRAME_BYTES, '\n', end - text - FRAME_BYTES) + 1
			      : end;
		err = write_frame(store, fd, text, cut - text, put);
	}
	return err ? err : fdatasync(fd) ? -errno : 0;
}

static int put_frame(struct store *store, int fd, const char *frame, size_t size)
{
	return write_whole(fd, frame, size);
}

/*
 * The new text is on the disk before it takes the old one's name, so a crash leaves one of the two.
 * The time of the file tells a reader when the segment ended.
 */
static void replace_segment(struct store *store, const struct segment *segment, const char *text,
			    size_t length)
{
	struct segment_name name = segment_name(segment, SEGMENT_SUFFIX);
	struct stat old;
	int fd;

	unlinkat(store->folder, THINNING_NAME, 0);
	fd = create_file(store, THINNING_NAME, O_EXCL);
	if (fd < 0 || fstatat(store->folder, name.text, &old, AT_SYMLINK_NOFOLLOW) ||
	    write_text(store, fd, text, length, put_frame) ||
	    futimens(fd, (struct timespec[]){ old.st_atim, old.st_mtim }) ||
	    renameat(store->folder, THINNING_NAME, store->folder, name.text))
		unlinkat(store->folder, THINNING_NAME, 0);
	close_descriptor(&fd);
}

/* Those over a day old, the oldest first, until @wanted bytes are free. Returns how many are. */
static uint64_t thin_old_segments(struct store *store, const struct segments *segments,
				  uint64_t wanted)
{
	uint64_t now = store->segment.start_ns, freed = 0;

	for (size_t i = 0; freed < wanted && i + 1 < segments->count &&
			   segments->all[i + 1].start_ns + DAY_NS < now;
	     i++) {
		const struct segment *segment = &segments->all[i];
		uint64_t before;
		size_t length;
		char *text;

		if (segment->number <= store->thinned_number)
			continue;
		store->thinned_number = segment->number;
		before = size_of(store, segment);
		text = thinned_text(store->folder, segments, i, &length);
		if (text)
			replace_segment(store, segment, text, length);
		free(text);
		freed += before - MIN(before, size_of(store, segment));
	}
	return freed;
}

/* We leave an eighth of what we could take, so as not to be the one that fills the disk. */
static uint64_t limit_on_disk(const struct store *store, uint64_t used, bool is_full)
{
	struct statvfs disk;

	if (is_full)
		return used / 8 * 7;
	if (fstatvfs(store->folder, &disk) || !disk.f_blocks)
		return UINT64_MAX;
	return (used + (uint64_t)disk.f_bavail * disk.f_frsize) / 8 * 7;
}

/*
 * A program that fills the disk would take whatever we gave up. So a lack of room never costs the
 * last segment that holds anything, nor any once the recording has shrunk to half its size.
 */
static bool may_shrink(const struct store *store, uint64_t used, uint64_t oldest_bytes)
{
	return used > store->peak_bytes / 2 && used > oldest_bytes;
}

/*
 * Removes the oldest segments until @needed bytes more would fit. The segment at hand always stays.
 * If that would leave less than a week, it first gives up detail.
 * @is_full means that a write has failed, as a quota makes it do on a disk that seems to have room.
 */
static void make_room(struct store *store, uint64_t needed, bool is_full)
{
	struct segments segments;
	uint64_t used = 0;

	segments_list(&segments, store->folder);
	for (size_t i = 0; i < segments.count; i++)
		used += size_of(store, &segments.all[i]);
	store->peak_bytes = MAX(store->peak_bytes, MIN(used, store->keep_bytes));
	store->limit_bytes = MIN(store->keep_bytes, limit_on_disk(store, used, is_full));
	if (!is_full && used + needed > store->limit_bytes && segments.count > 1 &&
	    segments.all[1].start_ns + WANTED_HISTORY_NS > store->segment.start_ns)
		used -= MIN(used, thin_old_segments(store, &segments,
						    used + needed - store->limit_bytes));
	for (size_t i = 0; i + 1 < segments.count && used + needed > store->limit_bytes; i++) {
		uint64_t bytes = MIN(used, size_of(store, &segments.all[i]));

		if (used + needed <= store->keep_bytes && !may_shrink(store, used, bytes))
			break;
		used -= bytes;
		unlinkat(store->folder, segment_name(&segments.all[i], MARKS_SUFFIX).text, 0);
		unlinkat(store->folder, segment_name(&segments.all[i], SEGMENT_SUFFIX).text, 0);
	}
	store->room_bytes = store->limit_bytes - MIN(used, store->limit_bytes);
	segments_free(&segments);
}

int store_begin_segment(struct store *store, uint64_t wall_ns)
{
	struct segments segments;
	int err;

	end_segment(store);
	err = is_in_place(store, store->lock, LOCK_NAME) ? 0 : store_open(store);
	err = err ? err : segments_list(&segments, store->folder);
	if (err)
		return err;
	store->segment = (struct segment){
		.number = segments.count ? segments.all[segments.count - 1].number + 1 : 1,
		.start_ns = wall_ns
	};
	segments_free(&segments);
	store->room_bytes = 0;
	store->file =
		create_file(store, segment_name(&store->segment, SEGMENT_SUFFIX).text, O_EXCL);
	if (store->file < 0)
		return -errno;
	fsync(store->folder);
	return 0;
}

static int write_or_make_room(struct store *store, int fd, const char *bytes, size_t size)
{
	int err = write_whole(fd, bytes, size);

	if (err != -ENOSPC && err != -EDQUOT)
		return err;
	make_room(store, size, true);
	return write_whole(fd, bytes, size);
}

static int append_frame(struct store *store, int fd, const char *frame, size_t size)
{
	if (size > store->room_bytes)
		make_room(store, size, false);
	store->room_bytes -= MIN(size, store->room_bytes);
	return write_or_make_room(store, fd, frame, size);
}

int store_append(struct store *store, const char *text, size_t length)
{
	if (!is_in_place(store, store->file, segment_name(&store->segment, SEGMENT_SUFFIX).text))
		return -ENOENT;
	return write_text(store, store->file, text, length, append_frame);
}

int store_mark(struct store *store, const char *line)
{
	int fd = create_file(store, segment_name(&store->segment, MARKS_SUFFIX).text, 0);
	int err = fd < 0 ? -errno : write_or_make_room(store, fd, line, strlen(line));

	err = err ? err : fdatasync(fd) ? -errno : 0;
	close_descriptor(&fd);
	return err;
}
