// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "tracepoints/elf/probe_sites.h"

#include <errno.h>
#include <link.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define MAX_SECTIONS 1024
#define MAX_NOTES_BYTES (4 << 20)

typedef ElfW(Ehdr) file_header;
typedef ElfW(Shdr) section_header;

/* Returns NULL unless the file has all of it. The caller frees it. */
static void *read_part(int fd, uint64_t offset, size_t size)
{
	void *part = size ? malloc(size) : NULL;

	if (part && pread(fd, part, size, (off_t)offset) == (ssize_t)size)
		return part;
	free(part);
	return NULL;
}

/* In a probe's note, the provider's name and the probe's stand side by side. */
static int count_in_notes(int fd, const section_header *section)
{
	static const char names[] = PROBE_PROVIDER "\0" PROBE_NAME;
	char *notes = read_part(fd, section->sh_offset, section->sh_size), *next = notes;
	int sites = 0;

	while (next &&
	       (next = memmem(next, section->sh_size - (next - notes), names, sizeof(names)))) {
		next += sizeof(names);
		sites++;
	}
	free(notes);
	return sites;
}

static int count_in_sections(int fd, const section_header *sections, size_t count)
{
	size_t budget = MAX_NOTES_BYTES;
	bool skipped = false;
	int sites = 0;

	for (const section_header *it = sections; it < sections + count; it++) {
		if (it->sh_type != SHT_NOTE)
			continue;
		if (it->sh_size > budget) {
			skipped = true;
			continue;
		}
		budget -= it->sh_size;
		sites += count_in_notes(fd, it);
	}
	return sites > MAX_SITES_IN_FILE || (sites && skipped) ? -E2BIG : sites;
}

/* The escapes for greater counts, 0 and PN_XNUM, let a sparse file ask libelf for gigabytes. */
static bool is_plausible(const file_header *header)
{
	return !memcmp(header->e_ident, ELFMAG, SELFMAG) &&
	       header->e_ident[EI_CLASS] == (sizeof(void *) == 8 ? ELFCLASS64 : ELFCLASS32) &&
	       header->e_shentsize == sizeof(section_header) && header->e_shnum &&
	       header->e_shnum <= MAX_SECTIONS && header->e_phnum != PN_XNUM;
}

int probe_sites_count(int fd)
{
	section_header *sections;
	file_header header;
	int sites;

	if (pread(fd, &header, sizeof(header), 0) != sizeof(header) || !is_plausible(&header))
		return 0;
	sections = read_part(fd, header.e_shoff, header.e_shnum * sizeof(*sections));
	sites = sections ? count_in_sections(fd, sections, header.e_shnum) : 0;
	free(sections);
	return sites;
}
