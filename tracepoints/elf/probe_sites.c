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

struct search {
	const section_header *sections;
	size_t nr_sections;
	struct probe_site *sites; /* NULL if they are only counted */
	int nr_sites;
	bool has_nonsense;
};

/* What precedes the names in a probe's note. */
struct note_start {
	char owner[sizeof("stapsdt")];
	ElfW(Addr) address, base, semaphore;
};

/* Returns 0 unless a section that has @flags holds @address. */
static uint64_t offset_of(const struct search *search, uint64_t address, uint64_t flags)
{
	for (const section_header *it = search->sections;
	     it < search->sections + search->nr_sections; it++)
		if ((it->sh_flags & flags) == flags && it->sh_type != SHT_NOBITS &&
		    address - it->sh_addr < it->sh_size)
			return it->sh_offset + (address - it->sh_addr);
	return 0;
}

/* @names and @arguments lie in the notes that reach from @start to @end. */
static bool read_site(const struct search *search, struct probe_site *site, const char *start,
		      const char *names, const char *arguments, const char *end)
{
	size_t length = strnlen(arguments, end - arguments);
	struct note_start note;

	if ((size_t)(names - start) < sizeof(note) || length >= sizeof(site->arguments))
		return false;
	memcpy(&note, names - sizeof(note), sizeof(note));
	*site = (struct probe_site){
		.offset = offset_of(search, note.address, SHF_ALLOC | SHF_EXECINSTR),
		.semaphore_offset = offset_of(search, note.semaphore, SHF_ALLOC | SHF_WRITE)
	};
	memcpy(site->arguments, arguments, length);
	return !memcmp(note.owner, "stapsdt", sizeof(note.owner)) && site->offset &&
	       (site->semaphore_offset || !note.semaphore);
}

/* In a probe's note, the provider's name and the probe's stand side by side. */
static void search_notes(struct search *search, int fd, const section_header *section)
{
	static const char names[] = PROBE_PROVIDER "\0" PROBE_NAME;
	char *notes = read_part(fd, section->sh_offset, section->sh_size), *next = notes;

	while (next &&
	       (next = memmem(next, section->sh_size - (next - notes), names, sizeof(names)))) {
		if (search->sites && search->nr_sites < MAX_SITES_IN_FILE)
			search->has_nonsense |=
				!read_site(search, &search->sites[search->nr_sites], notes, next,
					   next + sizeof(names), notes + section->sh_size);
		next += sizeof(names);
		search->nr_sites++;
	}
	free(notes);
}

static int search_sections(struct search *search, int fd)
{
	size_t budget = MAX_NOTES_BYTES;
	bool skipped = false;

	for (const section_header *it = search->sections;
	     it < search->sections + search->nr_sections; it++) {
		if (it->sh_type != SHT_NOTE)
			continue;
		if (it->sh_size > budget) {
			skipped = true;
			continue;
		}
		budget -= it->sh_size;
		search_notes(search, fd, it);
	}
	if (search->nr_sites > MAX_SITES_IN_FILE || (search->nr_sites && skipped))
		return -E2BIG;
	return search->has_nonsense ? -ENOEXEC : search->nr_sites;
}

/* The escapes for greater counts, 0 and PN_XNUM, would let a sparse file ask for gigabytes. */
static bool is_plausible(const file_header *header)
{
	return !memcmp(header->e_ident, ELFMAG, SELFMAG) &&
	       header->e_ident[EI_CLASS] == (sizeof(void *) == 8 ? ELFCLASS64 : ELFCLASS32) &&
	       header->e_shentsize == sizeof(section_header) && header->e_shnum &&
	       header->e_shnum <= MAX_SECTIONS && header->e_phnum != PN_XNUM;
}

int probe_sites_find(int fd, struct probe_site *sites)
{
	section_header *sections;
	file_header header;
	int count = 0;

	if (pread(fd, &header, sizeof(header), 0) != sizeof(header) || !is_plausible(&header))
		return 0;
	sections = read_part(fd, header.e_shoff, header.e_shnum * sizeof(*sections));
	if (sections)
		count = search_sections(&(struct search){ sections, header.e_shnum, sites }, fd);
	free(sections);
	return count;
}

int probe_sites_count(int fd)
{
	return probe_sites_find(fd, NULL);
}
