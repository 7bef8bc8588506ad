// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "tools/model/input/status.h"

#include <stdio.h>

#include "tools/base/text.h"

bool source_fail(struct source_status *status, enum source_state state, const char *hint,
		 const char *reason_format, ...)
{
	char reason[sizeof(status->reason)];
	va_list args;

	va_start(args, reason_format);
	vsnprintf(reason, sizeof(reason), reason_format, args);
	va_end(args);
	text_sanitize(status->reason, sizeof(status->reason), reason, sizeof(reason));
	text_sanitize(status->hint, sizeof(status->hint), hint ? hint : "", SIZE_MAX);
	status->state = state;
	return false;
}
