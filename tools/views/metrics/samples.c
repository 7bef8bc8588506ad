// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * A thousand connections make a hundred thousand samples, so this file avoids printf(), and stdio
 * for each.
 */
#include "tools/views/metrics/samples.h"

#include <assert.h>
#include <string.h>

#include "tools/base/json.h"
#include "tools/base/memory.h"
#include "tools/base/units.h"

#define PREFIX "rdmascope_"
#define LINES_BYTES 65536
/* Of a line, besides its name and its labels: a suffix, a bucket's limit and a value. */
#define REST_OF_LINE 128

void samples_begin(struct samples *samples, FILE *out, enum sample_format format)
{
	*samples = (struct samples){ .out = out };
	if (format == SAMPLES_JSON)
		samples->json_labels = json_new();
}

static void flush_lines(struct samples *samples)
{
	if (samples->lines_length)
		fwrite(samples->lines, 1, samples->lines_length, samples->out);
	samples->lines_length = 0;
}

void samples_end(struct samples *samples)
{
	flush_lines(samples);
	free(samples->lines);
	if (samples->json_labels)
		fputs(samples->any_written ? "\n]\n" : "[]\n", samples->out);
	json_object_put(samples->json_labels);
	free(samples->text);
}

void samples_family(struct samples *samples, const struct family *family)
{
	samples->family = *family;
	samples->family_is_new = true;
	samples->name_length = stpcpy(stpcpy(samples->name, PREFIX), family->name) - samples->name;
}

static size_t text_length(const struct samples *samples)
{
	return samples->nr_labels ? samples->labels[samples->nr_labels - 1].end : 0;
}

/* Returns the new length of the text. A printable value has no line break to escape. */
static size_t append_label(struct samples *samples, const char *name, const char *value)
{
	size_t length = text_length(samples), most = length + strlen(name) + 2 * strlen(value) + 8;
	char *end;

	if (most > samples->capacity) {
		samples->capacity = 2 * most;
		samples->text = must(realloc(samples->text, samples->capacity));
	}
	end = samples->text + length;
	*end++ = length ? ',' : '{';
	end = stpcpy(stpcpy(end, name), "=\"");
	for (; *value; *end++ = *value++)
		if (*value == '"' || *value == '\\')
			*end++ = '\\';
	*end++ = '"';
	return end - samples->text;
}

size_t label_push(struct samples *samples, const char *name, const char *value)
{
	struct label label = { .name = name };

	assert(samples->nr_labels < MAX_LABELS);
	if (samples->json_labels)
		json_put_text(samples->json_labels, name, value);
	else
		label.end = append_label(samples, name, value);
	samples->labels[samples->nr_labels] = label;
	return samples->nr_labels++;
}

void label_pop(struct samples *samples, size_t mark)
{
	for (size_t i = mark; samples->json_labels && i < samples->nr_labels; i++)
		json_object_object_del(samples->json_labels, samples->labels[i].name);
	samples->nr_labels = mark;
}

/* Most are a few bytes long, for which stpcpy() takes longer. */
static char *append(char *end, const char *text)
{
	while (*text)
		*end++ = *text++;
	return end;
}

static void write_heading(struct samples *samples)
{
	flush_lines(samples);
	fprintf(samples->out, "# HELP %s %s\n# TYPE %s %s\n", samples->name, samples->family.help,
		samples->name, samples->family.type);
	samples->family_is_new = false;
}

/* Writes the name and the labels, without their closing brace. Returns where the line goes on. */
static char *begin_line(struct samples *samples, const char *suffix)
{
	size_t labels = text_length(samples), most = samples->name_length + labels + REST_OF_LINE;
	char *end;

	if (samples->family_is_new)
		write_heading(samples);
	if (samples->lines_length + most > samples->lines_capacity)
		flush_lines(samples);
	/* Resizing it at each flush would leave holes all over the heap. */
	if (most > samples->lines_capacity) {
		samples->lines_capacity = LINES_BYTES + most;
		samples->lines = must(realloc(samples->lines, samples->lines_capacity));
	}
	end = mempcpy(samples->lines + samples->lines_length, samples->name, samples->name_length);
	end = append(end, suffix);
	return labels ? mempcpy(end, samples->text, labels) : end;
}

static void end_line(struct samples *samples, char *end)
{
	*end++ = '\n';
	samples->lines_length = end - samples->lines;
}

static void write_text(struct samples *samples, const char *suffix, const char *value)
{
	char *end = append(begin_line(samples, suffix), samples->nr_labels ? "} " : " ");

	end_line(samples, append(end, value));
}

/* One element at a time, so that the array need not fit in memory. */
static void write_json(struct samples *samples, const char *suffix, const char *value)
{
	struct json_object *sample = json_new();
	char name[sizeof(samples->name) + REST_OF_LINE];

	stpcpy(stpcpy(name, samples->name), suffix);
	json_put_text(sample, "name", name);
	json_put(sample, "labels", json_object_get(samples->json_labels));
	json_put_digits(sample, "value", value);
	fputs(samples->any_written ? ",\n" : "[\n", samples->out);
	json_print(samples->out, sample);
	samples->any_written = true;
}

static void write_sample(struct samples *samples, const char *suffix, const char *value)
{
	if (samples->json_labels)
		write_json(samples, suffix, value);
	else
		write_text(samples, suffix, value);
}

void sample_count(struct samples *samples, const char *suffix, uint64_t count)
{
	char text[DIGITS_SIZE];

	format_digits(text, count);
	write_sample(samples, suffix, text);
}

void sample_seconds(struct samples *samples, const char *suffix, uint64_t ns)
{
	char text[32];

	write_sample(samples, suffix, format_seconds(text, ns));
}

void sample_bucket(struct samples *samples, const char *limit, uint64_t count)
{
	char *end;

	if (samples->json_labels || !samples->nr_labels) {
		size_t mark = label_push(samples, "le", limit);

		sample_count(samples, "_bucket", count);
		label_pop(samples, mark);
		return;
	}
	end = append(append(begin_line(samples, "_bucket"), ",le=\""), limit);
	end_line(samples, format_digits(append(end, "\"} "), count));
}

void sample_by(struct samples *samples, const char *name, const char *value, uint64_t count)
{
	size_t mark = label_push(samples, name, value);

	sample_count(samples, "", count);
	label_pop(samples, mark);
}
