// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* usage: tirpc_null COUNT. Makes that many null calls to a child, over loopback TCP. */
#include <err.h>
#include <netinet/tcp.h>
#include <rpc/rpc.h>
#include <signal.h>
#include <stdbool.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#define PROGRAM 0x20000001
#define VERSION 1

static bool_t xdr_nothing(XDR *stream, ...)
{
	return TRUE;
}

static void answer(struct svc_req *request, SVCXPRT *transport)
{
	svc_sendreply(transport, xdr_nothing, NULL);
}

static _Noreturn void serve(int fd)
{
	SVCXPRT *transport = svctcp_create(fd, 0, 0);

	/* With protocol 0 it tells no port mapper. */
	if (transport && svc_register(transport, PROGRAM, VERSION, answer, 0))
		svc_run();
	errx(EXIT_FAILURE, "cannot serve");
}

static bool call(struct sockaddr_in *address, long count)
{
	int fd = RPC_ANYSOCK, on = 1;
	CLIENT *client = clnttcp_create(address, PROGRAM, VERSION, &fd, 0, 0);
	bool good = client && !setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &on, sizeof(on));

	while (good && count--)
		good = clnt_call(client, NULLPROC, xdr_nothing, NULL, xdr_nothing, NULL,
				 (struct timeval){ .tv_sec = 10 }) == RPC_SUCCESS;
	return good;
}

int main(int argc, char **argv)
{
	struct sockaddr_in address = { AF_INET, .sin_addr = { htonl(INADDR_LOOPBACK) } };
	int fd = socket(AF_INET, SOCK_STREAM, 0);
	socklen_t size = sizeof(address);
	pid_t server;
	bool good;

	if (argc != 2)
		errx(EXIT_FAILURE, "usage: tirpc_null COUNT");
	if (bind(fd, (struct sockaddr *)&address, size) || listen(fd, 1) ||
	    getsockname(fd, (struct sockaddr *)&address, &size))
		err(EXIT_FAILURE, "cannot listen");
	server = fork();
	if (server < 0)
		err(EXIT_FAILURE, "cannot fork");
	if (!server)
		serve(fd);
	good = call(&address, strtol(argv[1], NULL, 10));
	kill(server, SIGTERM);
	wait(NULL);
	return good ? EXIT_SUCCESS : EXIT_FAILURE;
}
