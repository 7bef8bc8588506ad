// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "tools/service/server.h"

#include <libgen.h>
#include <linux/sockios.h>
#include <sys/epoll.h>
#include <sys/ioctl.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>
#include <utlist.h>

#include "tools/base/child.h"
#include "tools/base/files.h"
#include "tools/base/memory.h"
#include "tools/recording/encoder.h"
#include "tools/service/address.h"

/* A client that has been behind for this long is dropped, and so is one beyond these bytes. */
#define PATIENCE_NS (30 * NS_PER_S)
#define MAX_QUEUED_BYTES (32 << 20)

/* However fast clients come and go, admitting them takes a tenth of the time, after a burst. */
#define ADMISSION_COST_FACTOR 10
#define ADMISSION_BURST_NS (5 * NS_PER_S)

/* An event goes out at once. The rest of a burst waits for the next event or refresh. */
#define EVENT_GAP_NS (10 * NS_PER_MS)

struct client {
	int fd;
	char *queued; /* what its socket had no room for */
	size_t length, sent;
	uint64_t caught_up_ns; /* when it was last seen to have read everything */
	enum { NEEDS_OPENING, NEEDS_BREAKDOWNS, NEEDS_INPUT } needs;
	struct client *prev, *next;
};

struct server {
	const char *path;
	char *recording;
	int listener, epoll;
	bool is_listening;
	uint64_t paid_ns; /* when the admissions so far will have been paid for */
	struct client *clients;
	size_t nr_clients;
	/* One encoder serves all clients. Without any, it has no output and is given no input. */
	struct encoder encoder;
	char *text;
	size_t length;
	uint64_t sent_ns;
};

static void drop_client(struct server *server, struct client *client)
{
	DL_DELETE(server->clients, client);
	server->nr_clients--;
	/* A child that is being started may still hold the descriptor. */
	epoll_ctl(server->epoll, EPOLL_CTL_DEL, client->fd, NULL);
	close(client->fd);
	free(client->queued);
	free(client);
}

static bool has_caught_up(struct client *client)
{
	int unread = 0;

	if (client->queued || ioctl(client->fd, SIOCOUTQ, &unread) || unread)
		return false;
	client->caught_up_ns = now_ns();
	return true;
}

/* NULL if none is behind. */
static struct client *furthest_behind(const struct server *server)
{
	struct client *client, *furthest = NULL;

	DL_FOREACH(server->clients, client)
		if (!has_caught_up(client) &&
		    (!furthest || client->caught_up_ns < furthest->caught_up_ns))
			furthest = client;
	return furthest;
}

static size_t queued_bytes(const struct server *server)
{
	const struct client *client;
	size_t bytes = 0;

	DL_FOREACH(server->clients, client)
		bytes += client->length;
	return bytes;
}

/* The last one may have an opening of any size. */
static void drop_stuck_clients(struct server *server)
{
	for (struct client *client; (client = furthest_behind(server));) {
		if (now_ns() < client->caught_up_ns + PATIENCE_NS &&
		    (queued_bytes(server) <= MAX_QUEUED_BYTES ||
		     queued_bytes(server) == client->length))
			return;
		drop_client(server, client);
	}
}

/* A client that has gone takes nothing, and epoll reports it. */
static size_t send_some(const struct client *client, const char *text, size_t length)
{
	ssize_t sent = send(client->fd, text, length, MSG_NOSIGNAL);

	return sent < 0 ? 0 : sent;
}

static void send_queued(struct client *client)
{
	if (!client->queued)
		return;
	client->sent +=
		send_some(client, client->queued + client->sent, client->length - client->sent);
	if (client->sent < client->length)
		return;
	free(client->queued);
	client->queued = NULL;
	client->length = client->sent = 0;
}

static void send_or_queue(struct client *client, const char *text, size_t length)
{
	size_t sent = client->queued ? 0 : send_some(client, text, length);

	if (sent == length)
		return;
	client->queued = must(realloc(client->queued, client->length + length - sent));
	memcpy(client->queued + client->length, text + sent, length - sent);
	client->length += length - sent;
}

