// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "tools/sources/rdma_netlink.h"

#include <errno.h>
#include <libmnl/libmnl.h>
#include <rdma/rdma_netlink.h>
#include <string.h>
#include <sys/param.h>

#include "tools/cli/text.h"
#include "tools/model/memory.h"

/* The most that the kernel puts in one part of a dump. */
#define DUMP_BYTES 32768

struct listing {
	struct mnl_socket *socket;
	uint32_t *devices; /* their indexes */
	size_t nr_devices;
	struct rdma_resource common; /* what holds for each entry of a message */
	resource_fn *visit;
	void *arg;
};

/* @device is NULL for the list of devices. */
static int dump(struct listing *listing, int command, const uint32_t *device, mnl_cb_t take)
{
	_Alignas(struct nlmsghdr) char buffer[DUMP_BYTES];
	struct nlmsghdr *request = mnl_nlmsg_put_header(buffer);
	ssize_t result;

	request->nlmsg_type = RDMA_NL_GET_TYPE(RDMA_NL_NLDEV, command);
	request->nlmsg_flags = NLM_F_REQUEST | NLM_F_DUMP;
	if (device)
		mnl_attr_put_u32(request, RDMA_NLDEV_ATTR_DEV_INDEX, *device);
	result = mnl_socket_sendto(listing->socket, request, request->nlmsg_len);
	while (result > 0) {
		result = mnl_socket_recvfrom(listing->socket, buffer, sizeof(buffer));
		if (result > 0)
			result = mnl_cb_run(buffer, result, 0, 0, take, listing);
	}
	return result < 0 ? -errno : 0;
}

static int take_device_attribute(const struct nlattr *attribute, void *arg)
{
	struct listing *listing = arg;

	if (mnl_attr_get_type(attribute) == RDMA_NLDEV_ATTR_DEV_INDEX) {
		listing->devices = must(
			reallocarray(listing->devices, listing->nr_devices + 1, sizeof(uint32_t)));
		listing->devices[listing->nr_devices++] = mnl_attr_get_u32(attribute);
	}
	return MNL_CB_OK;
}

static int take_device(const struct nlmsghdr *message, void *listing)
{
	return mnl_attr_parse(message, 0, take_device_attribute, listing);
}

static void take_address(struct address *address, const struct nlattr *attribute)
{
	memcpy(address, mnl_attr_get_payload(attribute),
	       MIN(sizeof(*address), mnl_attr_get_payload_len(attribute)));
}

static int take_field(const struct nlattr *attribute, void *arg)
{
	struct rdma_resource *resource = arg;
	int type = mnl_attr_get_type(attribute);

	if (type == RDMA_NLDEV_ATTR_PORT_INDEX)
		resource->port = mnl_attr_get_u32(attribute);
	else if (type == RDMA_NLDEV_ATTR_RES_LQPN)
		resource->qp_number = mnl_attr_get_u32(attribute);
	else if (type == RDMA_NLDEV_ATTR_RES_TYPE)
		resource->type = mnl_attr_get_u8(attribute);
	else if (type == RDMA_NLDEV_ATTR_RES_STATE)
		resource->state = mnl_attr_get_u8(attribute);
	else if (type == RDMA_NLDEV_ATTR_RES_PID)
		resource->pid = mnl_attr_get_u32(attribute);
	else if (type == RDMA_NLDEV_ATTR_RES_KERN_NAME)
		text_copy(resource->module, sizeof(resource->module), mnl_attr_get_str(attribute));
	else if (type == RDMA_NLDEV_ATTR_RES_SRC_ADDR)
		take_address(&resource->local, attribute);
	else if (type == RDMA_NLDEV_ATTR_RES_DST_ADDR)
		take_address(&resource->peer, attribute);
	return MNL_CB_OK;
}

static int take_entry(const struct nlattr *entry, void *arg)
{
	const struct listing *listing = arg;
	struct rdma_resource resource = listing->common;

	mnl_attr_parse_nested(entry, take_field, &resource);
	listing->visit(&resource, listing->arg);
	return MNL_CB_OK;
}

/* The device's name comes before the table. */
static int take_table_attribute(const struct nlattr *attribute, void *arg)
{
	int type = mnl_attr_get_type(attribute);
	struct listing *listing = arg;

	if (type == RDMA_NLDEV_ATTR_DEV_NAME)
		text_copy(listing->common.device, sizeof(listing->common.device),
			  mnl_attr_get_str(attribute));
	if (type == RDMA_NLDEV_ATTR_RES_QP || type == RDMA_NLDEV_ATTR_RES_CM_ID)
		return mnl_attr_parse_nested(attribute, take_entry, listing);
	return MNL_CB_OK;
}

static int take_table(const struct nlmsghdr *message, void *listing)
{
	return mnl_attr_parse(message, 0, take_table_attribute, listing);
}

/* A device may go at any time, and that is no reason to leave out the others. */
static void list_device(struct listing *listing, const uint32_t *device)
{
	static const int commands[NR_RESOURCE_KINDS] = {
		[RESOURCE_cm_id] = RDMA_NLDEV_CMD_RES_CM_ID_GET,
		[RESOURCE_qp] = RDMA_NLDEV_CMD_RES_QP_GET,
	};

	for (int kind = 0; kind < NR_RESOURCE_KINDS; kind++) {
		listing->common.kind = kind;
		dump(listing, commands[kind], device, listing->visit ? take_table : NULL);
	}
}

int rdma_resources_list(resource_fn *visit, void *arg)
{
	struct listing listing = { .socket = mnl_socket_open2(NETLINK_RDMA, SOCK_CLOEXEC),
				   .visit = visit,
				   .arg = arg };
	int err;

	if (!listing.socket)
		return -errno;
	err = dump(&listing, RDMA_NLDEV_CMD_GET, NULL, take_device);
	for (size_t i = 0; i < listing.nr_devices; i++)
		list_device(&listing, &listing.devices[i]);
	free(listing.devices);
	mnl_socket_close(listing.socket);
	return err;
}
