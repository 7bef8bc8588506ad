/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* This host's sources, the snapshot that they keep up to date, and the recording of --record. */
#pragma once

#include "tools/cli/args.h"
#include "tools/model/snapshot.h"
#include "tools/sources/monitor.h"

struct live {
	struct snapshot snapshot;
	struct monitor monitor;
	struct recorder *recorder; /* or NULL */
	char last_notice[sizeof(((struct snapshot *)0)->notice)];
};

extern const struct arg record_flags[];

/* Ends with a usage error if --keep stands alone. */
bool record_is_wanted(void);

/* Set the snapshot's options first. Complains, and returns false, if it cannot ever record. */
bool live_open(struct live *live);
/* Complains when recording has begun to fail, and when it works again. */
void live_report_trouble(struct live *live);
/* Complains, and returns false, if the end of the recording was not written. */
bool live_close(struct live *live);
