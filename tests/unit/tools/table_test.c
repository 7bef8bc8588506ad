// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "unit.h"

#include "tools/views/text/table.h"

static void name(const void *item, struct text_buf *cell)
{
	APPEND(*cell, "192.0.2.1:4420<-192.0.2.1/nqn.2014-08.org.nvmexpress:uuid:ad764310");
}

static void target(const void *item, struct text_buf *cell)
{
	APPEND(*cell, "/dev/nvme0n1");
}

static struct table fitted_to(int width)
{
	static const struct column columns[] = {
		{ .heading = "NAME", .width = 20, .text = name },
		{ .heading = "TARGET", .rank = 2, .width = 10, .text = target },
		{},
	};
	static const void *const items[1];
	static struct page page;
	struct table table = { &page, columns };

	page.width = width;
	table_fit(&table, items, 1);
	return table;
}

static void a_long_name_takes_no_room_from_a_short_target(void **state)
{
	assert_int_equal(fitted_to(60).widths[0], 47);
	assert_int_equal(fitted_to(60).widths[1], 12);
}

static void both_are_cut_where_there_is_no_more_room(void **state)
{
	assert_int_equal(fitted_to(31).widths[0], 20);
	assert_int_equal(fitted_to(31).widths[1], 10);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_long_name_takes_no_room_from_a_short_target),
		cmocka_unit_test(both_are_cut_where_there_is_no_more_room),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
