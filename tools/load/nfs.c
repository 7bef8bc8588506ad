// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * The --nfs workload. The load verifies what it reads. An NFS server verifies nothing, so what the
 * load wrote is read back at the end.
 */
#include <errno.h>
#include <inttypes.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/param.h>
#include <unistd.h>

#include "tools/base/text.h"
#include "tools/load/nfs_setup.h"
#include "tools/load/pattern.h"

struct scratch {
	struct nfs_file file;
	atomic_bool written[PATTERN_OFFSETS]; /* by the offsets at which a write has succeeded */
};

static struct scratch *scratch_of(const struct workload_io *io)
{
	return io->target->state;
}

static void encode_read(struct rpc_call *call, struct xdr_stream *args)
{
	const struct workload_io *io = workload_io_of(call);

	nfs_put_read(args, &scratch_of(io)->file.handle, io->offset, io->target->size);
}

static void encode_write(struct rpc_call *call, struct xdr_stream *args)
{
	const struct workload_io *io = workload_io_of(call);

	nfs_put_write(args, &scratch_of(io)->file.handle, io->offset, io->target->size);
}

static int decode_write(struct rpc_call *call, struct xdr_stream *results)
{
	const struct workload_io *io = workload_io_of(call);
	atomic_bool *written = &scratch_of(io)->written[io->offset / PATTERN_STEP];
	uint32_t count;
	int err = nfs_parse_write(results, &count);

	if (err || count != io->target->size)
		return err ? err : -EIO;
	/* Looking first keeps the cache line shared among the threads. */
	if (!atomic_load_explicit(written, memory_order_relaxed))
		atomic_store(written, true);
	return 0;
}

static int fail(const struct workload_target *target, const char *action, int err, const char *hint)
{
	const struct scratch *scratch = target->state;

	complain("cannot %s %s:%s/%s: %s; %s", action, target->host, target->export,
		 scratch->file.name, strerror(-err), hint);
	return err;
}

static int check_size(const struct workload_target *target, const struct nfs_limits *limits)
{
	uint32_t limit = MIN(target->op == LOAD_WRITE ? UINT32_MAX : limits->read,
			     target->op == LOAD_READ ? UINT32_MAX : limits->write);

	if (target->size <= limit)
		return 0;
	complain("%s moves at most %" PRIu32 " bytes a request; lower --size, or raise its limit "
		 "(/proc/fs/nfsd/max_block_size)",
		 target->host, limit);
	return -EMSGSIZE;
}

static int create_file(struct nfs_session *session, const struct workload_target *target)
{
	struct nfs_file *file = &((struct scratch *)target->state)->file;
	const char *hint = "export it rw, and let this user write there (root counts as nobody, "
			   "unless no_root_squash is set)";
	int err = nfs_file_ask_limits(session, file);

	if (err)
		return fail(target, "create", err,
			    "check that the server offers NFSv3 to this host");
	err = check_size(target, &file->limits);
	if (err)
		return err;
	err = nfs_file_create(session, file);
	if (err)
		return fail(target, "create", err, hint);
	if (target->op != LOAD_WRITE)
		err = nfs_file_write(session, file, target->pattern, target->extent);
	if (!err)
		return 0;
	nfs_file_remove(session, file);
	return fail(target, "fill", err, "make room there, or lower --size");
}

static int prepare_file(const struct workload_target *target)
{
	struct nfs_session *session;
	int err = nfs_session_open(target, &session);

	if (err) {
		complain("cannot connect to %s: %s; check the RDMA route to it ('rdma link'), and "
			 "that it listens: echo 'rdma 20049' >/proc/fs/nfsd/portlist",
			 target->host, strerror(-err));
		return err;
	}
	err = create_file(session, target);
	nfs_session_close(session);
	return err;
}

static int set_up(struct workload_target *target)
{
	struct scratch *scratch = calloc(1, sizeof(*scratch));
	int err;

	if (!scratch) {
		complain("out of memory");
		return -ENOMEM;
	}
	target->state = scratch;
	target->program = (struct rpc_program){ .number = NFS_PROGRAM, .version = NFS_VERSION };
	text_format(scratch->file.name, sizeof(scratch->file.name), "rdmascope-load.%d.%" PRIx64,
		    getpid(), clock_ns(CLOCK_REALTIME));
	err = nfs_mount(target, &scratch->file.directory);
	if (!err && target->op != LOAD_NULL)
		err = prepare_file(target);
	if (err)
		free(scratch);
	return err;
}

static size_t written_extent(const struct workload_target *target)
{
	const struct scratch *scratch = target->state;
	size_t extent = 0;

	for (size_t i = 0; target->size && i < PATTERN_OFFSETS; i++)
		if (scratch->written[i])
			extent = i * PATTERN_STEP + target->size;
	return extent;
}

static int compare_written(const struct workload_target *target, const char *content)
{
	const struct scratch *scratch = target->state;
	size_t checked = 0;

	for (size_t i = 0; i < PATTERN_OFFSETS; i++) {
		size_t start = MAX(i * PATTERN_STEP, checked);

		if (!scratch->written[i])
			continue;
		checked = i * PATTERN_STEP + target->size;
		if (memcmp(content + start, target->pattern + start, checked - start) != 0) {
			complain("%s:%s/%s differs from what was written; unless another program "
				 "changed it, suspect the server or the fabric",
				 target->host, target->export, scratch->file.name);
			return -EILSEQ;
		}
	}
	return 0;
}

static int read_back(struct nfs_session *session, const struct workload_target *target)
{
	struct scratch *scratch = target->state;
	size_t extent = written_extent(target);
	char *content;
	int err;

	if (!extent)
		return 0;
	content = calloc(1, extent);
	err = content ? nfs_file_read(session, &scratch->file, content, extent) : -ENOMEM;
	if (err)
		fail(target, "read back", err,
		     "check the server, and remove the file if it remains");
	else
		err = compare_written(target, content);
	free(content);
	return err;
}

static int dispose_of_file(const struct workload_target *target)
{
	const char *hint = "check the server, and remove the file by hand";
	struct scratch *scratch = target->state;
	struct nfs_session *session;
	int verdict, err = nfs_session_open(target, &session);

	if (err)
		return fail(target, "remove", err, hint);
	verdict = read_back(session, target);
	err = nfs_file_remove(session, &scratch->file);
	nfs_session_close(session);
	return verdict || !err ? verdict : fail(target, "remove", err, hint);
}

static int tear_down(struct workload_target *target)
{
	int err = target->op == LOAD_NULL ? 0 : dispose_of_file(target);

	free(target->state);
	return err;
}

const struct workload workload_nfs = {
	.set_up = set_up,
	.tear_down = tear_down,
	.procedures[LOAD_NULL] = { NFS_NULL, RDMASCOPE_OP_other },
	.procedures[LOAD_READ] = { NFS_READ, RDMASCOPE_OP_read, NFS_ARGS_MAX, NFS_RESULTS_MAX,
				   encode_read, nfs_decode_read },
	.procedures[LOAD_WRITE] = { NFS_WRITE, RDMASCOPE_OP_write, NFS_ARGS_MAX, NFS_RESULTS_MAX,
				    encode_write, decode_write },
};
