/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The counters of a RoCE port's netdev: flow control happens there, and not in the RDMA driver. */
#pragma once

#include "tools/model/input/port.h"

/* Reads them at port->read_ns, and gives them @origin. It needs no privilege. */
void ethtool_read(struct port *port, int origin);
