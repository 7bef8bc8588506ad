// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Prints the file in which dlvsym(RTLD_NEXT) finds a verb, which depends on who has called. */
#include <dlfcn.h>
#include <stdio.h>

int main(void)
{
	Dl_info found;

	if (!dladdr(dlvsym(RTLD_NEXT, "ibv_open_device", "IBVERBS_1.1"), &found))
		return 1;
	puts(found.dli_fname);
	return 0;
}
