// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "tools/recording/thinning.h"

#include <inttypes.h>

#include "tools/base/memory.h"
#include "tools/recording/marks.h"

#define THINNED_NS (60 * NS_PER_S)
#define AROUND_INCIDENT_NS (300 * NS_PER_S)

/* The sum of several `conn` lines of one connection, or of `share` lines with the same labels. */
struct sum {
	struct text_buf key;
	struct json_object *line;
	UT_hash_handle hh;
};

struct thinning {
	FILE *out;
	struct period *detailed; /* Unix time */
	size_t nr_detailed;
	bool is_in_trouble; /* by the latest mark */
	uint64_t time_ns, wall_offset_ns, written_ns;

	/* The refreshes that are being merged. Their `begin` line comes first, but is known last.
	 */
	struct json_object *begin;
	FILE *body;
	char *body_text;
	size_t body_length;
	struct sum *conns, *shares;
	bool is_settled;
};

static void add_mark(const struct mark *mark, void *arg)
{
	struct thinning *thinning = arg;
	uint64_t to_ns =
		mark->time_ns + (mark->is_troubled ? MAX_SEGMENT_NS : 0) + AROUND_INCIDENT_NS;

	if (thinning->is_in_trouble)
		thinning->detailed[thinning->nr_detailed - 1].to_ns = to_ns;
	else
		*array_append(thinning->detailed, thinning->nr_detailed) =
			(struct period){ mark->time_ns - AROUND_INCIDENT_NS, to_ns };
	thinning->is_in_trouble = mark->is_troubled;
}

static void find_detailed_periods(struct thinning *thinning, int folder,
				  const struct segments *segments, size_t index)
{
	uint64_t start_ns = segments->all[index].start_ns,
		 reach_ns = MAX_SEGMENT_NS + AROUND_INCIDENT_NS;

	for (size_t i = 0; i < segments->count; i++)
		if (segments->all[i].start_ns + reach_ns >= start_ns &&
		    segments->all[i].start_ns <= start_ns + reach_ns)
			marks_visit(folder, &segments->all[i], add_mark, thinning);
}

static bool is_near_incident(const struct thinning *thinning)
{
	uint64_t wall_ns = thinning->time_ns + thinning->wall_offset_ns;

	for (size_t i = 0; i < thinning->nr_detailed; i++)
		if (thinning->detailed[i].from_ns <= wall_ns &&
		    wall_ns <= thinning->detailed[i].to_ns)
			return true;
	return false;
}

static struct json_object *sum_of(struct json_object *sum, struct json_object *more);

// NOLINTNEXTLINE(misc-no-recursion): no deeper than the parser allows
static void add_member(struct json_object *sum, const char *name, struct json_object *more)
{
	json_object_object_add(sum, name, sum_of(json_object_object_get(sum, name), more));
}

/* Of numbers, or of lists or objects of them. It may change @sum. Returns a reference. */
// NOLINTNEXTLINE(misc-no-recursion)
static struct json_object *sum_of(struct json_object *sum, struct json_object *more)
{
	if (json_object_get_type(sum) != json_object_get_type(more))
		return json_object_get(more);
	if (json_object_is_type(sum, json_type_int))
		json_object_set_int64(sum, (int64_t)((uint64_t)json_object_get_int64(sum) +
						     (uint64_t)json_object_get_int64(more)));
	for (size_t i = 0; json_object_is_type(sum, json_type_array) && i < json_length(more); i++)
		json_object_array_put_idx(sum, i,
					  sum_of(json_object_array_get_idx(sum, i),
						 json_object_array_get_idx(more, i)));
	if (json_object_is_type(sum, json_type_object)) {
		json_object_object_foreach(more, name, value) add_member(sum, name, value);
	}
	return json_object_get(sum);
}

static bool has_field(const struct schema *fields, const char *name)
{
	while (fields->name && strcmp(fields->name, name) != 0)
		fields++;
	return fields->name;
}

/* A change of state or of anything but counts and gauges keeps its own line. */
static bool has_only_counts(struct json_object *line, enum record type)
{
	json_object_object_foreach(line, name, value)
	{
		bool is_count = type == RECORD_conn
					? has_field(gains_fields, name) ||
						  (has_field(gauge_fields, name) &&
						   json_object_is_type(value, json_type_int))
					: has_field(usage_fields, name) ||
						  !strcmp(name, "labels") || !strcmp(name, "op");

		if (!is_count && strcmp(name, "type") != 0 && strcmp(name, "conn") != 0)
			return false;
	}
	return true;
}

/* The members that are not among @totals are gauges or keys, of which the latest holds. */
static void add_to_sum(struct sum **sums, struct json_object *line, const struct schema *totals)
{
	struct text_buf key = {};
	struct sum *sum;

	APPEND(key, "%" PRIu64 " %" PRIu64 " %s", json_count(line, "conn"),
	       json_count(line, "labels"), json_text(line, "op"));
	HASH_FIND_STR(*sums, key.text, sum);
	if (!sum) {
		sum = copy_of(&(struct sum){ key, json_new() }, sizeof(*sum));
		HASH_ADD_STR(*sums, key.text, sum);
	}
	json_object_object_foreach(line, name, value)
	{
		if (has_field(totals, name))
			add_member(sum->line, name, value);
		else
			json_object_object_add(sum->line, name, json_object_get(value));
	}
}

