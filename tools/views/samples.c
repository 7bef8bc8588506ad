// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* A thousand connections make a hundred thousand samples, so this file avoids printf(). */
#include "tools/views/samples.h"

#include <string.h>

#include "tools/model/memory.h"

#define PREFIX "rdmascope_"

/* Both formats quote a printable string alike, and differ only in the text between the parts. */
static const struct syntax {
	const char *first, *between, *before_name, *before_labels, *after_labels, *no_labels;
	const char *label_opens, *label_equals, *after_value, *end, *empty;
} syntaxes[] = {
	[SAMPLES_PROMETHEUS] = { "", "", PREFIX, "{", "} ", " ", "", "=\"", "\n", "", "" },
	[SAMPLES_JSON] = { "[\n", ",\n", "{\"name\":\"" PREFIX, "\",\"labels\":{", "},\"value\":",
			   "\",\"labels\":{},\"value\":", "\"", "\":\"", "}", "\n]\n", "[]\n" },
};

void samples_begin(struct samples *samples, FILE *out, enum sample_format format)
{
	*samples = (struct samples){ .out = out, .format = format };
}

void samples_end(struct samples *samples)
{
	const struct syntax *syntax = &syntaxes[samples->format];

	fputs(samples->any_written ? syntax->end : syntax->empty, samples->out);
	free(samples->labels.text);
}

void samples_family(struct samples *samples, const struct family *family)
{
	samples->family = family;
	samples->family_is_new = true;
}

size_t label_push(struct samples *samples, const char *name, const char *value)
{
	const struct syntax *syntax = &syntaxes[samples->format];
	struct labels *labels = &samples->labels;
	size_t mark = labels->length, most = mark + strlen(name) + 2 * strlen(value) + 8;
	char *end;

	if (most > labels->capacity) {
		labels->capacity = 2 * most;
		labels->text = must(realloc(labels->text, labels->capacity));
	}
	end = labels->text + mark;
	if (mark)
		*end++ = ',';
	end = stpcpy(stpcpy(stpcpy(end, syntax->label_opens), name), syntax->label_equals);
	for (; *value; *end++ = *value++)
		if (*value == '"' || *value == '\\')
			*end++ = '\\';
	*end++ = '"';
	labels->length = end - labels->text;
	return mark;
}

void label_pop(struct samples *samples, size_t mark)
{
	samples->labels.length = mark;
}

static void write_sample(struct samples *samples, const char *suffix, const char *value)
{
	const struct syntax *syntax = &syntaxes[samples->format];
	const struct family *family = samples->family;
	const struct labels *labels = &samples->labels;
	char head[160], tail[64], *end;

	if (samples->family_is_new && samples->format == SAMPLES_PROMETHEUS)
		fprintf(samples->out, "# HELP " PREFIX "%s %s\n# TYPE " PREFIX "%s %s\n",
			family->name, family->help, family->name, family->type);
	end = stpcpy(head, samples->any_written ? syntax->between : syntax->first);
	end = stpcpy(stpcpy(stpcpy(end, syntax->before_name), family->name), suffix);
	end = stpcpy(end, labels->length ? syntax->before_labels : "");
	fwrite_unlocked(head, 1, end - head, samples->out);
	if (labels->length)
		fwrite_unlocked(labels->text, 1, labels->length, samples->out);
	end = stpcpy(tail, labels->length ? syntax->after_labels : syntax->no_labels);
	end = stpcpy(stpcpy(end, value), syntax->after_value);
	fwrite_unlocked(tail, 1, end - tail, samples->out);
	samples->family_is_new = false;
	samples->any_written = true;
}

/* Returns the end of @text. */
static char *spell_count(char *text, uint64_t count)
{
	char digits[24], *first = digits + sizeof(digits);

	*--first = '\0';
	do
		*--first = (char)('0' + count % 10);
	while (count /= 10);
	return stpcpy(text, first);
}

char *spell_seconds(char text[static 32], uint64_t ns)
{
	char *point = spell_count(text, ns / NS_PER_S);
	char *end =
		spell_count(point, NS_PER_S + ns % NS_PER_S); /* its leading 1 becomes the point */

	*point = '.';
	while (end > point && (end[-1] == '0' || end[-1] == '.'))
		*--end = '\0';
	return text;
}

void sample_count(struct samples *samples, const char *suffix, uint64_t count)
{
	char text[24];

	spell_count(text, count);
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
