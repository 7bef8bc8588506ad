// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "tools/model/input/input.h"

#include <stdio.h>

#include "tools/base/memory.h"
#include "tools/base/text.h"

bool source_fail(struct source_status *status, enum source_state state, const char *hint,
		 const char *reason_format, ...)
{
	char reason[sizeof(status->reason)];
	va_list args;

	va_start(args, reason_format);
	vsnprintf(reason, sizeof(reason), reason_format, args);
	va_end(args);
	text_sanitize(status->reason, sizeof(status->reason), reason, sizeof(reason));
	text_sanitize(status->hint, sizeof(status->hint), hint ? hint : "", SIZE_MAX);
	status->state = state;
	return false;
}

/* An automounter can put thousands of mounts on one transport, and this becomes a label. */
#define MAX_LABEL 1024

bool error_list_add(struct error_list *list, uint32_t key, uint64_t count)
{
	size_t i = 0;

	while (i < list->count && list->all[i].key < key)
		i++;
	if (i == list->count || list->all[i].key != key) {
		if (list->count == MAX_ERROR_COUNTS)
			return false;
		(void)array_append(list->all, list->count);
		memmove(&list->all[i + 1], &list->all[i],
			(list->count - 1 - i) * sizeof(*list->all));
		list->all[i] = (struct error_count){ .key = key };
	}
	list->all[i].count += count;
	return true;
}

void error_list_add_all(struct error_list *list, const struct error_list *more)
{
	for_each_error_count(error, more)
		error_list_add(list, error->key, error->count);
}

void error_list_zero(struct error_list *list)
{
	for_each_error_count(error, list)
		error->count = 0;
}

void mounts_append(struct text_buf *mounts, const char *mount)
{
	char printable[sizeof(mounts->text) / 2];

	text_sanitize(printable, sizeof(printable), mount, SIZE_MAX);
	if (*printable && strlen(mounts->text) + strlen(printable) + 1 < sizeof(mounts->text))
		APPEND(*mounts, "%s\n", printable);
}

void path_list_mounts(const struct path_to *path, struct paths *list)
{
	struct text_buf mounts = {};
	char *rest = mounts.text;

	if (path->is_mount)
		paths_add(list, (struct path_to){ .target = path->target });
	text_copy(mounts.text, sizeof(mounts.text), path->mounts ? path->mounts : "");
	while (rest && *rest)
		paths_add(list, (struct path_to){ .target = strsep(&rest, "\n") });
}

static char *copy_mounts(const char *mounts)
{
	return mounts && *mounts ? must(strdup(mounts)) : NULL;
}

static void path_free(struct path_to *path)
{
	free(path->target);
	free(path->mounts);
}

void paths_add(struct paths *paths, struct path_to path)
{
	char printable[MAX_LABEL];

	text_sanitize(printable, sizeof(printable), path.target, SIZE_MAX);
	path.target = must(strdup(printable));
	path.mounts = copy_mounts(path.mounts);
	*array_append(paths->all, paths->count) = path;
}

static int compare_paths(const void *a, const void *b)
{
	return strcmp(((const struct path_to *)a)->target, ((const struct path_to *)b)->target);
}

void paths_sort(struct paths *paths)
{
	size_t kept = 0;

	if (paths->count)
		qsort(paths->all, paths->count, sizeof(*paths->all), compare_paths);
	for (size_t i = 0; i < paths->count; i++)
		if (!kept || compare_paths(&paths->all[kept - 1], &paths->all[i]))
			paths->all[kept++] = paths->all[i];
		else
			path_free(&paths->all[i]);
	paths->count = kept;
}

void paths_copy(struct paths *to, const struct paths *from)
{
	paths_clear(to);
	*to = (struct paths){ copy_of(from->all, from->count * sizeof(*from->all)), from->count };
	for_each_path(path, to) {
		path->target = must(strdup(path->target));
		path->mounts = copy_mounts(path->mounts);
	}
}

void paths_clear(struct paths *paths)
{
	while (paths->count)
		path_free(&paths->all[--paths->count]);
	free(paths->all);
	paths->all = NULL;
}

char *paths_label(const struct paths *paths)
{
	char label[MAX_LABEL + 32] = "";
	size_t i;

	for (i = 0; i < paths->count && strlen(label) + strlen(paths->all[i].target) < MAX_LABEL;
	     i++)
		text_append(label, sizeof(label), "%s%s", i ? "," : "", paths->all[i].target);
	if (i < paths->count)
		text_append(label, sizeof(label), ",+%zu more", paths->count - i);
	return must(strdup(label));
}

void gauges_keep_given_up(struct conn_gauges *gauges)
{
	if (state_is_up(gauges->state))
		gauges->was_given_up = false;
	if (gauges->was_given_up && gauges->state == CONN_unknown)
		gauges->state = CONN_given_up;
}

void sample_clear(struct sample *sample)
{
	free(sample->stalled);
	free(sample->errors.all);
	paths_clear(&sample->paths);
}
