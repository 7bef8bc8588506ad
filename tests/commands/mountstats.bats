#!/usr/bin/env bats
# The fallback source, and what is said of modules, on a made-up /proc and /sys.
load common
# shellcheck source=counters.bash
. "$BATS_TEST_DIRNAME/counters.bash"

setup() {
	enter_test
	mkdir -p proc/self sys
	: >proc/self/mountstats
}

# mounted EXPORT PATH VERSION LINE...
mounted() {
	printf 'device %s mounted on %s with fstype nfs statvers=1.1\n\topts:\trw,vers=%s,proto=rdma,port=20049,mountproto=tcp\n' "${@:1:3}"
	printf '\t%s\n' "${@:4}"
} >>proc/self/mountstats

# xprt SENDS
xprt() { printf 'xprt:\trdma 0 0 3 0 7 %s %s 0 1800 0 10 20 5 40960 40960 0 0 0 2 0 0 0 0 64 35 0 0' "$1" $(($1 - 2)); }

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
	has "$output" '^mountstats, at level counters: no quantiles, .* without xprtrdma'
	has "$output" '^192.0.2.5/v4.2#0 +mountstats +client +/mnt/a .* 0 +- +- +- +- +- +- +0 '
}

@test "a missing tail is unknown, and extra numbers are ignored" {
	mounted short:/vol /mnt/a 3 'xprt: rdma 0 0 3 0 7 900 898 0'
	mounted long:/vol /mnt/b 3 "$(xprt 500) 1 2 3"
	exported
	metric_is 900 m.prom send_posts_total conn=short/v3#0
	metric_is absent m.prom marshal_failures_total conn=short/v3#0
	metric_is 2 m.prom marshal_failures_total conn=long/v3#0
}

@test "other mount namespaces are searched only once rpcrdma is loaded" {
	mounted boxed:/vol /mnt/a 3 "$(xprt 900)"
	mkdir -p proc/7/ns proc/fs/nfsfs sys/module/sunrpc
	mv proc/self/mountstats proc/7
	touch proc/self/mountstats sys/module/sunrpc/initstate
	ln -s 'mnt:[7]' proc/7/ns/mnt
	echo '30 1 0:50 / /mnt/a rw - nfs boxed:/vol rw,vers=3,proto=rdma' >proc/7/mountinfo
	exported
	metric_is absent m.prom send_posts_total source=mountstats
	mkdir sys/module/rpcrdma
	exported
	metric_is 900 m.prom send_posts_total source=mountstats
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
	exporting
	await 10 metric_is 900 m.prom send_posts_total source=mountstats
	sed -i 's/ 900 / 950 /' proc/self/mountstats
	await 10 metric_is 950 m.prom send_posts_total source=mountstats
	sed -i 's/ 950 / 7 /' proc/self/mountstats
	await 10 metric_is 957 m.prom send_posts_total source=mountstats
}

# located PATH DEVICE ADDRESS
located() { echo "$((30 + $2)) 1 0:$2 / $1 rw - nfs pool.test:/vol rw,vers=3,proto=rdma,addr=$3" >>proc/self/mountinfo; }

# rewrite SED_SCRIPT: in one step, as the kernel's file changes.
rewrite() { sed -i "$1" proc/self/mountstats; }


FIGURES=($'age:\t100' $'bytes:\t1 2 3 4 8192 4096 2 1' "$(xprt 900)" 'per-op statistics' 'NULL: 7 7 0 1 1 0 0 50 0'
	'LOOKUP: 10 10 0 1 1 1 18 20 4' 'READ: 2 3 1 1 1 2 26 30 1' 'WRITE: 1 1 0 1 1 0 49 50 0')

@test "a mount's bytes, times, timeouts and errors count once, however often it is bound" {
	for path in /mnt/a /mnt/b; do
		mounted pool.test:/vol $path 3 "${FIGURES[@]}"
		located $path 50 192.0.2.5
	done
	exported
	metric_is 1 m.prom source_info source=mountstats level=counters
	metric_is 898 m.prom requests_total conn=pool.test/v3#0
	metric_is 8192 m.prom payload_bytes_total direction=read
	metric_is 4096 m.prom payload_bytes_total direction=write
	metric_is 2 m.prom request_duration_seconds_count op=read
	metric_is 0.03 m.prom request_duration_seconds_sum op=read
	metric_is 10 m.prom request_duration_seconds_count op=other
	metric_is 0.093 m.prom stage_seconds_total stage=remote
	metric_is 0.1 m.prom stage_seconds_total
	metric_is 1 m.prom timeouts_total
	metric_is 1 m.prom request_errors_total
	mounted pool.test:/vol /mnt/c 3 "${FIGURES[@]}"
	located /mnt/c 51 192.0.2.5
	exported
	metric_is 16384 m.prom payload_bytes_total direction=read
	metric_is 898 m.prom requests_total source=mountstats
}

