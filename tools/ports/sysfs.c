// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "tools/ports/sysfs.h"

#include <dirent.h>
#include <errno.h>
#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "tools/base/files.h"
#include "tools/base/text.h"
#include "tools/model/input/port_symptoms.h"
#include "tools/ports/drivers.h"
#include "tools/ports/ethtool.h"
#include "tools/ports/sysfs_text.h"

#define BACKOFF_MIN_NS (60 * NS_PER_S)
#define BACKOFF_MAX_NS (3600 * NS_PER_S)
#define LINK_SETTLES_NS NS_PER_S
#define QUIET_LINK_NS (3600 * NS_PER_S)
#define LINE_SIZE 64

/* Where counters are, the most trusted first. */
enum folder { FOLDER_STANDARD, FOLDER_EXTENDED, FOLDER_DRIVER, NR_FOLDERS };

static const char *const folder_names[NR_FOLDERS] = { "counters", "counters_ext", "hw_counters" };

struct scan {
	const struct scope *scope;
	enum port_needs needs;
	struct ports *before, now;
	/* Where it has got to. */
	char device[sizeof(((struct port *)0)->device)];
	struct port *port;
	enum folder folder;
};

typedef void visitor(struct scan *scan, const char *path, const char *name);

static void visit_entries(struct scan *scan, const char *directory, visitor *visit)
{
	struct dirent **entries;
	int count = scandir(directory, &entries, NULL, versionsort);

	for (int i = 0; i < count; i++) {
		const char *name = entries[i]->d_name;

		if (*name != '.')
			visit(scan, path_of("%s/%s", directory, name).text, name);
		free(entries[i]);
	}
	if (count >= 0)
		free(entries);
}

/*
 * A restricted adapter logs each read that it refuses, so such a file is left alone for longer and
 * longer. Not for ever: it also refuses while its firmware restarts. Leaves @line empty on failure.
 */
static void read_gently(const char *path, struct backoff *backoff, char line[static LINE_SIZE])
{
	int err;

	line[0] = '\0';
	if (now_ns() < backoff->until_ns)
		return;
	err = file_read_line(path, line, LINE_SIZE);
	if (!err || err == -ENOENT) {
		*backoff = (struct backoff){};
		return;
	}
	backoff->length_ns = MIN(MAX(2 * backoff->length_ns, BACKOFF_MIN_NS), BACKOFF_MAX_NS);
	backoff->until_ns = now_ns() + backoff->length_ns;
}

static struct counter_type driver_type_of(const char *name)
{
	const struct counter_type *listed = driver_counter_find(name);
	struct counter_type type = {};

	if (listed)
		type = *listed;
	else
		type.kind = counter_kind_guess(name);
	/* The file's, with its number: the table's may stand for many. */
	type.name = name;
	type.symptom = counter_symptom_of(name);
	return type;
}

static struct counter_type type_of(const char *name, enum folder folder)
{
	const struct counter_type *standard = counter_type_find(name);
	struct counter_type type = { .name = name, .kind = NOT_A_COUNTER };

	if (standard)
		type = *standard;
	else if (folder != FOLDER_EXTENDED) /* the rest there repeats the standard packet counts */
		type = driver_type_of(name);
	/* A driver may borrow a standard name, as rxe does link_downed, but not its width. */
	if (folder == FOLDER_DRIVER)
		type.bits = 0;
	return type;
}

static bool count_the_same(const struct port_counter *a, const struct port_counter *b)
{
	return a->scale ? a->kind == b->kind : !strcmp(a->name, b->name);
}

/* A more trusted one that has ever worked: one failed read must not change what a series counts. */
static struct port_counter *rival_of(const struct port *port, const struct port_counter *counter)
{
	for_each_counter(it, port)
		if (it->origin < counter->origin && it->read_ns && count_the_same(it, counter))
			return it;
	return NULL;
}

static void read_counter(struct scan *scan, const char *path, const char *name)
{
	struct counter_type type = type_of(name, scan->folder);
	struct port_counter *counter, *rival;
	char line[LINE_SIZE];
	uint64_t count;

	if (type.kind == NOT_A_COUNTER ||
	    (type.kind == COUNTER_TRAFFIC && !(scan->needs & PORTS_TRAFFIC)))
		return;
	counter = port_counter(scan->port, &type, scan->folder);
	if (!counter) {
		scan->now.left_out++;
		return;
	}
	rival = rival_of(scan->port, counter);
	/* Older stacks keep the 64-bit data counters apart, and let the standard ones fill up. */
	if (rival && !(rival->saturated && scan->folder == FOLDER_EXTENDED))
		return;
	read_gently(path, &counter->backoff, line);
	/* All ones is what ionic gives for a counter that it cannot decode. */
	if (!port_parse_count(line, &count) || (type.is_part && count == UINT64_MAX))
		return;
	port_update(scan->port, counter, count, type.bits);
	if (rival)
		rival->known = false;
}

