// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* We do not link with libibverbs, since each child of `run` loads us, and few have a use for it. */
#include "symbols.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <limits.h>
#include <link.h>
#include <stdio.h>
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

static void *const ours[NR_SYMBOLS] = { INTERPOSED(AS_OURS) };

/*
 * A loaded object, and the question that finds it: by an address, or else by its place in the order
 * of loading.
 */
struct object {
	const void *address;
	int place, nr_seen;
	char path[PATH_MAX];
};

static bool holds(const struct dl_phdr_info *info, const void *address)
{
	for (const ElfW(Phdr) *it = info->dlpi_phdr; it < info->dlpi_phdr + info->dlpi_phnum; it++)
		if (it->p_type == PT_LOAD &&
		    (uintptr_t)address - info->dlpi_addr - it->p_vaddr < it->p_memsz)
			return true;
	return false;
}

static int match_object(struct dl_phdr_info *info, size_t size, void *wanted)
{
	struct object *object = wanted;
	int place = object->nr_seen++;

	if (object->address ? !holds(info, object->address) : place != object->place)
		return false;
	object->place = place;
	snprintf(object->path, sizeof(object->path), "%s", info->dlpi_name);
	return true;
}

/* dladdr() would search the object's whole table of symbols. */
static bool find_object(struct object *object, const void *address, int place)
{
	object->address = address;
	object->place = place;
	object->nr_seen = 0;
	return dl_iterate_phdr(match_object, object);
}

static int place_of(const void *address)
{
	struct object object;

	return find_object(&object, address, 0) ? object.place : INT_MAX;
}

/* A lookup that fails must leave the program no error to find. */
static void *look_up(void *handle, enum symbol symbol)
{
	void *found = real_dlvsym()(handle, names[symbol], VERBS_VERSION);

	if (!found)
		dlerror();
	return found == ours[symbol] ? NULL : found;
}

/* In @object and the libraries that it needs. The program itself has no path. */
static void *look_up_from(const struct object *object, enum symbol symbol)
{
	void *handle =
		strchr(object->path, '/') ? dlopen(object->path, RTLD_LAZY | RTLD_NOLOAD) : NULL;
	void *found = handle ? look_up(handle, symbol) : NULL;

	if (handle)
		dlclose(handle);
	return found;
}

/*
 * The dynamic linker binds a reference to the global scope as it was when the object was loaded,
 * and failing that to the object's own libraries. After a tail call the return address lies in some
 * other object, which is why the provider is asked first.
 */
void *real_symbol(enum symbol symbol, const struct origin *origin)
{
	void *global = look_up(RTLD_NEXT, symbol), *found = NULL;
	struct object object;

	for (size_t i = 0; !found && i < sizeof(origin->addresses) / sizeof(void *); i++)
		if (origin->addresses[i] && find_object(&object, origin->addresses[i], 0))
			found = look_up_from(&object, symbol);
	if (global && (!found || place_of(global) < object.place))
		return global;
	for (int place = 0; !found && find_object(&object, NULL, place); place++)
		found = look_up_from(&object, symbol);
	return found;
}

/*
 * Only for the very function that we would call. Otherwise we would mix two copies, or a tracer
 * behind us could call us back for ever.
 */
__attribute__((noinline)) static void *ours_for(void *handle, enum symbol symbol,
						const void *caller)
{
	void *real = real_symbol(symbol, &(struct origin){ { caller } });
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
				return ours_for(handle, symbol, __builtin_return_address(0));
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
