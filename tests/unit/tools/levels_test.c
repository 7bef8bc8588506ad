// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* A source falls back to a lower level, and returns to the first once its module allows. */
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "tests/unit/tools/unit.h"
#include "tools/base/files.h"
#include "tools/sources/source.h"

static char sysfs[] = "/tmp/levels_test.XXXXXX";
static const char *const folders[] = { "module", "module/driver", "kernel", "kernel/btf" };
static const char *const files[] = { "module/driver/initstate", "module/driver/earlier",
				     "kernel/btf/driver" };

static struct path in_sysfs(const char *name)
{
	return path_of("%s/%s", sysfs, name);
}

static void write_file(const char *name, const char *text)
{
	FILE *file = fopen(in_sysfs(name).text, "we");

	assert_non_null(file);
	fputs(text, file);
	fclose(file);
}

/* The earlier file stays, since only sysfs is sure not to use its inode's number again. */
static void load_module(const char *state)
{
	rename(in_sysfs("module/driver/initstate").text, in_sysfs("module/driver/earlier").text);
	write_file("module/driver/initstate", state);
	write_file("kernel/btf/driver", "");
}

static void do_nothing(void)
{
}

static void finish_loading(void)
{
	write_file("module/driver/initstate", "live");
}

static void load_again(void)
{
	load_module("live");
}

static void (*during_first_level)(void);

static bool fail_to_start(struct source *source)
{
	during_first_level();
	return source_fail(source->status, SOURCE_FAILED, NULL, "it has failed");
}

static bool start(struct source *source)
{
	return true;
}

static void stop(struct source *source)
{
}

static const struct source_type type = {
	.levels[0] = { .start = fail_to_start, .stop = stop, .modules = { { "driver" } } },
	.levels[1] = { .level = LEVEL_counters, .lacks = "events", .start = start, .stop = stop },
};

static bool can_deepen_after(const char *state, void (*meanwhile)(void))
{
	struct sampler sampler = { .nr_sources = 1 };
	const struct scope scope = { .sysfs = sysfs };
	struct source source = { &type, type.levels, &scope, &sampler, sampler.sources };

	load_module(state);
	during_first_level = meanwhile;
	assert_true(source_start(&source));
	assert_int_equal(source.status->level, LEVEL_counters);
	return source_can_deepen(&source);
}

static void the_same_module_is_not_tried_twice(void **state)
{
	assert_false(can_deepen_after("live", do_nothing));
}

static void nor_is_one_that_is_still_coming(void **state)
{
	assert_false(can_deepen_after("coming", do_nothing));
}

static void one_that_has_come_during_the_attempt_is_tried(void **state)
{
	assert_true(can_deepen_after("coming", finish_loading));
}

static void and_so_is_one_that_was_replaced_during_the_attempt(void **state)
{
	assert_true(can_deepen_after("live", load_again));
}

static int make_sysfs(void **state)
{
	bool has_failed = !mkdtemp(sysfs);

	for (size_t i = 0; i < ARRAY_SIZE(folders); i++)
		has_failed |= mkdir(in_sysfs(folders[i]).text, 0700) != 0;
	return has_failed;
}

static int remove_sysfs(void **state)
{
	for (size_t i = 0; i < ARRAY_SIZE(files); i++)
		unlink(in_sysfs(files[i]).text);
	for (size_t i = ARRAY_SIZE(folders); i--;)
		rmdir(in_sysfs(folders[i]).text);
	return rmdir(sysfs);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_same_module_is_not_tried_twice),
		cmocka_unit_test(nor_is_one_that_is_still_coming),
		cmocka_unit_test(one_that_has_come_during_the_attempt_is_tried),
		cmocka_unit_test(and_so_is_one_that_was_replaced_during_the_attempt),
	};

	return cmocka_run_group_tests(tests, make_sysfs, remove_sysfs);
}
