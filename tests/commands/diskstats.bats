#!/usr/bin/env bats
# The fallback for NVMe-oF and iSER, on a made-up /sys.
load common
load counters

NVME=sys/class/nvme/nvme0 DISK=$NVME/nvme0c0n1 CONN=192.0.2.5/nqn.2026-01.test:a

# controller FOLDER TRANSPORT ADDRESS
controller() {
	put "$1/transport" "$2"
	put "$1/address" "$3"
	put "$1/subsysnqn" nqn.2026-01.test:a
	put "$1/state" live
}

# stat_is READS READ_MS IN_FLIGHT
stat_is() { put proc/diskstats "   0  0 nvme0c0n1 $1 0 $((8 * $1)) $2 3 0 48 60 $3 0 0 1 0 8 5 2 7"; }

setup() {
	enter_test
	mkdir -p proc/self $DISK
	controller $NVME rdma traddr=192.0.2.5,trsvcid=4420
	stat_is 10 20 0
}

@test "a disk's stat gives requests, bytes and times by op, and nothing invented" {
	controller sys/class/nvme/nvme1 tcp traddr=192.0.2.6,trsvcid=4420
	exported
	metric_is 1 m.prom source_info source=diskstats level=counters
	metric_is 1 m.prom connection_info source=diskstats
	metric_is 1 m.prom connection_info "conn=$CONN" peer=192.0.2.5:4420 target=/dev/nvme0n1
	metric_is 1 m.prom connection_up
	for expected in read=10 write=3 other=1 sync=2; do metric_is "${expected#*=}" m.prom requests_total "op=${expected%=*}"; done
	metric_is 40960 m.prom payload_bytes_total direction=read
	metric_is 0.06 m.prom request_duration_seconds_sum op=write
	for unknown in request_errors_total error_events_total send_posts_total; do metric_is absent m.prom $unknown; done
}

@test "a stat that cannot be read once is a loss, and its history is not added again" {
	exporting
	await 10 metric_is 10 m.prom requests_total op=read
	rm proc/diskstats
	await 10 metric_exceeds 0 m.prom lost_events_total source=diskstats reason=read_failed
	stat_is 12 20 0
	await 10 metric_exceeds 10 m.prom requests_total op=read
	metric_is 12 m.prom requests_total op=read
}

@test "a controller has no connection until it knows its subsystem" {
	put $NVME/subsysnqn '(efault)'
	exporting
	await 10 test -s m.prom
	put $NVME/subsysnqn nqn.2026-01.test:a
	await 10 metric_is 1 m.prom connection_info "conn=$CONN"
	metric_is 1 m.prom connection_info
}

# Each reading takes 23 bytes from the pipe, so only the first finds the controller connecting.
@test "a first connect that ends between the reading of the state and of the disks is no outage" {
	exporting
	await 10 metric_is 1 m.prom connection_up
	controller made rdma traddr=192.0.2.6,trsvcid=4420
	mkdir made/nvme0c1n1
	rm made/state && mkfifo made/state
	exec {state}<>made/state
	{ printf '%-23s' connecting && printf 'live%19.0s' {1..2000}; } >&"$state"
	mv made sys/class/nvme/nvme1
	await 10 metric_is 2 m.prom connection_up
	metric_is 0 m.prom reconnects_total
}

@test "a new path whose ANA state is not known yet is no trouble, unlike one that is inaccessible" {
	put $DISK/ana_state 'invalid state'
	exported
	metric_is 1 m.prom connection_up
	metric_is absent m.prom connection_severity
	put $DISK/ana_state inaccessible
	exported
	metric_exceeds 0 m.prom connection_severity
}

@test "a path is named as the nvme source names it" {
	put $NVME/address traddr=2001:db8:0::5,trsvcid=4421,host_traddr=2001:db8::1
	exported
	metric_is 1 m.prom connection_info 'conn=2001:db8::1@[2001:db8::5]:4421/nqn.2026-01.test:a'
}

# session NUMBER DRIVER DISK
session() {
	session_up "$1" "$2" FAILED
	mkdir -p "sys/devices/host$1/session$1/target$1:0:0/$1:0:0:0/block/$3"
	echo "   8 $1 $3 5 0 40 10 0 0 0 0 0 0 0" >>proc/diskstats
}

@test "an iSER session counts, and one on TCP does not" {
	rm -r $NVME
	session 7 iscsi_iser sdb
	session 8 iscsi_tcp sdc
	exported
	metric_is 1 m.prom connection_info conn=192.0.2.7/iqn.2026-01.test:b target=/dev/sdb
	metric_is 5 m.prom requests_total source=diskstats
	metric_is 0 m.prom connection_up
}

@test "it is off on a host that has no such disk" {
	rm -r $NVME
	exported
	metric_is 0 m.prom source_up source=diskstats
	metric_is 0 m.prom source_failed source=diskstats
}

@test "a request that stays is a stall, though quicker ones pass it" {
	watching
	stat_is 10 20 1
	await 10 screen_says .verdict '^stalled'
	stat_is 20 40 1
	await 10 grep -q '"mean_seconds":0.002' top.json
	screen_says .verdict '^stalled'
	stat_is 21 4000 0
	await 10 screen_says .verdict '^recovered; was stalled'
}

@test "a stall between two readings shows in the mean" {
	watching
	stat_is 11 3020 0
	await 10 screen_says .verdict '^was stalled for at least 3.00s'
}

@test "the kernel's milliseconds may wrap" {
	stat_is 10 4294967290 0
	watching
	stat_is 11 4 0
	await 10 grep -q '"mean_seconds":0.01[,0]' top.json
}

@test "a controller reconnects, and is given up" {
	watching
	put $NVME/state connecting
	await 10 screen_says .verdict '^reconnecting'
	put $NVME/state live
	await 10 screen_says .reconnects '^1$'
	put $NVME/state connecting
	await 10 screen_says .state '^down$'
	mv $NVME gone
	await 10 screen_says .verdict '^given up'
}

@test "one that somebody disconnects while it is down is closed" {
	put $NVME/delete_controller ''
	watching
	put $NVME/state connecting
	await 10 screen_says .state '^down$'
	echo 1 >$NVME/delete_controller
	mv $NVME gone
	await 10 screen_says .state '^closed$'
}

@test "so is one that goes while it is up" {
	watching
	mv $NVME gone
	await 10 screen_says .state '^closed$'
	same "$(latest .verdict)" null
}
