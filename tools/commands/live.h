/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* This host's sources, the snapshot that they keep up to date, and the recording of --record. */
#pragma once

#include "tools/cli/args.h"
#include "tools/model/snapshot.h"
#include "tools/sources/monitor.h"

struct live {
	struct snapshot snapshot;
	struct monitor monitor;
	/* The service sets these two. */
	const char *socket; /* or NULL */
	bool resumes;
	/* Each of these may be NULL. */
	struct recorder *recorder;
	struct server *server;
	struct previous_run *previous_run;
	char last_notice[sizeof(((struct snapshot *)0)->notice)];
};

extern const struct arg record_flags[];

/* Ends with a usage error if --keep stands alone. */
bool record_is_wanted(void);

/* Set the snapshot's options first. Complains, and returns false, if it cannot serve or ever
 * record. */
bool live_open(struct live *live);
/* For the socket's clients alone. The recording has its gains in the next ordinary refresh. */
void live_refresh_for_clients(struct live *live, void (*refresh)(struct monitor *monitor));
/* Complains when recording has begun to fail, and when it works again. */
void live_report_trouble(struct live *live);
/* Complains, and returns false, if the end of the recording was not written. */
bool live_close(struct live *live);
