/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#pragma once

#include <stdio.h>

/* Escapes it for an element or an attribute. The marks of STYLES_MARKED become spans. */
void html_put_text(FILE *out, const char *text);
