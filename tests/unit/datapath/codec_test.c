// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* The transport header, private data and RPC headers, against the words that the RFCs give. */
#include "rpc_rig.h"

static char bytes[RPC_INLINE_SIZE];
static struct rpcrdma_header header;

static int decode_header(const uint32_t *words, size_t count)
{
	struct xdr_stream xdr = xdr_over(bytes, words_encode(bytes, words, count));

	return rpcrdma_header_decode(&header, &xdr);
}

static void assert_header_encodes_as(const uint32_t *words, size_t count)
{
	struct xdr_stream xdr = xdr_over(bytes, sizeof(bytes));

	memset(bytes, 0xff, sizeof(bytes));
	rpcrdma_header_encode(&header, &xdr);
	assert_words(bytes, xdr.next - bytes, words, count);
	assert_int_equal(rpcrdma_header_size(&header), count * XDR_WORD);
}

/* clang-format off */
static const uint32_t every_chunk[] = {
	7, 1, 32, RDMA_NOMSG,
	1, 0, 0xa, 100, 0, 0x1000,
	1, 44, 0xb, 200, 1, 0x2000,
	1, 44, 0xc, 300, 0, 0x3000, 0,
	1, 2, 0xd, 400, 0, 0x4000, 0xe, 500, 0, 0x5000, 0,
	1, 1, 0xf, 600, 0, 0x6000,
};
/* clang-format on */

static void header_without_chunks_is_seven_words(void **state)
{
	rpcrdma_header_init(&header, 7, 32);
	assert_header_encodes_as(WORDS(7, 1, 32, RDMA_MSG, 0, 0, 0));
}

static void every_kind_of_chunk_survives_a_round_trip(void **state)
{
	assert_int_equal(decode_header(every_chunk, ARRAY_SIZE(every_chunk)), 0);
	assert_int_equal(header.position, 44);
	assert_int_equal(header.read.segments[0].offset, 0x100002000);
	assert_int_equal(rpcrdma_chunk_length(&header.call), 100);
	assert_int_equal(rpcrdma_chunk_length(&header.read), 500);
	assert_int_equal(rpcrdma_chunk_length(&header.write), 900);
	assert_int_equal(rpcrdma_chunk_length(&header.reply), 600);
	assert_header_encodes_as(every_chunk, ARRAY_SIZE(every_chunk));
}

static void header_cut_short_anywhere_is_refused(void **state)
{
	for (size_t count = 0; count < ARRAY_SIZE(every_chunk); count++)
		assert_int_equal(decode_header(every_chunk, count),
				 count < 7 ? -ENODATA : -EBADMSG);
}

static void seventeenth_segment_is_refused(void **state)
{
	uint32_t words[8 + 17 * 4 + 2] = { 7, 1, 32, RDMA_MSG, 0, 1, 16 };

	assert_int_equal(decode_header(words, ARRAY_SIZE(words)), 0);
	words[6] = 17;
	assert_int_equal(decode_header(words, ARRAY_SIZE(words)), -EBADMSG);
}

static void private_data_is_laid_out_as_in_rfc_8797(void **state)
{
	struct fabric_private_data data =
		rpcrdma_private_encode((struct rpcrdma_sizes){ 4096, 256 << 10 });

	assert_words((char *)data.bytes, data.length, WORDS(0xf6ab0e18, 0x010003ff));
}

static void assert_sizes(const uint32_t *words, size_t count, uint32_t send, uint32_t recv)
{
	struct fabric_private_data data = {};

	data.length = words_encode((char *)data.bytes, words, count);
	assert_int_equal(rpcrdma_private_decode(&data).send, send);
	assert_int_equal(rpcrdma_private_decode(&data).recv, recv);
}

static void private_data_is_found_among_other_bytes(void **state)
{
	assert_sizes(WORDS(9, 0xf6ab0e18, 0x01010307, 0, 0), 4096, 8192);
}

static void private_data_not_understood_means_1024(void **state)
{
	assert_sizes(NULL, 0, 1024, 1024);
	assert_sizes(WORDS(0xf6ab0e18, 0x02000303), 1024, 1024);
	assert_sizes(WORDS(0xf6ab0e19, 0x01000303), 1024, 1024);
	assert_sizes(WORDS(0xf6ab0e, 0x18010003), 1024, 1024);
}

static int decode_reply(const uint32_t *words, size_t count)
{
	struct xdr_stream xdr = xdr_over(bytes, words_encode(bytes, words, count));

	return rpc_reply_decode(&xdr, 7);
}

static void each_rpc_refusal_has_its_errno(void **state)
{
	assert_int_equal(decode_reply(WORDS(7, 1, 0, 2, 4, 99, 0)), 0);
	assert_int_equal(decode_reply(WORDS(7, 1, 0, 0, 0, 3)), -EOPNOTSUPP);
	assert_int_equal(decode_reply(WORDS(7, 1, 1, 1, 5)), -EACCES);
	assert_int_equal(decode_reply(WORDS(7, 1, 0, 0, 0, 6)), -EBADMSG);
	assert_int_equal(decode_reply(WORDS(7, 1, 0, 0, 0)), -EBADMSG);
	assert_int_equal(decode_reply(WORDS(7, 1, 0, 0, 0xffffffff, 0)), -EBADMSG);
	assert_int_equal(decode_reply(WORDS(8, 1, 0, 0, 0, 0)), -EBADMSG);
}

static void denial_without_a_known_reason_is_malformed(void **state)
{
	assert_int_equal(decode_reply(WORDS(7, 1, 1, 0, 2, 2)), -EPROTONOSUPPORT);
	assert_int_equal(decode_reply(WORDS(7, 1, 1)), -EBADMSG);
	assert_int_equal(decode_reply(WORDS(7, 1, 1, 2)), -EBADMSG);
}

static void call_that_ends_before_its_version_is_garbage(void **state)
{
	struct xdr_stream xdr = xdr_over(bytes, words_encode(bytes, WORDS(7, 0)));
	struct rpc_call_header call;

	assert_int_equal(rpc_call_decode(&xdr, &call), RPC_GARBAGE_ARGS);
}

static void opaque_is_padded_with_zeroes_and_overrun_sticks(void **state)
{
	struct xdr_stream xdr = xdr_over(memset(bytes, 0xff, sizeof(bytes)), 16);

	xdr_put_opaque(&xdr, "abcde", 5);
	assert_words(bytes, xdr.next - bytes, WORDS(5, 0x61626364, 0x65000000));
	assert_null(xdr_take(&xdr, 5));
	assert_int_equal(xdr_get32(&xdr), 0);
	assert_true(xdr.overrun);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(header_without_chunks_is_seven_words),
		cmocka_unit_test(every_kind_of_chunk_survives_a_round_trip),
		cmocka_unit_test(header_cut_short_anywhere_is_refused),
		cmocka_unit_test(seventeenth_segment_is_refused),
		cmocka_unit_test(private_data_is_laid_out_as_in_rfc_8797),
		cmocka_unit_test(private_data_is_found_among_other_bytes),
		cmocka_unit_test(private_data_not_understood_means_1024),
		cmocka_unit_test(each_rpc_refusal_has_its_errno),
		cmocka_unit_test(denial_without_a_known_reason_is_malformed),
		cmocka_unit_test(call_that_ends_before_its_version_is_garbage),
		cmocka_unit_test(opaque_is_padded_with_zeroes_and_overrun_sticks),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
