/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * The arguments and results of the NFSv3 (RFC 1813) procedures that we call, as pure functions.
 *
 * A parser returns 0, the server's refusal as a negative errno, or -EBADMSG.
 */
#pragma once

#include "datapath/rpc/xdr.h"

#define NFS_PROGRAM 100003
#define NFS_VERSION 3
#define NFS_HANDLE_MAX 64
#define NFS_NAME_MAX 63 /* of our own files */

/* Upper bounds for all procedures here, without a payload's bytes. */
#define NFS_ARGS_MAX (4 + NFS_HANDLE_MAX + 4 + NFS_NAME_MAX + 1 + 32)
#define NFS_RESULTS_MAX (4 + 8 + NFS_HANDLE_MAX + 88 + 116)

enum nfs_procedure {
	NFS_NULL = 0,
	NFS_LOOKUP = 3,
	NFS_READ = 6,
	NFS_WRITE = 7,
	NFS_CREATE = 8,
	NFS_REMOVE = 12,
	NFS_FSINFO = 19,
};

struct nfs_handle {
	uint32_t length;
	char bytes[NFS_HANDLE_MAX];
};

/* The largest READ and WRITE that a server takes whole. */
struct nfs_limits {
	uint32_t read, write;
};

/* FSINFO */
void nfs_put_handle(struct xdr_stream *args, const struct nfs_handle *handle);
/* LOOKUP, REMOVE */
void nfs_put_entry(struct xdr_stream *args, const struct nfs_handle *directory, const char *name);
void nfs_put_create(struct xdr_stream *args, const struct nfs_handle *directory, const char *name);
void nfs_put_read(struct xdr_stream *args, const struct nfs_handle *file, uint64_t offset,
		  uint32_t count);
/* Stops short of the data's length word. */
void nfs_put_write(struct xdr_stream *args, const struct nfs_handle *file, uint64_t offset,
		   uint32_t count);

/* For a procedure whose other results do not matter: REMOVE. */
int nfs_parse_status(struct xdr_stream *results);
int nfs_parse_fsinfo(struct xdr_stream *results, struct nfs_limits *limits);
/* A server need not send the handle. Its length is then 0, and LOOKUP tells it. */
int nfs_parse_create(struct xdr_stream *results, struct nfs_handle *file);
int nfs_parse_lookup(struct xdr_stream *results, struct nfs_handle *file);
/* Leaves @results at the data's length word. */
int nfs_parse_read(struct xdr_stream *results, uint32_t *count);
int nfs_parse_write(struct xdr_stream *results, uint32_t *count);

/* An nfsstat3 or a mountstat3, as 0 or a negative errno. */
int nfs_errno(uint32_t status);
