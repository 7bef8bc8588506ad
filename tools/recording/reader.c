// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "tools/recording/reader.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zstd_errors.h>

#include "tools/base/memory.h"
#include "tools/recording/format.h"
#include "tools/recording/segments.h"

#define NO_RECORD "it has a line that is no record"

#define MAX_FILE_BYTES (256 << 20)

/* Ours unpack to between 5 and 100 times their size. */
#define MAX_RATIO 1000
#define BYTES_AT_ANY_RATIO (4 << 20)

void reader_open_bytes(struct reader *reader, char *bytes, size_t size)
{
	*reader = (struct reader){ .file = bytes,
				   .size = size,
				   .decompressor = must(ZSTD_createDCtx()),
				   .tokener = must(json_tokener_new()) };
}

/* Returns NULL, or why not. It is not mapped, since the writer may take a part back. */
static const char *read_file(struct reader *reader, int fd)
{
	struct stat about;
	ssize_t size;

	if (fd < 0 || fstat(fd, &about))
		return strerror(errno);
	if (!S_ISREG(about.st_mode))
		return "it is no regular file";
	if (about.st_size > MAX_FILE_BYTES)
		return "it is larger than any segment";
	reader->file = must(malloc(about.st_size + 1));
	size = read(fd, reader->file, about.st_size);
	reader->size = size < 0 ? 0 : size;
	return size < 0 ? strerror(errno) : NULL;
}

void reader_open(struct reader *reader, int folder, const char *name)
{
	int fd;

	reader_open_bytes(reader, NULL, 0);
	fd = openat(folder, name, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
	reader->damage = read_file(reader, fd);
	if (fd >= 0)
		close(fd);
}

void reader_close(struct reader *reader)
{
	free(reader->file);
	free(reader->frame);
	ZSTD_freeDCtx(reader->decompressor);
	if (reader->tokener)
		json_tokener_free(reader->tokener);
	*reader = (struct reader){};
}

/* Returns NULL, or why not. A frame that does not state its size gets the most that we allow. */
static const char *unpack_frame(struct reader *reader)
{
	const char *start = reader->file + reader->at;
	size_t packed = ZSTD_findFrameCompressedSize(start, reader->size - reader->at), size;
	uint64_t stated = ZSTD_getFrameContentSize(start, reader->size - reader->at);

	if (ZSTD_isError(packed))
		return ZSTD_getErrorCode(packed) == ZSTD_error_srcSize_wrong ? "its end is torn off"
									     : "it is damaged";
	size = stated > MAX_FRAME_BYTES ? MAX_FRAME_BYTES : stated;
	reader->frame = must(realloc(reader->frame, size + 1));
	size = ZSTD_decompressDCtx(reader->decompressor, reader->frame, size, start, packed);
	reader->at += packed;
	reader->unpacked += ZSTD_isError(size) ? 0 : size;
	if ((stated >= MAX_FRAME_BYTES && ZSTD_getErrorCode(size) == ZSTD_error_dstSize_tooSmall) ||
	    reader->unpacked > BYTES_AT_ANY_RATIO + MAX_RATIO * reader->at)
		return "it unpacks to far more than any segment does";
	if (ZSTD_isError(size))
		return "it is damaged";
	reader->frame_size = size;
	reader->frame_at = 0;
	return NULL;
}

const char *reader_peek(struct reader *reader)
{
	const char *line, *end;

	while (!reader->damage && reader->frame_at == reader->frame_size &&
	       reader->at < reader->size)
		reader->damage = unpack_frame(reader);
	if (reader->damage || reader->frame_at == reader->frame_size)
		return NULL;
	line = reader->frame + reader->frame_at;
	end = memchr(line, '\n', reader->frame_size - reader->frame_at);
	reader->line_length = end ? end - line : 0;
	if (!end)
		reader->damage = NO_RECORD;
	return end ? line : NULL;
}

void reader_skip(struct reader *reader)
{
	reader->frame_at += reader->line_length + 1;
}

struct json_object *reader_next(struct reader *reader)
{
	const char *line = reader_peek(reader);
	struct json_object *record =
		line ? record_parse(reader->tokener, line, reader->line_length) : NULL;

	if (record)
		reader_skip(reader);
	else if (line)
		reader->damage = NO_RECORD;
	return record;
}
