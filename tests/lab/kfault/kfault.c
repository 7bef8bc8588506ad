// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * A fault injector for a throw-away x86-64 guest: one kprobe at the entry of sym=.
 * Writing N to /sys/module/kfault/parameters/count strikes the next N calls from caller=.
 *
 * Never fake a success, such as ib_map_mr_sg with ret=1: the stale region gets used, and corrupts
 * the guest's memory.
 */
#include <linux/kprobes.h>
#include <linux/module.h>
#include <rdma/ib_verbs.h>

/* All but MODE_RETURN and MODE_SG_GAP need sym=rxe_post_send. */
enum mode {
	MODE_RETURN,	    /* skip the function, and return ret= */
	MODE_BAD_LKEY,	    /* of a Send, so that the provider fails it */
	MODE_BAD_VERSION,   /* in a call's transport header, so that the server answers ERR_VERS */
	MODE_BAD_RKEY,	    /* of an RDMA Write, so that the peer refuses it */
	MODE_BAD_PROCEDURE, /* in a call's transport header, so that the server answers ERR_CHUNK */
	MODE_SG_GAP, /* with sym=ib_map_mr_sg: the first of several entries ends within a page */
	MODE_FATAL,  /* the adapter dies: it tells the RDMA core, and flushes that queue pair */
};

#define KEY_SPOILER 0x7f0000

static char *sym = "ib_map_mr_sg";
static char *caller = "frwr_map"; /* any part of "function+offset/length [module]" */
static int mode, count, hits;
static int map_errno; /* replaces frwr_map()'s EIO, as in a kernel that reports EREMOTEIO */
static long ret;

module_param(sym, charp, 0444);
module_param(caller, charp, 0444);
module_param(mode, int, 0444);
module_param(count, int, 0644);
module_param(hits, int, 0444);
module_param(map_errno, int, 0644);
module_param(ret, long, 0644);

static DEFINE_RAW_SPINLOCK(lock);

static bool take_strike(void)
{
	unsigned long flags;
	bool armed;

	raw_spin_lock_irqsave(&lock, flags);
	armed = count > 0;
	if (armed) {
		count--;
		hits++;
	}
	raw_spin_unlock_irqrestore(&lock, flags);
	return armed;
}

static noinline long substitute(void)
{
	return READ_ONCE(ret);
}

static bool is_target(const struct ib_send_wr *wr)
{
	if (!wr->num_sge)
		return false;
	if (mode == MODE_BAD_RKEY)
		return wr->opcode == IB_WR_RDMA_WRITE || wr->opcode == IB_WR_RDMA_WRITE_WITH_IMM;
	return wr->opcode == IB_WR_SEND;
}

static void spoil(struct ib_send_wr *wr)
{
	__be32 *header = (__be32 *)wr->sg_list[0].addr; /* on rxe a DMA address is a virtual one */

	if (mode == MODE_BAD_LKEY)
		wr->sg_list[0].lkey ^= KEY_SPOILER;
	else if (mode == MODE_BAD_VERSION)
		header[1] = cpu_to_be32(2);
	else if (mode == MODE_BAD_RKEY)
		container_of(wr, struct ib_rdma_wr, wr)->rkey ^= KEY_SPOILER;
	else if (mode == MODE_BAD_PROCEDURE)
		header[3] = cpu_to_be32(9);
}

static struct ib_qp *victim;

/* As mlx5 does after an error in its firmware. */
static void kill_adapter(struct work_struct *work)
{
	struct ib_event event = { .device = victim->device, .event = IB_EVENT_DEVICE_FATAL };
	struct ib_qp_attr attr = { .qp_state = IB_QPS_ERR };

	ib_dispatch_event(&event);
	victim->device->ops.modify_qp(victim, &attr, IB_QP_STATE, NULL);
}

static DECLARE_WORK(death, kill_adapter);

static int on_entry(struct kprobe *probe, struct pt_regs *regs)
{
	char name[KSYM_SYMBOL_LEN];
	struct ib_send_wr *wr;

	if (READ_ONCE(count) <= 0)
		return 0;
	sprint_symbol(name, *(unsigned long *)regs->sp);
	if (!strstr(name, caller))
		return 0;
	if (mode == MODE_RETURN) {
		if (!take_strike())
			return 0;
		regs->ip = (unsigned long)substitute;
		return 1;
	}
	if (mode == MODE_FATAL) {
		if (take_strike()) {
			victim = (struct ib_qp *)regs->di;
			schedule_work(&death);
		}
		return 0;
	}
	if (mode == MODE_SG_GAP) {
		if ((int)regs->dx > 1 && take_strike())
			sg_dma_len((struct scatterlist *)regs->si) -= 512;
		return 0;
	}
	for (wr = (struct ib_send_wr *)regs->si; wr; wr = wr->next)
		if (is_target(wr) && take_strike())
			spoil(wr);
	return 0;
}

/* Its presence keeps the probe from being optimised, which would ignore the change of ip. */
static void after_entry(struct kprobe *probe, struct pt_regs *regs, unsigned long flags)
{
}

static int on_map_return(struct kretprobe_instance *instance, struct pt_regs *regs)
{
	if (map_errno && (long)regs->ax == -EIO)
		regs->ax = -(long)map_errno;
	return 0;
}

static struct kprobe entry_probe = { .pre_handler = on_entry, .post_handler = after_entry };
static struct kretprobe map_probe = { .kp.symbol_name = "frwr_map", .handler = on_map_return };
static bool map_probed; /* not while rpcrdma is unloaded */

static int __init kfault_init(void)
{
	int err;

	entry_probe.symbol_name = sym;
	err = register_kprobe(&entry_probe);
	map_probed = !err && !register_kretprobe(&map_probe);
	return err;
}

static void __exit kfault_exit(void)
{
	if (map_probed)
		unregister_kretprobe(&map_probe);
	unregister_kprobe(&entry_probe);
	flush_work(&death);
}

module_init(kfault_init);
module_exit(kfault_exit);
MODULE_LICENSE("Dual BSD/GPL");
MODULE_DESCRIPTION("RDMA fault injector for rdmascope's lab");
