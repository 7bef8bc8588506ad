// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Text from sysfs, procfs and the command line. Each parser gets the whole input. */
#include <errno.h>
#include <inttypes.h>
#include <locale.h>
#include <wchar.h>
#include <wctype.h>

#include "fuzz.h"
#include "tools/base/text.h"
#include "tools/cli/args.h"
#include "tools/load/faults.h"
#include "tools/ports/drivers.h"
#include "tools/ports/sysfs_text.h"
#include "tools/sources/mount_points.h"
#include "tools/sources/nfs/mounts.h"

/* By the C library's idea of UTF-8, which owes nothing to ours. */
static void check_harmless(const char *text)
{
	mbstate_t state = {};
	wchar_t code;

	for (size_t left = strlen(text), length; left; left -= length, text += length) {
		length = mbrtowc(&code, text, left, &state);
		assert(length <= 4 && code <= 0x10ffff && !iswcntrl(code));
	}
}

static void check_sanitize(const char *raw, size_t length)
{
	size_t size = 4 * length + 1, small_size = 1 + length % 23;
	char *whole = malloc(size), *again = malloc(size), *cut = malloc(small_size);

	assert(whole && again && cut);
	text_sanitize(whole, size, raw, length);
	text_sanitize(again, size, whole, size);
	text_sanitize(cut, small_size, raw, length);
	check_harmless(whole);
	check_harmless(cut);
	assert(strlen(whole) >= strnlen(raw, length) && !strcmp(whole, again));
	assert(!strncmp(whole, cut, strlen(cut)));
	free(whole);
	free(again);
	free(cut);
}

static void check_port(const char *text)
{
	const struct counter_type *listed = driver_counter_find(text);
	char digits[24];
	uint64_t count;

	if (port_parse_count(text, &count)) {
		text_format(digits, sizeof(digits), "%" PRIu64, count);
		assert(!strcmp(text + strspn(text, "0"), count ? digits : ""));
	}
	assert(!port_parse_rate(text) || strstr(text, " Gb/sec"));
	assert(port_parse_state(text) <= PORT_DEFERRED);
	assert(!listed || !strcmp(listed->name, text) || strchr(listed->name, '#'));
	assert(counter_kind_guess(text) <= NOT_A_COUNTER);
	assert(port_parse_lid(text) <= MAX_UNICAST_LID);
}

static void check_mounts(FILE *file)
{
	struct mount_point *points;
	struct nfs_mounts mounts = {};

	nfs_mounts_parse(&mounts, file);
	for (size_t i = 0; i < mounts.count; i++) {
		const struct nfs_mount *it = &mounts.all[i];

		assert(it->path && !strncmp(it->source, it->server, strlen(it->server)));
		assert(memchr(it->version, 0, sizeof(it->version)));
		for (size_t j = 0; j < it->nr_transports; j++)
			assert(it->transports[j].nr_numbers <= XPRT_NUMBERS);
	}
	nfs_mounts_free(&mounts);
	points = mount_points_read(file, MOUNTS_of_nfs);
	for (const struct mount_point *point = points; point; point = point->next)
		assert(strlen(point->path) < (size_t)ftell(file));
	mount_points_free(points);
}

/* A value is within its limits, or else nothing is stored. */
static void check_flag(const struct arg_type *type, const char *text)
{
	uint64_t value = 0;
	const struct arg arg = { .type = type, .value = &value, .min = 2, .max = 1ULL << 50 };
	int err = type->parse(&arg, text);

	if (err)
		assert((err == -EINVAL || err == -ERANGE) && !value);
	else
		assert(value >= arg.min && value <= arg.max && !strchr(text, '-'));
}

static void check_fault(const char *text)
{
	struct fault_schedule schedule = {};

	if (fault_schedule_add(&schedule, text))
		assert(!schedule.nr_rules);
	else
		assert(fault_schedule_strike(&schedule, schedule.rules[0].period) < NR_FAULTS);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	char *text = strndup((const char *)data, size);
	FILE *file = fmemopen((void *)data, size, "r");

	if (MB_CUR_MAX == 1)
		setlocale(LC_CTYPE, "C.UTF-8");
	assert(text && file && MB_CUR_MAX > 1);
	check_sanitize((const char *)data, size);
	check_port(text);
	check_mounts(file);
	check_flag(&arg_count, text);
	check_flag(&arg_size, text);
	check_flag(&arg_duration, text);
	check_fault(text);
	fclose(file);
	free(text);
	return 0;
}
