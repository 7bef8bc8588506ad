#!/usr/bin/env bats
# Unmodified programs under `run`: the `verbs` source, and `qp` for what that cannot see.
# kernels: 6.12
# matrix: 6.1 newest 6.12-vendor
# shellcheck disable=SC2154 # bats sets $stderr
load common

PEER=192.0.2.2 M=/run/run.prom
USER_CONN=verbs_user@rxe0:1-'>'$ADDR

setup_file() { wire_up; }
setup() { PATH=$BUILD/tests/aids:$PATH; }
teardown() { wire_loss 0; }

traced() { run --separate-stderr rdmascope run --textfile $M "$@"; }

listens() { ss -ltn | grep -q :18515 || rdma res show cm_id | grep -q LISTEN; }

# both SERVER CLIENT: two command lines under one `run`. Both must succeed, and nothing else fail.
both() {
	export -f await listens
	traced -- bash -ec "$1 >/run/server.log & await 30 listens; $2; wait \$!"
	# A kernel that preempts BPF programs may skip the one for a process's exit.
	same "$status" 0
	nothing_is_lost $M
}

nothing_failed() { has "$output" 'Nothing was seen to fail'; }

@test "perftest's Writes, Reads and Sends are counted, with its bytes" {
	for test in write read send; do
		both "ib_${test}_bw -d rxe1 -x 1 -n 300 -s 4096 -F" "ib_${test}_bw -d rxe0 -x 1 -n 300 -s 4096 -F 127.0.0.1"
		has "$output" '^ 4096 +300 '
		nothing_failed
		row=conn=ib_${test}_bw@rxe0:1-'>'$ADDR
		metric_is 300 $M requests_total "$row" "op=${test/send/other}"
		[ $test = send ] || metric_is 1228800 $M payload_bytes_total "$row" direction=$test
		# The end that only lends its memory posts nothing.
		[ $test = send ] || metric_is 1 $M connects_total source=qp "conn=ib_${test}_bw@rxe1:1->$PEER"
	done
	metric_is 1228800 $M sent_bytes_total "$row"
	metric_is 1228800 $M received_bytes_total "conn=ib_send_bw@rxe1:1->$PEER"
	metric_is absent $M connection_info source=qp
}

@test "so are rping's, through librdmacm, and its hang-up is no error" {
	both "rping -s -a $ADDR -C 20 -S 100 -V" "rping -c -a $ADDR -C 20 -S 100 -V"
	nothing_failed
	for op in read write; do metric_is 2000 $M payload_bytes_total "conn=rping@rxe1:1->$PEER" direction=$op; done
	metric_is absent $M connection_info source=qp
}

# bats test_tags=matrix
@test "and those of ibv_rc_pingpong, with classic and with extended verbs" {
	for api in "" -N; do
		both "ibv_rc_pingpong -d rxe1 -g 1 -n 50 -c $api" "ibv_rc_pingpong -d rxe0 -g 1 -n 50 -c $api 127.0.0.1"
		nothing_failed
		row=conn=ibv_rc_pingpong@rxe0:1-'>'$ADDR
		has "$output" "^$(($(metric $M sent_bytes_total "$row") + $(metric $M received_bytes_total "$row"))) bytes in"
	done
}

@test "the bytes of datagrams leave out their headers" {
	both "ibv_ud_pingpong -d rxe1 -g 1 -n 50 -s 512" "ibv_ud_pingpong -d rxe0 -g 1 -n 50 -s 512 127.0.0.1"
	for way in sent received; do metric_is $((50 * 512)) $M ${way}_bytes_total conn=ibv_ud_pingpong@rxe0:1; done
}

# bats test_tags=matrix
@test "and fio's are counted" {
	fio="fio --name=rdma --ioengine=rdma --port=7471 --bs=64k --size=4M --iodepth=4 --output-format=json"
	both "$fio --rw=read" "$fio --rw=write --hostname=$ADDR --verb=write --output=/run/fio.json"
	metric_is "$(sed -n '/^{/,$p' /run/fio.json | jq '.jobs[0].write.io_bytes')" $M payload_bytes_total direction=write
	metric_is $((4 << 20)) $M payload_bytes_total direction=write
}