static void print_sums(struct thinning *thinning)
{
	for_each_item(sum, thinning->conns)
		record_print(thinning->body, sum->line);
	for_each_item(sum, thinning->shares)
		record_print(thinning->body, sum->line);
	hash_clear(thinning->conns, free);
	hash_clear(thinning->shares, free);
}

static void end_merging(struct thinning *thinning)
{
	if (!thinning->begin)
		return;
	print_sums(thinning);
	if (thinning->is_settled || json_count(thinning->begin, "merged"))
		record_print(thinning->body, record_new(RECORD_settle));
	fclose(thinning->body);
	record_print(thinning->out, thinning->begin);
	fwrite(thinning->body_text, 1, thinning->body_length, thinning->out);
	free(thinning->body_text);
	thinning->begin = NULL;
	thinning->written_ns = thinning->time_ns;
}

static void follow_clock(struct thinning *thinning, struct json_object *line)
{
	thinning->time_ns = json_count(line, "time_ns") ?: thinning->time_ns;
	thinning->wall_offset_ns +=
		(uint64_t)json_object_get_int64(json_member(line, "wall_offset_ns", json_type_int));
}

static void begin_refresh(struct thinning *thinning, struct json_object *line)
{
	struct json_object *offset = json_member(line, "wall_offset_ns", json_type_int);

	follow_clock(thinning, line);
	if (!thinning->begin) {
		thinning->begin = record_new(RECORD_begin);
		thinning->body = must(open_memstream(&thinning->body_text, &thinning->body_length));
	} else {
		json_put_count(thinning->begin, "merged",
			       json_count(thinning->begin, "merged") + 1);
	}
	json_put_count(thinning->begin, "time_ns", thinning->time_ns);
	if (offset)
		add_member(thinning->begin, "wall_offset_ns", offset);
	thinning->is_settled = false;
}

/* Refreshes come a little early or late, and twelve of five seconds are to make a minute. */
static void settle_refresh(struct thinning *thinning)
{
	thinning->is_settled = true;
	if (thinning->time_ns + NS_PER_S >= thinning->written_ns + THINNED_NS ||
	    is_near_incident(thinning))
		end_merging(thinning);
}

/* Those of ports and labels say nothing that the sums before them could change. */
static void take_line(struct thinning *thinning, struct json_object *line)
{
	int type = record_type(line);

	if (type == RECORD_begin) {
		begin_refresh(thinning, line);
	} else if (!thinning->begin || thinning->is_settled) {
		end_merging(thinning);
		record_print(thinning->out, json_object_get(line));
	} else if (type == RECORD_settle) {
		settle_refresh(thinning);
	} else if (type == RECORD_conn && has_only_counts(line, type)) {
		add_to_sum(&thinning->conns, line, gains_fields);
	} else if (type == RECORD_share && has_only_counts(line, type)) {
		add_to_sum(&thinning->shares, line, usage_fields);
	} else {
		if (type != RECORD_port && type != RECORD_ports && type != RECORD_labels)
			print_sums(thinning);
		record_print(thinning->body, json_object_get(line));
	}
}

static bool may_thin(struct json_object *header)
{
	return record_type(header) == RECORD_segment &&
	       json_count(header, "format") == RECORDING_FORMAT &&
	       json_member(header, "has_incidents", json_type_boolean) &&
	       !json_member(header, "is_thinned", json_type_boolean);
}

/* Takes @header over. */
static void thin_lines(struct thinning *thinning, struct reader *reader, struct json_object *header)
{
	follow_clock(thinning, header);
	thinning->written_ns = thinning->time_ns;
	json_put_flag(header, "is_thinned", true, true);
	record_print(thinning->out, header);
	for (struct json_object *line; (line = reader_next(reader)); json_object_put(line))
		take_line(thinning, line);
	end_merging(thinning);
}

char *thinned_text(int folder, const struct segments *segments, size_t index, size_t *length)
{
	struct thinning thinning = {};
	struct json_object *header;
	struct reader reader;
	char *text = NULL;

	reader_open(&reader, folder, segment_name(&segments->all[index], SEGMENT_SUFFIX).text);
	header = reader_next(&reader);
	if (may_thin(header)) {
		thinning.out = must(open_memstream(&text, length));
		find_detailed_periods(&thinning, folder, segments, index);
		thin_lines(&thinning, &reader, json_object_get(header));
		fclose(thinning.out);
	}
	if (reader.damage) {
		free(text);
		text = NULL;
	}
	json_object_put(header);
	reader_close(&reader);
	free(thinning.detailed);
	return text;
}
