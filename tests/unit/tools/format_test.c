// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* The format's tables are written by hand, so a new counter or enumerator could be left out. */
#include "tools/recording/format.h"

#include "tests/unit/tools/unit.h"
#include "tools/base/base.h"

// NOLINTBEGIN(misc-no-recursion): no deeper than the tables nest
static void assert_all_named(const struct schema *schema)
{
	size_t count =
		schema->kind == SCHEMA_array ? schema->size / schema->parts->size : schema->count;

	for (size_t i = 0; schema->names && i < count; i++)
		assert_non_null(schema->names[i]);
	if (schema->kind == SCHEMA_array)
		assert_all_named(schema->parts);
	else if (schema->kind == SCHEMA_struct)
		for (const struct schema *field = schema->parts; field->name; field++)
			assert_all_named(field);
}
// NOLINTEND(misc-no-recursion)

static void every_enumerator_has_a_stored_name(void **state)
{
	const struct schema *tables[] = { source_fields,   info_fields,	    gauge_fields,
					  gains_fields,	   incident_fields, conn_state,
					  diagnosis_state, raw_event_fields };

	for (size_t i = 0; i < ARRAY_SIZE(tables); i++)
		assert_all_named(&(struct schema){ .kind = SCHEMA_struct, .parts = tables[i] });
}

static void every_counter_is_stored(void **state)
{
	size_t stored = 0;

	for (const struct schema *field = gains_fields->parts; field->name; field++)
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
