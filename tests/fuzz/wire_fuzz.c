// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* The pure parsers of what a peer sends: transport header, RPC, NFS results and private data. */
#include <errno.h>
#include <sys/param.h>

#include "datapath/rpc/conn.h"
#include "datapath/rpc/message.h"
#include "fuzz.h"
#include "tools/load/nfs_xdr.h"

/* Nothing is lost or made up: a header that is accepted encodes to the bytes that it came from. */
static void check_header(struct xdr_stream xdr)
{
	char again[4 * RPC_HEADROOM];
	struct xdr_stream out = xdr_over(again, sizeof(again));
	const char *start = xdr.next;
	struct rpcrdma_header header;
	int err = rpcrdma_header_decode(&header, &xdr);
	size_t size = xdr.next - start;

	assert(!err || err == -ENODATA || err == -EPROTONOSUPPORT || err == -EBADMSG);
	if (err)
		return;
	assert(!xdr.overrun && header.version == RPCRDMA_VERSION);
	rpcrdma_header_encode(&header, &out);
	assert(!out.overrun && (size_t)(out.next - again) == rpcrdma_header_size(&header));
	assert(header.procedure == RDMA_ERROR || size == rpcrdma_header_size(&header));
	/* The entries of two Read chunks may come in any order. */
	assert((header.call.present && header.read.present) || !memcmp(again, start, size));
	assert(header.position % XDR_WORD == 0 && header.read.present == (header.position != 0));
}

static void check_call(struct xdr_stream xdr)
{
	bool is_call = rpc_message_is_call(xdr);
	size_t size = xdr_left(&xdr);
	struct rpc_call_header call;
	int verdict = rpc_call_decode(&xdr, &call);

	assert(is_call == (verdict != -ENOMSG));
	assert(verdict != RPC_ACCEPTED ||
	       (!xdr.overrun && size - xdr_left(&xdr) >= RPC_CALL_HEADER));
	/* A call that is cut short has not named another version. */
	assert(verdict != RPC_WRONG_RPC_VERSION || !xdr.overrun);
}

/* A message that is cut short is malformed, whatever it seemed to say up to there. */
static bool succeeded(int err, const struct xdr_stream *xdr)
{
	assert(err <= 0 && (!xdr->overrun || err == -EBADMSG));
	return !err;
}

static void check_reply(struct xdr_stream xdr)
{
	struct xdr_stream other = xdr, peek = xdr;
	uint32_t xid = xdr_get32(&peek);

	assert(rpc_reply_decode(&other, xid + 1) == -EBADMSG);
	other = xdr;
	if (succeeded(rpc_reply_decode(&xdr, xid), &xdr))
		assert(!rpc_message_is_call(other) && xdr.next - other.next >= RPC_REPLY_HEADER);
}

static void check_nfs(const struct xdr_stream results)
{
	struct xdr_stream xdr[] = { results, results, results, results, results, results };
	bool ok = succeeded(nfs_parse_status(&xdr[0]), &xdr[0]);
	struct nfs_limits limits;
	struct nfs_handle handle;
	uint32_t count;

	if (succeeded(nfs_parse_fsinfo(&xdr[1], &limits), &xdr[1]))
		assert(ok && limits.read && limits.write);
	if (succeeded(nfs_parse_create(&xdr[2], &handle), &xdr[2]))
		assert(ok && handle.length <= NFS_HANDLE_MAX);
	if (succeeded(nfs_parse_lookup(&xdr[3], &handle), &xdr[3]))
		assert(ok && handle.length && handle.length <= NFS_HANDLE_MAX);
	if (succeeded(nfs_parse_read(&xdr[4], &count), &xdr[4]))
		assert(ok);
	if (succeeded(nfs_parse_write(&xdr[5], &count), &xdr[5]))
		assert(ok);
}

static void check_private_data(struct fuzz_input input)
{
	struct fabric_private_data data;
	struct rpcrdma_sizes sizes, again;

	input_copy(&input, &data, sizeof(data));
	sizes = rpcrdma_private_decode(&data);
	assert(MIN(sizes.send, sizes.recv) >= 1 << 10 && MAX(sizes.send, sizes.recv) <= 256 << 10);
	for (size_t i = data.length; i < sizeof(data.bytes); i++)
		data.bytes[i] ^= 0xff;
	again = rpcrdma_private_decode(&data);
	assert(again.send == sizes.send && again.recv == sizes.recv);
	data = rpcrdma_private_encode(sizes);
	again = rpcrdma_private_decode(&data);
	assert(again.send == sizes.send && again.recv == sizes.recv);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct xdr_stream xdr = xdr_over((void *)data, size);

	assert(data);
	check_header(xdr);
	check_call(xdr);
	check_reply(xdr);
	check_nfs(xdr);
	check_private_data((struct fuzz_input){ data, size });
	return 0;
}
