// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "tools/sources/block/scan.h"

#include <sys/inotify.h>
#include <sys/stat.h>
#include <unistd.h>

#include "tools/base/files.h"
#include "tools/base/memory.h"

/* Between two looks for news, it rests this many times as long as the last look or scan took. */
#define REST_FACTOR 100

struct block_scan block_scan_of(const struct block_stack *stack, struct source *source)
{
	return (struct block_scan){ .stack = stack,
				    .sysfs = source->scope->sysfs,
				    .targets.source = source,
				    .inotify = -1 };
}

/* Only root may watch it. Closing an inotify descriptor is slow, so we make one only on need. */
static void watch_closing_file(struct block_scan *scan, struct block_conn *scanned)
{
	if (!scan->stack->closing_file)
		return;
	if (scan->inotify < 0)
		scan->inotify = inotify_init1(IN_NONBLOCK | IN_CLOEXEC);
	scanned->watch = inotify_add_watch(
		scan->inotify, path_of("%s/%s", scanned->folder, scan->stack->closing_file).text,
		IN_OPEN);
}

static void read_closings(const struct block_scan *scan)
{
	struct inotify_event event;

	while (scan->inotify >= 0 && read(scan->inotify, &event, sizeof(event)) > 0)
		for_each_block_conn(scanned, scan)
			scanned->was_closed |= scanned->watch == event.wd && event.mask & IN_OPEN;
}

static struct block_conn *conn_in(struct block_scan *scan, const char *folder)
{
	struct block_conn *scanned;
	struct stat status;

	if (stat(folder, &status))
		return NULL;
	HASH_FIND(hh, scan->conns, &status.st_ino, sizeof(status.st_ino), scanned);
	if (scanned)
		return scanned->gone_ns ? NULL : scanned;
	scanned = must(calloc(1, sizeof(*scanned)));
	scanned->folder = must(strdup(folder));
	scanned->inode = status.st_ino;
	scanned->serial = ++scan->nr_serials;
	HASH_ADD(hh, scan->conns, inode, sizeof(scanned->inode), scanned);
	return scanned;
}

struct block_conn *block_scan_find(const struct block_scan *scan, const char *folder)
{
	struct block_conn *scanned = NULL;
	struct stat status;

	if (!stat(folder, &status))
		HASH_FIND(hh, scan->conns, &status.st_ino, sizeof(status.st_ino), scanned);
	return scanned && scanned->transport == TRANSPORT_rdma ? scanned : NULL;
}

static bool has_word(const struct block_conn *scanned, char word[static sizeof(scanned->word)])
{
	word[0] = '\0';
	if (!scanned->gone_ns)
		file_read_line(path_of("%s/state", scanned->folder).text, word,
			       sizeof(scanned->word));
	return !strcmp(word, scanned->word);
}

static void read_state(struct block_scan *scan, struct block_conn *scanned, uint64_t now)
{
	char word[sizeof(scanned->word)];

	if (!has_word(scanned, word)) {
		scanned->word_ns = now;
		scan->pass.next_ns = 0;
		read_closings(scan);
	}
	text_copy(scanned->word, sizeof(scanned->word), word);
}

static void judge(struct block_scan *scan, struct block_conn *scanned, uint64_t now)
{
	/*
	 * A connection that has disks and is not up counts as down. Its first connect may have
	 * completed after we read its state and before we read its disks, so read the state again.
	 */
	if (!scanned->was_up)
		read_state(scan, scanned, now);
	scanned->state = scan->stack->judge ? scan->stack->judge(scanned, now)
			 : scanned->gone_ns ? CONN_unknown
					    : CONN_up;
	scanned->was_up |= scanned->state == CONN_up;
}

static void find_conns(struct block_scan *scan)
{
	glob_t found;

	for (char **folder = paths_matching(
		     path_of("%s/class/%s/*", scan->sysfs, scan->stack->class).text, &found);
	     *folder; folder++) {
		struct block_conn *scanned = conn_in(scan, *folder);

		if (!scanned)
			continue;
		scanned->scan = scan->nr_scans;
		if (scanned->transport != TRANSPORT_untold)
			continue;
		scanned->transport = scan->stack->identify(scan->sysfs, scanned);
		if (scanned->transport == TRANSPORT_rdma)
			watch_closing_file(scan, scanned);
	}
	globfree(&found);
}

// NOLINTBEGIN(clang-analyzer-unix.Malloc): it cannot follow uthash's list through a deletion
static void forget(struct block_scan *scan, struct block_conn *scanned)
{
	HASH_DEL(scan->conns, scanned);
	if (scanned->watch > 0)
		inotify_rm_watch(scan->inotify, scanned->watch);
	block_disks_clear(&scanned->disks);
	block_disks_clear(&scanned->removed);
	free(scanned->folder);
	free(scanned->priv);
	free(scanned);
}

void block_scan_clear(struct block_scan *scan)
{
	while (scan->conns)
		forget(scan, scan->conns);
	block_targets_clear(&scan->targets);
	if (scan->inotify >= 0)
		close(scan->inotify);
}

static void forget_gone(struct block_scan *scan)
{
	struct block_conn *scanned, *next;

	HASH_ITER(hh, scan->conns, scanned, next)
		if (scanned->gone_ns)
			forget(scan, scanned);
}

static bool has_new_uevents(const struct block_scan *scan, char text[static sizeof(scan->uevents)])
{
	text[0] = '\0';
	file_read_line(path_of("%s/kernel/uevent_seqnum", scan->sysfs).text, text,
		       sizeof(scan->uevents));
	return strcmp(text, scan->uevents) != 0;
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
	char uevents[sizeof(scan->uevents)];

	scan->nr_scans++;
	if (has_new_uevents(scan, uevents))
		scan->pass.next_ns = 0;
	text_copy(scan->uevents, sizeof(scan->uevents), uevents);
	forget_gone(scan);
	find_conns(scan);
	for_each_item(scanned, scan->conns)
		if (scanned->scan != scan->nr_scans)
			scanned->gone_ns = now;
	for_each_path_conn(scanned, scan)
		read_state(scan, scanned, now);
	block_scan_read_disks(scan, now);
	for_each_path_conn(scanned, scan)
		judge(scan, scanned, now);
	block_scan_count_paths(scan, now);
	rest_after(scan, cpu_ns);
}
// NOLINTEND(clang-analyzer-unix.Malloc)

static bool has_news(const struct block_scan *scan)
{
	char uevents[sizeof(scan->uevents)], word[sizeof(scan->conns->word)];

	for_each_block_conn(scanned, scan)
		if (!has_word(scanned, word))
			return true;
	return has_new_uevents(scan, uevents) || scan->pass.goes_on;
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
