/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Numbers for people: three digits and a unit, in ASCII. NAN, which means unknown, is "-". */
#pragma once

#include "tools/base/base.h"

/* Returned by value, so that several can stand in one printf(). */
#define DIGITS_SIZE 24

struct human {
	char text[24];
};

struct human human_count(double count); /* 999, 12.3k, 4.56M */
struct human human_bytes(double bytes); /* 512B, 64.0KiB, 1.50GiB */
struct human human_duration(double ns); /* 850ns, 12.3us, 4.56ms, 2.00s, 1.50h */

/* For machines: exact, and the same in every locale. */
char *format_digits(char text[static DIGITS_SIZE], uint64_t count); /* returns the end of @text */
char *format_seconds(char text[static 32], uint64_t ns);	    /* returns @text */