static void open_output(struct server *server)
{
	server->encoder.out = must(open_memstream(&server->text, &server->length));
}

/* Sends what has been encoded: an opening to the new clients, and anything else to the others. */
static void send_output(struct server *server, bool is_opening)
{
	struct client *client;

	fclose(server->encoder.out);
	DL_FOREACH(server->clients, client) {
		if (is_opening != (client->needs == NEEDS_OPENING))
			continue;
		has_caught_up(client);
		send_or_queue(client, server->text, server->length);
		client->needs = is_opening ? NEEDS_BREAKDOWNS : client->needs;
	}
	free(server->text);
	server->sent_ns = now_ns();
	open_output(server);
}

static void stop_encoding(struct server *server)
{
	if (!server->encoder.out)
		return;
	fclose(server->encoder.out);
	free(server->text);
	server->encoder.out = NULL;
	encoder_clear(&server->encoder);
}

static void refuse_client(int fd)
{
	struct json_object *record = record_new(RECORD_end);
	struct text_buf text = {};

	APPEND(text, "it has %d clients already", MAX_CLIENTS);
	json_put_text(record, "why", text.text);
	text_format(text.text, sizeof(text.text), "%s\n",
		    json_object_to_json_string_ext(record, JSON_C_TO_STRING_PLAIN));
	send(fd, text.text, strlen(text.text), MSG_NOSIGNAL);
	json_object_put(record);
	close(fd);
}

/* A client that has missed a refresh makes way for a new one. Returns false if none does. */
static bool add_client(struct server *server, int fd)
{
	struct client *client = server->nr_clients == MAX_CLIENTS ? furthest_behind(server) : NULL;

	if (client && now_ns() > client->caught_up_ns + CLIENT_INTERVAL_NS)
		drop_client(server, client);
	if (server->nr_clients == MAX_CLIENTS) {
		refuse_client(fd);
		return false;
	}
	client = must(calloc(1, sizeof(*client)));
	*client = (struct client){ .fd = fd, .caught_up_ns = now_ns() };
	DL_APPEND(server->clients, client);
	server->nr_clients++;
	epoll_ctl(server->epoll, EPOLL_CTL_ADD, fd,
		  &(struct epoll_event){ EPOLLOUT | EPOLLET, { .ptr = client } });
	return true;
}

static void send_opening(struct server *server)
{
	struct json_object *header = record_new(RECORD_segment);

	/* To the earlier clients, this is the next segment without its opening. */
	if (server->encoder.out) {
		record_print(server->encoder.out, record_new(RECORD_next));
		send_output(server, false);
	} else {
		open_output(server);
	}
	json_put_text(header, "recording", server->recording);
	encoder_put_opening(&server->encoder, header, NULL);
	record_print(server->encoder.out, record_new(RECORD_ready));
	send_output(server, true);
}

static void listen_if(struct server *server, bool is_listening)
{
	if (is_listening != server->is_listening)
		epoll_ctl(server->epoll, is_listening ? EPOLL_CTL_ADD : EPOLL_CTL_DEL,
			  server->listener, &(struct epoll_event){ EPOLLIN });
	server->is_listening = is_listening;
}

void server_admit(struct server *server, uint64_t began_ns)
{
	bool has_new = false;

	for (int i = 0; i < MAX_CLIENTS; i++) {
		int fd = accept4(server->listener, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);

		if (fd < 0)
			break;
		has_new |= add_client(server, fd);
	}
	if (has_new)
		send_opening(server);
	drop_stuck_clients(server);
	server->paid_ns =
		MAX(server->paid_ns, began_ns) + ADMISSION_COST_FACTOR * (now_ns() - began_ns);
}

