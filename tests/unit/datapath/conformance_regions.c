// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* The client exposes part of its memory, and the server reaches for that, or for more. */
#include <errno.h>
#include <string.h>
#include <sys/mman.h>

#include "tests/unit/datapath/conformance.h"

#define AT 5000 /* on no boundary, and with registered memory on both sides */
#define LENGTH 1000

static struct fabric_region *new_region(struct fabric_rig *rig)
{
	struct fabric_region *region = NULL;

	assert_int_equal(ep_call(rig->client.ep, region_create, &region), 0);
	return region;
}

static void post_on_region(struct fabric_rig *rig, enum fabric_opcode opcode,
			   struct fabric_region *region)
{
	const struct fabric_wr wr = {
		.id = opcode, .opcode = opcode, .signaled = true, .region = region
	};

	side_post(&rig->client, wr);
	side_expect(rig, &rig->client, opcode, RDMASCOPE_WC_SUCCESS);
}

static void expose_range(struct fabric_rig *rig, struct fabric_region *region, char *addr,
			 uint32_t length, enum fabric_access access)
{
	const struct fabric_sg sg = { .addr = addr, .length = length };

	assert_int_equal(ep_call(rig->client.ep, map, region, &sg, 1, access), 1);
	assert_int_equal(ep_call(rig->client.ep, load, region, 1), 1);
	assert_int_equal(region->length, length);
	post_on_region(rig, FABRIC_REG, region);
}

static struct fabric_region *expose(struct fabric_rig *rig, enum fabric_access access)
{
	struct fabric_region *region = new_region(rig);

	expose_range(rig, region, rig->client.bytes + AT, LENGTH, access);
	return region;
}

static void retire(struct fabric_rig *rig, struct fabric_region *region)
{
	post_on_region(rig, FABRIC_INV, region);
	ep_call(rig->client.ep, unmap, region);
}

/* The server reads or writes the whole of @segment. */
static void reach(struct fabric_rig *rig, enum fabric_opcode opcode, struct fabric_region segment,
		  enum rdmascope_wc_status status)
{
	struct fabric_wr wr = side_wr(&rig->server, opcode, opcode, 0, segment.length);

	wr.handle = segment.handle;
	wr.offset = segment.offset;
	side_post(&rig->server, wr);
	side_expect(rig, &rig->server, opcode, status);
}

static void expect_denied(struct fabric_rig *rig, enum fabric_opcode opcode,
			  struct fabric_region segment)
{
	side_post(&rig->client, side_wr(&rig->client, FABRIC_RECV, 99, 0, 64));
	reach(rig, opcode, segment, RDMASCOPE_WC_REM_ACCESS_ERR);
	assert_int_not_equal(side_next(rig, &rig->client).status, RDMASCOPE_WC_SUCCESS);
	assert_true(all_bytes_are(rig->client.bytes, SIDE_BYTES, 'c'));
	assert_true(all_bytes_are(rig->server.bytes, SIDE_BYTES, 's'));
}

static void a_write_fills_the_region_and_no_more(void **state)
{
	struct fabric_rig *rig = *state;

	reach(rig, FABRIC_WRITE, *expose(rig, FABRIC_REMOTE_WRITE), RDMASCOPE_WC_SUCCESS);
	assert_true(all_bytes_are(rig->client.bytes, AT, 'c'));
	assert_true(all_bytes_are(rig->client.bytes + AT, LENGTH, 's'));
	assert_true(all_bytes_are(rig->client.bytes + AT + LENGTH, SIDE_BYTES - AT - LENGTH, 'c'));
}

static void a_read_fetches_any_part_of_the_region(void **state)
{
	struct fabric_rig *rig = *state;
	struct fabric_region part = *expose(rig, FABRIC_REMOTE_READ);

	memcpy(rig->client.bytes + AT + LENGTH - 4, "tail", 5);
	part.offset += LENGTH - 4;
	part.length = 4;
	reach(rig, FABRIC_READ, part, RDMASCOPE_WC_SUCCESS);
	assert_memory_equal(rig->server.bytes, "tails", 5);
}

static void a_wrong_key_is_denied(void **state)
{
	struct fabric_region segment = *expose(*state, FABRIC_REMOTE_WRITE);

	segment.handle ^= 1;
	expect_denied(*state, FABRIC_WRITE, segment);
}

static void a_byte_past_the_end_is_denied(void **state)
{
	struct fabric_region segment = *expose(*state, FABRIC_REMOTE_WRITE);

	segment.length++;
	expect_denied(*state, FABRIC_WRITE, segment);
}

static void a_byte_before_the_start_is_denied(void **state)
{
	struct fabric_region segment = *expose(*state, FABRIC_REMOTE_READ);

	segment.offset--;
	expect_denied(*state, FABRIC_READ, segment);
}

static void a_readable_region_cannot_be_written(void **state)
{
	expect_denied(*state, FABRIC_WRITE, *expose(*state, FABRIC_REMOTE_READ));
}

static void a_writable_region_cannot_be_read(void **state)
{
	expect_denied(*state, FABRIC_READ, *expose(*state, FABRIC_REMOTE_WRITE));
}

static void invalidation_ends_access(void **state)
{
	struct fabric_region *region = expose(*state, FABRIC_REMOTE_WRITE);

	post_on_region(*state, FABRIC_INV, region);
	expect_denied(*state, FABRIC_WRITE, *region);
}

static void the_last_requests_key_does_not_open_the_next(void **state)
{
	struct fabric_rig *rig = *state;
	struct fabric_region *region = expose(rig, FABRIC_REMOTE_WRITE);
	struct fabric_region old = *region;

	retire(rig, region);
	expose_range(rig, region, rig->client.bytes + AT, LENGTH, FABRIC_REMOTE_WRITE);
	expect_denied(rig, FABRIC_WRITE, old);
}

