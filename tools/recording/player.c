// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "tools/recording/player.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sys/param.h>
#include <unistd.h>

#include "tools/base/text.h"
#include "tools/model/trend.h"

#define WRITER_SLACK_NS (10 * NS_PER_S)

/* @segment is empty if the folder is at fault. */
static bool fail(struct player *player, const char *segment, const char *why)
{
	text_format(player->error, sizeof(player->error), "%s%s%s: %s", player->path,
		    *segment ? "/" : "", segment, why);
	return false;
}

static struct segment_name name_at_hand(const struct player *player)
{
	return segment_name(&player->segments.all[player->next_segment - 1], SEGMENT_SUFFIX);
}

static void pass_on_event(const struct conn *conn, const struct event *event, void *arg)
{
	const struct player *player = arg;
	uint64_t time_ns = snapshot_wall_ns(player->decoder.snapshot, event->raw.time_ns);

	if (player->on_event && time_ns >= player->from_ns && time_ns <= player->to_ns)
		player->on_event(conn, event, player->arg);
}

static void open_segment(struct player *player)
{
	player->next_segment++;
	reader_close(&player->reader);
	reader_open(&player->reader, player->folder, name_at_hand(player).text);
}

/* Returns its first line, or NULL if the reader says why not. */
static struct json_object *read_header(struct player *player)
{
	struct json_object *header = reader_next(&player->reader);
	uint64_t format = json_count(header, "format");
	char why[128];

	if (record_type(header) == RECORD_segment && format == RECORDING_FORMAT)
		return header;
	json_object_put(header);
	text_format(why, sizeof(why),
		    "it has format %" PRIu64 ", and this rdmascope reads up to %d; use a newer one",
		    format, RECORDING_FORMAT);
	if (format > RECORDING_FORMAT)
		fail(player, name_at_hand(player).text, why);
	else if (!player->reader.damage)
		player->reader.damage = "it does not begin as a segment does";
	return NULL;
}

static bool may_read(const struct player *player)
{
	return !faccessat(player->folder, name_at_hand(player).text, R_OK, AT_EACCESS) ||
	       errno != EACCES;
}

/* So that a refusal comes before any output. An upgrade would show in the last segment. */
static bool check_ends(struct player *player)
{
	const size_t ends[] = { 0, player->segments.count - 1 };

	for (size_t i = 0; i < ARRAY_SIZE(ends) && !*player->error; i++) {
		player->next_segment = ends[i];
		open_segment(player);
		json_object_put(read_header(player));
		if (player->reader.damage && (player->segments.count == 1 || !may_read(player)))
			fail(player, name_at_hand(player).text, player->reader.damage);
	}
	return !*player->error;
}

bool player_open(struct player *player, const char *path, struct snapshot *snapshot,
		 struct redactor *redactor)
{
	int err;

	*player = (struct player){ .decoder = { .snapshot = snapshot, .redactor = redactor },
				   .to_ns = UINT64_MAX,
				   .path = path,
				   .folder = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC) };
	err = player->folder < 0 ? -errno : segments_list(&player->segments, player->folder);
	if (err)
		return fail(player, "",
			    err == -ENOTDIR
				    ? "a recording is the whole folder that --record was given"
				    : strerror(-err));
	if (!player->segments.count)
		return fail(player, "",
			    "it holds no recording: no file is named rdmascope-*" SEGMENT_SUFFIX);
	snapshot->keeps_all_breakdowns = snapshot->keeps_cgroup_series = true;
	snapshot->recorder = RECORDER_up;
	snapshot->listener = pass_on_event;
	snapshot->listener_arg = player;
	if (!check_ends(player))
		return false;
	player_seek(player, 0);
	return true;
}

void player_close(struct player *player)
{
	reader_close(&player->reader);
	segments_free(&player->segments);
	decoder_clear(&player->decoder);
	if (player->folder >= 0)
		close(player->folder);
}

void player_seek(struct player *player, uint64_t from_ns)
{
	reader_close(&player->reader);
	player->from_ns = from_ns;
	player->next_segment = 0;
	player->now_ns = player->before_ns = 0;
	player->segment = (struct segment_state){ .end = LEFT_OUT };
	player->last_end = LEFT_OUT;
	player->gap = (struct gap){};
	player->has_started = false;
}

