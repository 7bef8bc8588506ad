/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The lines of a port's sysfs files. These functions take any text, and touch nothing else. */
#pragma once

#include "tools/model/input/port.h"

/* Decimal digits and nothing else: "N/A (no PMA)" is no count. */
bool port_parse_count(const char *text, uint64_t *count);

/* "2.5 Gb/sec (1X SDR)", as bytes a second. 0 if unknown. */
uint64_t port_parse_rate(const char *text);

/* "4: ACTIVE" */
enum port_state port_parse_state(const char *text);

/* "0x12a". 0 if it is no unicast LID. */
uint32_t port_parse_lid(const char *text);
