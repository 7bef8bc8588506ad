// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* The NFSv3 codec, against messages laid out word by word from RFC 1813. */
#include <errno.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>

#include "tools/base/base.h"
#include "tools/load/nfs_xdr.h"

#include <cmocka.h>

#define WORDS(...) ((const uint32_t[]){ __VA_ARGS__ }), ARRAY_SIZE(((uint32_t[]){ __VA_ARGS__ }))
#define SIX_WORDS 9, 9, 9, 9, 9, 9
#define ATTRIBUTES 1, SIX_WORDS, SIX_WORDS, SIX_WORDS, 9, 9, 9
#define OLD_ATTRIBUTES 1, SIX_WORDS
#define ABSENT 0
#define ABCDE 5, 0x61626364, 0x65000000

static const struct nfs_handle abcde = { .length = 5, .bytes = "abcdeXXX" };

/* What the last parser found. */
static struct nfs_handle handle;
static struct nfs_limits limits;
static uint32_t count;
static size_t bytes_left;

typedef int parser(struct xdr_stream *results);

static int fsinfo(struct xdr_stream *results)
{
	return nfs_parse_fsinfo(results, &limits);
}

static int create(struct xdr_stream *results)
{
	return nfs_parse_create(results, &handle);
}

static int lookup(struct xdr_stream *results)
{
	return nfs_parse_lookup(results, &handle);
}

static int read3(struct xdr_stream *results)
{
	return nfs_parse_read(results, &count);
}

static int write3(struct xdr_stream *results)
{
	return nfs_parse_write(results, &count);
}

/* From a buffer of exactly @length bytes, so that a sanitizer sees any overrun. */
static int parse_bytes(parser *parse, const uint32_t *words, size_t length)
{
	char *buffer = malloc(length ? length : 1);
	struct xdr_stream results = xdr_over(buffer, length);
	int err;

	for (size_t i = 0; i < length; i++)
		buffer[i] = (char)(words[i / 4] >> (24 - i % 4 * 8));
	err = parse(&results);
	bytes_left = xdr_left(&results);
	free(buffer);
	return err;
}

static int parse_words(parser *parse, const uint32_t *words, size_t nr_words)
{
	return parse_bytes(parse, words, nr_words * XDR_WORD);
}

static void accepts_only_whole(parser *parse, const uint32_t *words, size_t nr_words)
{
	for (size_t length = 0; length < nr_words * XDR_WORD; length++)
		assert_int_equal(parse_bytes(parse, words, length), -EBADMSG);
	assert_int_equal(parse_words(parse, words, nr_words), 0);
}

static void read_stops_at_its_data(void **state)
{
	accepts_only_whole(read3, WORDS(0, ATTRIBUTES, 4096, true));
	assert_int_equal(count, 4096);
	assert_int_equal(parse_words(read3, WORDS(0, ABSENT, 5, false, ABCDE)), 0);
	assert_int_equal(count, 5);
	assert_int_equal(bytes_left, 12);
}

static void write_tells_its_count_whichever_attributes_come(void **state)
{
	accepts_only_whole(write3, WORDS(0, OLD_ATTRIBUTES, ATTRIBUTES, 77, 2, 8, 8));
	assert_int_equal(count, 77);
	accepts_only_whole(write3, WORDS(0, ABSENT, ATTRIBUTES, 78, 2, 8, 8));
	assert_int_equal(count, 78);
	accepts_only_whole(write3, WORDS(0, ABSENT, ABSENT, 79, 2, 8, 8));
	assert_int_equal(count, 79);
}

static void fsinfo_tells_limits_that_are_not_zero(void **state)
{
	accepts_only_whole(fsinfo, WORDS(0, ATTRIBUTES, 65536, 1, 2, 32768));
	assert_int_equal(limits.read, 65536);
	assert_int_equal(limits.write, 32768);
	assert_int_equal(parse_words(fsinfo, WORDS(0, ABSENT, 65536, 1, 2, 0)), -EBADMSG);
}

static void create_may_leave_the_handle_to_lookup(void **state)
{
	accepts_only_whole(create, WORDS(0, true, ABCDE));
	assert_int_equal(handle.length, 5);
	accepts_only_whole(create, WORDS(0, ABSENT));
	assert_int_equal(handle.length, 0);
	accepts_only_whole(lookup, WORDS(0, ABCDE));
	assert_int_equal(handle.length, 5);
	assert_memory_equal(handle.bytes, "abcde", 5);
}

static void a_handle_has_1_to_64_bytes(void **state)
{
	assert_int_equal(parse_words(lookup, WORDS(0, 64, ATTRIBUTES)), 0);
	assert_int_equal(parse_words(lookup, WORDS(0, 65, ATTRIBUTES)), -EBADMSG);
	assert_int_equal(parse_words(lookup, WORDS(0, UINT32_MAX, ATTRIBUTES)), -EBADMSG);
	assert_int_equal(parse_words(lookup, WORDS(0, 0)), -EBADMSG);
}

static void a_refusal_becomes_its_errno(void **state)
{
	assert_int_equal(parse_words(create, WORDS(30)), -EROFS);
	assert_int_equal(parse_words(lookup, WORDS(2)), -ENOENT);
	assert_int_equal(parse_words(fsinfo, WORDS(13)), -EACCES);
	assert_int_equal(parse_words(read3, WORDS(70)), -ESTALE);
	assert_int_equal(parse_words(write3, WORDS(28)), -ENOSPC);
	assert_int_equal(parse_words(nfs_parse_status, WORDS(12345)), -EIO);
}

static void expect_encoded(char *buffer, const struct xdr_stream *args, const uint32_t *words,
			   size_t nr_words)
{
	struct xdr_stream encoded = xdr_over(buffer, args->next - buffer);

	assert_int_equal(xdr_left(&encoded), nr_words * XDR_WORD);
	for (size_t i = 0; i < nr_words; i++)
		assert_int_equal(xdr_get32(&encoded), words[i]);
}

static void arguments_are_laid_out_as_specified(void **state)
{
	char buffer[NFS_ARGS_MAX];
	struct xdr_stream args = xdr_over(buffer, sizeof(buffer));

	nfs_put_write(&args, &abcde, 0x100000002, 3);
	expect_encoded(buffer, &args, WORDS(ABCDE, 1, 2, 3, 2));
	args = xdr_over(buffer, sizeof(buffer));
	nfs_put_create(&args, &abcde, "abcde");
	expect_encoded(buffer, &args, WORDS(ABCDE, ABCDE, 0, true, 0600, 0, 0, 0, 0, 0));
}

static void the_longest_arguments_fit_their_bound(void **state)
{
	const struct nfs_handle longest = { .length = NFS_HANDLE_MAX };
	char buffer[NFS_ARGS_MAX], name[NFS_NAME_MAX + 1] = "";
	struct xdr_stream args = xdr_over(buffer, sizeof(buffer));

	memset(name, 'n', NFS_NAME_MAX);
	nfs_put_create(&args, &longest, name);
	assert_false(args.overrun);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(read_stops_at_its_data),
		cmocka_unit_test(write_tells_its_count_whichever_attributes_come),
		cmocka_unit_test(fsinfo_tells_limits_that_are_not_zero),
		cmocka_unit_test(create_may_leave_the_handle_to_lookup),
		cmocka_unit_test(a_handle_has_1_to_64_bytes),
		cmocka_unit_test(a_refusal_becomes_its_errno),
		cmocka_unit_test(arguments_are_laid_out_as_specified),
		cmocka_unit_test(the_longest_arguments_fit_their_bound),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
