// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "tools/ports/mad_link.h"

#include <errno.h>
#include <infiniband/mad.h>
#include <infiniband/umad.h>
#include <string.h>
#include <sys/param.h>

/* umad_get_mad() knows where the MAD starts, which depends on the kernel's interface. */
union umad_buffer {
	uint8_t bytes[sizeof(struct ib_user_mad) + MAD_SIZE];
	uint64_t alignment;
};

static int send_mad(struct mad_link *link, const struct mad_address *to, const struct mad *mad,
		    int timeout_ms)
{
	const struct umad_link *umad = container_of(link, struct umad_link, link);
	union umad_buffer buffer = {};

	umad_set_addr(&buffer, (int)to->lid, (int)to->qp, (int)to->sl, (int)to->qkey);
	memcpy(umad_get_mad(&buffer), mad->bytes, MAD_SIZE);
	/* The kernel passes a reply on only while its request's timeout runs. */
	return umad_send(umad->fd, umad->agent, &buffer, MAD_SIZE, timeout_ms, 0);
}

static int receive_mad(struct mad_link *link, struct mad *mad, int timeout_ms)
{
	const struct umad_link *umad = container_of(link, struct umad_link, link);
	union umad_buffer buffer = {};
	int length = MAD_SIZE, agent = umad_recv(umad->fd, &buffer, &length, timeout_ms);

	if (agent < 0)
		return agent;
	memcpy(mad->bytes, umad_get_mad(&buffer), MAD_SIZE);
	mad->length = MIN(MAX(length, 0), MAD_SIZE);
	return 0;
}

static uint64_t read_clock(struct mad_link *link)
{
	return now_ns();
}

static void sleep_for(struct mad_link *link, uint64_t ns)
{
	nanosleep(&(struct timespec){ (time_t)(ns / NS_PER_S), (long)(ns % NS_PER_S) }, NULL);
}

int umad_link_open(struct umad_link *umad, const char *device, int port)
{
	umad->link = (struct mad_link){ send_mad, receive_mad, read_clock, sleep_for };
	if (umad_init() < 0)
		return -ENODEV;
	umad->fd = umad_open_port(device, port);
	if (umad->fd < 0)
		return umad->fd;
	/* With no methods it is a client, and gets only the replies to its own requests. */
	umad->agent = umad_register(umad->fd, IB_PERFORMANCE_CLASS, 1, 0, NULL);
	if (umad->agent < 0)
		umad_link_close(umad);
	return MIN(umad->agent, 0);
}

void umad_link_close(struct umad_link *umad)
{
	umad_close_port(umad->fd);
	umad_done();
}