/* A name is right to the second. Where the clock was set back, a segment's end is not known. */
static bool is_wanted(const struct player *player, size_t index)
{
	const struct segment *segment = &player->segments.all[index];
	bool is_over = index + 1 < player->segments.count &&
		       segment[1].start_ns >= segment->start_ns &&
		       segment[1].start_ns + NS_PER_S <= player->from_ns;

	return !is_over && segment->start_ns <= player->to_ns;
}

static const char *why_it_broke_off(const struct player *player, bool is_same_run)
{
	if (player->segment.end == ENDED_WITH_RUN)
		return "rdmascope was not running";
	if (player->segment.end == ENDED_FOR_NEXT)
		return "a part of the recording is missing";
	return is_same_run ? "its disk did not take the recording"
			   : "rdmascope was killed, or the host went down";
}

static void report_gap(struct player *player, uint64_t to_ns, const char *why)
{
	struct gap *gap = &player->gap;

	gap->from_ns = player->now_ns;
	gap->to_ns = to_ns;
	if (!gap->is_damage)
		text_copy(gap->why, sizeof(gap->why), why);
	if (player->on_gap && (!to_ns || to_ns >= player->from_ns))
		player->on_gap(gap, player->arg);
	*gap = (struct gap){};
}

static uint64_t wall_time_of(struct json_object *header)
{
	return json_count(header, "time_ns") + (uint64_t)json_object_get_int64(json_member(
						       header, "wall_offset_ns", json_type_int));
}

static void apply_header(struct player *player, struct json_object *header)
{
	struct segment_state *before = &player->segment,
			     now = { .index = json_count(header, "index") };
	bool is_same_run, goes_on;

	text_copy(now.run, sizeof(now.run), json_text(header, "run"));
	is_same_run = !strcmp(now.run, before->run);
	goes_on = is_same_run && before->end == ENDED_FOR_NEXT && now.index == before->index + 1 &&
		  !player->gap.is_damage;
	if (!goes_on && (before->end != LEFT_OUT || player->gap.is_damage)) {
		player->gap.broke_off = before->end == ENDED_ABRUPTLY && !is_same_run;
		report_gap(player, wall_time_of(header), why_it_broke_off(player, is_same_run));
	}
	if (goes_on)
		decoder_forget_labels(&player->decoder);
	else
		decoder_start_afresh(&player->decoder, header);
	now.at = goes_on ? SKIPPING_OPENING : READING_OPENING;
	player->has_started &= goes_on;
	*before = now;
}

/* It costs the rest of its own segment, and no more. */
static void end_segment(struct player *player)
{
	struct gap *gap = &player->gap;

	if (player->reader.damage && !gap->is_damage) {
		gap->is_damage = true;
		text_format(gap->why, sizeof(gap->why), "%s: %s", name_at_hand(player).text,
			    player->reader.damage);
	}
	/* Damage is a gap of its own. */
	player->last_end = gap->is_damage ? LEFT_OUT : player->segment.end;
	if (player->last_end == ENDED_FOR_NEXT && player->next_segment < player->segments.count)
		player->last_end = LEFT_OUT;
	reader_close(&player->reader);
	player->segment.at = READING_NOTHING;
}

/* Returns false if none is left. */
static bool begin_segment(struct player *player)
{
	struct json_object *header;

	while (player->next_segment < player->segments.count &&
	       !is_wanted(player, player->next_segment)) {
		player->next_segment++;
		player->segment.end = LEFT_OUT;
	}
	if (player->next_segment == player->segments.count)
		return false;
	open_segment(player);
	header = read_header(player);
	if (header)
		apply_header(player, header);
	else
		end_segment(player);
	json_object_put(header);
	return true;
}

static void start_if_due(struct player *player, uint64_t time_ns)
{
	if (player->has_started || time_ns < player->from_ns)
		return;
	player->has_started = true;
	if (player->on_start)
		player->on_start(player->arg);
}

/* Returns false if it lies past the end of what is wanted. */
static bool begin_refresh(struct player *player, struct json_object *record)
{
	struct snapshot *snapshot = player->decoder.snapshot;
	uint64_t time_ns = wall_time_of(record) + snapshot->wall_offset_ns;

	if (!json_member(record, "time_ns", json_type_int))
		time_ns += snapshot->time_ns;
	if (time_ns > player->to_ns)
		return false;
	start_if_due(player, time_ns);
	player->nr_merged = json_count(record, "merged");
	decoder_add_line(&player->decoder, RECORD_begin, record);
	return true;
}

