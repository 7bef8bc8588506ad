// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "tools/loader/symbols.h"

#include <stdio.h>
#include <string.h>

#include "tools/base/files.h"
#include "tools/base/memory.h"

/* The text would take ten times the memory. */
static struct symbols {
	struct path file;
	uint64_t read_ns;
	uint64_t *hashes;
	size_t count, room;
} symbols;

/* FNV-1a */
static uint64_t hash_of(const char *name)
{
	uint64_t hash = 0xcbf29ce484222325;

	for (; (unsigned char)*name > ' '; name++)
		hash = (hash ^ (unsigned char)*name) * 0x100000001b3;
	return hash;
}

/* "ffffffffc0a01000 t rxe_post_send\t[rdma_rxe]" */
static void add_line(const char *line)
{
	const char *type = strchr(line, ' ');

	if (!type || !type[1] || type[2] != ' ')
		return;
	if (symbols.count == symbols.room) {
		symbols.room = 2 * symbols.room + 4096;
		symbols.hashes = must(reallocarray(symbols.hashes, symbols.room, sizeof(uint64_t)));
	}
	symbols.hashes[symbols.count++] = hash_of(type + 3);
}

static void read_symbols(const struct path *path)
{
	FILE *file = fopen(path->text, "re");
	char line[1024];

	symbols.file = *path;
	symbols.read_ns = now_ns();
	symbols.count = 0;
	if (!file)
		return;
	while (fgets_unlocked(line, sizeof(line), file))
		add_line(line);
	fclose(file);
}

static bool has_hash(uint64_t hash)
{
	for (size_t i = 0; i < symbols.count; i++)
		if (symbols.hashes[i] == hash)
			return true;
	return false;
}

bool kernel_has_symbol(const char *procfs, const char *name, uint64_t since_ns)
{
	const struct path path = path_of("%s/kallsyms", procfs);
	uint64_t hash = hash_of(name);

	if (strcmp(path.text, symbols.file.text) != 0 ||
	    (symbols.read_ns < since_ns && !has_hash(hash)))
		read_symbols(&path);
	return has_hash(hash);
}

void symbols_release(void)
{
	free(symbols.hashes);
	symbols = (struct symbols){};
}
