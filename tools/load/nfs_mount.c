// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Portmap (RFC 1833) and MOUNT version 3 (RFC 1813, appendix I), which RDMA does not carry. */
#include "tools/load/nfs_setup.h"

#include <errno.h>
#include <limits.h>
#include <rpc/rpc.h>
#include <stdlib.h>
#include <unistd.h>

#include "tools/base/text.h"

#define MOUNT_PROGRAM 100005
#define MOUNT_VERSION 3
#define MOUNT_MNT 1
#define MOUNT_UMNT 3
#define MAX_GROUPS 16

static const struct timeval patience = { .tv_sec = 10 };

struct mount_result {
	uint32_t status;
	struct nfs_handle *root;
};

/* Returns a descriptor. As root it comes from a reserved port, which most servers insist on. */
static int tcp_connect(const struct sockaddr_storage *address)
{
	int fd = socket(address->ss_family, SOCK_STREAM | SOCK_CLOEXEC, 0);
	int err;

	if (fd < 0)
		return -errno;
	setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof(patience));
	bindresvport_sa(fd, NULL);
	if (!connect(fd, (const struct sockaddr *)address, sizeof(*address)))
		return fd;
	err = errno == EINPROGRESS ? -ETIMEDOUT : -errno;
	close(fd);
	return err;
}

/* Sets errno if it fails. */
static CLIENT *service_open(struct sockaddr_storage address, uint16_t port, uint32_t program,
			    uint32_t version)
{
	struct netbuf peer = { sizeof(address), sizeof(address), &address };
	CLIENT *service;
	int fd;

	if (address.ss_family == AF_INET6)
		((struct sockaddr_in6 *)&address)->sin6_port = htons(port);
	else
		((struct sockaddr_in *)&address)->sin_port = htons(port);
	fd = tcp_connect(&address);
	if (fd < 0) {
		errno = -fd;
		return NULL;
	}
	service = clnt_vc_create(fd, &peer, program, version, 0, 0);
	if (service)
		clnt_control(service, CLSET_FD_CLOSE, NULL);
	else
		close(fd);
	return service;
}

static enum clnt_stat ask_portmap(CLIENT *service, unsigned long *port)
{
	struct pmap query = { MOUNT_PROGRAM, MOUNT_VERSION, IPPROTO_TCP };

	return clnt_call(service, PMAPPROC_GETPORT, (xdrproc_t)xdr_pmap, &query,
			 (xdrproc_t)xdr_u_long, port, patience);
}

/* Portmap knows only IPv4. Its successor answers with an address that ends in ".HIGH.LOW". */
static enum clnt_stat ask_rpcbind(CLIENT *service, unsigned long *port)
{
	struct rpcb query = { MOUNT_PROGRAM, MOUNT_VERSION, "tcp6", "", "" };
	char *answer = NULL, *dot;
	enum clnt_stat status = clnt_call(service, RPCBPROC_GETADDR, (xdrproc_t)xdr_rpcb, &query,
					  (xdrproc_t)xdr_wrapstring, &answer, patience);

	for (int shift = 0; status == RPC_SUCCESS && shift < 16; shift += 8) {
		dot = answer ? strrchr(answer, '.') : NULL;
		if (!dot)
			break;
		*port |= strtoul(dot + 1, NULL, 10) << shift;
		*dot = '\0';
	}
	free(answer);
	return status;
}

/* Returns the port. */
static int find_mount_service(const struct workload_target *target)
{
	bool ipv6 = target->address.ss_family == AF_INET6;
	CLIENT *service =
		service_open(target->address, PMAPPORT, PMAPPROG, ipv6 ? RPCBVERS : PMAPVERS);
	unsigned long port = 0;
	enum clnt_stat status;

	if (!service) {
		complain("cannot reach the portmapper of %s: %s; check the address, and that "
			 "rpcbind "
			 "and an NFSv3 server run there",
			 target->host, strerror(errno));
		return -EHOSTUNREACH;
	}
	status = ipv6 ? ask_rpcbind(service, &port) : ask_portmap(service, &port);
	clnt_destroy(service);
	if (status == RPC_SUCCESS && port && port <= UINT16_MAX)
		return port;
	complain("the portmapper of %s names no MOUNT service (%s); enable NFSv3 there, and start "
		 "rpc.mountd",
		 target->host, status ? clnt_sperrno(status) : "not registered");
	return -ENOENT;
}

/* The list of security flavours that follows the handle is left unread. */
static bool_t xdr_mount_result(XDR *xdr, struct mount_result *result)
{
	char *bytes = result->root->bytes;

	if (!xdr_u_int(xdr, &result->status))
		return FALSE;
	return result->status || xdr_bytes(xdr, &bytes, &result->root->length, NFS_HANDLE_MAX);
}

static bool_t xdr_nothing(XDR *xdr, void *nothing)
{
	return TRUE;
}

/* The server's list of mounts is only advisory, and the handle stays good: leave the list now. */
static int ask_for_root(CLIENT *service, const struct workload_target *target,
			struct nfs_handle *root)
{
	struct mount_result result = { .root = root };
	const char *path = target->export;
	enum clnt_stat status = clnt_call(service, MOUNT_MNT, (xdrproc_t)xdr_wrapstring, &path,
					  (xdrproc_t)xdr_mount_result, &result, patience);
	int err = status == RPC_SUCCESS ? nfs_errno(result.status) : -EPROTO;

	if (err) {
		complain("cannot mount %s from %s: %s; 'showmount -e %s' lists what it exports to "
			 "whom%s",
			 path, target->host, status ? clnt_sperrno(status) : strerror(-err),
			 target->host,
			 geteuid() ? ", and only root may mount an export that is not 'insecure'"
				   : "");
		return err;
	}
	clnt_call(service, MOUNT_UMNT, (xdrproc_t)xdr_wrapstring, &path, (xdrproc_t)xdr_nothing,
		  NULL, patience);
	return 0;
}

/* This process's identity, with as many of its groups as AUTH_SYS has room for. */
static AUTH *own_credentials(void)
{
	static gid_t groups[NGROUPS_MAX];
	int count = getgroups(ARRAY_SIZE(groups), groups);

	count = count < 0 ? 0 : count > MAX_GROUPS ? MAX_GROUPS : count;
	return authunix_create("rdmascope", geteuid(), getegid(), count, groups);
}

static int mount_as(AUTH *credentials, const struct workload_target *target,
		    struct nfs_handle *root)
{
	int err, port = find_mount_service(target);
	CLIENT *service;

	if (port < 0)
		return port;
	service = service_open(target->address, port, MOUNT_PROGRAM, MOUNT_VERSION);
	if (!service) {
		complain("cannot reach the MOUNT service of %s: %s; start rpc.mountd there, or "
			 "open TCP "
			 "port %d",
			 target->host, strerror(errno), port);
		return -EHOSTUNREACH;
	}
	service->cl_auth = credentials;
	err = ask_for_root(service, target, root);
	clnt_destroy(service);
	return err;
}

int nfs_mount(struct workload_target *target, struct nfs_handle *root)
{
	struct rpc_program *program = &target->program;
	AUTH *credentials = own_credentials();
	int err;

	if (!credentials) {
		complain("out of memory");
		return -ENOMEM;
	}
	program->auth_flavor = credentials->ah_cred.oa_flavor;
	program->auth_length = credentials->ah_cred.oa_length;
	memcpy(program->auth_body, credentials->ah_cred.oa_base, program->auth_length);
	err = mount_as(credentials, target, root);
	auth_destroy(credentials);
	return err;
}
