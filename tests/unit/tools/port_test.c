// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include <math.h>

#include "tools/model/input/port.h"
#include "tools/model/input/port_symptoms.h"
#include "tools/ports/drivers.h"
#include "tools/views/metrics/metrics.h"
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

static void assert_pause(const char *name, enum counter_symptom symptom, bool is_sent, int priority)
{
	struct counter_type type = netdev_counter_type(name);

	assert_int_equal(type.kind, COUNTER_EVENT);
	assert_int_equal(type.symptom, symptom);
	assert_int_equal(type.is_sent, is_sent);
	assert_int_equal(type.priority, priority);
}

static void each_drivers_pauses_have_a_direction_and_a_priority(void **state)
{
	assert_pause("rx_prio3_pause", SYMPTOM_pause_frames, false, 3);
	assert_pause("tx_prio0_pause_duration", SYMPTOM_pause_time, true, 0);
	assert_pause("rx_global_pause_duration", SYMPTOM_pause_time, false, WHOLE_LINK);
	assert_pause("tx_pfc_ena_frames_pri5", SYMPTOM_pause_frames, true, 5);
	assert_pause("pfc_pri4_rx_duration_us", SYMPTOM_pause_time, false, 4);
	assert_pause("rx_pause_frames", SYMPTOM_pause_frames, false, WHOLE_LINK);
	assert_pause("tx_priority_7_xoff.nic", SYMPTOM_pause_frames, true, 7);
	assert_pause("link_xoff_tx.nic", SYMPTOM_pause_frames, true, WHOLE_LINK);
	assert_pause("port.rx_priority_3_xoff_rx", SYMPTOM_pause_frames, false, 3);
	assert_pause("port.link_xoff_tx", SYMPTOM_pause_frames, true, WHOLE_LINK);
}

static void the_bytes_of_a_vendors_own_erdma_are_the_ports(void **state)
{
	assert_int_equal(driver_counter_find("hw_tx_bytes_cnt")->kind, COUNTER_TRANSMIT);
	assert_int_equal(driver_counter_find("hw_rx_bytes_cnt")->kind, COUNTER_RECEIVE);
}

static void of_a_netdevs_other_counters_only_discards_and_errors_count(void **state)
{
	static const char *const errors[] = { "rx_prio3_discards",	 "rx_prio3_buf_discard",
					      "rx_discards_phy",	 "rx_crc_errors_phy",
					      "rx_discard_packets_cos2", "rx_fcs_err_frames",
					      "rx_dropped.nic",		 "mac_remote_faults.nic" };
	static const char *const others[] = { "rx_prio3_bytes",
					      "rx_prio3_pause_transition",
					      "rx_pause_ctrl_phy",
					      "rx_corrected_bits_phy",
					      "rx_pfc_frames",
					      "rx_discard_bytes_cos2",
					      "tx_priority_3_xon.nic",
					      "port.rx_priority_3_xon_2_xoff",
					      "" };

	for (size_t i = 0; i < ARRAY_SIZE(errors); i++)
		assert_int_equal(netdev_counter_type(errors[i]).kind, COUNTER_ERROR);
	for (size_t i = 0; i < ARRAY_SIZE(others); i++)
		assert_int_equal(netdev_counter_type(others[i]).kind, NOT_A_COUNTER);
}

static void pauses_are_exported_by_priority_and_in_seconds(void **state)
{
	struct counter_type time = netdev_counter_type("pfc_pri3_rx_duration_us"),
			    frames = netdev_counter_type("tx_pause_frames");
	struct snapshot snapshot = {};
	struct port *port = ports_add(&snapshot.ports, "hca0", 1);
	size_t size;
	char *text;
	FILE *out = open_memstream(&text, &size);

	port_update(port, port_counter(port, &time, 0), 1500000, 0);
	port_update(port, port_counter(port, &frames, 0), 7, 0);
	metrics_write(out, &snapshot, SAMPLES_PROMETHEUS);
	fclose(out);
	assert_contains(text, "pause_seconds_total{device=\"hca0\",port=\"1\",direction="
			      "\"receive\",priority=\"3\"} 1.5\n");
	assert_contains(text, "pause_frames_total{device=\"hca0\",port=\"1\",direction="
			      "\"transmit\",priority=\"all\"} 7\n");
	free(text);
	snapshot_clear(&snapshot);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(no_name_is_listed_in_two_classes),
		cmocka_unit_test(a_numbered_name_is_found_whatever_its_number),
		cmocka_unit_test(the_bytes_of_a_vendors_own_erdma_are_the_ports),
		port_test(the_rates_of_parts_add_up),
		port_test(a_part_that_returns_makes_no_leap_in_the_rate),
		port_test(a_part_that_is_reset_gives_no_rate),
		port_test(a_sum_does_not_wrap),
		port_test(parts_do_not_stand_in_for_a_total_that_has_worked),
		cmocka_unit_test(each_drivers_pauses_have_a_direction_and_a_priority),
		cmocka_unit_test(of_a_netdevs_other_counters_only_discards_and_errors_count),
		cmocka_unit_test(pauses_are_exported_by_priority_and_in_seconds),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
