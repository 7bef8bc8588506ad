// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* The values of flags, as people type them, whatever the locale. */
#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "tools/base/units.h"
#include "tools/cli/args.h"

#define DIGITS "0123456789"
#define MAX_DIGITS 20

struct unit {
	const char *spellings[6];
	uint64_t factor;
};

static const struct unit count_units[] = {
	{ { "" }, 1 }, { { "k" }, 1000 }, { { "m" }, 1000000 }, { { "g" }, 1000000000 }, {},
};

static const struct unit size_units[] = {
	{ { "", "b", "byte", "bytes" }, 1 },
	{ { "k", "kb", "ki", "kib" }, 1 << 10 },
	{ { "m", "mb", "mi", "mib" }, 1 << 20 },
	{ { "g", "gb", "gi", "gib" }, 1 << 30 },
	{},
};

static const struct unit duration_units[] = {
	{ { "ns" }, 1 },
	{ { "us", "usec", "\u00b5s", "\u03bcs" }, NS_PER_US },
	{ { "ms", "msec" }, NS_PER_MS },
	{ { "", "s", "sec", "secs", "second", "seconds" }, NS_PER_S },
	{ { "m", "min", "mins", "minute", "minutes" }, 60 * NS_PER_S },
	{ { "h", "hour", "hours" }, 3600 * NS_PER_S },
	{ { "d", "day", "days" }, 86400 * NS_PER_S },
	{},
};

static const char *skip_blanks(const char *text)
{
	while (isspace((unsigned char)*text))
		text++;
	return text;
}

static bool is_word(const char *text, const char *word)
{
	text = skip_blanks(text);
	return !strncasecmp(text, word, strlen(word)) && !*skip_blanks(text + strlen(word));
}

/* Returns 0 for a word that is no unit. */
static uint64_t unit_factor(const struct unit *unit, const char *text)
{
	for (; unit->factor; unit++)
		for (size_t i = 0; i < ARRAY_SIZE(unit->spellings) && unit->spellings[i]; i++)
			if (is_word(text, unit->spellings[i]))
				return unit->factor;
	return 0;
}

static unsigned __int128 append_digits(unsigned __int128 number, const char *digits, size_t count)
{
	while (count--)
		number = number * 10 + (*digits++ - '0');
	return number;
}

/* Exact, so that a value which is no whole number of the smallest unit can be refused. */
static int parse_decimal(const char *text, const struct unit *units, unsigned __int128 *value)
{
	size_t nr_whole = strspn(text, DIGITS);
	char separator = text[nr_whole];
	const char *decimals = text + nr_whole + (separator == '.' || separator == ',');
	size_t nr_decimals = strspn(decimals, DIGITS);
	uint64_t factor = unit_factor(units, decimals + nr_decimals);
	/* To some, 1,500 is one and a half; to others, fifteen hundred. */
	bool ambiguous = separator == ',' && nr_decimals == 3 && text[0] != '0';

	if (!factor || nr_whole + nr_decimals == 0 || ambiguous)
		return -EINVAL;
	if (nr_whole + nr_decimals > MAX_DIGITS)
		return -ERANGE;
	*value = append_digits(append_digits(0, text, nr_whole), decimals, nr_decimals) * factor;
	/* Likewise 100.000 of something that has no fractions. */
	if (factor == 1 && nr_decimals == 3)
		return -EINVAL;
	for (; nr_decimals; nr_decimals--, *value /= 10)
		if (*value % 10)
			return -EINVAL;
	return 0;
}

static int parse_hexadecimal(const char *text, unsigned __int128 *value)
{
	char *end;

	*value = strtoull(text, &end, 16);
	return *skip_blanks(end) ? -EINVAL : 0;
}

static int store_number(const struct arg *arg, unsigned __int128 value)
{
	if (value < arg->min || value > (arg->max ? arg->max : INT64_MAX))
		return -ERANGE;
	*(uint64_t *)arg->value = (uint64_t)value;
	return 0;
}

static int parse_number(const struct arg *arg, const char *text, const struct unit *units)
{
	unsigned __int128 value;
	int err;

	text = skip_blanks(text);
	text += *text == '+';
	if (!strncasecmp(text, "0x", 2) && units != duration_units)
		err = parse_hexadecimal(text, &value);
	else
		err = parse_decimal(text, units, &value);
	return err ? err : store_number(arg, value);
}

static int parse_count(const struct arg *arg, const char *text)
{
	return parse_number(arg, text, count_units);
}

static int parse_size(const struct arg *arg, const char *text)
{
	return parse_number(arg, text, size_units);
}

/* It may have several parts, as in 1h30m. Then each needs its unit. */
static int parse_duration(const struct arg *arg, const char *text)
{
	unsigned __int128 total = 0;

	for (const char *at = text; *at;) {
		size_t number = strspn(at, DIGITS ".,+ "),
		       length = number + strcspn(at + number, DIGITS);
		uint64_t part_ns = 0;
		char part[32];

		if (at == text && !at[length])
			return parse_number(arg, text, duration_units);
		snprintf(part, sizeof(part), "%.*s", (int)length, at);
		if (length == number || length >= sizeof(part) ||
		    parse_number(&(struct arg){ .value = &part_ns }, part, duration_units))
			return -EINVAL;
		total += part_ns;
		at += length;
	}
	return *text ? store_number(arg, total) : -EINVAL;
}

static int parse_text(const struct arg *arg, const char *text)
{
	*(const char **)arg->value = text;
	return *text ? 0 : -EINVAL;
}

static int parse_keyword(const struct arg *arg, const char *text)
{
	for (int i = 0; arg->keywords[i]; i++) {
		if (is_word(text, arg->keywords[i])) {
			*(int *)arg->value = i;
			return 0;
		}
	}
	return -EINVAL;
}

static int format_count(char *text, size_t size, uint64_t limit)
{
	return snprintf(text, size, "%" PRIu64, limit);
}

static int format_size(char *text, size_t size, uint64_t limit)
{
	return snprintf(text, size, "%s", human_bytes((double)limit).text);
}

static int format_duration(char *text, size_t size, uint64_t limit)
{
	return snprintf(text, size, "%s", human_duration((double)limit).text);
}

const struct arg_type arg_text = { parse_text, NULL, "a value" };
const struct arg_type arg_keyword = { parse_keyword, NULL, "one of" };
const struct arg_type arg_count = { parse_count, format_count, "a whole number" };
const struct arg_type arg_size = { parse_size, format_size, "a size" };
const struct arg_type arg_duration = { parse_duration, format_duration, "a duration" };

static int parse_texts(const struct arg *arg, const char *text)
{
	struct text_list *list = arg->value;

	if (!*text)
		return -EINVAL;
	if (list->count == MAX_REPEATS)
		usage_error("--%s can be given %d times at most", arg->name, MAX_REPEATS);
	list->items[list->count++] = text;
	return 0;
}

const struct arg_type arg_texts = { .parse = parse_texts, .wants = "a value" };