@test "one name with two addresses is two transports, and an unmount is no leap" {
	mounted pool.test:/vol /mnt/a 3 "$(xprt 100)"
	mounted pool.test:/vol /mnt/b 3 "$(xprt 9000)"
	located /mnt/a 50 192.0.2.5
	located /mnt/b 51 192.0.2.6
	exporting
	soon 9100 send_posts_total source=mountstats
	metric_is 1 m.prom connection_info conn=192.0.2.6/v3#0 target=/mnt/b
	sed -i 1d proc/self/mountinfo
	rewrite '1,3d; s/ 9000 / 9001 /'
	soon 9001 send_posts_total conn=192.0.2.6/v3#0
	metric_is 9101 m.prom send_posts_total source=mountstats
}

@test "two names for one address are one transport" {
	mounted pool.test:/vol /mnt/a 3 "$(xprt 100)"
	mounted alias.test:/vol /mnt/b 3 "$(xprt 100)"
	located /mnt/a 50 192.0.2.5
	located /mnt/b 51 192.0.2.5
	exported
	metric_is 100 m.prom send_posts_total source=mountstats
}

@test "reconnects are trouble while they go on, and not for having happened before the tool" {
	mounted a:/vol /mnt/a 3 'xprt: rdma 0 0 9 0 0 900 900 0'
	watching
	same "$(latest .verdict)" null
	rewrite 's/ 9 0 0 / 39 0 0 /'
	await 10 screen_says .verdict '^reconnecting repeatedly.* 30 reconnects'
	same "$(latest .trouble)" true
}

@test "a Send without a reply is a stall, and one that a reconnect repeats is not two" {
	mounted a:/vol /mnt/a 3 'age: 100' 'xprt: rdma 0 0 1 0 1 900 900 0' 'READ: 900 900 0 1 1 0 900 900 0'
	watching
	rewrite 's/ 1 900 900 0$/ 2 903 900 0/'
	await 10 screen_says .verdict '^stalled'
	rewrite 's/ 1 0 2 903 / 2 0 2 906 /'
	await 10 screen_says .reconnects '^1$'
	same "$(latest .in_flight)" 3
	rewrite 's/ 906 900 / 906 903 /; s/^\tREAD.*/READ: 903 906 3 1 1 0 9900 9900 0/'
	await 10 screen_says .in_flight '^0$'
	await 10 screen_says .verdict '^recovered'
}

@test "an idle time that stays 0 while the mount ages is a lost connection" {
	mounted a:/vol /mnt/a 3 'age: 100' 'xprt: rdma 0 0 1 0 5 900 900 0'
	exporting
	soon 1 connection_up
	rewrite 's/age: 100/age: 110/; s/ 5 900 / 0 900 /'
	soon 0 connection_up
	rewrite 's/age: 110/age: 120/; s/ 1 0 0 900 900 / 2 0 0 901 901 /'
	soon 1 connection_up
}

@test "a read that fails is trouble" {
	mounted pool.test:/vol /mnt/a 3 "${FIGURES[@]}"
	watching
	same "$(latest .verdict)" null
	rewrite 's/READ: 2 3 1 1 1 2 26 30 1/READ: 3 4 1 1 1 2 26 30 2/'
	await 10 screen_says .verdict '^requests fail at'
}

# cost_of MOUNTS: the least user time of two, in milliseconds.
cost_of() {
	local TIMEFORMAT=%3U
	seq "$1" | awk '{
		printf "device s%d:/v mounted on /m/%d with fstype nfs\nopts: vers=3\nxprt: rdma 0 0 1 0 1 9 9 0\n", $1, $1 >"proc/self/mountstats"
		printf "%d 1 0:%d / /m/%d rw - nfs s%d:/v rw,addr=2001:db8::%x\n", $1 + 1, $1, $1, $1, $1 >"proc/self/mountinfo" }'
	for _ in 1 2; do
		{ time rdmascope export "${here[@]}" --textfile m.prom --interval 10ms --count 1; } 2>&1
	done | sort -n | awk 'NR == 1 { print 1000 * $1 }'
}

# bats test_tags=cost
@test "ten times the mounts take nowhere near a hundred times as long" {
	few=$(cost_of 2000)
	between 0 "$(cost_of 20000)" "30 * ($few + 10)"
	metric_is 180000 m.prom send_posts_total source=mountstats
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
	metric_is 1 m.prom nfs_mount_without_rdma target=/mnt/slow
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

@test "a file that cannot be read is a loss, and closes no connection" {
	mounted 192.0.2.5:/vol /mnt/a 4.2 "$(xprt 900)"
	start top.log rdmascope top "${here[@]}" --interval 0.05
	await 10 grep -q '^192.0.2.5/v4.2#0' top.log
	rm proc/self/mountstats
	await 10 grep -q '^mountstats lost .*read_failed' top.log
	log_lacks top.log '\(closed\)'
}
