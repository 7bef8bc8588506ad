// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "tools/model/breakdown.h"

#include "tools/base/memory.h"

/* Each row has ledgers, and most hold a few names. A table doubles as it fills. */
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

struct ledger_entry *ledger_find(const struct ledger *ledger, const char *name)
{
	struct ledger_entry *entry;

	HASH_FIND(hh, ledger->entries, name, strlen(name), entry);
	return entry;
}

static struct ledger_entry *entry_named(struct ledger *ledger, size_t most, const char *name)
{
	struct ledger_entry *entry = ledger_find(ledger, name);
	size_t length = strlen(name);

	if (entry || HASH_COUNT(ledger->entries) >= most)
		return entry;
	entry = must(calloc(1, sizeof(*entry) + length + 1));
	memcpy(entry->name, name, length + 1);
	HASH_ADD_KEYPTR(hh, ledger->entries, entry->name, length, entry);
	return entry;
}

bool ledger_add(struct ledger *ledger, size_t most, const char *name, const struct sums *gains,
		uint64_t now)
{
	struct ledger_entry *entry = entry_named(ledger, most, name);

	if (!entry)
		return false;
	sums_add(&entry->total, gains);
	sums_add(&entry->coming, gains);
	entry->used_ns = now;
	return true;
}

static void merge_entry(struct ledger *ledger, const char *name, const struct ledger_entry *from)
{
	struct ledger_entry *entry = entry_named(ledger, SIZE_MAX, name);

	sums_add(&entry->total, &from->total);
	sums_add(&entry->latest, &from->latest);
	sums_add(&entry->coming, &from->coming);
}

// NOLINTBEGIN(clang-analyzer-unix.Malloc): it cannot follow uthash's list through a deletion
static void remove_entry(struct ledger *ledger, struct ledger_entry *entry)
{
	HASH_DEL(ledger->entries, entry);
	free(entry);
}

void ledger_make_room(struct ledger *ledger, size_t most, uint64_t idle_ns, bool keeps_sum)
{
	struct ledger_entry *entry, *next;

	if (HASH_COUNT(ledger->entries) < most / 4 * 3)
		return;
	HASH_ITER(hh, ledger->entries, entry, next) {
		if (HASH_COUNT(ledger->entries) <= most / 2 || entry->used_ns >= idle_ns ||
		    !strcmp(entry->name, LEDGER_OTHER))
			continue;
		if (keeps_sum)
			merge_entry(ledger, LEDGER_OTHER, entry);
		remove_entry(ledger, entry);
	}
}

void ledger_clear(struct ledger *ledger)
{
	while (ledger->entries)
		remove_entry(ledger, ledger->entries);
}
// NOLINTEND(clang-analyzer-unix.Malloc)

void ledger_sample(struct ledger *ledger)
{
	for_each_entry(entry, ledger) {
		entry->latest = entry->coming;
		entry->coming = (struct sums){};
	}
}

struct ledger ledger_copy(const struct ledger *ledger)
{
	struct ledger copy = {};

	for_each_entry(entry, ledger)
		merge_entry(&copy, entry->name, entry);
	return copy;
}