static void update_time(struct player *player)
{
	struct snapshot *snapshot = player->decoder.snapshot;

	trends_sample(snapshot);
	player->before_ns = player->now_ns;
	player->now_ns = snapshot_wall_ns(snapshot, snapshot->time_ns);
}

static void read_opening(struct player *player, int type, struct json_object *record)
{
	bool is_needed = player->segment.at == READING_OPENING;

	if (type != RECORD_ready && (is_needed || type == RECORD_host))
		decoder_add_line(&player->decoder, type, record);
	if (type != RECORD_ready)
		return;
	player->segment.at = READING_BODY;
	if (is_needed)
		update_time(player);
}

/* Returns true if it ends a refresh. */
static bool take_record(struct player *player, struct json_object *record)
{
	int type = record_type(record);

	if (type < 0)
		return false;
	if (player->segment.at != READING_BODY) {
		read_opening(player, type, record);
	} else if (type == RECORD_next || type == RECORD_end) {
		player->segment.end = type == RECORD_next ? ENDED_FOR_NEXT : ENDED_WITH_RUN;
	} else if (type != RECORD_begin) {
		decoder_add_line(&player->decoder, type, record);
		return type == RECORD_settle;
	} else if (!begin_refresh(player, record)) {
		player->segment.end = LEFT_OUT;
		end_segment(player);
	}
	return false;
}

/* For json_object_put(); or NULL at the end of the segment. */
static struct json_object *next_record(struct player *player)
{
	const char *line;

	while (player->segment.at == READING_BODY && (line = reader_peek(&player->reader)) &&
	       decoder_add_counts(&player->decoder, line))
		reader_skip(&player->reader);
	return player->segment.at == READING_NOTHING ? NULL : reader_next(&player->reader);
}

bool player_next(struct player *player)
{
	while (!*player->error &&
	       (player->segment.at != READING_NOTHING || begin_segment(player))) {
		struct json_object *record = next_record(player);
		bool has_evaluated = record && take_record(player, record);

		json_object_put(record);
		if (!record)
			end_segment(player);
		if (has_evaluated)
			update_time(player);
		if (has_evaluated && player->now_ns >= player->from_ns)
			return true;
	}
	/* A power cut may tear the last frame. */
	player->gap.broke_off = player->gap.is_damage && player->segment.end == ENDED_ABRUPTLY;
	if (player->gap.is_damage)
		report_gap(player, 0, "");
	return false;
}

/* The segment that is being written has no last line either. */
static bool is_being_written(const struct player *player)
{
	uint64_t interval_ns = player->before_ns ? player->now_ns - player->before_ns : 0;

	return segments_have_writer(player->folder) &&
	       clock_ns(CLOCK_REALTIME) < player->now_ns + 2 * interval_ns + WRITER_SLACK_NS;
}

bool player_ends_early(const struct player *player, struct gap *gap)
{
	bool has_end = player->to_ns != UINT64_MAX;
	bool broke_off = player->last_end != ENDED_WITH_RUN && !is_being_written(player);

	if (player->last_end == LEFT_OUT ||
	    (has_end ? player->to_ns < player->now_ns + NS_PER_S : !broke_off))
		return false;
	*gap = (struct gap){ player->now_ns, has_end ? player->to_ns : 0, .broke_off = broke_off };
	text_copy(gap->why, sizeof(gap->why),
		  broke_off ? "the recording broke off. The host went down, rdmascope was killed "
			      "or could not write, or this is a copy that was made while it ran."
			    : "the recording ends before --to");
	return true;
}

void player_span(struct player *player, uint64_t *first_ns, uint64_t *last_ns)
{
	*first_ns = UINT64_MAX;
	*last_ns = 0;
	for (size_t i = 0; i < player->segments.count; i++) {
		*first_ns = MIN(*first_ns, player->segments.all[i].start_ns);
		*last_ns = MAX(*last_ns, player->segments.all[i].start_ns);
	}
	player_seek(player, 0);
	player->next_segment = player->segments.count - 1;
	while (player_next(player))
		*last_ns = MAX(*last_ns, player->now_ns);
	player_seek(player, 0);
}

uint64_t player_earlier_start(const struct player *player, uint64_t time_ns)
{
	uint64_t start_ns = 0;

	for (size_t i = 0; i < player->segments.count; i++)
		if (player->segments.all[i].start_ns + NS_PER_S <= time_ns)
			start_ns = MAX(start_ns, player->segments.all[i].start_ns);
	return start_ns;
}
