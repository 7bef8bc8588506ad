/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* For the `qp` source: what the connection manager tells of a queue pair. */
#pragma once

#include "bpf/qp/qp_map.bpf.h"

#ifndef HAS_NO_BTF

static __always_inline struct qp_info *qp_of_cm_id(__u64 address)
{
	const struct rdma_id_private *id = (void *)address;

	return qp_find(BPF_CORE_READ(id, id.device), BPF_CORE_READ(id, qp_num));
}

#define cm_id_port(id) BPF_CORE_READ((struct rdma_cm_id *)(id), port_num)
#define cm_id_was_accepted(id) (!BPF_CORE_READ((struct rdma_id_private *)(id), bind_list))
#define cm_id_listens(id) ((void)0)
#define cm_id_of_resource(resource) \
	((__u64)core_container_of(resource, struct rdma_id_private, res))

static __always_inline int qp_read_owner_of_cm_id(struct qp_info *info, __u64 address)
{
	const struct rdma_id_private *id = (void *)address;
	__u64 task = (__u64)BPF_CORE_READ(id, res.task);

	return task ? qp_read_process(info, task)
		    : qp_read_module(info, (__u64)BPF_CORE_READ(id, res.kern_name));
}

#else

#define MAX_CM_ID_WORDS 256

/* Only a kernel's id points to its queue pair. The rest of what an id knows is out of our reach. */
static __always_inline struct qp_info *qp_of_cm_id(__u64 id)
{
	__u64 qp = cm_id_qp(id);

	return traffic_find(qp) ? qp_of((void *)qp) : NULL;
}

static __always_inline __u32 cm_id_port(__u64 id)
{
	const struct qp_traffic *traffic = traffic_find(cm_id_qp(id));

	return traffic ? traffic->port : 0;
}

/* By the number of a port on which somebody listens. */
struct {
	__uint(type, BPF_MAP_TYPE_LRU_HASH);
	__uint(max_entries, 256);
	__type(key, __u32);
	__type(value, __u32);
} listeners SEC(".maps");

static __always_inline __u32 service_port_of(const void *sockaddr)
{
	struct address address;

	read_address(&address, sockaddr, true);
	return address.port;
}

static __always_inline void cm_id_listens(__u64 id)
{
	__u32 port = service_port_of(cm_id_local(id));

	if (port)
		bpf_map_update_elem(&listeners, &port, &port, BPF_ANY);
}

static __always_inline bool cm_id_was_accepted(__u64 id)
{
	__u32 port = service_port_of(cm_id_local(id));

	return bpf_map_lookup_elem(&listeners, &port);
}

__noinline int begins_with_ib_device(__u64 address)
{
	return is_ib_device(word_at(address, 0));
}

/* An id begins with its device, and has no other pointer to that. A listener has no peer. */
__noinline __u64 cm_id_of_resource(__u64 resource)
{
	for (__u64 id = resource, i = 0; i < MAX_CM_ID_WORDS; i++, id -= 8) {
		if (!begins_with_ib_device(id))
			continue;
		if (!service_port_of(cm_id_peer(id)))
			cm_id_listens(id);
		return id;
	}
	return 0;
}

/* A process's id has the handler of rdma_ucm, and we cannot tell whose it is. */
static __always_inline int qp_read_owner_of_cm_id(struct qp_info *info, __u64 id)
{
	struct module_name name;

	read_cm_id_module(&name, id);
	if (name.text[0] && !KERNEL_TEXT_IS((char *)address_of(name.text), "rdma_ucm"))
		return qp_read_module(info, address_of(name.text));
	info->is_covered |= !info->address;
	return 0;
}

#endif

/* A name has no port of the connection manager, since even a listener's may be ephemeral. */
__noinline int qp_read_cm_id(struct qp_info *info, __u64 id)
{
	struct qp_traffic *traffic = traffic_find(cm_id_qp(id));

	if (traffic) {
		read_address(&traffic->local, cm_id_local(id), true);
		read_address(&traffic->peer, cm_id_peer(id), true);
	}
	if (!info || info->has_cm)
		return 0;
	info->has_cm = true;
	info->name.role = cm_id_was_accepted(id) ? RDMASCOPE_SERVER : RDMASCOPE_CLIENT;
	read_address(&info->local, cm_id_local(id), false);
	read_address(&info->name.peer, cm_id_peer(id), false);
	/* RTRS's client and server take their domains from a third module. */
	return info->name.identity.is_of_process ? 0 : qp_read_owner_of_cm_id(info, id);
}

