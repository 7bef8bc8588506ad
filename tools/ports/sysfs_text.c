// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "tools/ports/sysfs_text.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#define BYTES_PER_GIGABIT 125000000

/* Returns what follows the number, or NULL. strtoull() alone would take blanks and a sign. */
static const char *parse_number(const char *text, int base, uint64_t *number)
{
	char *end;

	if (*text < '0' || *text > '9')
		return NULL;
	errno = 0;
	*number = strtoull(text, &end, base);
	return errno ? NULL : end;
}

bool port_parse_count(const char *text, uint64_t *count)
{
	const char *rest = parse_number(text, 10, count);

	return rest && !*rest;
}

uint64_t port_parse_rate(const char *text)
{
	uint64_t gigabits, tenths = 0;
	const char *rest = parse_number(text, 10, &gigabits);

	if (!rest || gigabits > UINT32_MAX)
		return 0;
	if (rest[0] == '.' && rest[1] >= '0' && rest[1] <= '9') {
		tenths = rest[1] - '0';
		rest += 2;
	}
	if (strncmp(rest, " Gb/sec", strlen(" Gb/sec")) != 0)
		return 0;
	return gigabits * BYTES_PER_GIGABIT + tenths * BYTES_PER_GIGABIT / 10;
}

enum port_state port_parse_state(const char *text)
{
	uint64_t state;
	const char *rest = parse_number(text, 10, &state);

	return rest && *rest == ':' && state <= PORT_DEFERRED ? state : PORT_UNKNOWN;
}

uint32_t port_parse_lid(const char *text)
{
	uint64_t lid;
	const char *rest = parse_number(text, 0, &lid);

	return rest && !*rest && lid <= MAX_UNICAST_LID ? lid : 0;
}