bool server_attend(struct server *server)
{
	struct epoll_event events[MAX_CLIENTS + 1];
	bool is_admission_due = false;
	int count;

	listen_if(server, server->paid_ns < now_ns() + ADMISSION_BURST_NS);
	count = epoll_wait(server->epoll, events, ARRAY_SIZE(events), 0);
	for (int i = 0; i < count; i++) {
		if (!events[i].data.ptr)
			is_admission_due = true;
		else if (events[i].events & (EPOLLHUP | EPOLLERR))
			drop_client(server, events[i].data.ptr);
		else
			send_queued(events[i].data.ptr);
	}
	drop_stuck_clients(server);
	if (!server->clients)
		stop_encoding(server);
	return is_admission_due;
}

bool server_has_reader(struct server *server)
{
	struct client *client;

	DL_FOREACH(server->clients, client)
		if (has_caught_up(client))
			return true;
	return false;
}

/* They can be most of an opening. So they come a refresh later, when `status` has gone. */
static void add_breakdowns_if_needed(struct server *server)
{
	struct client *client;
	bool are_needed = false;

	DL_FOREACH(server->clients, client) {
		are_needed |= client->needs == NEEDS_BREAKDOWNS;
		client->needs = NEEDS_INPUT;
	}
	if (are_needed)
		encoder_put_breakdowns(&server->encoder);
}

void server_add(struct server *server, const struct input *input)
{
	if (!server->encoder.out)
		return;
	if (input->kind == INPUT_begin)
		add_breakdowns_if_needed(server);
	encoder_add(&server->encoder, input);
	if (input->kind == INPUT_end ||
	    (input->kind == INPUT_event && now_ns() >= server->sent_ns + EVENT_GAP_NS))
		send_output(server, false);
}

int server_fd(const struct server *server)
{
	return server->epoll;
}

/* One that a killed service has left is in the way. Returns 0 or a negative errno. */
static int remove_stale_socket(const char *path)
{
	struct stat about;
	int fd, err;

	if (lstat(path, &about))
		return 0;
	if (!S_ISSOCK(about.st_mode))
		return -EEXIST;
	fd = unix_socket();
	err = unix_socket_call(connect, fd, path);
	close(fd);
	if (err == -ECONNREFUSED)
		return unlink(path) ? -errno : 0;
	return err && err != -EAGAIN ? err : -EADDRINUSE;
}

static int bind_socket(int fd, const char *path)
{
	uint64_t start_ns = now_ns();
	mode_t before = umask(0);
	int err;

	mkdir(dirname(path_of("%s", path).text), 0755);
	umask(0117);
	do
		err = remove_stale_socket(path);
	while (err == -EADDRINUSE && await_orphaned_child(start_ns));
	err = err ? err : unix_socket_call(bind, fd, path);
	umask(before);
	return err ? err : listen(fd, 2 * MAX_CLIENTS) ? -errno : 0;
}

/* The folder may not exist yet, and a client has another working directory. */
static char *absolute_path(const char *path)
{
	char folder[PATH_MAX];

	if (!path)
		return NULL;
	return must(strdup(*path == '/' || !getcwd(folder, sizeof(folder))
				   ? path
				   : path_of("%s/%s", folder, path).text));
}

struct server *server_open(const struct snapshot *snapshot, const char *path, const char *recording)
{
	int listener = unix_socket(), err = listener < 0 ? -errno : bind_socket(listener, path);
	struct server *server;

	if (err) {
		complain("cannot serve on %s: %s", path,
			 err == -EADDRINUSE ? "another process serves there"
			 : err == -EEXIST   ? "it exists, and is no socket"
					    : strerror(-err));
		close(listener);
		return NULL;
	}
	server = must(calloc(1, sizeof(*server)));
	server->path = path;
	server->recording = absolute_path(recording);
	server->listener = listener;
	server->epoll = epoll_create1(EPOLL_CLOEXEC);
	server->encoder.snapshot = snapshot;
	listen_if(server, true);
	return server;
}

void server_close(struct server *server)
{
	if (!server)
		return;
	unlink(server->path);
	close(server->listener);
	if (server->encoder.out) {
		record_print(server->encoder.out, record_new(RECORD_end));
		send_output(server, false);
	}
	while (server->clients)
		drop_client(server, server->clients);
	stop_encoding(server);
	close(server->epoll);
	free(server->recording);
	free(server);
}
