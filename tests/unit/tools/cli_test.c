// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "unit.h"

#include <errno.h>
#include <math.h>

#include "tools/base/text.h"
#include "tools/base/units.h"
#include "tools/cli/args.h"

static int64_t parsed(const struct arg_type *type, const char *text)
{
	uint64_t value = 0;
	int err = type->parse(&(struct arg){ .value = &value }, text);

	return err ? err : (int64_t)value;
}

static void sizes_are_read_as_people_type_them(void **state)
{
	static const char *const spellings[] = { "65536",  "64k",   "64K",     "64KiB",	  "64kB",
						 "64 KiB", " 64k ", "0x10000", "0.0625M", "+64k" };

	for (size_t i = 0; i < ARRAY_SIZE(spellings); i++)
		assert_int_equal(parsed(&arg_size, spellings[i]), 65536);
	assert_int_equal(parsed(&arg_size, "1MiB"), 1 << 20);
	assert_int_equal(parsed(&arg_size, "1,5k"), 1536);
}

static void durations_are_seconds_unless_they_say_otherwise(void **state)
{
	static const char *const spellings[] = { "0.5",	  ".5",	   "0,5", "0,500",
						 "500ms", "500MS", "0.5s" };

	for (size_t i = 0; i < ARRAY_SIZE(spellings); i++)
		assert_int_equal(parsed(&arg_duration, spellings[i]), 500 * NS_PER_MS);
	assert_int_equal(parsed(&arg_duration, "2m"), 120 * NS_PER_S);
	assert_int_equal(parsed(&arg_duration, "250\u00b5s"), 250 * NS_PER_US);
}

static void counts_are_decimal_even_after_a_zero(void **state)
{
	assert_int_equal(parsed(&arg_count, "010"), 10);
	assert_int_equal(parsed(&arg_count, "100k"), 100000);
	assert_int_equal(parsed(&arg_count, "0X12A"), 298);
}

static void what_is_unclear_is_refused(void **state)
{
	static const char *const texts[] = { "",   "-1",      "1.5",	 "12x", "k",
					     "0x", "100,000", "100.000", "1e3", "1 2" };

	for (size_t i = 0; i < ARRAY_SIZE(texts); i++)
		assert_int_equal(parsed(&arg_count, texts[i]), -EINVAL);
	assert_int_equal(parsed(&arg_duration, "1,500"), -EINVAL);
	assert_int_equal(parsed(&arg_count, "18446744073709551617"), -ERANGE);
	assert_int_equal(parsed(&arg_size, "99999999999999999999G"), -ERANGE);
}

static void assert_sanitized(const char *from, size_t size, const char *expected)
{
	char text[64];

	text_sanitize(text, size, from, SIZE_MAX);
	assert_string_equal(text, expected);
}

static void outside_text_loses_its_powers(void **state)
{
	assert_sanitized("a\033[2J\n", 64, "a\\x1b[2J\\x0a");
	assert_sanitized("\xc2\x9b", 64, "\\xc2\\x9b");
	assert_sanitized("\xff\xc0\xaf", 64, "\\xff\\xc0\\xaf");
	assert_sanitized("\xed\xa0\x80", 64, "\\xed\\xa0\\x80");
	assert_sanitized("\xe2\x82", 64, "\\xe2\\x82");
}

static void printable_text_is_kept_and_cut_between_characters(void **state)
{
	assert_sanitized("/mnt/d\u00e9j\u00e0 \"vu\" \U0001F600", 64,
			 "/mnt/d\u00e9j\u00e0 \"vu\" \U0001F600");
	assert_sanitized("a\u00e9", 3, "a");
}

static void numbers_get_three_digits_and_a_unit(void **state)
{
	assert_string_equal(human_count(0).text, "0");
	assert_string_equal(human_count(0.5).text, "0.5");
	assert_string_equal(human_count(999.6).text, "1.00k");
	assert_string_equal(human_count(NAN).text, "-");
	assert_string_equal(human_bytes(65536).text, "64.0KiB");
	assert_string_equal(human_duration(4.2e9).text, "4.20s");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(sizes_are_read_as_people_type_them),
		cmocka_unit_test(durations_are_seconds_unless_they_say_otherwise),
		cmocka_unit_test(counts_are_decimal_even_after_a_zero),
		cmocka_unit_test(what_is_unclear_is_refused),
		cmocka_unit_test(outside_text_loses_its_powers),
		cmocka_unit_test(printable_text_is_kept_and_cut_between_characters),
		cmocka_unit_test(numbers_get_three_digits_and_a_unit),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
