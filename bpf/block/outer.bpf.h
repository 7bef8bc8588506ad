/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * A block source at level `outer`, where the driver has neither types nor hooks. Requests come from
 * the block layer, as at level `full`. The tool finds connections, their states and their disks in
 * sysfs, and tells us. It names a disk by an open folder, behind which lies the kernel's object.
 *
 * The source defines the four functions that are declared below.
 */
#ifndef BPF_BLOCK_OUTER_BPF_H
#define BPF_BLOCK_OUTER_BPF_H

#include "bpf/block/tags.bpf.h"

/* The first two add to own.comebacks, if they can: a connection can fall and rise unseen by the
 * tool. */
static void on_connection_told(struct account *account, int folder);
static void on_established(struct account *account, __u64 cm_context);
static void on_disk_told(struct account *account, const struct told_disk *told,
			 const struct request_queue *queue);
static void on_issue(const struct request *request);

static __always_inline __u64 kobject_of(int folder)
{
	const struct task_struct *task = (void *)bpf_get_current_task();
	const struct file *file =
		(void *)array_element(BPF_CORE_READ(task, files, fdt, fd), folder);
	const struct kernfs_node *node = BPF_CORE_READ(file, f_inode, i_private);

	return (__u64)BPF_CORE_READ(node, priv);
}

static __always_inline const struct gendisk *disk_of(int folder)
{
	const struct block_device *device =
		core_container_of(kobject_of(folder), struct block_device, bd_device);

	return BPF_CORE_READ(device, bd_disk);
}

static __always_inline void take_state(struct account *account, enum conn_state state)
{
	bool was_down = conn_is_down(account->gauges.state);
	__u64 comebacks =
		state == CONN_up ? __sync_lock_test_and_set(&account->own.comebacks, 0) : 0;

	if (account->gauges.state == CONN_up && (conn_is_down(state) || comebacks))
		account_disconnected(account, ECONNRESET, NOTE_no_cause);
	if (state == CONN_up && (was_down || comebacks)) {
		count(COUNTER(account, reconnects), comebacks ? comebacks : 1);
		account_connected(account, false);
	}
	account->gave_up = state == CONN_given_up;
	account_set_state(account, state);
}

/* Returns the serial of its account, or 0. */
SEC("run/connection")
int tell_connection(const __u64 *args)
{
	struct told_connection told;
	struct account *account;

	if (bpf_probe_read_user(&told, sizeof(told), (void *)args[0]))
		return 0;
	account = account_find(told.key);
	account = account ? account : account_open(told.key);
	if (!account)
		return 0;
	if (!account->generation) {
		bpf_probe_read_user(&account->own.origin, sizeof(*told.name), told.name);
		account->own.ends.local = told.local;
		account->own.ends.peer = told.peer;
		account_publish(account);
	}
	on_connection_told(account, told.folder);
	take_state(account, told.state);
	return (int)account->serial;
}

SEC("run/disk")
int tell_disk(const __u64 *args)
{
	const struct request_queue *queue;
	const struct gendisk *disk;
	struct account *account;
	struct told_disk told;

	if (bpf_probe_read_user(&told, sizeof(told), (void *)args[0]))
		return 0;
	account = account_find(told.key);
	disk = disk_of(told.folder);
	queue = BPF_CORE_READ(disk, queue);
	if (!account || !BPF_CORE_READ(queue, tag_set))
		return 0;
	account->own.tag_set = (__u64)BPF_CORE_READ(queue, tag_set);
	on_disk_told(account, &told, queue);
	return block_own(account->own.tag_set, told.key);
}

SEC("run/gone")
int tell_gone(const __u64 *args)
{
	return account_retire(args[0]);
}

/* The tag set is freed with its connection, so we trust it only while sysfs shows a disk on it. */
static __always_inline int sample_told_tags(const struct sample *ctx)
{
	struct account *account = account_find(ctx->key);
	__u64 tag_set = account ? account->own.tag_set : 0;

	if (!tag_set)
		return 0;
	account->own.tag_set = 0;
	sample_tag_set(tag_set);
	return note_stalled_request(ctx->key);
}

/* A request whose issue is skipped is still counted at its end, with all its time in `queue`. */
SEC("tp_btf/block_rq_issue")
int BPF_PROG(shared_issued, const struct request *request)
{
	const struct owner *owner = owners_find(address_of(request->q->tag_set));

	if (!owner)
		return 0;
	block_dispatched(request, TYPED, owner->key, true);
	on_issue(request);
	return 0;
}

struct cm_news {
	struct address peer;
	struct cause failure;
	__u64 context;
};

/* An attempt does not say whose it is. It goes to a connection that is down, and has that peer. */
__noinline int tell_cm_news(struct account *account, struct cm_news *news)
{
	if (!account_is_open(account) || !news)
		return 0;
	if (!news->failure.err) {
		on_established(account, news->context);
		return 0;
	}
	if (!conn_is_down(account->gauges.state) ||
	    !address_equals(&account->own.ends.peer, &news->peer))
		return 0;
	account_report(account, &news->failure);
	return 1;
}

DEFINE_ACCOUNT_WALK(spread_cm_news, cm_news, tell_cm_news)

SEC("tp_bare/cm_event_handler" GIVES(causes))
int cm_event(const __u64 *args)
{
	const struct cm_id_start *id = (void *)args[0];
	struct cm_event_start event = {};
	struct cm_news news = {};

	bpf_probe_read_kernel(&event, sizeof(event), (void *)args[1]);
	news.failure = cm_failure(event.event, event.status);
	if (!news.failure.err && event.event != CM_EVENT(ESTABLISHED))
		return 0;
	bpf_probe_read_kernel(&news.context, sizeof(news.context), &id->context);
	read_address(&news.peer, id->dst_addr, true);
	spread_cm_news(&news);
	return 0;
}

#endif
