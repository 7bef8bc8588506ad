// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "tools/recording/encoder_usages.h"

#include "tools/base/memory.h"
#include "tools/base/units.h"
#include "tools/model/input/names.h"
#include "tools/recording/encoder_conns.h"

/* The same labels recur, so each set is written once in a segment. */
struct known_labels {
	uint64_t id;
	UT_hash_handle hh;
	char text[];
};

struct usage_key {
	uint64_t conn, labels, op;
};

struct waiting_usage {
	struct usage_key key;
	struct usage usage;
	UT_hash_handle hh;
};

/* Returns the length of @key, which is equal only for equal labels. No text holds a control. */
static size_t format_labels(char *key, const struct labels *labels)
{
	char *end = format_digits(key, (uint64_t)labels->pid << 8 | labels->kind << 1 |
					       labels->is_followed);

	*end++ = ' ';
	end = format_digits(end, labels->volume);
	for (int kind = 0; kind < NR_LABELS; kind++) {
		*end++ = labels->texts[kind] ? '\t' : '\n';
		end = stpcpy(end, labels->texts[kind] ? labels->texts[kind] : "");
	}
	return end - key;
}

static size_t labels_room(const struct labels *labels)
{
	size_t room = 2 * DIGITS_SIZE + 1 + NR_LABELS;

	for (int kind = 0; kind < NR_LABELS; kind++)
		room += labels->texts[kind] ? strlen(labels->texts[kind]) : 0;
	return room;
}

static uint64_t id_of_labels(struct usage_encoder *usages, FILE *out, const struct labels *labels)
{
	char key[labels_room(labels)];
	size_t length = format_labels(key, labels);
	struct known_labels *known;
	struct json_object *record;

	HASH_FIND(hh, usages->labels, key, length, known);
	if (known)
		return known->id;
	known = must(calloc(1, sizeof(*known) + length));
	known->id = HASH_COUNT(usages->labels) + 1;
	HASH_ADD_KEYPTR(hh, usages->labels, memcpy(known->text, key, length), length, known);
	record = record_new(RECORD_labels);
	put_labels(record, labels);
	json_put_count(record, "id", known->id);
	record_print(out, record);
	return known->id;
}

static void print_word(FILE *out, const char *opening, const char *word)
{
	fputs_unlocked(opening, out);
	fputs_unlocked(word, out);
	fputc_unlocked('"', out);
}

static void print_number(FILE *out, const char *key, int64_t number)
{
	char text[64 + DIGITS_SIZE], *end = stpcpy(stpcpy(stpcpy(text, ",\""), key), "\":");

	if (number < 0)
		*end++ = '-';
	end = format_digits(end, number < 0 ? -(uint64_t)number : (uint64_t)number);
	fwrite_unlocked(text, 1, end - text, out);
}

/* These lines need no escaping, and json-c would allocate for each member. */
static void print_usage(FILE *out, const struct usage_key *key, const struct usage *usage)
{
	print_word(out, "{\"type\":\"", record_names[RECORD_share]);
	print_number(out, "conn", (int64_t)key->conn);
	print_number(out, "labels", (int64_t)key->labels);
	print_word(out, ",\"op\":\"", op_names[key->op]);
	for (const struct schema *field = usage_fields; field->name; field++) {
		const __s64 *gain = (const void *)((const char *)usage + field->offset);

		if (*gain)
			print_number(out, field->name, *gain);
	}
	fputs_unlocked("}\n", out);
}

static void add_usage(struct usage *usage, const struct usage *more)
{
	usage->requests += more->requests;
	usage->errors += more->errors;
	usage->duration_ns += more->duration_ns;
	usage->bytes += more->bytes;
}

static struct waiting_usage *find_waiting(const struct usage_encoder *usages,
					  const struct usage_key *key)
{
	struct waiting_usage *waiting;

	// NOLINTNEXTLINE(clang-analyzer-core.UndefinedBinaryOperatorResult): the key has no padding
	HASH_FIND(hh, usages->waiting, key, sizeof(*key), waiting);
	return waiting;
}

void usages_write(struct usage_encoder *usages, FILE *out, uint64_t conn, const struct input *input)
{
	const struct usage_key key = { conn, id_of_labels(usages, out, input->labels), input->op };
	struct waiting_usage *waiting = find_waiting(usages, &key);

	if (waiting)
		add_usage(&waiting->usage, &input->usage);
	else
		print_usage(out, &key, &input->usage);
}

void usages_defer(struct usage_encoder *usages, FILE *out, uint64_t conn, const struct input *input)
{
	const struct usage_key key = { conn, id_of_labels(usages, out, input->labels), input->op };
	struct waiting_usage *waiting = find_waiting(usages, &key);

	if (!waiting) {
		waiting = must(calloc(1, sizeof(*waiting)));
		waiting->key = key;
		HASH_ADD(hh, usages->waiting, key, sizeof(key), waiting);
	}
	add_usage(&waiting->usage, &input->usage);
}

void usages_write_deferred(struct usage_encoder *usages, FILE *out)
{
	for_each_item(waiting, usages->waiting)
		print_usage(out, &waiting->key, &waiting->usage);
	hash_clear(usages->waiting, free);
}

void usages_clear(struct usage_encoder *usages)
{
	hash_clear(usages->labels, free);
	hash_clear(usages->waiting, free);
}
