// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * What a client reads from the service's socket, in pieces of any size, and into every view. The
 * service itself reads nothing from there.
 */
#include <locale.h>
#include <sys/param.h>
#include <sys/socket.h>
#include <unistd.h>

#include "fuzz.h"
#include "tools/model/trend.h"
#include "tools/service/client.h"
#include "tools/views/text/events.h"
#include "views.h"

static struct draft draft;

static void take_event(const struct conn *conn, const struct event *event, void *snapshot)
{
	event_print(&draft.page, snapshot, conn, event);
}

/* A key can have the screen drawn in the middle of a refresh, too. */
static void read_and_show(struct service_client *client, struct top *top)
{
	enum client_news news;

	do {
		news = client_read(client);
		if (news != CLIENT_nothing)
			trends_sample(client->decoder.snapshot);
		show_in_every_view(top, &draft.page);
	} while (news == CLIENT_opened || news == CLIENT_refreshed);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static struct snapshot snapshot;
	struct top top = { .live = &snapshot, .feed = FEED_OF_service };
	size_t piece = 1 + size / (1 + size % 7);
	struct service_client client;
	int ends[2];

	assert(setlocale(LC_CTYPE, "C.UTF-8"));
	assert(!socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, ends));
	snapshot = (struct snapshot){ .listener = take_event, .listener_arg = &snapshot };
	draft_open(&draft, &(struct page){ .width = 80, .unicode = true });
	client_open(&client, &snapshot);
	client.fd = ends[0];
	for (size_t at = 0; at < size && client.fd >= 0; at += piece) {
		assert(write(ends[1], data + at, MIN(piece, size - at)) > 0);
		read_and_show(&client, &top);
	}
	page_print(&draft.page, STYLE_plain, "%s\n", client.why.text);
	close(ends[1]);
	client_close(&client);
	top_clear(&top);
	assert_is_text(&draft);
	return 0;
}
