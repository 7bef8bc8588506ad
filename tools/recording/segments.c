// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "tools/recording/segments.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <string.h>
#include <unistd.h>

#include "tools/base/memory.h"

#define PREFIX "rdmascope-"
#define TIME_FORMAT "-%Y%m%dT%H%M%SZ"

struct segment_name segment_name(const struct segment *segment, const char *suffix)
{
	time_t seconds = (time_t)(segment->start_ns / NS_PER_S);
	struct segment_name name;
	char start[32];
	struct tm utc;

	strftime(start, sizeof(start), TIME_FORMAT, gmtime_r(&seconds, &utc));
	text_format(name.text, sizeof(name.text), PREFIX "%08" PRIu64 "%s%s", segment->number,
		    start, suffix);
	return name;
}

/* Only a name that we would give. */
static bool parse_name(const char *name, struct segment *segment)
{
	struct tm utc = {};
	char *rest;

	if (strncmp(name, PREFIX, strlen(PREFIX)) != 0)
		return false;
	segment->number = strtoull(name + strlen(PREFIX), &rest, 10);
	if (!strptime(rest, TIME_FORMAT, &utc))
		return false;
	segment->start_ns = (uint64_t)timegm(&utc) * NS_PER_S;
	return !strcmp(name, segment_name(segment, SEGMENT_SUFFIX).text);
}

static int compare_segments(const void *item_a, const void *item_b)
{
	const struct segment *a = item_a, *b = item_b;

	return (a->number > b->number) - (a->number < b->number);
}

int segments_list(struct segments *segments, int folder)
{
	struct dirent **entries;
	int count = scandirat(folder, ".", &entries, NULL, NULL);

	*segments = (struct segments){};
	if (count < 0)
		return -errno;
	segments->all = must(calloc(count + 1, sizeof(*segments->all)));
	for (int i = 0; i < count; i++) {
		segments->count += parse_name(entries[i]->d_name, &segments->all[segments->count]);
		free(entries[i]);
	}
	free(entries);
	qsort(segments->all, segments->count, sizeof(*segments->all), compare_segments);
	return 0;
}

void segments_free(struct segments *segments)
{
	free(segments->all);
	*segments = (struct segments){};
}

bool segments_have_writer(int folder)
{
	int fd = openat(folder, LOCK_NAME, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
	struct flock lock = { .l_type = F_RDLCK };
	bool is_held =
		fd < 0 ? errno == EACCES : !fcntl(fd, F_OFD_GETLK, &lock) && lock.l_type != F_UNLCK;

	if (fd >= 0)
		close(fd);
	return is_held;
}