/*
 * sysfs names a port's netdev in whichever namespace that is, and ours may have another of that
 * name. On RoCE the first GID ends with the last three bytes of the true one's MAC address.
 */
static bool netdev_is_anothers(const struct scan *scan, const char *directory)
{
	char gid[LINE_SIZE] = "", mac[LINE_SIZE] = "", end[16];

	file_read_line(path_of("%s/gids/0", directory).text, gid, sizeof(gid));
	file_read_line(
		path_of("%s/class/net/%s/address", scan->scope->sysfs, scan->port->netdev).text,
		mac, sizeof(mac));
	if (fnmatch("fe80:*ff:fe??:????", gid, 0) || fnmatch("??:??:??:??:??:??", mac, 0))
		return false;
	text_format(end, sizeof(end), "%.5s%.2s", mac + strlen("00:00:00:"), strrchr(mac, ':') + 1);
	return strcmp(gid + strlen(gid) - strlen(end), end) != 0;
}

static void read_counters(struct scan *scan, const char *directory)
{
	scan->port->read_ns = now_ns();
	for_each_counter(counter, scan->port)
		counter->known = false;
	for (scan->folder = 0; scan->folder < NR_FOLDERS; scan->folder++)
		visit_entries(scan, path_of("%s/%s", directory, folder_names[scan->folder]).text,
			      read_counter);
	/* A made-up sysfs may name a netdev that this host has too. */
	if (*scan->port->netdev && !strcmp(scan->scope->sysfs, "/sys") &&
	    !netdev_is_anothers(scan, directory))
		ethtool_read(scan->port, NR_FOLDERS);
}

static void read_text(const char *path, char *text, size_t size)
{
	char line[LINE_SIZE] = "";

	file_read_line(path, line, sizeof(line));
	if (*line)
		text_sanitize(text, size, line, sizeof(line));
}

/*
 * The first GID is that of the netdev itself, and not of a VLAN on it. A port that is down may have
 * none.
 */
static void read_netdev(struct port *port, const char *directory)
{
	read_text(path_of("%s/gid_attrs/ndevs/0", directory).text, port->netdev,
		  sizeof(port->netdev));
}

static void read_identity(struct port *port, const char *directory)
{
	char device[PATH_MAX] = "";

	if (*port->guid)
		return;
	read_text(path_of("%s/../../node_guid", directory).text, port->guid, sizeof(port->guid));
	if (!port->guid[strspn(port->guid, "0:")])
		port->guid[0] = '\0'; /* virtual functions that were given none */
	if (readlink(path_of("%s/../../device", directory).text, device, sizeof(device) - 1) > 0 &&
	    !fnmatch("*:??:??.?", basename(device), 0))
		text_sanitize(port->pci, sizeof(port->pci), basename(device), SIZE_MAX);
}

/* What changes only when the state does. */
static void read_link(struct port *port, const char *directory)
{
	char line[LINE_SIZE];

	read_gently(path_of("%s/link_layer", directory).text, &(struct backoff){}, line);
	text_sanitize(port->link_layer, sizeof(port->link_layer), line, sizeof(line));
	read_gently(path_of("%s/lid", directory).text, &(struct backoff){}, line);
	port->lid = port_parse_lid(line);
	/* A port without a link may have refused to give a rate. */
	port->rate_backoff = (struct backoff){};
}

static void read_state(struct port *port, const char *directory)
{
	enum port_state before = port->state;
	char line[LINE_SIZE];
	const char *space;

	read_gently(path_of("%s/state", directory).text, &port->state_backoff, line);
	port->state = port_parse_state(line);
	if (before == PORT_UNKNOWN || port->state != before)
		read_link(port, directory);
	line[0] = '\0';
	if (port->state != PORT_ACTIVE)
		read_gently(path_of("%s/phys_state", directory).text, &port->physical_backoff,
			    line);
	space = strchr(line, ' ');
	text_sanitize(port->physical_state, sizeof(port->physical_state), space ? space + 1 : "",
		      SIZE_MAX);
}

static void read_rate(struct port *port, const char *directory)
{
	char line[LINE_SIZE];

	read_gently(path_of("%s/rate", directory).text, &port->rate_backoff, line);
	port->rate = port_parse_rate(line);
}

