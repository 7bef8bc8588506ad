#!/usr/bin/env bats
# The fallback source, and what is said of modules, on a made-up /proc and /sys.
load common

setup() {
	enter_test
	mkdir -p proc/self sys
	: >proc/self/mountstats
	here=(--procfs proc --sysfs sys)
}

# mounted EXPORT PATH VERSION LINE...
mounted() {
	printf 'device %s mounted on %s with fstype nfs statvers=1.1\n\topts:\trw,vers=%s,proto=rdma,port=20049,mountproto=tcp\n' "${@:1:3}"
	printf '\t%s\n' "${@:4}"
} >>proc/self/mountstats

# xprt SENDS
xprt() { printf 'xprt:\trdma 0 0 3 0 7 %s %s 0 1800 0 10 20 5 40960 40960 0 0 0 2 0 0 0 0 64 35 0 0' "$1" $(($1 - 2)); }

exported() {
	rdmascope export "${here[@]}" --textfile m.prom --interval 10ms --count 1
	same "$(promtool check metrics <m.prom 2>&1)" ""
	same "$(grep -v '^#' m.prom | sed 's/ [^ ]*$//' | sort | uniq -d)" ""
}

@test "an rdma line gives connects, sends, receives and failed marshals, and nothing invented" {
	mounted 192.0.2.5:/vol /mnt/a 4.2 "$(xprt 900)"
	exported
	metric_is 1 m.prom connection_info source=mountstats conn=192.0.2.5/v4.2#0 peer=192.0.2.5 target=/mnt/a
	metric_is 2 m.prom reconnects_total source=mountstats
	metric_is 900 m.prom send_posts_total source=mountstats
	metric_is 898 m.prom requests_total source=mountstats
	metric_is 2 m.prom marshal_failures_total source=mountstats
	for unknown in requests_in_flight payload_bytes_total map_errors_total error_events_total; do
		metric_is absent m.prom $unknown source=mountstats
	done
	run -0 rdmascope top "${here[@]}" --interval 10ms --count 1
	has "$output" '^mountstats: no bytes, latency, .* without xprtrdma'
	has "$output" '^192.0.2.5/v4.2#0 +mountstats +client +/mnt/a .* 0 +- +- +- +- +-/- +- '
}

@test "a missing tail is unknown, and extra numbers are ignored" {
	mounted short:/vol /mnt/a 3 'xprt: rdma 0 0 3 0 7 900 898 0'
	mounted long:/vol /mnt/b 3 "$(xprt 500) 1 2 3"
	exported
	metric_is 900 m.prom send_posts_total conn=short/v3#0
	metric_is absent m.prom marshal_failures_total conn=short/v3#0
	metric_is 2 m.prom marshal_failures_total conn=long/v3#0
}

@test "each transport of nconnect is a connection" {
	mounted '[2001:db8::5]:/vol' /mnt/a 3 "$(xprt 700)" "$(xprt 300)"
	exported
	metric_is 700 m.prom send_posts_total 'conn=[2001:db8::5]/v3#0'
	metric_is 300 m.prom send_posts_total 'conn=[2001:db8::5]/v3#1'
}

@test "a shared transport counts once, and a separate one is kept" {
	mounted 192.0.2.5:/vol /mnt/b 4.2 "$(xprt 900)"
	mounted 192.0.2.5:/vol /mnt/a 4.2 "$(xprt 900)"
	mounted 192.0.2.5:/vol /mnt/b 3 "$(xprt 40)"
	exported
	metric_is 940 m.prom send_posts_total source=mountstats
	metric_is 1 m.prom connection_info conn=192.0.2.5/v4.2#0 target=/mnt/a,/mnt/b
	metric_is 1 m.prom connection_info conn=192.0.2.5/v3#0 target=/mnt/b
}

@test "lines that we do not need spoil nothing" {
	echo 'device proc mounted on /proc with fstype proc' >>proc/self/mountstats
	mounted 192.0.2.5:/vol /mnt/a 4.1 "impl_id: name='demo 1.0"$'\n'"builder'"$'\n'",domain='',date='0,0'" \
		"$(xprt 900)" 'READ: 4 4 0 512 4608 1 6 8 0' 'WRITE: 4 4 0 512 4608 1 6 8'
	exported
	metric_is 900 m.prom send_posts_total source=mountstats
}

@test "a mount point is unescaped, and stays text" {
	mounted a:/vol '/mnt/team\040data' 3 "$(xprt 9)"
	mounted b:/vol $'/mnt/\\012"\e[2J\\134\xff' 3 "$(xprt 9)"
	exported
	grep -F 'target="/mnt/team data"' m.prom
	grep -F 'target="/mnt/\\x0a\"\\x1b[2J\\\\xff"' m.prom
}

@test "totals grow by what the file gains, and never fall" {
	mounted a:/vol /mnt/a 3 "$(xprt 900)"
	start export.log rdmascope export "${here[@]}" --textfile m.prom --interval 50ms
	await 10 metric_is 900 m.prom send_posts_total source=mountstats
	sed -i 's/ 900 / 950 /' proc/self/mountstats
	await 10 metric_is 950 m.prom send_posts_total source=mountstats
	sed -i 's/ 950 / 7 /' proc/self/mountstats
	await 10 metric_is 957 m.prom send_posts_total source=mountstats
}

@test "a mount that fell back to TCP is named, if the host has an RDMA device" {
	mounted a:/vol /mnt/slow 4.2 'xprt: tcp 0 0 1 0 0 50 50 0 50 0 2 0 0'
	run rdmascope check "${here[@]}"
	lacks "$output" /mnt/slow
	mkdir -p sys/class/infiniband/hca0
	run rdmascope check "${here[@]}"
	has "$output" '^NFS over TCP or UDP, not RDMA: /mnt/slow; mount with -o proto=rdma'
	exported
	metric_is absent m.prom connection_info source=mountstats
}

@test "run says that these totals are the whole host's, and older than its command" {
	needs_root
	mounted 192.0.2.5:/vol /mnt/a 4.2 "$(xprt 900)"
	run -0 rdmascope run "${here[@]}" -- true
	has "$output" 'rows of mountstats hold the traffic of every process on this host.* totals of mountstats go back'
}

@test "a module without BTF is told from one that is not loaded, and the fallback steps in" {
	mounted 192.0.2.5:/vol /mnt/a 4.2 "$(xprt 900)"
	run rdmascope check "${here[@]}"
	has "$output" 'off +xprtrdma +module rpcrdma is not loaded; fix: modprobe rpcrdma'
	mkdir -p sys/module/rpcrdma
	run -1 rdmascope check "${here[@]}"
	has "$output" 'FAILED xprtrdma +module rpcrdma is loaded, but has no BTF'
	exported
	metric_is 0 m.prom source_up source=xprtrdma
	metric_is 1 m.prom source_up source=mountstats
	metric_is 1 m.prom source_failed source=xprtrdma
	for source in svcrdma nvme mountstats; do metric_is 0 m.prom source_failed source=$source; done
	mkdir -p sys/kernel/btf
	touch sys/kernel/btf/rpcrdma
	run rdmascope check "${here[@]}"
	has "$output" 'off +xprtrdma +module nfs is not loaded'
}

@test "a module that lacks our hooks is told from both" {
	needs_root
	mkdir -p sys/kernel/btf
	touch sys/kernel/btf/{rpcrdma,nfs,sunrpc}
	run -1 rdmascope check "${here[@]}"
	has "$output" 'FAILED xprtrdma +module rpcrdma is loaded, but without the hook \w+'
}
