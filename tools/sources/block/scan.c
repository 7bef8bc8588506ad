// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "tools/sources/block/scan.h"

#include <sys/inotify.h>
#include <sys/stat.h>
#include <unistd.h>

#include "tools/base/files.h"
#include "tools/base/memory.h"

/* Between two looks for news, it rests this many times as long as the last look or scan took. */
#define REST_FACTOR 100

struct block_disk *block_disks_add(struct block_disks *disks, const char *folder, const char *name)
{
	struct block_disk *disk;

	disks->all = must(reallocarray(disks->all, disks->count + 1, sizeof(*disk)));
	disk = &disks->all[disks->count++];
	*disk = (struct block_disk){ .folder = must(strdup(folder)) };
	text_copy(disk->name, sizeof(disk->name), name);
	return disk;
}

void block_disks_add_matching(struct block_disks *disks, const char *pattern)
{
	glob_t found;

	for (char **path = paths_matching(pattern, &found); *path; path++)
		block_disks_add(disks, *path, basename(*path));
	globfree(&found);
}

void block_disks_tell(const struct block_disks *disks, struct row *row, struct targets *targets)
{
	if (*disks->remark)
		text_sanitize(row->remark, sizeof(row->remark), disks->remark, SIZE_MAX);
	for (size_t i = 0; i < disks->count; i++)
		targets_add(targets, row,
			    (struct path_to){ .target = path_of("/dev/%s", disks->all[i].name).text,
					      .inaccessible = disks->all[i].inaccessible });
}

void block_disks_clear(struct block_disks *disks)
{
	while (disks->count)
		free(disks->all[--disks->count].folder);
	free(disks->all);
	*disks = (struct block_disks){};
}

void block_find_targets(const struct block_stack *stack, const char *folder, struct row *row,
			struct targets *targets)
{
	struct block_disks disks = {};

	stack->find_disks(folder, &disks);
	block_disks_tell(&disks, row, targets);
	block_disks_clear(&disks);
}

struct block_scan block_scan_of(const struct block_stack *stack, const char *sysfs)
{
	return (struct block_scan){ .stack = stack, .sysfs = sysfs, .inotify = -1 };
}

/* Only root may watch it. Closing an inotify descriptor is slow, so we make one only if we need it.
 */
static void watch_closing_file(struct block_scan *scan, struct block_conn *conn)
{
	if (!scan->stack->closing_file)
		return;
	if (scan->inotify < 0)
		scan->inotify = inotify_init1(IN_NONBLOCK | IN_CLOEXEC);
	conn->watch = inotify_add_watch(
		scan->inotify, path_of("%s/%s", conn->folder, scan->stack->closing_file).text,
		IN_OPEN);
}

static void take_closings(const struct block_scan *scan)
{
	struct inotify_event event;

	while (scan->inotify >= 0 && read(scan->inotify, &event, sizeof(event)) > 0)
		for_each_block_conn(conn, scan) conn->was_closed |=
			conn->watch == event.wd && event.mask & IN_OPEN;
}

static struct block_conn *conn_in(struct block_scan *scan, const char *folder)
{
	struct block_conn *conn;
	struct stat status;

	if (stat(folder, &status))
		return NULL;
	HASH_FIND(hh, scan->conns, &status.st_ino, sizeof(status.st_ino), conn);
	if (conn)
		return conn->gone_ns ? NULL : conn;
	conn = must(calloc(1, sizeof(*conn)));
	conn->folder = must(strdup(folder));
	conn->inode = status.st_ino;
	conn->serial = ++scan->nr_serials;
	HASH_ADD(hh, scan->conns, inode, sizeof(conn->inode), conn);
	return conn;
}

static bool has_word(const struct block_conn *conn, char word[static sizeof(conn->word)])
{
	word[0] = '\0';
	if (!conn->gone_ns)
		file_read_line(path_of("%s/state", conn->folder).text, word, sizeof(conn->word));
	return !strcmp(word, conn->word);
}

