/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Reads recordings into a fleet, on as many threads as there are CPUs. */
#pragma once

#include "tools/model/fleet/fleet.h"
#include "tools/recording/redact.h"

/*
 * Adds a history for each folder, of which the same one may be named twice. It reads the period of
 * --from and --to, unless it @is_whole. Complains, and returns false, if one cannot be read.
 */
bool histories_read(struct fleet *fleet, char *const *folders, size_t count,
		    struct redactor *redactor, bool is_whole);
