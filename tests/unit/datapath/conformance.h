/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#pragma once

#include "tests/unit/datapath/fabric_rig.h"

#define LISTENING_TEST(test) \
	cmocka_unit_test_setup_teardown(test, fabric_rig_listening, fabric_rig_free)
#define CONNECTED_TEST(test) \
	cmocka_unit_test_setup_teardown(test, fabric_rig_connected, fabric_rig_free)

/* Returns how many failed. */
int run_region_tests(void);
