// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* The hooks in a driver that has no BTF, or on a kernel without fentry. */
#define HAS_NO_BTF
#include "bpf/qp/driver.bpf.h"
