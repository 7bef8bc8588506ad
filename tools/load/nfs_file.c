// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "tools/load/nfs_setup.h"

#include <errno.h>
#include <sys/param.h>

#define MAX_TRANSFER (1 << 20)

struct file_call {
	struct rpc_call call;
	struct nfs_file *file;
	uint64_t offset;
	struct fabric_sg data;
	uint32_t written;
};

int nfs_decode_read(struct rpc_call *call, struct xdr_stream *results)
{
	uint32_t count;
	int err = nfs_parse_read(results, &count);

	if (!err)
		err = rpc_call_take_payload(call, results);
	return !err && count != call->moved ? -EBADMSG : err;
}

static void encode(struct rpc_call *call, struct xdr_stream *args)
{
	const struct file_call *own = container_of(call, struct file_call, call);
	const struct nfs_file *file = own->file;

	switch (call->procedure->number) {
	case NFS_FSINFO:
		nfs_put_handle(args, &file->directory);
		break;
	case NFS_CREATE:
		nfs_put_create(args, &file->directory, file->name);
		break;
	case NFS_READ:
		nfs_put_read(args, &file->handle, own->offset, own->data.length);
		break;
	case NFS_WRITE:
		nfs_put_write(args, &file->handle, own->offset, own->data.length);
		break;
	default:
		nfs_put_entry(args, &file->directory, file->name);
	}
}

static int decode(struct rpc_call *call, struct xdr_stream *results)
{
	struct file_call *own = container_of(call, struct file_call, call);

	switch (call->procedure->number) {
	case NFS_FSINFO:
		return nfs_parse_fsinfo(results, &own->file->limits);
	case NFS_CREATE:
		return nfs_parse_create(results, &own->file->handle);
	case NFS_LOOKUP:
		return nfs_parse_lookup(results, &own->file->handle);
	case NFS_READ:
		return nfs_decode_read(call, results);
	case NFS_WRITE:
		return nfs_parse_write(results, &own->written);
	default:
		return nfs_parse_status(results);
	}
}

/* Returns the bytes that were read or written, or a negative errno. */
static int call_on(struct nfs_session *session, enum nfs_procedure number, struct file_call own)
{
	const struct rpc_procedure procedure = {
		.number = number,
		.op = number == NFS_READ    ? RDMASCOPE_OP_read
		      : number == NFS_WRITE ? RDMASCOPE_OP_write
					    : RDMASCOPE_OP_other,
		.max_args = NFS_ARGS_MAX,
		.max_results = NFS_RESULTS_MAX,
		.encode = encode,
		.decode = decode,
	};
	int err;

	own.call.procedure = &procedure;
	own.call.payload = &own.data;
	own.call.nents = own.data.length != 0;
	err = nfs_session_call(session, &own.call);
	if (err || own.written > own.data.length)
		return err ? err : -EBADMSG;
	return number == NFS_WRITE ? own.written : own.call.moved;
}

int nfs_file_ask_limits(struct nfs_session *session, struct nfs_file *file)
{
	return call_on(session, NFS_FSINFO, (struct file_call){ .file = file });
}

int nfs_file_create(struct nfs_session *session, struct nfs_file *file)
{
	int err = call_on(session, NFS_CREATE, (struct file_call){ .file = file });

	if (err || file->handle.length)
		return err;
	err = call_on(session, NFS_LOOKUP, (struct file_call){ .file = file });
	if (err)
		nfs_file_remove(session, file);
	return err;
}

/* A resent call finds the file gone. */
int nfs_file_remove(struct nfs_session *session, struct nfs_file *file)
{
	int err = call_on(session, NFS_REMOVE, (struct file_call){ .file = file });

	return err == -ENOENT ? 0 : err;
}

static int transfer(struct nfs_session *session, struct nfs_file *file, enum nfs_procedure number,
		    char *data, size_t length)
{
	size_t step =
		MIN(number == NFS_READ ? file->limits.read : file->limits.write, MAX_TRANSFER);

	for (size_t offset = 0; offset < length;) {
		const struct fabric_sg piece = { data + offset, MIN(step, length - offset) };
		int moved = call_on(
			session, number,
			(struct file_call){ .file = file, .offset = offset, .data = piece });

		if (moved <= 0)
			return moved ? moved : -ENODATA;
		offset += moved;
	}
	return 0;
}

int nfs_file_write(struct nfs_session *session, struct nfs_file *file, const char *data,
		   size_t length)
{
	return transfer(session, file, NFS_WRITE, (char *)data, length);
}

int nfs_file_read(struct nfs_session *session, struct nfs_file *file, char *data, size_t length)
{
	return transfer(session, file, NFS_READ, data, length);
}