/* The tool's dump comes here. The arguments are (message, is_admin, resource). */
ON_ENTRY("fill_res_cm_id_entry" GIVES(idle_connections), shared_id_listed, 3)
{
	__u64 id = cm_id_of_resource(call->args[2]);

	return id ? qp_read_cm_id(qp_of_cm_id(id), id) : 0;
}

static __always_inline int report_attempt(__u64 id, const struct cause *failure)
{
	struct qp_info *info = new_placeholder(0, (void *)array_element((void *)id, 0));

	if (!info)
		return 0;
	info->name.port = cm_id_port(id);
	qp_read_cm_id(info, id);
	report_alone(info, failure);
	return 0;
}

/* For a source at level `outer`. A hang-up that follows our own, or a flush, is only their echo. */
__noinline int traffic_cm_event(__u64 qp, int type)
{
	struct qp_traffic *traffic = traffic_find(qp);
	struct cause cause = {};

	if (!traffic || traffic->module == MODULE_uncovered || !traffic->is_counted ||
	    traffic->was_stopped)
		return 0;
	if (type == CM_EVENT(DISCONNECTED) && !traffic->has_flushed)
		traffic->hung_up_ns = bpf_ktime_get_ns();
	if (type != CM_EVENT(ADDR_CHANGE) && type != CM_EVENT(DEVICE_REMOVAL))
		return 0;
	cause.kind = EVENT_disconnect;
	cause.err = type == CM_EVENT(ADDR_CHANGE) ? ENETRESET : ENODEV;
	cause.note = type == CM_EVENT(ADDR_CHANGE) ? NOTE_address_changed : NOTE_none;
	traffic_fail(traffic, &cause);
	return 0;
}

/* The connection manager says the same of a peer that hangs up and of one that is killed. */
static __always_inline int qp_cm_event(struct qp_info *info, int type, struct cause *cause)
{
	/* On iWARP the driver makes it ready by itself. */
	if (type == CM_EVENT(ESTABLISHED) && !info->was_ready)
		qp_take_state(info, QP_READY_TO_RECEIVE);
	if (info->was_stopped ||
	    (type != CM_EVENT(DISCONNECTED) && type != CM_EVENT(DEVICE_REMOVAL)))
		return 0;
	/* One of two programs that end in order hears this, and then closes its own end. */
	if (type == CM_EVENT(DISCONNECTED) && info->pid && !qp_is_covered(info)) {
		info->hung_up_ns = bpf_ktime_get_ns();
		return 0;
	}
	qp_take_traffic(info);
	cause->kind = EVENT_disconnect;
	cause->err = type == CM_EVENT(DISCONNECTED) ? ECONNRESET : ENODEV;
	cause->note = type == CM_EVENT(DISCONNECTED) ? NOTE_peer_left : NOTE_none;
	return qp_fail(info, cause);
}

ON_TRACEPOINT("cm_event_handler" GIVES(causes), cm_event, 2)
{
	struct cm_event_start event = cm_event_read(call->args[1]);
	struct cause cause = cm_failure(event.event, event.status);
	__u64 id = call->args[0];
	struct qp_info *info = qp_of_cm_id(id);

	if (event.event == CM_EVENT(CONNECT_REQUEST))
		cm_id_listens(id);
	qp_read_cm_id(info, id);
	traffic_cm_event(cm_id_qp(id), event.event);
	if (!cause.err)
		return info ? qp_cm_event(info, event.event, &cause) : 0;
	if (info)
		info->was_ready = info->has_connect = false;
	return report_attempt(id, &cause);
}

/* A kernel's queue pair can have completions before the connection manager's first event. */
ON_RETURN("rdma_create_qp" GIVES(causes), created, 3)
{
	return qp_read_cm_id(qp_of_cm_id(call->args[0]), call->args[0]);
}

ON_ENTRY("rdma_disconnect" GIVES(causes), hanging_up, 1)
{
	struct qp_info *info = qp_of_cm_id(call->args[0]);

	traffic_stop(cm_id_qp(call->args[0]));
	if (info)
		info->was_stopped = true;
	return 0;
}

/*
 * The arguments are (notifier, event, info). The connection manager tells a connection only if the
 * bond's MAC address has changed too.
 */
ON_ENTRY("cma_netdev_callback" GIVES(causes), netdev_event, 3)
{
	const struct netdev_notifier_info *info = (void *)call->args[2];
	struct cause cause = {};

	cause.kind = EVENT_disconnect;
	cause.err = ENETRESET;
	cause.note = NOTE_address_changed;
	if ((int)call->args[1] == KERNEL(netdev_cmd, NETDEV_BONDING_FAILOVER))
		device_error_put((__u64)BPF_CORE_READ(info, dev), &cause);
	return 0;
}
