// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* The `qp` source's BPF program cannot read the sources' descriptions, so it has a list of its own.
 */
#include "tools/sources/kernel_source.h"

#include "tests/unit/tools/unit.h"
#include "tools/sources/qp/counters.h"

/* Otherwise each of that source's connections would be listed twice. */
static void qp_leaves_out_the_driver_of_each_kernel_source(void **state)
{
	int checked = 0;

	for (size_t i = 0; i < NR_SOURCES; i++) {
		const char *module = source_types[i]->levels->modules->name;

		if (!module || source_types[i] == &qp_source)
			continue;
		if (qp_module_of(module) == MODULE_uncovered)
			fail_msg("COVERED_MODULES lacks %s", module);
		checked++;
	}
	assert_true(checked > 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(qp_leaves_out_the_driver_of_each_kernel_source),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
