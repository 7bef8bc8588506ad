// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* The service's side: it listens, and hands the listener and each version of the metrics on. */
#include "tools/service/http.h"

#include <errno.h>
#include <netdb.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tools/base/text.h"

struct endpoint {
	char host[256];
	const char *port;
};

static bool split_address(const char *text, struct endpoint *endpoint)
{
	const char *colon = strrchr(text, ':');
	bool has_brackets = colon && *text == '[' && colon[-1] == ']';
	char *end;

	if (!colon || colon[1] < '0' || colon[1] > '9' ||
	    strtoul(colon + 1, &end, 10) > UINT16_MAX || *end)
		return false;
	text_format(endpoint->host, sizeof(endpoint->host), "%.*s",
		    (int)(colon - text) - 2 * has_brackets, text + has_brackets);
	endpoint->port = colon + 1;
	return has_brackets || !strchr(endpoint->host, ':');
}

static int parse_address(const struct arg *arg, const char *text)
{
	return split_address(text, &(struct endpoint){}) ? arg_text.parse(arg, text) : -EINVAL;
}

const struct arg_type arg_listen_address = {
	parse_address, NULL, "ADDRESS:PORT, [IPV6]:PORT, or :PORT for all addresses"
};

/* Returns the socket, or a negative errno. */
static int listen_at(const struct addrinfo *address)
{
	int fd = socket(address->ai_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0), err;

	if (fd < 0)
		return -errno;
	setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){ true }, sizeof(int));
	setsockopt(fd, IPPROTO_IPV6, IPV6_V6ONLY, &(int){ false }, sizeof(int));
	if (!bind(fd, address->ai_addr, address->ai_addrlen) && !listen(fd, SOMAXCONN))
		return fd;
	err = -errno;
	close(fd);
	return err;
}

/* Returns NULL, or why not. */
static const char *open_listener(struct http *http, const char *host, const char *port)
{
	const struct addrinfo hints = { .ai_flags = AI_NUMERICSERV, .ai_socktype = SOCK_STREAM };
	struct addrinfo *found;
	int err = getaddrinfo(host, port, &hints, &found);

	http->listener = -1;
	if (err)
		return gai_strerror(err);
	for (const struct addrinfo *it = found; it && http->listener < 0; it = it->ai_next)
		http->listener = listen_at(it);
	freeaddrinfo(found);
	if (http->listener == -EAFNOSUPPORT)
		return "this process may not use that network; the service needs the drop-in "
		       "listen.conf";
	return http->listener < 0 ? strerror(-http->listener) : NULL;
}

static bool start_server(struct http *http)
{
	if (!child_start(&http->child, (char *[]){ HTTP_SERVER_NAME, NULL }))
		return false;
	/* So that a child that has stopped holds on to only a few versions. */
	setsockopt(http->child.socket, SOL_SOCKET, SO_SNDBUF, &(int){ 0 }, sizeof(int));
	return child_send_fd(&http->child, http->listener);
}

bool http_open(struct http *http, const char *address)
{
	struct endpoint endpoint = {};
	const char *why;

	split_address(address, &endpoint);
	why = open_listener(http, *endpoint.host ? endpoint.host : "::", endpoint.port);
	if (why && !*endpoint.host)
		why = open_listener(http, "0.0.0.0", endpoint.port);
	if (!why && !start_server(http))
		why = "its process does not start";
	if (why)
		complain("cannot listen on %s: %s", address, why);
	return !why;
}

void http_publish(struct http *http, int fd)
{
	if (http->child.pid && waitpid(http->child.pid, NULL, WNOHANG)) {
		complain("the HTTP server has ended, and is started again");
		close(http->child.socket);
		http->child.pid = 0;
	}
	if (http->child.pid || start_server(http))
		child_send_fd(&http->child, fd);
}

/* The child ends when its socket closes. It faces the network, so it is not waited for. */
void http_close(struct http *http)
{
	if (http->child.pid)
		close(http->child.socket);
	close(http->listener);
}
