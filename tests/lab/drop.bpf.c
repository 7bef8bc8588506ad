// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Makes a netdev discard whatever it receives. */
#include <linux/bpf.h>

#include <bpf/bpf_helpers.h>

SEC("xdp")
int drop(struct xdp_md *packet)
{
	return XDP_DROP;
}
