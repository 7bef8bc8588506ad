// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* The child that answers HTTP. It can open no file, and serves the one that it was last handed. */
#include <microhttpd.h>
#include <poll.h>
#include <seccomp.h>
#include <signal.h>
#include <sys/prctl.h>
#include <utlist.h>

#include "tools/base/memory.h"
#include "tools/service/http.h"

#define MAX_CONNECTIONS 128
#define IDLE_S 10
#define LIFE_NS (30 * NS_PER_S)

/* The library's own timeout does not end a client that sends or takes a byte now and then. */
struct connection {
	int fd;
	uint64_t start_ns;
	struct connection *prev, *next;
};

static struct connection *connections; /* the oldest first */
static size_t nr_connections;
static struct MHD_Response *metrics;

static void follow_connection(void *unused, struct MHD_Connection *theirs, void **ours,
			      enum MHD_ConnectionNotificationCode code)
{
	struct connection *connection = *ours;

	if (code == MHD_CONNECTION_NOTIFY_STARTED) {
		*ours = connection = must(calloc(1, sizeof(*connection)));
		connection->fd = MHD_get_connection_info(theirs, MHD_CONNECTION_INFO_CONNECTION_FD)
					 ->connect_fd;
		connection->start_ns = now_ns();
		DL_APPEND(connections, connection);
		nr_connections++;
	} else if (connection) {
		DL_DELETE(connections, connection);
		nr_connections--;
		free(connection);
	}
}

/* Beyond the limit the oldest make way, so that idle connections cannot keep Prometheus out. */
static void end_old_connections(void)
{
	size_t left = nr_connections;

	for (const struct connection *it = connections; it; it = it->next, left--)
		if (left > MAX_CONNECTIONS || now_ns() > it->start_ns + LIFE_NS)
			shutdown(it->fd, SHUT_RDWR);
}

/* A connection serves one request, so that LIFE_NS bounds that. */
static struct MHD_Response *as_text(struct MHD_Response *response, const char *type)
{
	MHD_add_response_header(must(response), MHD_HTTP_HEADER_CONTENT_TYPE, type);
	MHD_add_response_header(response, MHD_HTTP_HEADER_CONNECTION, "close");
	return response;
}

static enum MHD_Result refuse(struct MHD_Connection *connection, unsigned int status,
			      const char *why)
{
	struct MHD_Response *response = as_text(
		MHD_create_response_from_buffer(strlen(why), (void *)why, MHD_RESPMEM_PERSISTENT),
		"text/plain");
	enum MHD_Result result = MHD_queue_response(connection, status, response);

	MHD_destroy_response(response);
	return result;
}

static enum MHD_Result answer(void *unused, struct MHD_Connection *connection, const char *url,
			      const char *method, const char *version, const char *body,
			      size_t *body_size, void **state)
{
	if (strcmp(method, MHD_HTTP_METHOD_GET) != 0 && strcmp(method, MHD_HTTP_METHOD_HEAD) != 0)
		return refuse(connection, MHD_HTTP_NOT_IMPLEMENTED,
			      "Only GET and HEAD work here.\n");
	if (strcmp(url, "/metrics") != 0)
		return refuse(connection, MHD_HTTP_NOT_FOUND, "The metrics are at /metrics.\n");
	if (!metrics)
		return refuse(connection, MHD_HTTP_SERVICE_UNAVAILABLE, "rdmascope is starting.\n");
	return MHD_queue_response(connection, MHD_HTTP_OK, metrics);
}

/* A scrape that is under way keeps the earlier version. */
static bool take_metrics(void)
{
	int fd = child_receive_fd();

	if (fd < 0)
		return false;
	if (metrics)
		MHD_destroy_response(metrics);
	metrics = as_text(MHD_create_response_from_fd64(lseek(fd, 0, SEEK_END), fd),
			  "text/plain; version=0.0.4; charset=utf-8");
	return true;
}

static void serve(struct MHD_Daemon *daemon)
{
	struct pollfd fds[] = { { STDIN_FILENO, POLLIN },
				{ MHD_get_daemon_info(daemon, MHD_DAEMON_INFO_EPOLL_FD)->epoll_fd,
				  POLLIN } };

	do {
		MHD_UNSIGNED_LONG_LONG timeout_ms;

		MHD_run(daemon);
		end_old_connections();
		poll(fds, ARRAY_SIZE(fds),
		     MHD_get_timeout(daemon, &timeout_ms) ? (int)timeout_ms : -1);
	} while (!fds[0].revents || take_metrics());
}

void http_server_main(void)
{
	static const int allowed[] = {
		SCMP_SYS(accept4),     SCMP_SYS(recvfrom),  SCMP_SYS(sendto),
		SCMP_SYS(sendmsg),     SCMP_SYS(sendfile),  SCMP_SYS(setsockopt),
		SCMP_SYS(shutdown),    SCMP_SYS(epoll_ctl), SCMP_SYS(epoll_wait),
		SCMP_SYS(epoll_pwait), SCMP_SYS(poll),	    SCMP_SYS(ppoll),
		SCMP_SYS(lseek),       SCMP_SYS(pread64),   SCMP_SYS(clock_gettime)
	};
	struct MHD_Daemon *daemon;

	prctl(PR_SET_NAME, HTTP_SERVER_NAME);
	signal(SIGPIPE, SIG_IGN);
	/* systemd sends this to each process of the service. We end when our parent does. */
	signal(SIGTERM, SIG_IGN);
	daemon = MHD_start_daemon(
		MHD_USE_EPOLL, 0, NULL, NULL, answer, NULL, MHD_OPTION_LISTEN_SOCKET,
		child_receive_fd(), MHD_OPTION_CONNECTION_LIMIT, 2 * MAX_CONNECTIONS,
		MHD_OPTION_CONNECTION_TIMEOUT, IDLE_S, MHD_OPTION_NOTIFY_CONNECTION,
		follow_connection, NULL, MHD_OPTION_END);
	if (!daemon || !child_drop_privileges(allowed, ARRAY_SIZE(allowed)))
		_exit(EXIT_FAILURE);
	serve(daemon);
	_exit(EXIT_SUCCESS);
}
