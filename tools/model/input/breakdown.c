// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "tools/model/input/breakdown.h"

#include "tools/base/memory.h"

/* Each connection has breakdowns, and most hold a few names. A table doubles as it fills. */
#undef HASH_INITIAL_NUM_BUCKETS
#undef HASH_INITIAL_NUM_BUCKETS_LOG2
#define HASH_INITIAL_NUM_BUCKETS_LOG2 1U
#define HASH_INITIAL_NUM_BUCKETS (1U << HASH_INITIAL_NUM_BUCKETS_LOG2)

struct sums sums_of(const struct usage *usage, enum rdmascope_op op)
{
	return (struct sums){ .requests = usage->requests,
			      .errors = usage->errors,
			      .duration_ns = usage->duration_ns,
			      .read_bytes = op == RDMASCOPE_OP_read ? usage->bytes : 0,
			      .write_bytes = op == RDMASCOPE_OP_write ? usage->bytes : 0 };
}

void sums_add(struct sums *sums, const struct sums *more)
{
	sums->requests += more->requests;
	sums->errors += more->errors;
	sums->duration_ns += more->duration_ns;
	sums->read_bytes += more->read_bytes;
	sums->write_bytes += more->write_bytes;
}

struct breakdown_entry *breakdown_find(const struct breakdown *breakdown, const char *name)
{
	struct breakdown_entry *entry;

	HASH_FIND(hh, breakdown->entries, name, strlen(name), entry);
	return entry;
}

static struct breakdown_entry *entry_named(struct breakdown *breakdown, size_t most,
					   const char *name)
{
	struct breakdown_entry *entry = breakdown_find(breakdown, name);
	size_t length = strlen(name);

	if (entry || HASH_COUNT(breakdown->entries) >= most)
		return entry;
	entry = must(calloc(1, sizeof(*entry) + length + 1));
	memcpy(entry->name, name, length + 1);
	HASH_ADD_KEYPTR(hh, breakdown->entries, entry->name, length, entry);
	return entry;
}

void entry_name_pod(struct breakdown_entry *entry, const char *pod)
{
	if (entry && pod && !entry->pod)
		entry->pod = must(strdup(pod));
}

static void free_entry(struct breakdown_entry *entry)
{
	free(entry->pod);
	free(entry);
}

struct breakdown_entry *breakdown_set(struct breakdown *breakdown, size_t most, const char *name,
				      const struct sums *total, uint64_t used_ns)
{
	struct breakdown_entry *entry = entry_named(breakdown, most, name);

	if (!entry)
		return NULL;
	entry->total = *total;
	entry->used_ns = used_ns;
	return entry;
}

struct breakdown_entry *breakdown_add(struct breakdown *breakdown, size_t most, const char *name,
				      const struct sums *gains, uint64_t now)
{
	struct breakdown_entry *entry = entry_named(breakdown, most, name);

	if (!entry)
		return NULL;
	sums_add(&entry->total, gains);
	sums_add(&entry->coming, gains);
	entry->used_ns = now;
	return entry;
}

static struct breakdown_entry *merge_entry(struct breakdown *breakdown, const char *name,
					   const struct breakdown_entry *from)
{
	struct breakdown_entry *entry = entry_named(breakdown, SIZE_MAX, name);

	sums_add(&entry->total, &from->total);
	sums_add(&entry->latest, &from->latest);
	sums_add(&entry->coming, &from->coming);
	return entry;
}

// NOLINTBEGIN(clang-analyzer-unix.Malloc): it cannot follow uthash's list through a deletion
void breakdown_make_room(struct breakdown *breakdown, size_t most, uint64_t idle_ns, bool keeps_sum)
{
	struct breakdown_entry *entry, *next;

	if (HASH_COUNT(breakdown->entries) < most / 4 * 3)
		return;
	HASH_ITER(hh, breakdown->entries, entry, next) {
		if (HASH_COUNT(breakdown->entries) <= most / 2 || entry->used_ns >= idle_ns ||
		    !strcmp(entry->name, BREAKDOWN_OTHER))
			continue;
		if (keeps_sum)
			merge_entry(breakdown, BREAKDOWN_OTHER, entry);
		HASH_DEL(breakdown->entries, entry);
		free_entry(entry);
	}
}

// NOLINTEND(clang-analyzer-unix.Malloc)

void breakdown_sample(struct breakdown *breakdown)
{
	for_each_entry(entry, breakdown) {
		entry->latest = entry->coming;
		entry->coming = (struct sums){};
	}
}

struct breakdown breakdown_copy(const struct breakdown *breakdown)
{
	struct breakdown copy = {};

	for_each_entry(entry, breakdown)
		entry_name_pod(merge_entry(&copy, entry->name, entry), entry->pod);
	return copy;
}

void breakdown_clear(struct breakdown *breakdown)
{
	hash_clear(breakdown->entries, free_entry);
}
