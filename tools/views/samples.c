// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* A thousand connections make a hundred thousand samples, so this file avoids printf(). */
#include "tools/views/samples.h"

#include <assert.h>
#include <string.h>

#include "tools/cli/units.h"
#include "tools/model/memory.h"
#include "tools/views/json.h"

#define PREFIX "rdmascope_"

void samples_begin(struct samples *samples, FILE *out, enum sample_format format)
{
	*samples = (struct samples){ .out = out };
	if (format == SAMPLES_JSON)
		samples->json_labels = json_new();
}

void samples_end(struct samples *samples)
{
	if (samples->json_labels)
		fputs(samples->any_written ? "\n]\n" : "[]\n", samples->out);
	json_object_put(samples->json_labels);
	free(samples->text);
}

void samples_family(struct samples *samples, const struct family *family)
{
	samples->family = *family;
	samples->family_is_new = true;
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

static void write_text(const struct samples *samples, const char *name, const char *value)
{
	const struct family *family = &samples->family;
	FILE *out = samples->out;

	if (samples->family_is_new)
		fprintf(out, "# HELP " PREFIX "%s %s\n# TYPE " PREFIX "%s %s\n", family->name,
			family->help, family->name, family->type);
	fputs_unlocked(name, out);
	if (samples->nr_labels) {
		fwrite_unlocked(samples->text, 1, text_length(samples), out);
		fputc_unlocked('}', out);
	}
	fputc_unlocked(' ', out);
	fputs_unlocked(value, out);
	fputc_unlocked('\n', out);
}

/* One element at a time, so that the array need not fit in memory. */
static void write_json(const struct samples *samples, const char *name, const char *value)
{
	struct json_object *sample = json_new();

	json_put_text(sample, "name", name);
	json_object_object_add(sample, "labels", json_object_get(samples->json_labels));
	json_put_digits(sample, "value", value);
	fputs(samples->any_written ? ",\n" : "[\n", samples->out);
	json_print(samples->out, sample);
}

static void write_sample(struct samples *samples, const char *suffix, const char *value)
{
	char name[128];

	stpcpy(stpcpy(stpcpy(name, PREFIX), samples->family.name), suffix);
	if (samples->json_labels)
		write_json(samples, name, value);
	else
		write_text(samples, name, value);
	samples->family_is_new = false;
	samples->any_written = true;
}

void sample_count(struct samples *samples, const char *suffix, uint64_t count)
{
	char text[24];

	spell_digits(text, count);
	write_sample(samples, suffix, text);
}

void sample_seconds(struct samples *samples, const char *suffix, uint64_t ns)
{
	char text[32];

	write_sample(samples, suffix, spell_seconds(text, ns));
}

void sample_by(struct samples *samples, const char *name, const char *value, uint64_t count)
{
	size_t mark = label_push(samples, name, value);

	sample_count(samples, "", count);
	label_pop(samples, mark);
}
