/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* For the targets whose input is the lines of a recording. This also brings their mutator. */
#pragma once

#include "tools/views/top/top.h"

void show_in_every_view(struct top *top, const struct page *page);

/* Closes and frees @draft. */
void assert_is_text(struct draft *draft);
