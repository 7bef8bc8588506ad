// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Chooses a command's feed. */
#include "tools/commands/feeds/feed.h"

#include "tools/commands/live.h"
#include "tools/commands/replay.h"
#include "tools/service/client.h"
#include "tools/service/server.h"

static const char *named_socket;
static bool no_service;

const struct arg service_flags[] = {
	{ .name = "socket",
	  .meta = "PATH",
	  .type = &arg_text,
	  .value = &named_socket,
	  .help = "ask the service there (" SERVICE_SOCKET ")",
	  .example = SERVICE_SOCKET },
	{ .name = "no-service",
	  .value = &no_service,
	  .help = "trace by itself, though the service runs" },
	{},
};

static const char *flag_that_needs_own_tracing(const struct feed_options *options)
{
	if (no_service)
		return "--no-service";
	if (record_is_wanted())
		return "--record";
	if (options->pace.interval_ns && options->pace.interval_ns < CLIENT_INTERVAL_NS)
		return "an --interval under 1 s";
	if (command_scope.settings.slower_ns < RECORDED_SLOW_NS)
		return "a --slower under 1 s";
	return flag_that_changes_scope();
}

const char *service_socket(const struct feed_options *options)
{
	const char *flag = replay_folder() ? "--replay" : flag_that_needs_own_tracing(options);

	if (flag && named_socket)
		usage_error("--socket and %s do not go together", flag);
	return flag ? NULL : named_socket ? named_socket : SERVICE_SOCKET;
}

bool service_socket_is_named(void)
{
	return named_socket;
}

/* Somebody who expects the service's view must learn that this is another. */
static struct feed *open_live_instead(const struct feed_options *options, const char *why)
{
	struct feed *feed = live_feed_open(options);

	if (feed)
		text_format(feed->snapshot->notice, sizeof(feed->snapshot->notice),
			    "cannot ask the service: %s", why);
	else
		complain("cannot ask the service either: %s", why);
	return feed;
}

struct feed *feed_open(const struct feed_options *options)
{
	const char *path = service_socket(options);
	struct text_buf why;
	struct feed *feed;
	int err;

	if (!path)
		return replay_folder() ? replay_feed_open(options, replay_folder())
				       : live_feed_open(options);
	feed = service_feed_open(options, path, &err, &why);
	if (feed)
		return feed;
	if (named_socket) {
		complain("cannot ask the service at %s: %s", path, why.text);
		return NULL;
	}
	return service_is_absent(err) ? live_feed_open(options)
				      : open_live_instead(options, why.text);
}
