// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "tools/cli/args.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "tools/base/text.h"

#define HELP_COLUMN 22

static void (*refuse)(const char *why);

void usage_error(const char *format, ...)
{
	char why[1024];
	va_list args;

	va_start(args, format);
	vsnprintf(why, sizeof(why), format, args);
	va_end(args);
	if (refuse)
		refuse(why);
	complain("%s", why);
	exit(EXIT_USAGE);
}

void version_exit(void)
{
	printf("%s %s\n", program_invocation_short_name, RDMASCOPE_VERSION);
	exit(EXIT_SUCCESS);
}

static void print_flag(const char *name, const char *meta, const char *help)
{
	int width = printf("  --%s %s", name, meta ? meta : "");

	if (width > HELP_COLUMN) {
		putchar('\n');
		width = 0;
	}
	printf("%*s %s\n", HELP_COLUMN - width, "", help);
}

static _Noreturn void help_exit(const struct command_line *line)
{
	printf("Usage: %s [OPTION...]%s%s\n%s\n\n", line->name, line->operands ? " " : "",
	       line->operands ? line->operands : "", line->summary);
	for (size_t i = 0; i < ARRAY_SIZE(line->tables); i++)
		for (const struct arg *arg = line->tables[i]; arg && arg->name; arg++)
			print_flag(arg->name, arg->meta, arg->help);
	print_flag("help", NULL, "print this text");
	print_flag("version", NULL, "print the version");
	if (line->epilogue)
		printf("\n%s\n", line->epilogue);
	exit(EXIT_SUCCESS);
}

/*
 * Whole names only. getopt_long() would take abbreviations, which scripts come to rely on and
 * the next new flag breaks.
 */
static const struct arg *find_flag(const struct command_line *line, const char *word)
{
	size_t length = strcspn(word, "=");

	for (size_t i = 0; i < ARRAY_SIZE(line->tables) && !strncmp(word, "--", 2); i++)
		for (const struct arg *arg = line->tables[i]; arg && arg->name; arg++)
			if (strlen(arg->name) == length - 2 &&
			    !strncmp(arg->name, word + 2, length - 2))
				return arg;
	usage_error("unknown flag '%.*s'; '%s --help' lists the flags", (int)length, word,
		    line->name);
}

static void describe_wanted(const struct arg *arg, int err, char *text, size_t size)
{
	char min[32], max[32];

	text_copy(text, size, arg->type->wants);
	for (const char *const *keyword = arg->keywords; keyword && *keyword; keyword++)
		text_append(text, size, "%s%s", keyword == arg->keywords ? " " : ", ", *keyword);
	if (err != -ERANGE || !arg->type->format)
		return;
	arg->type->format(min, sizeof(min), arg->min);
	arg->type->format(max, sizeof(max), arg->max ? arg->max : INT64_MAX);
	text_append(text, size, " from %s to %s", min, max);
}

static void store_value(const struct arg *arg, const char *text)
{
	int err = text ? arg->type->parse(arg, text) : -EINVAL;
	char wanted[256];

	if (!err)
		return;
	describe_wanted(arg, err, wanted, sizeof(wanted));
	if (text)
		text_append(wanted, sizeof(wanted), ", not '%.64s'", text);
	usage_error("--%s wants %s; for example: --%s %s", arg->name, wanted, arg->name,
		    arg->example);
}

/* Returns how many words it took. */
static int parse_flag(const struct command_line *line, char **words)
{
	const char *equals = strchr(words[0], '=');
	const struct arg *arg;

	if (!strcmp(words[0], "--help") || !strcmp(words[0], "-h"))
		help_exit(line);
	if (!strcmp(words[0], "--version"))
		version_exit();
	arg = find_flag(line, words[0]);
	if (!arg->meta) {
		if (equals)
			usage_error("--%s takes no value; write just --%s", arg->name, arg->name);
		*(bool *)arg->value = true;
		return 1;
	}
	if (equals) {
		store_value(arg, equals + 1);
		return 1;
	}
	store_value(arg, words[1] && strncmp(words[1], "--", 2) != 0 ? words[1] : NULL);
	return 2;
}

int args_parse(const struct command_line *line, int argc, char **argv)
{
	int i = 1;

	refuse = line->refuse;
	while (i < argc && argv[i][0] == '-' && strcmp(argv[i], "--") != 0)
		i += parse_flag(line, &argv[i]);
	if (i < argc && !strcmp(argv[i], "--"))
		i++;
	if (i < argc && !line->operands)
		usage_error("unexpected '%s'; '%s --help' lists the flags", argv[i], line->name);
	return i;
}

size_t args_parse_operands(const struct command_line *line, int argc, char **argv)
{
	char **operands = argv + 1;
	size_t count = 0;

	for (int first; (first = args_parse(line, argc, argv)) < argc; argc -= first, argv += first)
		operands[count++] = argv[first];
	return count;
}
