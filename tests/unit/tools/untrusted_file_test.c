// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "unit.h"

#include <errno.h>
#include <link.h>
#include <signal.h>
#include <sys/mman.h>
#include <unistd.h>

#include "tools/processes/truncation.h"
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

static void a_mapped_file_that_is_cut_reads_as_zeros(void **state)
{
	struct image image = image_with(1);
	int fd = file_of(&image, sizeof(image));
	volatile char *mapped = mmap(NULL, sizeof(image), PROT_READ, MAP_PRIVATE, fd, 0);
	sigset_t all;

	/* As in the finder's thread. */
	sigfillset(&all);
	pthread_sigmask(SIG_BLOCK, &all, NULL);
	truncation_guard_begin();
	assert_int_equal(mapped[0], ELFMAG0);
	assert_int_equal(ftruncate(fd, 0), 0);
	assert_int_equal(mapped[0], 0);
	truncation_guard_end();
	close(fd);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(sites_are_counted_up_to_the_limit),
		cmocka_unit_test(a_file_that_is_cut_anywhere_has_none),
		cmocka_unit_test(a_small_note_cannot_vouch_for_a_huge_one),
		cmocka_unit_test(counts_that_escape_the_header_are_not_followed),
		cmocka_unit_test(a_mapped_file_that_is_cut_reads_as_zeros),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
