/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* `check --verify`: compares our totals with the kernel's and the adapters' own counters. */
#pragma once

#include "tools/commands/live.h"
#include "tools/views/text/page.h"

/* Neither prints the name of a host, a device or a target, nor an address. */
void verify_print_versions(const struct page *page);
/* Watches the host's own traffic for that long. Returns false if something disagrees. */
bool verify_totals(const struct page *page, struct live *live, uint64_t duration_ns);
