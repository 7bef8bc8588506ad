// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * On a line of input it opens LIBRARY. On a second it forks and exits, and on a third the child
 * runs the library's main(). Then the child closes the library, and stays until its input ends.
 */
#include <dlfcn.h>
#include <stdio.h>
#include <unistd.h>

static void await_line(void)
{
	for (char byte = 0; byte != '\n';)
		if (read(STDIN_FILENO, &byte, 1) != 1)
			_exit(0);
}

int main(int argc, char **argv)
{
	int (*library_main)(int argc, char **argv);
	void *library;

	await_line();
	library = argc > 1 ? dlopen(argv[1], RTLD_NOW) : NULL;
	library_main = library ? dlsym(library, "main") : NULL;
	if (!library_main) {
		fputs("usage: late_plugin LIBRARY [ARGUMENT...]\n", stderr);
		return 2;
	}
	await_line();
	if (fork())
		return 0;
	await_line();
	library_main(argc - 1, argv + 1);
	dlclose(library);
	for (;;)
		await_line();
}