static void look_at(const struct block_scan *scan, struct block_conn *conn, uint64_t now)
{
	char word[sizeof(conn->word)];

	if (!has_word(conn, word)) {
		conn->word_ns = now;
		take_closings(scan);
	}
	text_copy(conn->word, sizeof(conn->word), word);
	block_disks_clear(&conn->disks);
	if (!conn->gone_ns)
		scan->stack->find_disks(conn->folder, &conn->disks);
	conn->state = scan->stack->judge(conn, now);
	conn->was_up |= conn->state == CONN_up;
}

static void find_conns(struct block_scan *scan)
{
	glob_t found;

	for (char **folder = paths_matching(
		     path_of("%s/class/%s/*", scan->sysfs, scan->stack->class).text, &found);
	     *folder; folder++) {
		struct block_conn *conn = conn_in(scan, *folder);

		if (!conn)
			continue;
		conn->scan = scan->nr_scans;
		if (conn->transport != TRANSPORT_untold)
			continue;
		conn->transport = scan->stack->identify(scan->sysfs, conn);
		if (conn->transport == TRANSPORT_rdma)
			watch_closing_file(scan, conn);
	}
	globfree(&found);
}

// NOLINTBEGIN(clang-analyzer-unix.Malloc): it cannot follow uthash's list through a deletion
static void forget(struct block_scan *scan, struct block_conn *conn)
{
	HASH_DEL(scan->conns, conn);
	if (conn->watch > 0)
		inotify_rm_watch(scan->inotify, conn->watch);
	block_disks_clear(&conn->disks);
	free(conn->folder);
	free(conn->own);
	free(conn);
}

void block_scan_clear(struct block_scan *scan)
{
	while (scan->conns)
		forget(scan, scan->conns);
	if (scan->inotify >= 0)
		close(scan->inotify);
}

static void forget_gone(struct block_scan *scan)
{
	struct block_conn *conn, *next;

	HASH_ITER(hh, scan->conns, conn, next)
		if (conn->gone_ns)
			forget(scan, conn);
}

static void read_uevents(const struct block_scan *scan, char text[static sizeof(scan->uevents)])
{
	text[0] = '\0';
	file_read_line(path_of("%s/kernel/uevent_seqnum", scan->sysfs).text, text,
		       sizeof(scan->uevents));
}

/* By the thread's own time, so that a busy host does not make it rest longer. */
static void rest_after(struct block_scan *scan, uint64_t cpu_before_ns)
{
	scan->rest_until_ns =
		now_ns() + REST_FACTOR * (clock_ns(CLOCK_THREAD_CPUTIME_ID) - cpu_before_ns);
}

void block_scan_run(struct block_scan *scan, uint64_t now)
{
	uint64_t cpu_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID);

	scan->nr_scans++;
	read_uevents(scan, scan->uevents);
	forget_gone(scan);
	find_conns(scan);
	for (struct block_conn *conn = scan->conns; conn; conn = conn->hh.next)
		if (conn->scan != scan->nr_scans)
			conn->gone_ns = now;
	for_each_block_conn(conn, scan) look_at(scan, conn, now);
	rest_after(scan, cpu_ns);
}
// NOLINTEND(clang-analyzer-unix.Malloc)

static bool has_news(const struct block_scan *scan)
{
	char uevents[sizeof(scan->uevents)], word[sizeof(scan->conns->word)];

	read_uevents(scan, uevents);
	for_each_block_conn(conn, scan) if (!has_word(conn, word)) return true;
	return strcmp(uevents, scan->uevents) != 0;
}

bool block_scan_has_news(struct block_scan *scan)
{
	uint64_t cpu_ns;
	bool news;

	if (now_ns() < scan->rest_until_ns)
		return false;
	cpu_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID);
	news = has_news(scan);
	rest_after(scan, cpu_ns);
	return news;
}