# Soft-RoCE's extended verbs have two faults. After a failed ibv_next_poll(), ibv_end_poll() steps past
# the queue's end. And a full send queue may be overrun, which loses work, so they get less than it holds.
@test "a program that uses dlvsym, threads and fork is counted as it counts" {
	for extended in 0 1; do
		traced -- sh -c "verbs_user threads=3 count=$((extended ? 20 : 200)) signal=5 fork=1 extended=$extended next_poll=0 >$SEEN"
		same "$status $(counts_in "conn=$USER_CONN" $M)" "0 $(counts_in "" "$SEEN")"
		metric_is "$(seen send_posts_total)" $M send_posts_total
		metric_is 0 $M error_events_total source=verbs
	done
}

# The name without a peer is that of level `counters`, whose dump of queue pairs comes each second.
@test "a queue pair that waits a second for its first post has one connection" {
	traced -- verbs_user before_ms=1000
	metric_is 1 $M connection_info "conn=$USER_CONN"
	metric_is absent $M connection_info conn=verbs_user@rxe0:1
}

@test "a bad rkey is REM_ACCESS_ERR, with the peer's address" {
	for extended in 0 1; do
		traced -- verbs_user bad_key=1 count=1 extended=$extended next_poll=0 after_ms=2500
		has "$output" '^rdmascope_request_errors_total 1$'
		same "$(grep -c "$USER_CONN" <<<"$stderr")" 1
		has "$stderr" "wc_error REM_ACCESS_ERR on write +$USER_CONN \[rxe0:1\] $PEER->$ADDR verbs"
		has "$output" 'peer refuses access: REM_ACCESS_ERR'
		# The other end may have the same number, on its own device.
		metric_is 1 $M connects_total "conn=verbs_user@rxe1:1->$PEER"
		metric_is 1 $M request_errors_total "conn=$USER_CONN"
	done
}

@test "dropped packets are RETRY_EXC_ERR" {
	wire_loss 1000
	traced -- verbs_user count=4
	has "$stderr" "wc_error RETRY_EXC_ERR on write +$USER_CONN"
	metric_is 4 $M request_errors_total "conn=$USER_CONN"
	metric_is 1 $M error_events_total "conn=$USER_CONN"
}

@test "a completion queue that overflows is the kernel's to tell, and shows on the program's connection" {
	traced -- verbs_user entries=2 count=16 after_ms=1500
	has "$stderr" "async_event CQ_ERR +$USER_CONN .* verbs"
	metric_is 1 $M error_events_total "conn=$USER_CONN"
}

@test "without the library a program still has connections, which say why a registration was refused" {
	traced --no-preload -- verbs_user
	metric_is 2 $M connects_total source=qp
	metric_is absent $M requests_total
	lacks "$output" 'used no RDMA'
	traced -- prlimit --memlock=65536 setpriv --bounding-set=-ipc_lock verbs_user bytes=1000000
	has "$stderr" 'memlock_error ENOMEM +verbs_user@rxe0 .*\[rxe0\].* bytes=1000000'
	has "$output" 'cannot lock memory'
}

@test "a program with our tracepoints is counted once, and so is its refused connect" {
	both "rdmascope-load --listen $ADDR:7471" "rdmascope-load --connect $ADDR:7471 --count 100; kill \$!"
	metric_is 100 $M requests_total role=client
	same "$(metric $M connection_info)" "$(metric $M connection_info source=ref)"
	traced -- rdmascope-load --connect "$ADDR:7471"
	same "$(grep -c connect_error <<<"$stderr")" 1
	same "$(metric $M connection_info)" "$(metric $M connection_info source=ref)"
}

# bats test_tags=matrix
@test "run says so when the connections are not its command's" {
	detached nfsd_up
	exportfs -i -o rw,fsid=0,insecure,no_subtree_check $PEER:/run/export
	mkdir /run/nfs
	mount -t nfs -o vers=4.2,proto=rdma,port=20049 "$ADDR:/" /run/nfs
	traced -- true
	has "$output" '^The command used no RDMA'
	traced -- stat -f /run/nfs
	lacks "$output" 'used no RDMA'
	lacks "$(dmesg)" 'WARNING: |BUG: |Call [Tt]race'
}
