// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "tools/sources/qp/netlink.h"

#include <errno.h>
#include <libmnl/libmnl.h>
#include <rdma/rdma_netlink.h>
#include <string.h>
#include <sys/param.h>

#include "tools/base/memory.h"
#include "tools/base/text.h"

/* The most that the kernel puts in one part of a dump. */
#define DUMP_BYTES 32768

/* Since Linux 6.10, a dump leaves out EFA's and mlx5's own types of queue pair without this. */
#define ATTR_DRIVER_DETAILS 97 /* RDMA_NLDEV_ATTR_DRIVER_DETAILS */

struct listing {
	struct mnl_socket *socket;
	unsigned int sequence;
	const char *device;
	uint32_t index; /* of that device */
	bool has_device, wants_driver_types;
	struct rdma_resource common; /* what holds for each entry of a message */
	struct rdma_resources *resources;
};

/* A dump that fails half way says so in its last message, which libmnl does not look into. */
static int parse_end(const struct nlmsghdr *message, void *unused)
{
	int err = 0;

	memcpy(&err, mnl_nlmsg_get_payload(message),
	       MIN(sizeof(err), mnl_nlmsg_get_payload_len(message)));
	errno = -err;
	return err < 0 ? MNL_CB_ERROR : MNL_CB_STOP;
}

static int dump(struct listing *listing, int command, mnl_cb_t parse)
{
	mnl_cb_t ends[] = { [NLMSG_ERROR] = parse_end, [NLMSG_DONE] = parse_end };
	_Alignas(struct nlmsghdr) char buffer[DUMP_BYTES];
	struct nlmsghdr *request = mnl_nlmsg_put_header(buffer);
	ssize_t result;

	request->nlmsg_type = RDMA_NL_GET_TYPE(RDMA_NL_NLDEV, command);
	request->nlmsg_flags = NLM_F_REQUEST | NLM_F_DUMP;
	request->nlmsg_seq = ++listing->sequence;
	if (command != RDMA_NLDEV_CMD_GET)
		mnl_attr_put_u32(request, RDMA_NLDEV_ATTR_DEV_INDEX, listing->index);
	if (command == RDMA_NLDEV_CMD_RES_QP_GET && listing->wants_driver_types)
		mnl_attr_put_u8(request, ATTR_DRIVER_DETAILS, true);
	result = mnl_socket_sendto(listing->socket, request, request->nlmsg_len);
	while (result > 0) {
		result = mnl_socket_recvfrom(listing->socket, buffer, sizeof(buffer));
		if (result > 0)
			result = mnl_cb_run2(buffer, result, listing->sequence, 0, parse, listing,
					     ends, ARRAY_SIZE(ends));
	}
	return result < 0 ? -errno : 0;
}

/* The index comes before the name. */
static int parse_device_attribute(const struct nlattr *attribute, void *arg)
{
	int type = mnl_attr_get_type(attribute);
	struct listing *listing = arg;

	if (type == RDMA_NLDEV_ATTR_DEV_INDEX && !listing->has_device)
		listing->index = mnl_attr_get_u32(attribute);
	if (type == RDMA_NLDEV_ATTR_DEV_NAME)
		listing->has_device |= !strcmp(mnl_attr_get_str(attribute), listing->device);
	return MNL_CB_OK;
}

static int parse_device(const struct nlmsghdr *message, void *listing)
{
	return mnl_attr_parse(message, 0, parse_device_attribute, listing);
}

static int find_device(struct listing *listing)
{
	int err;

	listing->has_device = false;
	err = dump(listing, RDMA_NLDEV_CMD_GET, parse_device);
	return err || listing->has_device ? err : -ENODEV;
}

static void parse_address(struct address *address, const struct nlattr *attribute)
{
	memcpy(address, mnl_attr_get_payload(attribute),
	       MIN(sizeof(*address), mnl_attr_get_payload_len(attribute)));
}

static int parse_field(const struct nlattr *attribute, void *arg)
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
	else if (type == RDMA_NLDEV_ATTR_RES_SQ_PSN)
		resource->sq_psn = mnl_attr_get_u32(attribute);
	else if (type == RDMA_NLDEV_ATTR_RES_RQ_PSN)
		resource->rq_psn = mnl_attr_get_u32(attribute);
	else if (type == RDMA_NLDEV_ATTR_RES_PID)
		resource->pid = mnl_attr_get_u32(attribute);
	else if (type == RDMA_NLDEV_ATTR_RES_KERN_NAME)
		text_copy(resource->module, sizeof(resource->module), mnl_attr_get_str(attribute));
	else if (type == RDMA_NLDEV_ATTR_RES_SRC_ADDR)
		parse_address(&resource->local, attribute);
	else if (type == RDMA_NLDEV_ATTR_RES_DST_ADDR)
		parse_address(&resource->peer, attribute);
	return MNL_CB_OK;
}

static int parse_entry(const struct nlattr *entry, void *arg)
{
	const struct listing *listing = arg;
	struct rdma_resources *list = listing->resources;

	if (list->count == list->room) {
		list->room = 2 * list->room + 16;
		list->all = must(reallocarray(list->all, list->room, sizeof(*list->all)));
	}
	list->all[list->count] = listing->common;
	mnl_attr_parse_nested(entry, parse_field, &list->all[list->count++]);
	return MNL_CB_OK;
}

/* The device's name comes before the table. */
static int parse_table_attribute(const struct nlattr *attribute, void *arg)
{
	int type = mnl_attr_get_type(attribute);
	struct listing *listing = arg;

	if (type == RDMA_NLDEV_ATTR_DEV_NAME)
		text_copy(listing->common.device, sizeof(listing->common.device),
			  mnl_attr_get_str(attribute));
	if (type == RDMA_NLDEV_ATTR_RES_QP || type == RDMA_NLDEV_ATTR_RES_CM_ID)
		return mnl_attr_parse_nested(attribute, parse_entry, listing);
	return MNL_CB_OK;
}

static int parse_table(const struct nlmsghdr *message, void *listing)
{
	return mnl_attr_parse(message, 0, parse_table_attribute, listing);
}

static int dump_queue_pairs(struct listing *listing, bool with_driver_types)
{
	listing->common.kind = RESOURCE_qp;
	listing->wants_driver_types = with_driver_types;
	listing->resources->count = 0;
	return dump(listing, RDMA_NLDEV_CMD_RES_QP_GET, parse_table);
}

/* Before Linux 6.12.97, mlx5 answers EINVAL for a DC target that is not ready, which ends a dump.
 */
static int dump_resources(struct listing *listing)
{
	int err = dump_queue_pairs(listing, true);

	if (err == -EINVAL)
		err = dump_queue_pairs(listing, false);
	listing->common.kind = RESOURCE_cm_id;
	return err ? err : dump(listing, RDMA_NLDEV_CMD_RES_CM_ID_GET, parse_table);
}

int rdma_resources_dump(struct rdma_resources *resources, const char *device)
{
	struct listing listing = { .socket = mnl_socket_open2(NETLINK_RDMA, SOCK_CLOEXEC),
				   .device = device,
				   .resources = resources };
	int err;

	if (!listing.socket)
		return -errno;
	err = find_device(&listing);
	err = err ? err : dump_resources(&listing);
	if (err && find_device(&listing) == -ENODEV)
		err = -ENODEV;
	mnl_socket_close(listing.socket);
	return err;
}
