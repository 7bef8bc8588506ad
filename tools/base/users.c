// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "tools/base/users.h"

#include <pwd.h>
#include <uthash.h>

#include "tools/base/job.h"
#include "tools/base/memory.h"

#define WAIT_NS (100 * NS_PER_MS)

struct user {
	struct job job;
	uid_t uid;
	char name[128];
	UT_hash_handle hh;
};

static void look_up(struct job *job)
{
	struct user *user = container_of(job, struct user, job);
	struct passwd entry, *found;
	char room[16384];

	if (!getpwuid_r(user->uid, &entry, room, sizeof(room), &found) && found)
		text_sanitize(user->name, sizeof(user->name), found->pw_name, SIZE_MAX);
}

/* While one look-up hangs, no other is begun. */
const char *user_name(uid_t uid)
{
	static struct user *users, *latest;
	struct user *user;

	HASH_FIND(hh, users, &uid, sizeof(uid), user);
	if (!user && (!latest || job_wait(&latest->job, 0))) {
		latest = user = must(calloc(1, sizeof(*user)));
		user->job.run = look_up;
		user->uid = uid;
		HASH_ADD(hh, users, uid, sizeof(uid), user);
		job_start(&user->job);
		job_wait(&user->job, user->job.start_ns + WAIT_NS);
	}
	return user && job_wait(&user->job, 0) && *user->name ? user->name : NULL;
}
