// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "tools/load/nfs_xdr.h"

#include <errno.h>

#include "tools/base/base.h"

#define ATTRIBUTES_SIZE 84     /* fattr3 */
#define OLD_ATTRIBUTES_SIZE 24 /* wcc_attr */
#define WRITE_VERIFIER_SIZE 8
#define CREATE_UNCHECKED 0
#define WRITE_FILE_SYNC 2

int nfs_errno(uint32_t status)
{
	static const struct {
		uint32_t status;
		int error;
	} errors[] = {
		{ 0, 0 },
		{ 1, EPERM },
		{ 2, ENOENT },
		{ 6, ENXIO },
		{ 13, EACCES },
		{ 17, EEXIST },
		{ 20, ENOTDIR },
		{ 21, EISDIR },
		{ 22, EINVAL },
		{ 27, EFBIG },
		{ 28, ENOSPC },
		{ 30, EROFS },
		{ 63, ENAMETOOLONG },
		{ 69, EDQUOT },
		{ 70, ESTALE },
		{ 10001, ESTALE },
		{ 10004, EOPNOTSUPP },
		{ 10008, EAGAIN },
	};

	for (size_t i = 0; i < ARRAY_SIZE(errors); i++)
		if (errors[i].status == status)
			return -errors[i].error;
	return -EIO;
}

void nfs_put_handle(struct xdr_stream *args, const struct nfs_handle *handle)
{
	xdr_put_opaque(args, handle->bytes, handle->length);
}

void nfs_put_entry(struct xdr_stream *args, const struct nfs_handle *directory, const char *name)
{
	nfs_put_handle(args, directory);
	xdr_put_opaque(args, name, strlen(name));
}

/* Unchecked, so that a resent call does not fail on the file that its first attempt made. */
void nfs_put_create(struct xdr_stream *args, const struct nfs_handle *directory, const char *name)
{
	nfs_put_entry(args, directory, name);
	xdr_put32(args, CREATE_UNCHECKED);
	xdr_put32(args, true);
	xdr_put32(args, 0600);
	for (int i = 0; i < 5; i++) /* owner, group, size and both times are left to the server */
		xdr_put32(args, false);
}

void nfs_put_read(struct xdr_stream *args, const struct nfs_handle *file, uint64_t offset,
		  uint32_t count)
{
	nfs_put_handle(args, file);
	xdr_put64(args, offset);
	xdr_put32(args, count);
}

/* Stable, so that what is read back must be right even if the server restarts. */
void nfs_put_write(struct xdr_stream *args, const struct nfs_handle *file, uint64_t offset,
		   uint32_t count)
{
	nfs_put_read(args, file, offset, count);
	xdr_put32(args, WRITE_FILE_SYNC);
}

static int checked(const struct xdr_stream *results, int err)
{
	return results->overrun ? -EBADMSG : err;
}

static void skip_optional(struct xdr_stream *results, uint32_t size)
{
	if (xdr_get32(results))
		xdr_take(results, size);
}

static int parse_handle(struct xdr_stream *results, struct nfs_handle *handle)
{
	uint32_t length;
	const char *bytes = xdr_get_opaque(results, &length);

	if (!bytes || !length || length > NFS_HANDLE_MAX)
		return -EBADMSG;
	handle->length = length;
	memcpy(handle->bytes, bytes, length);
	return 0;
}

int nfs_parse_status(struct xdr_stream *results)
{
	return checked(results, nfs_errno(xdr_get32(results)));
}

int nfs_parse_fsinfo(struct xdr_stream *results, struct nfs_limits *limits)
{
	int err = nfs_parse_status(results);

	if (err)
		return err;
	skip_optional(results, ATTRIBUTES_SIZE);
	limits->read = xdr_get32(results);
	xdr_take(results, 2 * XDR_WORD); /* the preferred size and multiple */
	limits->write = xdr_get32(results);
	return checked(results, limits->read && limits->write ? 0 : -EBADMSG);
}

int nfs_parse_create(struct xdr_stream *results, struct nfs_handle *file)
{
	int err = nfs_parse_status(results);

	if (err)
		return err;
	file->length = 0;
	return xdr_get32(results) ? parse_handle(results, file) : checked(results, 0);
}

int nfs_parse_lookup(struct xdr_stream *results, struct nfs_handle *file)
{
	int err = nfs_parse_status(results);

	return err ? err : parse_handle(results, file);
}

int nfs_parse_read(struct xdr_stream *results, uint32_t *count)
{
	int err = nfs_parse_status(results);

	if (err)
		return err;
	skip_optional(results, ATTRIBUTES_SIZE);
	*count = xdr_get32(results);
	xdr_get32(results); /* end of file */
	return checked(results, 0);
}

int nfs_parse_write(struct xdr_stream *results, uint32_t *count)
{
	int err = nfs_parse_status(results);

	if (err)
		return err;
	skip_optional(results, OLD_ATTRIBUTES_SIZE);
	skip_optional(results, ATTRIBUTES_SIZE);
	*count = xdr_get32(results);
	xdr_take(results, XDR_WORD + WRITE_VERIFIER_SIZE); /* how stable, and since which boot */
	return checked(results, 0);
}
