// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "tools/service/client.h"

#include <unistd.h>

#include "tools/base/memory.h"
#include "tools/service/address.h"

#define BUFFER_BYTES (MAX_LINE_BYTES + 1)

/* Of the buffer, only so much is touched unless a line is longer. */
#define READ_BYTES (64 << 10)

#define NOT_OURS "what it sends is not the feed of rdmascope"

void client_open(struct service_client *client, struct snapshot *snapshot)
{
	*client = (struct service_client){ .decoder.snapshot = snapshot,
					   .fd = -1,
					   .tokener = must(json_tokener_new()),
					   .buffer = must(malloc(BUFFER_BYTES)) };
	snapshot->keeps_all_breakdowns = true;
}

void client_close(struct service_client *client)
{
	client_disconnect(client, "");
	decoder_clear(&client->decoder);
	json_tokener_free(client->tokener);
	free(client->buffer);
}

void client_disconnect(struct service_client *client, const char *why)
{
	if (client->fd >= 0)
		close(client->fd);
	client->fd = -1;
	client->at = AWAITING_HEADER;
	client->start = client->end = 0;
	text_sanitize(client->why.text, sizeof(client->why.text), why, SIZE_MAX);
}

static const char *reason_for(int err)
{
	if (service_is_absent(err))
		return "it is not running";
	if (err == -EACCES)
		return "permission denied; that needs the socket's group, which is usually "
		       "rdmascope";
	return err == -EAGAIN ? "it does not answer" : strerror(-err);
}

int client_connect(struct service_client *client, const char *path)
{
	int err;

	client->fd = unix_socket();
	err = client->fd < 0 ? -errno : unix_socket_call(connect, client->fd, path);
	if (err)
		client_disconnect(client, reason_for(err));
	return err;
}

static enum client_news fail(struct service_client *client, const char *why)
{
	client_disconnect(client, why);
	return CLIENT_disconnected;
}

static enum client_news read_header(struct service_client *client, struct json_object *header)
{
	if (record_type(header) != RECORD_segment)
		return fail(client, NOT_OURS);
	if (json_count(header, "format") != RECORDING_FORMAT)
		return fail(client, "it has another format; use the rdmascope that it runs");
	text_copy(client->recording, sizeof(client->recording), json_text(header, "recording"));
	decoder_start_afresh(&client->decoder, header);
	client->at = AWAITING_READY;
	return CLIENT_nothing;
}

static enum client_news take_record(struct service_client *client, struct json_object *record)
{
	int type = record_type(record);

	if (!record)
		return fail(client, NOT_OURS);
	if (type == RECORD_end)
		return fail(client, *json_text(record, "why") ? json_text(record, "why")
							      : "it has stopped");
	if (client->at == AWAITING_HEADER)
		return read_header(client, record);
	if (type == RECORD_ready && client->at == AWAITING_READY) {
		client->at = AWAITING_INPUT;
		return CLIENT_opened;
	}
	if (type == RECORD_next)
		decoder_forget_labels(&client->decoder);
	else if (type >= 0)
		decoder_add_line(&client->decoder, type, record);
	return type == RECORD_settle && client->at == AWAITING_INPUT ? CLIENT_refreshed
								     : CLIENT_nothing;
}

static enum client_news take_lines(struct service_client *client)
{
	enum client_news news = CLIENT_nothing;

	while (news == CLIENT_nothing) {
		const char *line = client->buffer + client->start;
		const char *end = memchr(line, '\n', client->end - client->start);
		struct json_object *record;

		if (!end)
			break;
		client->start += end + 1 - line;
		record = record_parse(client->tokener, line, end - line);
		news = take_record(client, record);
		json_object_put(record);
	}
	return news;
}

/* It reads at most once, so that an endless stream does not keep the caller from its deadline. */
enum client_news client_read(struct service_client *client)
{
	enum client_news news = take_lines(client);
	size_t room;
	ssize_t length;

	if (news != CLIENT_nothing)
		return news;
	client->end -= client->start;
	memmove(client->buffer, client->buffer + client->start, client->end);
	client->start = 0;
	room = BUFFER_BYTES - client->end;
	if (!room)
		return fail(client, NOT_OURS);
	length = read(client->fd, client->buffer + client->end,
		      room < READ_BYTES ? room : READ_BYTES);
	if (length < 0 && (errno == EAGAIN || errno == EINTR))
		return CLIENT_nothing;
	if (length <= 0)
		return fail(client, "it has ended, or has dropped this client for not reading");
	client->end += length;
	return take_lines(client);
}
