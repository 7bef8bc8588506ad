/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* What the figures do not include. Every view owns up to it. */
#pragma once

#include "tools/model/input/scope.h"
#include "tools/model/snapshot.h"
#include "tools/views/text/page.h"

/* A line for each way in which events were lost. */
void notice_losses(const struct page *page, const struct snapshot *snapshot);

/* A line for each source that has failed or sees only a part. One reason takes one line. */
void notice_sources(const struct page *page, const struct snapshot *snapshot);

/* A line if there is no port, or if there are too many. */
void notice_missing_ports(const struct page *page, const struct ports *ports,
			  const struct scope *scope);

enum outcome { OUTCOME_ok, OUTCOME_off, OUTCOME_failed, OUTCOME_unknown };

/* A line of `check`. @hint may be empty. */
void notice_outcome(const struct page *page, enum outcome outcome, const char *name,
		    const char *text, const char *hint);
/* These name mount points. */
void notice_warnings(const struct page *page, const struct snapshot *snapshot);

void notice_each_source(const struct page *page, const struct snapshot *snapshot);
void notice_devices(const struct page *page, const struct ports *ports);
