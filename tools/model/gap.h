/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Where a recording does not go on from what came before. */
#pragma once

#include "tools/base/base.h"

struct gap {
	/* Unix time. The first is 0 at the start of a recording, and the second at its end. */
	uint64_t from_ns, to_ns;
	bool is_damage;
	bool broke_off; /* the writer had no chance to end it, as when the host loses its power */
	char why[192];
};
