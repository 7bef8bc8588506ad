// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "tools/commands/commands.h"

#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "tools/base/files.h"
#include "tools/base/memory.h"
#include "tools/base/text.h"

#define LIBRARY "librdmascope-verbs.so"

/* Beside us, as in the build tree; or where we were installed. The caller frees it. */
static char *find_library(void)
{
	static const char *const folders[] = { ".", "../lib/rdmascope" };
	char *self = realpath("/proc/self/exe", NULL), *found = NULL;

	if (self)
		*strrchr(self, '/') = '\0';
	for (size_t i = 0; self && !found && i < ARRAY_SIZE(folders); i++)
		found = realpath(path_of("%s/%s/" LIBRARY, self, folders[i]).text, NULL);
	free(self);
	return found;
}

/* What is there already comes first, and so keeps its say. */
static void append_to_variable(const char *name, const char *item)
{
	const char *old = getenv(name);
	char *new;

	if (asprintf(&new, "%s%s%s", old ? old : "", old && *old ? ":" : "", item) < 0)
		new = NULL;
	setenv(name, must(new), 1);
	free(new);
}

void preload_verbs_library(void)
{
	char *library = find_library();

	if (!library) {
		complain("verbs will not be traced: " LIBRARY
			 " is neither beside rdmascope, nor in "
			 "../lib/rdmascope from there");
	} else if (strpbrk(library, " :")) {
		complain(
			"verbs will not be traced: LD_PRELOAD cannot hold the space or colon in %s",
			library);
	} else {
		append_to_variable("LD_PRELOAD", library);
		/* Or a program that was built with AddressSanitizer would refuse to start. */
		append_to_variable("ASAN_OPTIONS", "verify_asan_link_order=0");
	}
	free(library);
}
