// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "tools/recording/marks.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/param.h>
#include <sys/stat.h>

#define MAX_MARKS 100000 /* of one segment */

void marks_visit(int folder, const struct segment *segment, mark_visitor *visit, void *arg)
{
	int fd = openat(folder, segment_name(segment, MARKS_SUFFIX).text,
			O_RDONLY | O_NONBLOCK | O_CLOEXEC);
	FILE *file = fd < 0 ? NULL : fdopen(fd, "r");
	char line[128];

	for (int i = 0; file && i < MAX_MARKS && fgets(line, sizeof(line), file); i++) {
		struct json_object *object = json_tokener_parse(line);
		const struct mark mark = { .time_ns = json_count(object, "wall_ns"),
					   .is_troubled = json_count(object, "troubled"),
					   .is_more = json_object_get_boolean(json_member(
						   object, "more", json_type_boolean)) };

		if (mark.time_ns)
			visit(&mark, arg);
		json_object_put(object);
	}
	if (file)
		fclose(file);
}

struct drawing {
	struct timeline *timeline;
	struct mark latest;
};

static void paint(struct timeline *timeline, uint64_t from_ns, uint64_t to_ns, enum moment moment)
{
	size_t first =
		timeline_part(timeline->first_ns, timeline->last_ns, from_ns, TIMELINE_CELLS);
	size_t last = timeline_part(timeline->first_ns, timeline->last_ns, to_ns, TIMELINE_CELLS);

	for (size_t i = first;
	     i <= last && from_ns <= timeline->last_ns && to_ns >= timeline->first_ns; i++)
		timeline->cells[i] = MAX(timeline->cells[i], moment);
}

static void paint_up_to(const struct mark *mark, void *arg)
{
	struct drawing *drawing = arg;

	paint(drawing->timeline, drawing->latest.time_ns, mark->time_ns,
	      drawing->latest.is_troubled ? MOMENT_troubled : MOMENT_calm);
	drawing->latest = *mark;
}

/* A segment ended when it was last written. In a copy that time is too late, but harmless. */
static uint64_t latest_end_of(const struct player *player, const struct segment *segment)
{
	uint64_t end_ns = segment->start_ns + MAX_SEGMENT_NS, written_ns = 0;
	struct stat about;

	if (!fstatat(player->folder, segment_name(segment, SEGMENT_SUFFIX).text, &about, 0))
		written_ns = (about.st_mtim.tv_sec + 1) * NS_PER_S;
	return written_ns >= segment->start_ns ? MIN(end_ns, written_ns) : end_ns;
}

void marks_draw(const struct player *player, struct timeline *timeline)
{
	const struct segments *segments = &player->segments;

	for (size_t i = 0; i < segments->count; i++) {
		struct drawing drawing = { timeline, { .time_ns = segments->all[i].start_ns } };
		struct mark end = { .time_ns = latest_end_of(player, &segments->all[i]) };

		if (i + 1 < segments->count &&
		    segments->all[i + 1].start_ns >= segments->all[i].start_ns)
			end.time_ns = MIN(end.time_ns, segments->all[i + 1].start_ns);
		marks_visit(player->folder, &segments->all[i], paint_up_to, &drawing);
		paint_up_to(&end, &drawing);
	}
}

struct search {
	uint64_t from_ns, found_ns;
	bool forwards;
};

static void consider(const struct mark *mark, void *arg)
{
	struct search *search = arg;

	if (!mark->is_more || mark->time_ns == search->from_ns ||
	    search->forwards != (mark->time_ns > search->from_ns))
		return;
	if (!search->found_ns || search->forwards == (mark->time_ns < search->found_ns))
		search->found_ns = mark->time_ns;
}

uint64_t marks_find(const struct player *player, uint64_t time_ns, bool forwards)
{
	struct search search = { .from_ns = time_ns, .forwards = forwards };

	for (size_t i = 0; i < player->segments.count; i++)
		marks_visit(player->folder, &player->segments.all[i], consider, &search);
	return search.found_ns;
}
