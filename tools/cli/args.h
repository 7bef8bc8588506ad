/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Command lines, from one table that also yields --help and the error messages. */
#pragma once

#include "tools/base/base.h"

struct arg;

struct arg_type {
	/* Stores @text in arg->value. Returns 0, -ERANGE or -EINVAL. */
	int (*parse)(const struct arg *arg, const char *text);
	/* Formats a limit for the -ERANGE message. */
	int (*format)(char *text, size_t size, uint64_t limit);
	const char *wants; /* completes "--flag wants ..." */
};

struct arg {
	const char *name; /* without dashes; a table ends with NULL */
	const char *meta; /* names the value in --help; NULL for a flag, whose value is a bool */
	const struct arg_type *type;
	void *value;
	const char *help;
	const char *example;	     /* a valid value, for the error message */
	uint64_t min, max;	     /* a max of 0 is no limit */
	const char *const *keywords; /* for arg_keyword; ends with NULL */
};

#define MAX_REPEATS 64

struct text_list {
	const char *items[MAX_REPEATS];
	size_t count;
};

extern const struct arg_type arg_texts;	   /* struct text_list: the flag may be repeated */
extern const struct arg_type arg_text;	   /* const char *; not empty */
extern const struct arg_type arg_keyword;  /* int: its index in keywords; any letter case */
extern const struct arg_type arg_count;	   /* uint64_t: 100000, 100k, 0x12a */
extern const struct arg_type arg_size;	   /* uint64_t bytes: 65536, 64k, 1MiB */
extern const struct arg_type arg_duration; /* uint64_t nanoseconds: 2, 0.5, 500ms */

struct command_line {
	const char *name;     /* "rdmascope top" */
	const char *operands; /* as --help shows them; NULL if there are none */
	const char *summary;
	const char *epilogue;
	const struct arg *tables[8];
	void (*refuse)(const char *why); /* optional: reports wrong usage, and exits */
};

/* Returns the index of the first operand. Exits after --help, --version or wrong usage. */
int args_parse(const struct command_line *line, int argc, char **argv);

/* For flags that may also follow the operands. Moves those to argv[1] on, and counts them. */
size_t args_parse_operands(const struct command_line *line, int argc, char **argv);

/* Prints one line and exits with EXIT_USAGE, unless the command line has its own way. */
_Noreturn void usage_error(const char *format, ...) PRINTF_LIKE(1);

_Noreturn void version_exit(void);
