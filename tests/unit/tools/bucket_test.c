// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "unit.h"

#include "tools/model/input/counters.h"

static void a_bucket_ends_exactly_at_its_le_label(void **state)
{
	for (int bucket = 0; bucket < NR_BUCKETS - 1; bucket++) {
		assert_int_equal(latency_bucket(bucket_limit_ns(bucket)), bucket);
		assert_int_equal(latency_bucket(bucket_limit_ns(bucket) + 1), bucket + 1);
	}
	assert_int_equal(latency_bucket(0), 0);
	assert_int_equal(latency_bucket(UINT64_MAX), NR_BUCKETS - 1);
}

static void every_duration_lies_within_its_bucket(void **state)
{
	for (uint64_t ns = 1001; ns < 16 * NS_PER_S; ns += ns / 1000) {
		int bucket = (int)latency_bucket(ns);

		assert_in_range(ns, bucket_limit_ns(bucket - 1) + 1, bucket_limit_ns(bucket));
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_bucket_ends_exactly_at_its_le_label),
		cmocka_unit_test(every_duration_lies_within_its_bucket),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
