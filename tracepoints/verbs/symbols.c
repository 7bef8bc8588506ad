// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* We do not link with libibverbs, since each child of `run` loads us, and few have a use for it. */
#include "symbols.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <link.h>
#include <string.h>
#include <unistd.h>

#include "tracepoints/elf/probe_sites.h"

#define AS_NAME(name) #name,
#define AS_OURS(name) name,

static const char *const names[NR_SYMBOLS] = { INTERPOSED(AS_NAME) "ibv_query_gid" };

static typeof(&dlvsym) real_dlvsym(void)
{
	static typeof(&dlvsym) _Atomic real;

	if (!real)
		real = dlsym(RTLD_NEXT, "dlvsym");
	return real;
}

/* If it came with dlopen(), it is in no scope that we see. The handle keeps it from going again. */
void *real_symbol(enum symbol symbol)
{
	static void *_Atomic found[NR_SYMBOLS];
	void *library;

	if (found[symbol])
		return found[symbol];
	library = dlopen("libibverbs.so.1", RTLD_LAZY | RTLD_NOLOAD);
	if (!library)
		return NULL;
	found[symbol] = real_dlvsym()(RTLD_NEXT, names[symbol], VERBS_VERSION);
	if (!found[symbol])
		found[symbol] = real_dlvsym()(library, names[symbol], VERBS_VERSION);
	return found[symbol];
}

/* Only for the very function that we would call, or a tracer behind us could call us back for ever.
 */
__attribute__((noinline)) static void *ours_for(void *handle, enum symbol symbol)
{
	static void *const ours[NR_INTERPOSED] = { INTERPOSED(AS_OURS) };
	void *real = real_symbol(symbol);
	void *wanted = real_dlvsym()(handle, names[symbol], VERBS_VERSION);

	return wanted && wanted == real ? ours[symbol] : wanted;
}

/*
 * A program that asks a handle for a function would go past us. For all else this must end in a
 * jump and not a call, which the Makefile sees to: RTLD_NEXT means the object after the caller's.
 */
EXPORTED void *dlvsym(void *restrict handle, const char *restrict name,
		      const char *restrict version)
{
	if (handle != RTLD_NEXT && handle != RTLD_DEFAULT && !strcmp(version, VERBS_VERSION))
		for (int symbol = 0; symbol < NR_INTERPOSED; symbol++)
			if (!strcmp(name, names[symbol]))
				return ours_for(handle, symbol);
	return real_dlvsym()(handle, name, version);
}

static int has_probes(struct dl_phdr_info *object, size_t size, void *our_name)
{
	const char *path = *object->dlpi_name ? object->dlpi_name : "/proc/self/exe";
	int fd = strchr(path, '/') && strcmp(path, our_name) != 0 ? open(path, O_RDONLY | O_CLOEXEC)
								  : -1;
	int sites = fd < 0 ? 0 : probe_sites_count(fd);

	if (fd >= 0)
		close(fd);
	return sites > 0;
}

bool program_traces_itself(void)
{
	Dl_info us;

	return dladdr(names, &us) && dl_iterate_phdr(has_probes, (void *)us.dli_fname);
}
