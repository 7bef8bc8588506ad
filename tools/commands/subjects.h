/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Finds what a path lies on, from the mount table and sysfs. It touches no storage that can hang.
 */
#pragma once

#include "tools/diagnosis/health.h"
#include "tools/model/input/scope.h"

/* One for each of @typed. The result is for subjects_free(). */
struct subject *subjects_find(char *const *typed, size_t count, const struct scope *scope);
void subjects_free(struct subject *subjects, size_t count);
