// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "tools/sources/source.h"

#include <errno.h>
#include <fnmatch.h>
#include <stdio.h>

#include "tools/cli/text.h"

const uint32_t rpc_client_map_errors[] = { TALLY_KEY(EVENT_sgerr, 0, EIO),
					   TALLY_KEY(EVENT_sgerr, 0, EREMOTEIO),
					   TALLY_KEY(EVENT_maperr, 0, EIO), 0 };

bool source_fail(struct source *source, enum source_state state, const char *cure,
		 const char *reason_format, ...)
{
	struct source_status *status = source->status;
	char reason[sizeof(status->reason)];
	va_list args;

	va_start(args, reason_format);
	vsnprintf(reason, sizeof(reason), reason_format, args);
	va_end(args);
	text_sanitize(status->reason, sizeof(status->reason), reason, sizeof(reason));
	text_sanitize(status->cure, sizeof(status->cure), cure ? cure : "", SIZE_MAX);
	status->state = state;
	return false;
}

/* A connection that has never been up has no device yet, and may be the one that is looked for. */
bool scope_wants_device(const struct scope *scope, const char *device)
{
	return !scope->device_glob || !*device || !fnmatch(scope->device_glob, device, 0);
}
