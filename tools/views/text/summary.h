/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#pragma once

#include "tools/model/snapshot.h"
#include "tools/views/text/page.h"

/* What `run` prints at the end. */
void summary_print(const struct page *page, const struct snapshot *snapshot);

/* For a host that has mlx5. It prints nothing for a command that used only the kernel's storage. */
void summary_print_devx(const struct page *page, const struct snapshot *snapshot);
