/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Ports, for people. */
#pragma once

#include "tools/model/input/port.h"
#include "tools/views/text/page.h"

/* Each port, and beneath it the errors and events that it has counted. */
void ports_print(const struct page *page, const struct ports *ports);

/* At most @height lines, the troubled ports first; none if there are no ports. */
void ports_print_pane(const struct page *page, const struct ports *ports, int height);

/* Is it the fabric? The port's state, and its counters that are moving. */
void port_print_moving(const struct page *page, const struct port *port);
