// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "tools/sources/unloading.h"

#include <stdio.h>
#include <sys/socket.h>
#include <unistd.h>

#include "tools/base/files.h"
#include "tools/base/memory.h"
#include "tools/sources/kernel_source.h"

#define LONGEST_PAUSE_NS (60 * NS_PER_S)

/* The kernel frees a program, and its hold, after a grace period. */
#define RELEASE_NS (2 * NS_PER_S)
#define RELEASE_POLL_US 20000

#define for_each_running_source(it, unloading)                                                 \
	for (struct source *it = (unloading)->sources; it < (unloading)->sources + NR_SOURCES; \
	     it++)                                                                             \
		if (kernel_source_is_running(it))

static struct path module_file(const struct unloading *unloading, const char *module,
			       const char *name)
{
	return path_of("%s/module/%s/%s", unloading->sources->scope->sysfs, module, name);
}

static const char *extra_module(const struct source *source, int index)
{
	return source->level->extra_module ? source->level->extra_module(source, index) : NULL;
}

/* Returns false if there is nothing to watch. */
static bool start_watcher(const struct unloading *unloading, struct child *watcher)
{
	char *argv[1 + NR_SOURCES * (MAX_MODULES + 1) + MAX_EXTRA_MODULES + 1] = {
		RMMOD_WATCHER_NAME
	};
	size_t count = 1;
	bool has_modules;

	for_each_running_source(source, unloading) {
		const char *module;

		for (int i = 0; (module = kernel_source_module(source, i)); i++)
			argv[count++] = must(strdup(module_file(unloading, module, "refcnt").text));
		for (int i = 0; (module = extra_module(source, i)); i++)
			argv[count++] = must(strdup(module_file(unloading, module, "refcnt").text));
	}
	has_modules = count > 1;
	if (has_modules)
		child_start(watcher, argv);
	while (--count)
		free(argv[count]);
	return has_modules;
}

/* The old watcher goes only when the new one has begun, so that no attempt slips between them. */
void unloading_watch(struct unloading *unloading)
{
	struct child watcher = {};
	struct unload_attempt first;

	if (!unloading->is_stale)
		return;
	unloading->is_stale = false;
	if (start_watcher(unloading, &watcher) &&
	    (!watcher.pid || recv(watcher.socket, &first, sizeof(first), 0) <= 0)) {
		child_stop(&watcher);
		for_each_running_source(source, unloading)
			if (!*source->status->reason)
				source_fail(source->status, SOURCE_UP, "stop rdmascope first",
					    "its modules cannot be unloaded, since fanotify is "
					    "refused");
	}
	child_stop(&unloading->watcher);
	unloading->watcher = watcher;
}

void unloading_close(struct unloading *unloading)
{
	child_stop(&unloading->watcher);
}

int unloading_fd(const struct unloading *unloading)
{
	return unloading->watcher.pid ? unloading->watcher.socket : -1;
}

bool unloading_is_wanted(struct unloading *unloading)
{
	ssize_t size = unloading->watcher.pid ? recv(unloading->watcher.socket, &unloading->attempt,
						     sizeof(unloading->attempt), MSG_DONTWAIT)
					      : -1;

	if (!size) {
		child_stop(&unloading->watcher);
		unloading->is_stale = true;
	}
	return size > 0;
}

static bool holds(const struct source *source, const char *wanted)
{
	const char *module;

	for (int i = 0; (module = kernel_source_module(source, i)); i++)
		if (!strcmp(module, wanted))
			return true;
	return false;
}

static bool has_connections(const struct source *source)
{
	for_each_item(conn, source->sampler->conns)
		if (conn->source == source->status && conn->sample.gauges.nr_instances)
			return true;
	return false;
}

/*
 * Then the attempt would fail without us too, and an outage is no time to stop tracing. A source's
 * first module is its driver. While that is loaded, it needs the others.
 */
static bool is_in_use(const struct unloading *unloading, const char *module)
{
	glob_t found;
	bool is_used = *paths_matching(module_file(unloading, module, "holders/*").text, &found);

	globfree(&found);
	for_each_running_source(source, unloading)
		is_used |= holds(source, module) &&
			   !strcmp(kernel_source_module(source, 0), module) &&
			   has_connections(source);
	return is_used;
}

/* From procfs, since the watcher would hold up our own open() of `refcnt`. */
static bool is_referenced(const struct unloading *unloading, const char *module)
{
	FILE *modules = fopen(path_of("%s/modules", unloading->sources->scope->procfs).text, "re");
	char name[64], count[16];
	bool is = false;

	while (modules && fscanf(modules, "%63s %*s %15s%*[^\n]", name, count) == 2)
		is |= !strcmp(name, module) && strcmp(count, "0") != 0;
	if (modules)
		fclose(modules);
	return is;
}

static void let_go(struct unloading *unloading, const char *module)
{
	uint64_t deadline_ns = 0;

	for_each_running_source(source, unloading) {
		if (extra_module(source, 0) && source->level->release_extra_module(source, module))
			deadline_ns = now_ns() + RELEASE_NS;
		if (!holds(source, module))
			continue;
		source->level->stop(source);
		source->is_paused = true;
		source_fail(source->status, SOURCE_ABSENT, NULL,
			    "paused, so that module %s can be unloaded", module);
		deadline_ns = now_ns() + RELEASE_NS;
	}
	while (now_ns() < deadline_ns && is_referenced(unloading, module))
		usleep(RELEASE_POLL_US);
}

void unloading_answer(struct unloading *unloading)
{
	if (!is_in_use(unloading, unloading->attempt.module))
		let_go(unloading, unloading->attempt.module);
	unloading->attempt_ns = now_ns();
	send(unloading->watcher.socket, "", 1, MSG_NOSIGNAL);
}

bool unloading_goes_on(const struct unloading *unloading)
{
	return unloading->attempt.pid && now_ns() < unloading->attempt_ns + LONGEST_PAUSE_NS &&
	       !access(path_of("/proc/%d", unloading->attempt.pid).text, F_OK);
}
