#!/usr/bin/env bats
# The tool must not stand in the way of maintenance, endanger the kernel, or fill its log.
# kernels: 6.12
# matrix: 6.1
# modules: kfault
load common

PING=rping@rxe0:1-'>'$ADDR

setup_file() {
	rxe_up
	modprobe -a rpcrdma nfs nvme-rdma
	start_views export
}

teardown_file() { stop_views; }

teardown() {
	[ -z "${pids[*]}" ] || { kill -KILL "${pids[@]}" && wait "${pids[@]}"; } 2>/dev/null || true
	[ ! -e "$KFAULT" ] || rmmod kfault
}

listens() { rdma res show cm_id | grep -q 'LISTEN.*rping'; }
has_pairs() { same "$(rdma res show qp | grep -c 'RTS.*rping')" 2; }

# Two idle queue pairs, which last for the test.
rping_up() {
	background /run/server.log rping -s -a "$ADDR"
	pids=($!)
	await 20 listens
	background /run/client.log rping -c -a "$ADDR"
	pids+=($!)
	await 20 has_pairs
	kill -STOP "${pids[@]}"
}

is_traced() { await 60 metric_is 1 /run/metrics.prom source_info "source=$1" level=full; }

@test "drivers with no connection unload at the first attempt, and a first connect's error is seen afterwards" {
	is_traced nvme
	is_traced xprtrdma
	lsmod >/dev/null
	rmmod rpcrdma nvme_rdma
	rmmod rdma_ucm rdma_cm
	soon_is 0 source_up source=nvme
	modprobe -a rpcrdma nvme-rdma rdma_ucm
	for source in nvme xprtrdma qp; do is_traced $source; done
	run ! nvme_connect 1
	soon_is 1 error_events_total source=nvme event=connect_error
}

@test "one that has a connection stays traced, and lsmod works while the tool is stopped" {
	nvme_up
	soon_is 1 connection_up source=nvme
	mark_metrics
	run ! rmmod nvme_rdma
	application read /dev/nvme0n1 count=10
	counts_are_the_applications source=nvme
	kill -STOP "$(view_pid export)"
	run timeout 10 lsmod
	kill -CONT "$(view_pid export)"
	has "$output" '^nvme_rdma '
}

@test "a link without a speed does not fill the kernel's log" {
	before=$(dmesg | grep -c 'speed is unknown')
	for _ in {1..10}; do fresh; done
	same "$(dmesg | grep -c 'speed is unknown')" "$before"
	total_is 1 port_up device=rxe0
}

# dumps_of FLAG...: how many dumps of queue pairs a brief export asks for, with its metrics in $METRICS.
dumps_of() {
	strace -f --seccomp-bpf -e trace=sendto -o /run/sent rdmascope export --textfile "$METRICS" --interval 1 --count 6 \
		--exclude-source ref,xprtrdma,nvme,nvmet "$@" 2>/run/said
	grep -cE 'nlmsg_type=(0x140a|.*RES_QP_GET)' /run/sent || true
}

@test "queue pairs are dumped once if the kernel lacks the fix, and never for an excluded device" {
	rping_up
	between 2 "$(dumps_of)" 8
	total_is 1 connection_up "conn=$PING"
	same "$(dumps_of --exclude-device 'rxe*')" 0
	mkdir -p /run/proc
	grep -v rdma_restrack_begin_del /proc/kallsyms >/run/proc/kallsyms
	kill -STOP "$(view_pid export)" # whose dumps would pass our hooks too
	dumps=$(dumps_of --procfs /run/proc)
	kill -CONT "$(view_pid export)"
	same "$dumps" 1
	total_is 1 connection_info "conn=$PING"
	total_is absent connection_up "conn=$PING"
	run -0 rdmascope check --procfs /run/proc --exclude-source ref,xprtrdma,nvme,nvmet
	has "$output" 'qp .*the states of queue pairs are unknown, since .*CVE-2026-92512'
}

@test "a dump that fails is a loss, and closes no connection" {
	rping_up
	soon_is 1 connection_up "conn=$PING"
	insmod "$KERNEL/extra/kfault.ko" sym=rxe_query_qp caller=0x ret=-5 count=1000000
	await 60 metric_exceeds 1 /run/metrics.prom lost_events_total source=qp reason=read_failed
	soon_is absent connection_up "conn=$PING"
	total_is 1 connection_info "conn=$PING"
	rmmod kfault
	await 60 metric_is 1 /run/metrics.prom connection_up "conn=$PING"
}

# traces_new_program NAME: a copy is a file that the tool has yet to attach.
traces_new_program() {
	cp "$BUILD/tests/aids/named" "/run/$1"
	background "/run/$1.log" "${@:2}" "/run/$1" "$1" 1000
	pids+=($!)
	await 20 metric_exceeds 0 /run/metrics.prom requests_total "conn=$1"
}

@test "a program is found on a CPU that was briefly offline" {
	kill -STOP "$(view_pid export)"
	echo 0 >/sys/devices/system/cpu/cpu1/online
	echo 1 >/sys/devices/system/cpu/cpu1/online
	kill -CONT "$(view_pid export)"
	sleep 1
	traces_new_program replugged taskset -c 1
}

@test "and beside one whose file lies on a dead server" {
	detached nfs_up
	cp /bin/sleep /run/export/sleep
	kill -STOP "$(view_pid export)"
	background /run/sleep.log /run/nfs/sleep 1000
	await 20 grep -q nanosleep "/proc/$!/wchan"
	rpc.nfsd 0
	echo 3 >/proc/sys/vm/drop_caches
	kill -CONT "$(view_pid export)"
	sleep 2
	traces_new_program neighbour
}
