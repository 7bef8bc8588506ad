// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * usage: interpreter EXTENSION...
 * Loads each of tests/aids/bundled privately, as Python does, and then uses them all.
 */
#include <dlfcn.h>
#include <err.h>

#include "bundled/bundled.h"

#define CALL(extension, function) ((typeof(&(function)))dlsym(extension, #function))

int main(int argc, char **argv)
{
	void *extensions[argc];

	for (int i = 1; i < argc; i++)
		if (!(extensions[i] = dlopen(argv[i], RTLD_NOW | RTLD_LOCAL)))
			errx(EXIT_FAILURE, "%s", dlerror());
	for (int i = 1; i < argc; i++) {
		struct ibv_context *context = CALL(extensions[i], open_last)();

		if (CALL(extensions[i], use)() || !context ||
		    !CALL(extensions[i], create_last)(context) ||
		    !CALL(extensions[i], create_last)(NULL))
			errx(EXIT_FAILURE, "a call of %s did not reach its own libibverbs",
			     argv[i]);
	}
	return EXIT_SUCCESS;
}
