// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "tools/loader/request_labels.h"

#include <bpf/bpf.h>
#include <sys/param.h>

#include "tools/base/text.h"
#include "tools/base/units.h"
#include "tools/loader/pods.h"

/* Stands for the folders that had no room. */
#define CUT_MARK "..."

/* The first name, which a walk finds last, gets no slash before it unless @root is given. */
static void join_reverse_path(char *path, size_t size, const char *root,
			      const struct reverse_path *reversed)
{
	size_t end = MIN(reversed->length, sizeof(reversed->text));

	text_copy(path, size, reversed->state == PATH_cut ? CUT_MARK : root);
	while (end--) {
		const char *before = memrchr(reversed->text, '\0', end);
		size_t start = before ? before + 1 - reversed->text : 0, length = strlen(path);

		text_append(path, size, "%s%.*s", length && path[length - 1] != '/' ? "/" : "",
			    (int)(end - start), reversed->text + start);
		end = start;
	}
}

/* A label that is empty stays unknown. */
static void put_label(struct labels_room *room, enum label_kind kind, const char *text,
		      size_t length)
{
	text_sanitize(room->texts[kind], LABEL_SIZE, text, length);
	room->labels.texts[kind] = *room->texts[kind] ? room->texts[kind] : NULL;
}

/* NULL if it is not known. An id is never reused, and most entries have the previous one's. */
static const char *cgroup_path(const struct naming *naming, uint64_t id)
{
	static uint64_t latest_id;
	static char path[LABEL_SIZE];
	struct cgroup_name name;

	if (id == latest_id)
		return id ? path : NULL;
	if (!id || bpf_map_lookup_elem(naming->cgroups_fd, &id, &name) ||
	    name.path.state == PATH_unread)
		return NULL;
	join_reverse_path(path, sizeof(path), "/", &name.path);
	latest_id = id;
	return path;
}

static void put_tenant(const struct naming *naming, const struct tenant *tenant,
		       struct labels_room *room)
{
	const char *path = cgroup_path(naming, tenant->cgroup);
	const char *pod = path ? pod_of_cgroup(path) : NULL;

	room->labels = (struct labels){ .kind = tenant->kind,
					.pid = tenant->pid,
					.is_followed = tenant->is_followed };
	if (tenant->pid) {
		put_label(room, LABEL_comm, tenant->comm, sizeof(tenant->comm));
		room->labels.texts[LABEL_comm] = room->texts[LABEL_comm]; /* even an empty one */
		format_digits(room->texts[LABEL_user], tenant->uid);
		room->labels.texts[LABEL_user] = room->texts[LABEL_user];
	}
	if (path)
		put_label(room, LABEL_cgroup, path, LABEL_SIZE);
	if (pod)
		put_label(room, LABEL_pod, pod, LABEL_SIZE);
}

struct labels *naming_labels(const struct naming *naming, const struct sampled_conn *conn,
			     const struct owner_names *names, const struct reverse_path *file,
			     struct labels_room *room)
{
	const struct paths *paths = &conn->sample.paths;
	struct location location;

	put_tenant(naming, &names->tenant, room);
	if (conn->sample.key.role == RDMASCOPE_SERVER)
		room->labels.volume = names->volume;
	put_label(room, LABEL_procedure, names->procedure, sizeof(names->procedure));
	location.target[0] = location.file[0] = '\0';
	if (*names->disk)
		text_format(location.target, sizeof(location.target), "/dev/%.*s",
			    (int)sizeof(names->disk), names->disk);
	if (file && file->length)
		join_reverse_path(location.file, sizeof(location.file), "", file);
	if (naming->locate && names->volume)
		naming->locate(naming->context, names->volume, &location);
	put_label(room, LABEL_target,
		  !*location.target && paths->count == 1 ? paths->all->target : location.target,
		  LABEL_SIZE);
	put_label(room, LABEL_file, location.file, LABEL_SIZE);
	return &room->labels;
}
