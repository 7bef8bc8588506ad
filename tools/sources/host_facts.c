// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "tools/sources/host_facts.h"

#include <sys/utsname.h>
#include <unistd.h>

#include "tools/base/files.h"
#include "tools/base/text.h"
#include "tools/ports/sysfs.h"
#include "tools/sources/mount_points.h"
#include "tools/sources/source.h"

#define MAX_MOUNTS 64

static void add_file(struct host *host, const char *subject, const char *name, const char *path)
{
	char value[256] = "";

	file_read_line(path, value, sizeof(value));
	host_add(host, subject, name, value);
}

/* The kernel's own modules mostly have no version, and a vendor's do. */
static void add_module(struct host *host, const char *sysfs, const char *module)
{
	add_file(host, module, "version", path_of("%s/module/%s/version", sysfs, module).text);
	add_file(host, module, "taint", path_of("%s/module/%s/taint", sysfs, module).text);
}

static void add_modules_of_sources(struct host *host, const char *sysfs)
{
	for (size_t i = 0; i < NR_SOURCES; i++) {
		const struct kernel_module *modules = source_types[i]->levels->modules;

		for (int index = 0; index < MAX_MODULES && modules[index].name; index++)
			add_module(host, sysfs, modules[index].name);
	}
}

struct reading {
	struct host *host;
	const char *sysfs;
};

static void add_device(const char *device, void *arg)
{
	const struct reading *reading = arg;
	struct host *host = reading->host;
	struct path path = path_of("%s/class/infiniband/%s", reading->sysfs, device);
	const char *folder = path.text;
	struct path driver = sysfs_driver_of(reading->sysfs, device);

	host_add(host, device, "driver", driver.text);
	if (*driver.text)
		add_module(host, reading->sysfs, driver.text);
	add_file(host, device, "firmware", path_of("%s/fw_ver", folder).text);
	add_file(host, device, "model", path_of("%s/hca_type", folder).text);
	add_file(host, device, "board", path_of("%s/board_id", folder).text);
}

static void add_mounts(struct host *host, const char *procfs)
{
	struct mount_point *points =
		mount_points_seen_by(procfs, viewer_of_host(procfs), MOUNTS_of_nfs);
	int left = MAX_MOUNTS;

	for (const struct mount_point *point = points; point && left; point = point->next, left--) {
		host_add(host, point->path, "export", point->source);
		host_add(host, point->path, "options", point->options);
	}
	mount_points_free(points);
}

void host_read_boot_id(struct host *host, const struct scope *scope)
{
	file_read_line(path_of("%s/sys/kernel/random/boot_id", scope->procfs).text, host->boot_id,
		       sizeof(host->boot_id));
}

void host_read(struct host *host, const struct scope *scope)
{
	struct utsname system;

	uname(&system);
	text_sanitize(host->name, sizeof(host->name), system.nodename, sizeof(system.nodename));
	host_read_boot_id(host, scope);
	host_add(host, "", "kernel",
		 path_of("%s %s %s", system.release, system.version, system.machine).text);
	host_add(host, "", "rdmascope", RDMASCOPE_VERSION);
	add_modules_of_sources(host, scope->sysfs);
	sysfs_list_devices(scope, add_device, &(struct reading){ host, scope->sysfs });
	add_mounts(host, scope->procfs);
}
