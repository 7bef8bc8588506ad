/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Writes samples, in Prometheus's text format or as a JSON array. */
#pragma once

#include <stdio.h>

#include "tools/base/base.h"

enum sample_format { SAMPLES_PROMETHEUS, SAMPLES_JSON };

struct family {
	const char *name; /* after "rdmascope_" */
	const char *type;
	const char *help;
};

#define MAX_LABELS 9

struct samples {
	FILE *out;
	struct family family;
	bool family_is_new, any_written;

	struct label {
		const char *name;
		size_t end; /* of its part of the text */
	} labels[MAX_LABELS];
	size_t nr_labels;
	/* In the output's own form, so that a connection's labels are escaped only once. */
	struct json_object *json_labels; /* NULL for Prometheus */
	char *text;
	size_t capacity;

	char name[128]; /* the family's, with the prefix */
	size_t name_length;
	char *lines; /* that have yet to go to @out */
	size_t lines_length, lines_capacity;
};

void samples_begin(struct samples *samples, FILE *out, enum sample_format format);
void samples_end(struct samples *samples);

/* A family without samples leaves no trace. */
void samples_family(struct samples *samples, const struct family *family);

/* Labels are a stack. @value is printable UTF-8. Returns the mark that pops this label. */
size_t label_push(struct samples *samples, const char *name, const char *value);
void label_pop(struct samples *samples, size_t mark);

/* @suffix completes the family's name: "" or, in a histogram, "_sum" and so on. */
void sample_count(struct samples *samples, const char *suffix, uint64_t count);
void sample_seconds(struct samples *samples, const char *suffix, uint64_t ns);

/* A histogram's bucket, whose @limit needs no escaping. */
void sample_bucket(struct samples *samples, const char *limit, uint64_t count);

/* A count with one more label. */
void sample_by(struct samples *samples, const char *name, const char *value, uint64_t count);
