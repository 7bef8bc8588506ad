// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "tools/diagnosis/watches.h"

#include "tools/base/memory.h"

/* After this long, as when its disk has gone, a baseline makes way for a new one. */
#define UNUSED_NS (600 * NS_PER_S)

#define KEY_OF_OP 1

static uint32_t key_of(const struct labels *labels, uint32_t volume)
{
	const char *texts[] = { LABEL(labels, target), LABEL(labels, procedure) };
	uint32_t key = volume << 1, hash;

	for (size_t i = 0; i < ARRAY_SIZE(texts); i++) {
		if (!texts[i])
			continue;
		HASH_VALUE(texts[i], strlen(texts[i]), hash);
		key = 31 * key + hash;
	}
	return key | KEY_OF_OP;
}

static struct watch *find(const struct conn *conn, uint32_t key, enum rdmascope_op op)
{
	for_each_watch(watch, conn)
		if (watch->key == key && watch->op == op)
			return watch;
	return NULL;
}

static struct watch *make_room(struct conn *conn, size_t most, uint64_t now)
{
	struct watch *spare =
		conn->nr_watches < most ? array_append(conn->watches, conn->nr_watches) : NULL;

	for_each_watch(watch, conn)
		if (!spare && now > watch->seen_ns + UNUSED_NS)
			spare = watch;
	if (spare)
		*spare = (struct watch){ .seen_ns = now };
	return spare;
}

static struct watch *claim(struct conn *conn, const struct input *usage, uint64_t now)
{
	size_t most = conn->key.uid ? MAX_USER_WATCHES : MAX_WATCHES;
	uint32_t key = key_of(usage->labels, usage->labels ? usage->labels->volume : 0);
	struct watch *watch = find(conn, key, usage->op);

	if (watch)
		return watch;
	/* A server's baseline from a recording may lack its volume. */
	watch = find(conn, key_of(usage->labels, 0), usage->op);
	watch = watch ? watch : find(conn, 0, usage->op);
	watch = watch ? watch : make_room(conn, usage->labels ? most : SIZE_MAX, now);
	if (!watch)
		return NULL;
	watch->key = key;
	watch->op = usage->op;
	if (LABEL(usage->labels, procedure))
		text_copy(watch->procedure, sizeof(watch->procedure),
			  LABEL(usage->labels, procedure));
	return watch;
}

void watches_add(struct conn *conn, const struct input *usage, uint64_t now)
{
	struct watch *watch = claim(conn, usage, now);

	if (!watch)
		watch = claim(conn, &(struct input){ .op = usage->op }, now);
	watch->gains.requests += usage->usage.requests;
	watch->gains.duration_ns += usage->usage.duration_ns;
	watch->gains.bytes += usage->usage.bytes;
}
