// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "unit.h"

#include <errno.h>
#include <link.h>
#include <sys/mman.h>
#include <unistd.h>

#include "tools/sources/user/elf_parser.h"
#include "tracepoints/elf/probe_sites.h"

#define NAMES PROBE_PROVIDER "\0" PROBE_NAME

struct image {
	ElfW(Ehdr) header;
	ElfW(Shdr) sections[2];
	char notes[MAX_SITES_IN_FILE + 1][sizeof(NAMES)];
};

static struct image image_with(int sites)
{
	struct image image = {
		.header = { .e_ident = { ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64 },
			    .e_shoff = offsetof(struct image, sections),
			    .e_shentsize = sizeof(*image.sections),
			    .e_shnum = 2 },
		.sections[1] = { .sh_type = SHT_NOTE,
				 .sh_offset = offsetof(struct image, notes),
				 .sh_size = sizeof(image.notes) },
	};

	while (sites--)
		memcpy(image.notes[sites], NAMES, sizeof(NAMES));
	return image;
}

static int file_of(const struct image *image, size_t size)
{
	int fd = memfd_create("image", 0);

	assert_int_equal(write(fd, image, size), size);
	return fd;
}

static int sites_in(struct image image, size_t size)
{
	int fd = file_of(&image, size), sites = probe_sites_count(fd);

	close(fd);
	return sites;
}

static void sites_are_counted_up_to_the_limit(void **state)
{
	for (int sites = 0; sites <= MAX_SITES_IN_FILE; sites++)
		assert_int_equal(sites_in(image_with(sites), sizeof(struct image)), sites);
	assert_int_equal(sites_in(image_with(MAX_SITES_IN_FILE + 1), sizeof(struct image)), -E2BIG);
}

static void a_file_that_is_cut_anywhere_has_none(void **state)
{
	for (size_t size = 0; size < sizeof(struct image); size++)
		assert_int_equal(sites_in(image_with(1), size), 0);
}

static void a_small_note_cannot_vouch_for_a_huge_one(void **state)
{
	struct image image = image_with(1);

	image.sections[0].sh_type = SHT_NOTE;
	image.sections[0].sh_size = 1ULL << 40;
	assert_int_equal(sites_in(image, sizeof(image)), -E2BIG);
}

static void counts_that_escape_the_header_are_not_followed(void **state)
{
	struct image image = image_with(1);

	image.header.e_phnum = PN_XNUM;
	assert_int_equal(sites_in(image, sizeof(image)), 0);
	image = image_with(1);
	image.header.e_shnum = 0;
	image.sections[0].sh_size = 2;
	assert_int_equal(sites_in(image, sizeof(image)), 0);
}

static void a_note_without_addresses_is_malformed(void **state)
{
	struct image image = image_with(1);
	struct probe_site sites[MAX_SITES_IN_FILE];
	int fd = file_of(&image, sizeof(image));

	assert_int_equal(probe_sites_find(fd, sites), -ENOEXEC);
	close(fd);
}

static void an_offset_is_believed_only_if_a_nop_stands_there(void **state)
{
	extern const char some_nop[];
	struct image image = {};
	int fd;

	__asm__(".pushsection .rodata\n.balign 4\nsome_nop: nop; nop; nop; nop\n.popsection");
	memcpy((char *)&image + 8, some_nop, 4);
	fd = file_of(&image, sizeof(image));
	assert_true(uprobe_site_is_sound(&(struct uprobe_site){ 8, 16, { 0, 8 } }, fd));
	assert_false(uprobe_site_is_sound(&(struct uprobe_site){ 12, 16, { 0, 8 } }, fd));
	assert_false(uprobe_site_is_sound(&(struct uprobe_site){ 1 << 20, 16, { 0, 8 } }, fd));
	assert_false(uprobe_site_is_sound(&(struct uprobe_site){ 8, 1 << 20, { 0, 8 } }, fd));
	assert_false(uprobe_site_is_sound(&(struct uprobe_site){ 8, 16, { 0, 4096 } }, fd));
	close(fd);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(sites_are_counted_up_to_the_limit),
		cmocka_unit_test(a_file_that_is_cut_anywhere_has_none),
		cmocka_unit_test(a_small_note_cannot_vouch_for_a_huge_one),
		cmocka_unit_test(counts_that_escape_the_header_are_not_followed),
		cmocka_unit_test(a_note_without_addresses_is_malformed),
		cmocka_unit_test(an_offset_is_believed_only_if_a_nop_stands_there),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
