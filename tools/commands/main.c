// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include <locale.h>
#include <stdio.h>
#include <strings.h>

#include "tools/commands/commands.h"
#include "tools/service/http.h"
#include "tools/sources/rmmod_watcher.h"
#include "tools/sources/user/elf_parser.h"

#define AS_COMMAND(name, summary) { #name, summary, name##_command },

static const struct command {
	const char *name, *summary;
	int (*run)(int argc, char **argv);
} commands[] = { COMMANDS(AS_COMMAND) };

static void print_usage(FILE *out)
{
	fputs("Usage: rdmascope COMMAND [OPTION...]\n"
	      "Shows which RDMA storage connection is in trouble, where its time goes, and what\n"
	      "failed first.\n\n",
	      out);
	for (size_t i = 0; i < ARRAY_SIZE(commands); i++)
		fprintf(out, "  %-8s %s\n", commands[i].name, commands[i].summary);
	fputs("\n'rdmascope help COMMAND' lists a command's flags.\n", out);
}

static const struct command *command_named(const char *name)
{
	for (size_t i = 0; i < ARRAY_SIZE(commands); i++)
		if (!strcasecmp(name, commands[i].name))
			return &commands[i];
	return NULL;
}

int main(int argc, char **argv)
{
	if (argc && !strcmp(argv[0], ELF_PARSER_NAME))
		elf_parser_main();
	if (argc && !strcmp(argv[0], HTTP_SERVER_NAME))
		http_server_main();
	if (argc && !strcmp(argv[0], RMMOD_WATCHER_NAME))
		rmmod_watcher_main(argv + 1);
	/* The character set alone: numbers are read and written the same way everywhere. */
	setlocale(LC_CTYPE, "");
	/* So that a line of ours is not torn by one of the workload's. */
	setvbuf(stderr, NULL, _IOLBF, BUFSIZ);
	if (argc < 2) {
		print_usage(stderr);
		return EXIT_USAGE;
	}
	if (argc > 2 && !strcasecmp(argv[1], "help") && command_named(argv[2]))
		return command_named(argv[2])->run(2, (char *[]){ argv[2], "--help", NULL });
	if (!strcmp(argv[1], "--help") || !strcmp(argv[1], "-h") || !strcasecmp(argv[1], "help")) {
		print_usage(stdout);
		return EXIT_SUCCESS;
	}
	if (!strcmp(argv[1], "--version"))
		version_exit();
	if (!command_named(argv[1]))
		usage_error("unknown command '%s'; 'rdmascope --help' lists the commands", argv[1]);
	return command_named(argv[1])->run(argc - 1, argv + 1);
}
