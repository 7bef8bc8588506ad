// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* The `qp` source at level `full`. */
#include "bpf/qp/qp.bpf.h"