/* A port that has never had a link has no GID, but its PCI function has the netdev all the same. */
static struct path netdev_folder(const struct scan *scan, const char *directory)
{
	struct path folder = path_of("%s/class/net/%s", scan->scope->sysfs, scan->port->netdev);
	glob_t found;
	char **own;

	if (*scan->port->netdev)
		return netdev_is_anothers(scan, directory) ? path_of("%s", "") : folder;
	own = paths_matching(path_of("%s/../../device/net/*", directory).text, &found);
	folder = path_of("%s", *own && !strcmp(scan->port->link_layer, "Ethernet") ? *own : "");
	globfree(&found);
	return folder;
}

/*
 * Many RoCE drivers ask the netdev for its speed whenever `state`, `phys_state` or `rate` is read,
 * and the kernel logs a line each time that there is none. Such a port follows its netdev, so we
 * read it only when that has changed, once more after it has settled, and seldom otherwise.
 */
static bool link_is_due(const struct scan *scan, const char *directory)
{
	struct link_watch *watch = &scan->port->link_watch;
	struct path netdev = netdev_folder(scan, directory);
	char changes[24] = "", flags[24] = "", seen[sizeof(watch->seen)], speed[24] = "";
	uint64_t now = now_ns();
	bool has_changed;

	if (!*netdev.text ||
	    file_read_line(path_of("%s/flags", netdev.text).text, flags, sizeof(flags)))
		return true;
	file_read_line(path_of("%s/carrier_changes", netdev.text).text, changes, sizeof(changes));
	text_format(seen, sizeof(seen), "%s %s", flags, changes);
	has_changed = strcmp(seen, watch->seen) != 0;
	if (!has_changed && now < watch->due_ns)
		return watch->has_speed;
	text_copy(watch->seen, sizeof(watch->seen), seen);
	file_read_line(path_of("%s/speed", netdev.text).text, speed, sizeof(speed));
	watch->has_speed = strtol(speed, NULL, 10) > 0;
	watch->due_ns = now + (has_changed ? LINK_SETTLES_NS : QUIET_LINK_NS);
	return true;
}

/* Takes over what the last scan knew of it. */
static void inherit(struct port *port, const struct ports *before)
{
	struct port *old = ports_find(before, port->device, port->number);

	if (old) {
		*port = *old;
		old->counters = NULL;
	}
}

static void read_port(struct scan *scan, const char *path, const char *name)
{
	enum port_state before;
	uint64_t number;

	if (!port_parse_count(name, &number) || number > UINT32_MAX ||
	    ports_find(&scan->now, scan->device, number))
		return;
	scan->port = ports_add(&scan->now, scan->device, number);
	if (!scan->port) {
		scan->now.left_out++;
		return;
	}
	inherit(scan->port, scan->before);
	if (scan->needs == PORTS_UNWANTED)
		return;
	before = scan->port->state;
	read_netdev(scan->port, path);
	if (link_is_due(scan, path)) {
		read_state(scan->port, path);
		if (scan->needs & PORTS_COUNTERS)
			read_rate(scan->port, path);
	}
	if (scan->needs & PORTS_COUNTERS) {
		read_identity(scan->port, path);
		read_counters(scan, path);
	}
	port_set_state(scan->port, before, scan->port->read_ns);
}

void sysfs_read_device(struct ports *ports, const struct scope *scope, const char *name,
		       enum port_needs needs)
{
	struct scan scan = { scope, needs, ports };

	text_sanitize(scan.device, sizeof(scan.device), name, SIZE_MAX);
	visit_entries(&scan, path_of("%s/class/infiniband/%s/ports", scope->sysfs, name).text,
		      read_port);
	ports_clear(ports);
	*ports = scan.now;
}

/* The simulator ibsim provides its devices by way of scandir(), which glob() does not call. */
void sysfs_list_devices(const struct scope *scope, void (*visit)(const char *name, void *arg),
			void *arg)
{
	struct dirent **entries = NULL;
	int count = scandir(path_of("%s/class/infiniband", scope->sysfs).text, &entries, NULL,
			    versionsort);

	for (int i = 0; i < count; i++) {
		if (*entries[i]->d_name != '.' && scope_wants_device(scope, entries[i]->d_name))
			visit(entries[i]->d_name, arg);
		free(entries[i]);
	}
	free(entries);
}

struct path sysfs_driver_of(const char *sysfs, const char *device)
{
	char driver[PATH_MAX] = "";

	if (readlink(path_of("%s/class/infiniband/%s/device/driver", sysfs, device).text, driver,
		     sizeof(driver) - 1) <= 0)
		return (struct path){};
	return path_of("%s", basename(driver));
}
