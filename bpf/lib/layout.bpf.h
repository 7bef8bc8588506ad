/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * Where things lie in the RDMA core's structs. An object that defines HAS_NO_BTF has only the
 * kernel's own types to go by, and a vendor builds its modules on larger ones. There each offset is
 * found or checked by something that we know, and what fails that check reads as 0.
 */
#pragma once

#include "bpf/lib/core_read.bpf.h"

#include "vmlinux/fs.h"
#include "vmlinux/rdma.h"

#ifndef HAS_NO_BTF

static __always_inline const char *device_name_of(__u64 device)
{
	return __builtin_preserve_access_index(&((struct ib_device *)device)->name[0]);
}

#define class_device_offset 0
#define learn_device_layout(device) true

#define qp_tail(qp) ((const struct ib_qp *)(qp))
#define qp_checked_tail qp_tail
#define qp_layout_is_unknown() false

static __always_inline __u64 cm_id_qp(__u64 id)
{
	return (__u64)BPF_CORE_READ((struct rdma_cm_id *)id, qp);
}

#define cm_id_local(id) (&((struct rdma_cm_id *)(id))->route.addr.src_addr)
#define cm_id_peer(id) (&((struct rdma_cm_id *)(id))->route.addr.dst_addr)

static __always_inline struct cm_event_start cm_event_read(__u64 address)
{
	const struct rdma_cm_event *event = (void *)address;

	return (struct cm_event_start){ BPF_CORE_READ(event, event), BPF_CORE_READ(event, status) };
}

#else

#define MAX_DEVICE_WORDS 512 /* before the struct device that lies in an ib_device */
#define MAX_QP_PADDING 256
#define MAX_SEARCHED_WORDS 640
#define QP_NUMBER_MASK 0xffffff

#define word_at(address, index) array_element((void *)(address), index)

/* Its folder in sysfs points back to it. */
static __always_inline bool is_rdma_class_device(__u64 address)
{
	const struct device *device = (void *)address;

	return (__u64)BPF_CORE_READ(device, kobj.sd, priv) == address &&
	       kernel_text_begins(BPF_CORE_READ(device, class, name), "infi");
}

/* Of the struct device that lies in an ib_device; 0 until it has been found. */
static __u64 class_device_offset;

static __always_inline bool is_ib_device(__u64 address)
{
	return class_device_offset && is_rdma_class_device(address + class_device_offset);
}

static __always_inline const char *device_name_of(__u64 device)
{
	const struct device *class_device = (void *)device + class_device_offset;

	return is_ib_device(device) ? BPF_CORE_READ(class_device, kobj.name) : NULL;
}

__noinline int try_class_device_offset(__u64 device, __u64 offset)
{
	if (!class_device_offset && is_rdma_class_device(device + offset))
		class_device_offset = offset;
	return class_device_offset != 0;
}

__noinline int learn_device_layout(__u64 device)
{
	for (__u64 word = 1; word < MAX_DEVICE_WORDS; word++)
		if (try_class_device_offset(device, 8 * word))
			break;
	return is_ib_device(device);
}

/*
 * An ib_qp begins with its device, its domain and its completion queues. Its tail reaches from
 * qp_context to res. Between the two it has grown, as from 6.1 to 6.12, so the tail is read through
 * a pointer that is shifted by the difference.
 */
static __s64 qp_tail_shift;
static __u32 nr_qps_that_fit, nr_qps_that_misfit;

#define qp_tail(qp) ((const struct ib_qp *)((__u64)(qp) + qp_tail_shift))

__noinline int qp_tail_fits(__u64 address)
{
	const struct ib_qp *tail = (void *)address;
	__u32 number = BPF_CORE_READ(tail, qp_num);

	return number && (BPF_CORE_READ(tail, res.id) & QP_NUMBER_MASK) == number &&
	       (int)BPF_CORE_READ(tail, res.type) == KERNEL(rdma_restrack_type, RDMA_RESTRACK_QP) &&
	       (BPF_CORE_READ(tail, res.task) || BPF_CORE_READ(tail, res.kern_name));
}

/* Not every type has a domain and completion queues. */
__noinline int qp_head_fits(__u64 address)
{
	const struct ib_qp *qp = (void *)address;
	const struct ib_device *device = BPF_CORE_READ(qp, device);
	const struct ib_cq *cq = BPF_CORE_READ(qp, send_cq);
	const struct ib_pd *domain = BPF_CORE_READ(qp, pd);

	return learn_device_layout((__u64)device) && (!cq || BPF_CORE_READ(cq, device) == device) &&
	       (!domain || BPF_CORE_READ(domain, device) == device);
}

__noinline int qp_fits(__u64 address)
{
	bool fits = qp_tail_fits(address + qp_tail_shift);

	for (__s64 shift = -MAX_QP_PADDING; shift <= MAX_QP_PADDING && !fits && !nr_qps_that_fit;
	     shift += 8) {
		fits = qp_tail_fits(address + shift);
		qp_tail_shift = fits ? shift : 0;
	}
	fits = fits && qp_head_fits(address);
	__sync_fetch_and_add(fits ? &nr_qps_that_fit : &nr_qps_that_misfit, 1);
	return fits;
}

#define qp_checked_tail(qp) (qp_fits((__u64)(qp)) ? qp_tail(qp) : NULL)

/* One that the core does not track, or whose number is 0, fails the check on any kernel. */
#define qp_layout_is_unknown() (!nr_qps_that_fit && nr_qps_that_misfit > 1)

/* An address is checked by its family, and a queue pair by being one that we know. */
#define CM_ID_WORD(id, field) word_at(id, offsetof(struct cm_id_start, field) / 8)
#define cm_id_qp(id) CM_ID_WORD(id, qp)
#define cm_id_context(id) CM_ID_WORD(id, context)
#define cm_id_local(id) (((struct cm_id_start *)(id))->src_addr)
#define cm_id_peer(id) (((struct cm_id_start *)(id))->dst_addr)

static __always_inline struct cm_event_start cm_event_read(__u64 address)
{
	struct cm_event_start event = {};

	bpf_probe_read_kernel(&event, sizeof(event), (void *)address);
	return event;
}

struct module_name {
	char text[32];
};

/* That of the module whose handler an rdma_cm_id has. It stays empty if that is built in. */
__noinline int read_cm_id_module(struct module_name *name, __u64 id)
{
	static const char format[] = "%ps";
	__u64 handler = CM_ID_WORD(id, event_handler);
	char symbol[80] = {}; /* "handler [module]" */
	int start = 0;

	if (!name)
		return 0;
	__builtin_memset(name, 0, sizeof(*name));
	bpf_snprintf(symbol, sizeof(symbol), format, &handler, sizeof(handler));
	while (start < (int)sizeof(symbol) && symbol[start] != '[')
		start++;
	if (start < (int)sizeof(symbol)) {
		long size = bpf_probe_read_kernel_str(name->text, sizeof(name->text),
						      (char *)address_of(symbol) + start + 1);

		name->text[(size - 2) & (sizeof(name->text) - 1)] = '\0';
	}
	return 0;
}

/*
 * Returns a pointer among the first @nr_words of @object, whose target points back to @object from
 * @offset; or 0. This follows each word, so @object must hold no pointer to a device's registers.
 */
__noinline __u64 find_linked_object(__u64 object, __u32 nr_words, __u32 offset)
{
	for (__u32 i = 0; i < MAX_SEARCHED_WORDS && i < nr_words; i++) {
		__u64 word = word_at(object, i);

		if (word_at(word + offset, 0) == object)
			return word;
	}
	return 0;
}

#endif
