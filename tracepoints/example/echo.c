// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * The smallest transport that rdmascope can watch: a client that calls an echo server, its own
 * child, over a socket. Stop the child with SIGSTOP to see a stall, or kill it to see an error.
 *
 *	cc -o echo echo.c $(pkg-config --cflags --libs rdmascope)
 *	sudo rdmascope run -- ./echo 200
 */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include <errno.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <time.h>
#include <unistd.h>

#include <rdmascope/trace.h>

#define NS_PER_MS 1000000ULL
#define PAUSE_MS 10
#define PAYLOAD 512

struct client {
	int fd;
	__u64 call_start_ns; /* 0 between calls */
	__u64 next_tick_ns;
	struct rdmascope_conn trace;
};

static __u64 now_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1000 * NS_PER_MS + now.tv_nsec;
}

static struct rdmascope_gauges client_gauges(void *owner)
{
	const struct client *client = owner;
	__u64 start_ns = client->call_start_ns;

	return (struct rdmascope_gauges){ .oldest_age_ns = start_ns ? now_ns() - start_ns : 0,
					  .in_flight = start_ns != 0,
					  .credits = 1 };
}

/* Every wait is short and ticks, or a stall would look like silence. True if there is input. */
static bool client_wait(struct client *client)
{
	struct pollfd input = { .fd = client->fd, .events = POLLIN };

	/* By the clock: a tick for each request would send batches of one. */
	if (now_ns() >= client->next_tick_ns) {
		rdmascope_conn_tick(&client->trace);
		client->next_tick_ns = now_ns() + (RDMASCOPE_TICK_MS - PAUSE_MS) * NS_PER_MS;
	}
	return poll(&input, 1, PAUSE_MS) > 0;
}

/* Returns 0 or a positive errno, which is what the events carry. */
static int client_call(struct client *client, __u32 xid)
{
	char payload[PAYLOAD] = { 0 };
	__u64 start_ns = client->call_start_ns = now_ns();
	int post_err = send(client->fd, payload, PAYLOAD, MSG_NOSIGNAL) < 0 ? errno : 0;
	int err = post_err;

	RDMASCOPE_TRACE(post_send, &client->trace, .status = post_err, .xid = xid);
	while (!err && !client_wait(client))
		;
	if (!err && recv(client->fd, payload, PAYLOAD, 0) != PAYLOAD)
		err = ECONNRESET;
	client->call_start_ns = 0;
	RDMASCOPE_TRACE_REQUEST(&client->trace, .xid = xid, .op = RDMASCOPE_OP_write,
				.bytes = err ? 0 : PAYLOAD, .status = err,
				.explained = post_err != 0,
				.stage_ns[RDMASCOPE_STAGE_remote] = now_ns() - start_ns);
	return err;
}

/* Returns the client's end of the socket, or -1. */
static int server_start(void)
{
	char payload[PAYLOAD];
	int fds[2];
	pid_t child = socketpair(AF_UNIX, SOCK_SEQPACKET, 0, fds) ? -1 : fork();

	if (child < 0)
		return -1;
	close(fds[child ? 1 : 0]);
	if (child)
		return fds[0];
	while (recv(fds[1], payload, PAYLOAD, 0) > 0)
		send(fds[1], payload, PAYLOAD, MSG_NOSIGNAL);
	_exit(EXIT_SUCCESS);
}

int main(int argc, char **argv)
{
	static const struct rdmascope_identity identity = {
		.name = "echo", .local = "parent", .peer = "child", .role = RDMASCOPE_CLIENT
	};
	static struct client client;
	unsigned long calls = argc > 1 ? strtoul(argv[1], NULL, 10) : 6000;
	int err;

	client.fd = server_start();
	err = client.fd < 0 ? errno : 0;
	rdmascope_conn_open(&client.trace, &identity, client_gauges, &client);
	rdmascope_conn_set_up(&client.trace, !err);
	RDMASCOPE_TRACE(connect, &client.trace, .status = err);
	for (unsigned long xid = 1; xid <= calls && !err; xid++) {
		err = client_call(&client, xid);
		client_wait(&client);
	}
	rdmascope_conn_close(&client.trace);
	if (err)
		fprintf(stderr, "echo: %s\n", strerror(err));
	return err ? EXIT_FAILURE : EXIT_SUCCESS;
}