static void a_shorter_request_in_the_same_buffer_exposes_less(void **state)
{
	struct fabric_rig *rig = *state;
	struct fabric_region *region = expose(rig, FABRIC_REMOTE_READ);

	retire(rig, region);
	expose_range(rig, region, rig->client.bytes + AT, LENGTH - 1, FABRIC_REMOTE_READ);
	region->length = LENGTH;
	expect_denied(rig, FABRIC_READ, *region);
}

static void a_key_is_of_no_use_on_another_connection(void **state)
{
	const struct fabric_private_data none = {};
	struct fabric_rig *rig = *state;
	struct fabric_region segment = *expose(rig, FABRIC_REMOTE_WRITE);
	struct fabric_ep *first_client = rig->client.ep, *first_server = rig->server.ep;

	fabric_rig_dial(rig, &none);
	fabric_rig_answer(rig, &none);
	expect_denied(rig, FABRIC_WRITE, segment);
	ep_call(first_client, ep_destroy);
	ep_call(first_server, ep_destroy);
}

/* More uses than a key has values, and more ranges than a fabric would cache. */
static void a_region_serves_request_after_request(void **state)
{
	struct fabric_rig *rig = *state;
	struct fabric_region *region = new_region(rig);

	for (int i = 0; i < 300; i++) {
		char *addr = rig->client.bytes + i % 100 * 64;

		rig->server.bytes[0] = (char)i;
		expose_range(rig, region, addr, 1, FABRIC_REMOTE_WRITE);
		reach(rig, FABRIC_WRITE, *region, RDMASCOPE_WC_SUCCESS);
		retire(rig, region);
		assert_int_equal(*addr, (char)i);
	}
}

/* A fabric that kept the first pages pinned would write into those. */
static void write_into_fresh_pages(struct fabric_rig *rig, bool registered)
{
	struct fabric_region *region = new_region(rig);
	struct fabric_mem *mem = NULL;
	char *pages = NULL;

	for (int round = 0; round < 2; round++) {
		pages = mmap(pages, LENGTH, PROT_READ | PROT_WRITE,
			     MAP_PRIVATE | MAP_ANONYMOUS | (pages ? MAP_FIXED : 0), -1, 0);
		assert_ptr_not_equal(pages, MAP_FAILED);
		if (registered)
			assert_int_equal(ep_call(rig->client.ep, mem_register, pages, LENGTH, &mem),
					 0);
		expose_range(rig, region, pages, LENGTH, FABRIC_REMOTE_WRITE);
		reach(rig, FABRIC_WRITE, *region, RDMASCOPE_WC_SUCCESS);
		retire(rig, region);
		if (registered)
			ep_call(rig->client.ep, mem_deregister, mem);
		assert_true(all_bytes_are(pages, LENGTH, 's'));
	}
	munmap(pages, LENGTH);
}

static void unmapping_lets_go_of_unregistered_memory(void **state)
{
	write_into_fresh_pages(*state, false);
}

static void deregistering_lets_go_of_memory(void **state)
{
	write_into_fresh_pages(*state, true);
}

static void a_region_takes_only_entries_that_touch(void **state)
{
	struct fabric_rig *rig = *state;
	struct fabric_region *region = new_region(rig);
	char *bytes = rig->client.bytes;
	const struct fabric_sg sg[] = { { bytes, 100 }, { bytes + 100, 200 }, { bytes + 301, 1 } };

	assert_int_equal(ep_call(rig->client.ep, map, region, sg, 3, FABRIC_REMOTE_WRITE), 2);
	assert_int_equal(ep_call(rig->client.ep, load, region, 2), 2);
	assert_int_equal(region->length, 300);
	post_on_region(rig, FABRIC_REG, region);
	reach(rig, FABRIC_WRITE, *region, RDMASCOPE_WC_SUCCESS);
	assert_true(all_bytes_are(bytes, 300, 's'));
}

static void peer_to_peer_memory_cannot_be_mapped(void **state)
{
	struct fabric_rig *rig = *state;
	const struct fabric_sg sg = { .addr = rig->client.bytes, .length = LENGTH, .p2p = true };

	assert_int_equal(ep_call(rig->client.ep, map, new_region(rig), &sg, 1, FABRIC_REMOTE_READ),
			 -EREMOTEIO);
}

int run_region_tests(void)
{
	const struct CMUnitTest tests[] = {
		CONNECTED_TEST(a_write_fills_the_region_and_no_more),
		CONNECTED_TEST(a_read_fetches_any_part_of_the_region),
		CONNECTED_TEST(a_wrong_key_is_denied),
		CONNECTED_TEST(a_byte_past_the_end_is_denied),
		CONNECTED_TEST(a_byte_before_the_start_is_denied),
		CONNECTED_TEST(a_readable_region_cannot_be_written),
		CONNECTED_TEST(a_writable_region_cannot_be_read),
		CONNECTED_TEST(invalidation_ends_access),
		CONNECTED_TEST(the_last_requests_key_does_not_open_the_next),
		CONNECTED_TEST(a_shorter_request_in_the_same_buffer_exposes_less),
		CONNECTED_TEST(a_key_is_of_no_use_on_another_connection),
		CONNECTED_TEST(a_region_serves_request_after_request),
		CONNECTED_TEST(unmapping_lets_go_of_unregistered_memory),
		CONNECTED_TEST(deregistering_lets_go_of_memory),
		CONNECTED_TEST(a_region_takes_only_entries_that_touch),
		CONNECTED_TEST(peer_to_peer_memory_cannot_be_mapped),
	};

	return cmocka_run_group_tests_name("regions", tests, NULL, NULL);
}
