// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* The format's tables are written by hand, so a new counter or enumerator could be left out. */
#include "tools/recording/format.h"

#include "tests/unit/tools/unit.h"
#include "tools/base/base.h"

// NOLINTBEGIN(misc-no-recursion): no deeper than the tables nest
static void assert_all_named(const struct shape *shape)
{
	size_t count = shape->kind == SHAPE_array ? shape->size / shape->parts->size : shape->count;

	for (size_t i = 0; shape->names && i < count; i++)
		assert_non_null(shape->names[i]);
	if (shape->kind == SHAPE_array)
		assert_all_named(shape->parts);
	else if (shape->kind == SHAPE_struct)
		for (const struct shape *field = shape->parts; field->name; field++)
			assert_all_named(field);
}
// NOLINTEND(misc-no-recursion)

static void every_enumerator_has_a_stored_name(void **state)
{
	const struct shape *tables[] = { source_fields, row_fields, row_state, report_fields };

	for (size_t i = 0; i < ARRAY_SIZE(tables); i++)
		assert_all_named(&(struct shape){ .kind = SHAPE_struct, .parts = tables[i] });
}

static void every_counter_is_stored(void **state)
{
	const struct shape *gains = row_fields;
	size_t stored = 0;

	while (strcmp(gains->name, "gains") != 0)
		gains++;
	for (const struct shape *field = gains->parts; field->name; field++)
		stored += field->size;
	assert_int_equal(stored, sizeof(struct counters));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(every_enumerator_has_a_stored_name),
		cmocka_unit_test(every_counter_is_stored),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
