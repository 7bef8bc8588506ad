// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* The `iser` source at level `outer`. A vendor replaces ib_iser, and leaves libiscsi as it is. */
#include "bpf/lib/told.h"

#define ACCOUNT_OWN struct told_account
#include "bpf/lib/outer.bpf.h"

#include "vmlinux/iser.h"

#define NR_AGES 16

/* The mark is the session's age, plus NR_AGES so that it is never 0. */
static __always_inline void on_connection_told(struct account *account, int folder)
{
	const struct iscsi_cls_session *cls;
	const struct iscsi_session *session;
	__u64 mark;

	if (folder < 0 || !bpf_core_field_exists(struct iscsi_cls_session, dev) ||
	    !bpf_core_field_exists(struct iscsi_session, age))
		return;
	cls = core_container_of(kobject_of(folder), struct iscsi_cls_session, dev);
	session = BPF_CORE_READ(cls, dd_data);
	mark = NR_AGES + BPF_CORE_READ(session, age);
	if (account->own.mark)
		account->own.comebacks += (mark - account->own.mark) % NR_AGES;
	account->own.mark = mark;
}

static __always_inline void on_established(struct account *account, __u64 cm_context)
{
}

static __always_inline void on_disk_told(struct account *account, const struct told_disk *told,
					 const struct request_queue *queue)
{
}

static __always_inline void on_issue(const struct request *request)
{
}

SEC("run/state")
int sample_state(const struct sample *ctx)
{
	block_begin_sample(ctx->now_ns);
	account_for_sample(ctx->key, ctx->now_ns);
	return 0;
}

SEC("run/flight" GIVES(in_flight, age))
int sample_flight(const struct sample *ctx)
{
	return sample_told_tags(ctx);
}
