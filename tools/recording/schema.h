/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Describes a C type, so that one table both writes its changes as JSON, and reads them. */
#pragma once

#include <json.h>

#include "tools/base/json.h"
#include "tools/recording/redact.h"

struct schema {
	enum {
		SCHEMA_number, /* unsigned */
		SCHEMA_total,  /* 64 bits, stored as what it has gained */
		SCHEMA_flag,
		SCHEMA_real,
		SCHEMA_text,
		SCHEMA_word,  /* an enum, stored as one of @names */
		SCHEMA_set,   /* bits, likewise */
		SCHEMA_array, /* an object if it has @names, else a list */
		SCHEMA_struct,
	} kind;
	/* Of a field. Without a name it ends the list of them. */
	const char *name;
	size_t offset, size;

	const char *const *names;
	size_t count;
	uint64_t most; /* of a number, unless it is 0 */
	enum privacy privacy;
	const struct schema *parts; /* a struct's fields, or an array's element */
};

/* Adds to @object each of @fields that differs. Returns false if none does. */
bool schema_write(struct json_object *object, const struct schema *fields, const void *before,
		  const void *now);

/*
 * Changes @data by @object, which may hold anything. What is unknown, or of the wrong type, is
 * passed over; texts are sanitized, and words stay in range.
 */
void schema_read(struct json_object *object, const struct schema *fields, void *data,
		 struct redactor *redactor);

/* What schema_read() does with the value of a SCHEMA_number or a SCHEMA_total. */
void schema_take_number(const struct schema *schema, void *data, uint64_t number);

/* The index of the member @key among @names, or -1. */
int word_in(struct json_object *object, const char *key, const char *const *names, size_t count);
