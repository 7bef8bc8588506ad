// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "tools/base/units.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

#define MAX_DIGITS 20

struct step {
	const char *suffix;
	double to_next; /* 0 ends a scale */
};

static struct human scale(double value, const struct step *steps)
{
	const struct step *step = steps;
	struct human human = { "-" };
	int decimals;

	if (isnan(value))
		return human;
	for (; step->to_next && value >= 999.5; step++)
		value /= step->to_next;
	if (step == steps && (value >= 9.95 || value == floor(value)))
		decimals = 0;
	else if (step == steps)
		decimals = 1;
	else
		decimals = (value < 99.95) + (value < 9.995);
	snprintf(human.text, sizeof(human.text), "%.*f%s", decimals, value, step->suffix);
	return human;
}

struct human human_count(double count)
{
	static const struct step steps[] = { { "", 1e3 },  { "k", 1e3 }, { "M", 1e3 }, { "G", 1e3 },
					     { "T", 1e3 }, { "P", 1e3 }, { "E", 0 } };

	return scale(count, steps);
}

struct human human_bytes(double bytes)
{
	static const struct step steps[] = { { "B", 1024 },   { "KiB", 1024 }, { "MiB", 1024 },
					     { "GiB", 1024 }, { "TiB", 1024 }, { "PiB", 1024 },
					     { "EiB", 0 } };

	return scale(bytes, steps);
}

struct human human_duration(double ns)
{
	static const struct step steps[] = { { "ns", 1e3 }, { "us", 1e3 }, { "ms", 1e3 },
					     { "s", 60 },   { "min", 60 }, { "h", 24 },
					     { "d", 0 } };

	return scale(ns, steps);
}

char *format_digits(char text[static DIGITS_SIZE], uint64_t count)
{
	char *end = text + 1;

	for (uint64_t power = 10; power <= count && end < text + MAX_DIGITS; power *= 10)
		end++;
	*end = '\0';
	for (char *digit = end; digit > text; count /= 10)
		*--digit = (char)('0' + count % 10);
	return end;
}

char *format_seconds(char text[static 32], uint64_t ns)
{
	char *point = format_digits(text, ns / NS_PER_S);
	char *end = format_digits(point,
				  NS_PER_S + ns % NS_PER_S); /* its leading 1 becomes the point */

	*point = '.';
	while (end > point && (end[-1] == '0' || end[-1] == '.'))
		*--end = '\0';
	return text;
}
