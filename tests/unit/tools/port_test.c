// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include <math.h>

#include "tools/model/port.h"
#include "tools/model/port_drivers.h"
#include "tools/model/port_lookup.h"
#include "unit.h"

#define FAILS UINT64_MAX

static struct ports ports;

static void check_list(const char *driver, const char *const *names, enum counter_kind kind)
{
	for (const char *const *name = names; name && *name; name++) {
		const struct counter_type *found = driver_counter_find(*name);
		const struct counter_type *standard = counter_type_find(*name);

		assert_non_null(found);
		if (found->kind != kind || (standard && standard->kind != kind))
			fail_msg("%s of %s is also listed in another class", *name, driver);
		if (found->scale && found->is_part != (names[1] != NULL))
			fail_msg("%s of %s is listed as a total and as a part", *name, driver);
	}
}

static void no_name_is_listed_in_two_classes(void **state)
{
	for (const struct port_driver *driver = port_drivers; driver->name; driver++)
		for (enum counter_kind kind = 0; kind <= NOT_A_COUNTER; kind++)
			check_list(driver->name, driver->counters[kind], kind);
}

static void a_numbered_name_is_found_whatever_its_number(void **state)
{
	assert_int_equal(driver_counter_find("RcvHdrOvr159")->kind, COUNTER_ERROR);
	assert_int_equal(driver_counter_find("XmitDscdVl15,32")->kind, COUNTER_ERROR);
	assert_int_equal(driver_counter_find("TxFlitVL0")->kind, COUNTER_TRAFFIC);
	assert_null(driver_counter_find("RcvHdrOvr"));
	assert_null(driver_counter_find("ip5OutOctets"));
}

static int add_port(void **state)
{
	return !ports_add(&ports, "irdma0", 1);
}

static int remove_port(void **state)
{
	ports_clear(&ports);
	return 0;
}

static void take(const char *name, uint64_t count)
{
	struct port_counter *counter = port_counter(ports.all, driver_counter_find(name), 0);

	counter->known = false;
	if (count != FAILS)
		port_update(ports.all, counter, count, 0);
}

static struct port_data a_second_later(uint64_t ip4, uint64_t ip6)
{
	ports.all->read_ns += NS_PER_S;
	take("ip4OutOctets", ip4);
	take("ip6OutOctets", ip6);
	return port_data(ports.all, COUNTER_TRANSMIT);
}

static void the_rates_of_parts_add_up(void **state)
{
	assert_true(isnan(a_second_later(9000, 11).rate));
	assert_true(a_second_later(9100, 31).rate == 120);
	assert_false(port_data(ports.all, COUNTER_RECEIVE).known);
}

static void a_part_that_returns_makes_no_leap_in_the_rate(void **state)
{
	a_second_later(9000, 5000);
	assert_false(a_second_later(9100, FAILS).known);
	assert_true(a_second_later(9200, 5040).rate == 120);
}

static void a_part_that_is_reset_gives_no_rate(void **state)
{
	a_second_later(9000, 11);
	assert_true(isnan(a_second_later(9900, 0).rate));
}

static void a_sum_does_not_wrap(void **state)
{
	assert_int_equal(a_second_later(UINT64_MAX - 1, 5).bytes, UINT64_MAX);
}

static void parts_do_not_stand_in_for_a_total_that_has_worked(void **state)
{
	a_second_later(9000, 11);
	take("tx_bytes", 20000);
	assert_int_equal(a_second_later(9000, 11).bytes, 20000);
	take("tx_bytes", FAILS);
	assert_false(a_second_later(9000, 11).known);
}

#define port_test(test) cmocka_unit_test_setup_teardown(test, add_port, remove_port)

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(no_name_is_listed_in_two_classes),
		cmocka_unit_test(a_numbered_name_is_found_whatever_its_number),
		port_test(the_rates_of_parts_add_up),
		port_test(a_part_that_returns_makes_no_leap_in_the_rate),
		port_test(a_part_that_is_reset_gives_no_rate),
		port_test(a_sum_does_not_wrap),
		port_test(parts_do_not_stand_in_for_a_total_that_has_worked),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
