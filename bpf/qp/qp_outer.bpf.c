// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* The `qp` source at level `outer`. */
#define HAS_NO_BTF
#include "bpf/qp/qp.bpf.h"
