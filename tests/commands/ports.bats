#!/usr/bin/env bats
# Ports: local ones on a made-up /sys, and remote ones on a simulated fabric.
# shellcheck disable=SC2154 # `run --separate-stderr` sets stderr, and make_port sets P
load common
load ports

setup() {
	enter_test
	mkdir -p proc/self sys
	here=(--procfs proc --sysfs sys)
}

# Leaves the metrics in m.prom. promtool's one objection is to a name that is promised.
measured() {
	rdmascope ports --sysfs sys --textfile m.prom "$@"
	same "$(promtool check metrics <m.prom 2>&1 | grep -v "saturated metric name should not include type")" ""
	same "$(repeated_series m.prom)" ""
}

shown() { run -0 rdmascope ports --sysfs sys; }

exporting() {
	start export.log rdmascope export "${here[@]}" --textfile m.prom --interval 0.02
	await 20 test -f m.prom
}

on_fabric() { "$ROOT/tests/ibsim" "$@"; }

@test "data is counted in words at any link width, and packets are not scaled" {
	make_port mlx5_0 1 'rate=100 Gb/sec (2X HDR)' lid=0x12a counters/port_{xmit_data=1000,rcv_data=26509113295,xmit_packets=7}
	make_port mlx5_0 2 'rate=2.5 Gb/sec (1X SDR)' counters/port_xmit_data=1000 'state=2: INIT'
	measured
	promtool check metrics <m.prom
	metric_is 4000 m.prom port_transmit_bytes_total device=mlx5_0 port=1
	metric_is 4000 m.prom port_transmit_bytes_total port=2
	metric_is 106036453180 m.prom port_receive_bytes_total port=1
	metric_is 7 m.prom port_events_total counter=port_xmit_packets
	metric_is 12500000000 m.prom port_rate_bytes_per_second port=1
	metric_is 312500000 m.prom port_rate_bytes_per_second port=2
	metric_is 1 m.prom port_up port=1
	metric_is 0 m.prom port_up port=2
	shown
	has "$output" '^\[mlx5_0:1\] +ACTIVE +InfiniBand +298 +100Gb/s +0B +0B +3.91KiB +98.8GiB'
	has "$output" '^\[mlx5_0:2\] +INIT .* 2.5Gb/s'
}

@test "a counter that holds no number is unknown, and harms no other" {
	make_port i40iw0 1 'counters/port_xmit_data=N/A (no PMA)' counters/{port_rcv_data=5,link_downed=-1} \
		counters/{symbol_error=,VL15_dropped=18446744073709551616,port_rcv_errors=12abc}
	measured
	metric_is absent m.prom port_transmit_bytes_total
	metric_is absent m.prom port_errors_total
	metric_is 20 m.prom port_receive_bytes_total
	shown
	has "$output" '100Gb/s +- +0B +- +20B'
}

@test "a file that refuses is unknown, and is not read again every interval" {
	make_port mlx5_0 1 counters/symbol_error=1
	mkdir "$P/counters/VL15_dropped"
	exporting
	metric_is 1 m.prom port_errors_total counter=symbol_error
	rmdir "$P/counters/VL15_dropped"
	put "$P/counters/VL15_dropped" 5
	for count in 2 3; do
		put "$P/counters/symbol_error" $count
		await 20 metric_is $count m.prom port_errors_total counter=symbol_error
	done
	metric_is absent m.prom port_errors_total counter=VL15_dropped
}

@test "an adapter that hangs is reported as not responding, and holds up nothing else" {
	make_port mlx5_0 1 counters/symbol_error=1
	make_port mlx5_1 1 counters/symbol_error=2
	hanging=(env STUCK=stuck "LD_PRELOAD=$BUILD/tests/aids/preloads/stuck_read.so")
	start export.log "${hanging[@]}" rdmascope export "${here[@]}" --textfile m.prom --interval 0.05 --record night
	exporter=$!
	await 20 metric_is 2 m.prom port_responding
	touch stuck
	await 10 metric_is 0 m.prom port_responding device=mlx5_0
	for unknown in port_errors_total port_up port_lost port_rate_bytes_per_second; do
		metric_is absent m.prom $unknown device=mlx5_0
	done
	put "$P/counters/symbol_error" 5
	await 5 metric_is 5 m.prom port_errors_total device=mlx5_1
	run -0 timeout 10 "${hanging[@]}" rdmascope ports --sysfs sys
	has "$output" '^\[mlx5_0:1\] +- .*the adapter is not responding'
	has "$output" '^\[mlx5_1:1\] +ACTIVE'
	has "$(<export.log)" '^opened: port \[mlx5_0:1\]: its adapter is not responding'
	rm stuck
	await 10 metric_is 1 m.prom port_errors_total device=mlx5_0
	await 10 grep -q '^closed after .*mlx5_0:1\]: it works again' export.log
	has "$(rdmascope report night)" 'its adapter is not responding'
	touch stuck
	await 10 metric_is 0 m.prom port_responding device=mlx5_0
	kill "$exporter"
	wait "$exporter"
}

@test "a port whose netdev has no speed is read when that changes, since each read makes the kernel log" {
	make_port rxe0 1 link_layer=Ethernet gid_attrs/ndevs/0=d0 counters/symbol_error=1
	for setting in flags=0x1003 carrier_changes=0 speed=-1; do put "sys/class/net/d0/${setting%=*}" "${setting#*=}"; done
	start export.log env LSAN_OPTIONS=detect_leaks=0 strace -f -e trace=openat -o opened rdmascope export "${here[@]}" --textfile m.prom --interval 0.02
	has_read_counters() { (($(grep -c symbol_error opened) > 100)); }
	await 30 has_read_counters
	between 2 "$(grep -cE '/(state|phys_state|rate)"' opened)" 4
	put "$P/state" '1: DOWN'
	put sys/class/net/d0/carrier_changes 1
	await 5 metric_is 1 m.prom port_lost
	pkill -P $!
	wait $! # or its last write races with the removal of the directory
}

@test "a netdev of the same name in our namespace is not taken for a port's own" {
	make_port rxe0 1 link_layer=Ethernet gid_attrs/ndevs/0=eth0 gids/0=fe80:0000:0000:0000:0250:56ff:fe12:3456
	make_port rxe1 1 link_layer=Ethernet gid_attrs/ndevs/0=eth0 gids/0=fe80:0000:0000:0000:0250:56ff:feab:cdef
	for setting in flags=0x1003 carrier_changes=0 speed=-1 address=00:50:56:12:34:56; do put "sys/class/net/eth0/${setting%=*}" "${setting#*=}"; done
	start export.log rdmascope export "${here[@]}" --textfile m.prom --interval 0.02
	await 30 metric_is 0 m.prom port_lost
	sleep 2.5 # a port that follows its netdev is read once more, when that has settled
	for device in rxe0 rxe1; do put "sys/class/infiniband/$device/ports/1/state" '1: DOWN'; done
	await 5 metric_is 1 m.prom port_lost device=rxe1
	metric_is 0 m.prom port_lost device=rxe0
}

@test "bytes come from counters/, else from wider or driver's counters, else are unknown" {
	make_port driver 1 hw_counters/rx_bytes=5000
	make_port both 1 hw_counters/rx_bytes=5000 counters/port_rcv_data=10 counters_ext/port_rcv_data_64=77
	make_port legacy 1 counters/port_rcv_data=4294967295 counters_ext/port_rcv_data_64=5000000000
	measured
	metric_is 5000 m.prom port_receive_bytes_total device=driver
	metric_is 40 m.prom port_receive_bytes_total device=both
	metric_is 20000000000 m.prom port_receive_bytes_total device=legacy
	metric_is absent m.prom port_transmit_bytes_total
	metric_is absent m.prom port_counter_saturated
}

@test "an empty cage has no rate but keeps its counters, and gets a rate with its link" {
	make_port mlx5_0 1 'rate=0 GB/sec' counters/symbol_error=3
	make_port mlx5_1 1 'state=1: DOWN' counters/symbol_error=4
	rm "$P/rate"
	mkdir "$P/rate"
	exporting
	metric_is absent m.prom port_rate_bytes_per_second
	metric_is 7 m.prom port_errors_total
	shown
	has "$output" '^\[mlx5_0:1\] +ACTIVE +InfiniBand +- '
	rmdir "$P/rate"
	put "$P/rate" '40 Gb/sec (4X QDR)'
	put "$P/state" '4: ACTIVE'
	await 20 metric_is 5000000000 m.prom port_rate_bytes_per_second device=mlx5_1
}

@test "a device is read whatever its name, and --device chooses" {
	make_port ibp7s0 1 counters/symbol_error=1
	make_port rocep9s0f1 1 hw_counters/out_of_buffer=2
	measured
	metric_is 1 m.prom port_errors_total device=ibp7s0
	metric_is 2 m.prom port_errors_total device=rocep9s0f1
	measured --device 'roce*'
	metric_is 2 m.prom port_errors_total
}

@test "without devices each command says so at most once, and carries on" {
	shown
	same "$output" 'No RDMA devices were found.'
	run -0 --separate-stderr rdmascope ports --sysfs sys --json
	same "$output" '[]'
	run -0 rdmascope export "${here[@]}" --textfile m.prom --interval 10ms --count 5
	same "$(grep -c 'No RDMA devices' <<<"$output")" 1
	promtool check metrics <m.prom
	metric_exceeds 0 m.prom last_update_timestamp_seconds
	run -0 rdmascope top "${here[@]}" --interval 10ms --count 1
	lacks "$output" '^PORT'
	run rdmascope check "${here[@]}"
	has "$output" 'off +ports +no RDMA devices'
}

@test "check counts the active ports" {
	make_port mlx5_0 1
	make_port mlx5_0 2 'state=1: DOWN'
	run rdmascope check "${here[@]}"
	has "$output" 'ok +ports +1 of 2 active'
}

@test "reading resets nothing, and another's reset gives no rate" {
	make_port mlx5_0 1 counters/{symbol_error=12,port_xmit_data=9000}
	measured
	measured
	metric_is 12 m.prom port_errors_total counter=symbol_error
	start top.log rdmascope top "${here[@]}" --interval 0.05
	await 20 grep -q '^\[mlx5_0:1\]' top.log
	put "$P/counters/symbol_error" 3
	put "$P/counters/port_xmit_data" 5
	await 20 grep -qE '100Gb/s +- +- +20B' top.log
	await 20 grep -qE '100Gb/s +0B +- +20B' top.log
	same "$(grep '^\[mlx5' top.log | grep -vE '100Gb/s +(0B|-) +- +[0-9.]+(Ki)?B +- +- *$')" ""
}

@test "a counter is saturated by its own width, and then has no rate" {
	make_port qib0 1 counters/{link_downed,symbol_error}=255 counters/excessive_buffer_overrun_errors=15 \
		counters/port_{xmit_data=4294967295,rcv_data=4294967296,rcv_errors=65535,xmit_discards=0}
	make_port rxe0 1 hw_counters/link_downed=255
	measured
	same "$(sed -nE 's/^rdmascope_port_counter_saturated.device="(.*)",port.*="(.*)". 1$/\1:\2/p' m.prom | xargs)" \
		"qib0:excessive_buffer_overrun_errors qib0:link_downed qib0:port_rcv_errors qib0:port_xmit_data"
	shown
	has "$output" '^\[qib0:1\] .* 100Gb/s +- +0B +- +16.0GiB +4 saturated'
	has "$output" '^  link_downed +255  saturated$'
	has "$output" '^  symbol_error +255$'
	lacks "$output" port_xmit_discards
}

@test "a driver's counters are classed by name, and what is no counter is left out" {
	errors=(out_of_buffer out_of_sequence rnr_nak_retry_err rcvd_rnr_err tcpRetransSegs ip4InDiscards rx_new_drops)
	events=(np_cnp_sent np_ecn_marked_roce_packets req_cqe_flush_error ack_deferred rx_write_requests novel)
	make_port any0 1 counters/link_downed=1 hw_counters/link_downed=9
	for name in "${errors[@]}" "${events[@]}" lifespan active_qps; do put "$P/hw_counters/$name" 2; done
	measured
	for name in "${errors[@]}"; do metric_is 2 m.prom port_errors_total "counter=$name"; done
	for name in "${events[@]}"; do metric_is 2 m.prom port_events_total "counter=$name"; done
	metric_is 1 m.prom port_errors_total counter=link_downed
	lacks "$(<m.prom)" 'lifespan|active_qps'
}

@test "ionic's bytes are unicast and multicast, and what it resends is an error" {
	make_port any0 1 hw_counters/{tx_rdma_{ucast_bytes=9000,mcast_bytes=7,retx_pkts=3},resp_rx_outof_buf=4}
	measured
	metric_is 9007 m.prom port_transmit_bytes_total
	metric_is 3 m.prom port_errors_total counter=tx_rdma_retx_pkts
	metric_is 4 m.prom port_errors_total counter=resp_rx_outof_buf
}

@test "irdma's bytes are those of IPv4 and IPv6" {
	make_port any0 1 hw_counters/{ip4OutOctets=9000,ip6OutOctets=11,ip4InOctets=500,ip6InOctets=2}
	measured
	metric_is 9011 m.prom port_transmit_bytes_total
	metric_is 502 m.prom port_receive_bytes_total
	shown
	has "$output" '100Gb/s +0B +0B +8.80KiB +502B'
}

@test "bnxt_re's errors are errors, though no word in them says so" {
	make_port any0 1 hw_counters/{missing_resp=2,res_rx_no_perm=3}
	measured
	metric_is 2 m.prom port_errors_total counter=missing_resp
	metric_is 3 m.prom port_errors_total counter=res_rx_no_perm
	metric_is absent m.prom port_events_total
}

@test "a name keeps its number and its blanks, and a driver's gauge is left out" {
	make_port any0 1 hw_counters/{RcvHdrOvr7=1,RcvHdrOvr12=2,'Rcvd Out of order packets=4',current_rate=5}
	measured
	metric_is 2 m.prom port_errors_total counter=RcvHdrOvr12
	has "$(<m.prom)" 'port_errors_total.*counter="Rcvd Out of order packets". 4'
	lacks "$(<m.prom)" current_rate
}

@test "bytes that two counters count are counted once" {
	make_port irdma 1 hw_counters/{ip4OutOctets=9000,ip6OutOctets=11,ip4OutMcastOctets=500}
	make_port bnxt 1 hw_counters/{tx_bytes=9000,tx_roce_only_bytes=8000}
	make_port efa 1 hw_counters/{tx_bytes=9000,send_bytes=5000,rdma_write_bytes=4000,retrans_bytes=9}
	make_port total 1 hw_counters/{tx_bytes=9020,ip4OutOctets=9000,ip6OutOctets=11}
	make_port standard 1 counters/port_xmit_data=10 hw_counters/tx_rdma_{ucast,mcast}_bytes=9000
	measured
	for pair in irdma=9011 bnxt=9000 efa=9000 total=9020 standard=40; do
		metric_is "${pair#*=}" m.prom port_transmit_bytes_total "device=${pair%=*}"
	done
	metric_is 500 m.prom port_events_total counter=ip4OutMcastOctets
}

@test "bytes are unknown while a part of them cannot be read" {
	make_port any0 1 hw_counters/{ip4OutOctets=9000,ip6OutOctets=N/A,ip4InOctets=5}
	mkdir "$P/hw_counters/ip6InOctets"
	(make_port any1 1 hw_counters/tx_rdma_{ucast_bytes=1,mcast_bytes=18446744073709551615})
	exporting
	metric_is absent m.prom port_transmit_bytes_total
	metric_is absent m.prom port_receive_bytes_total
	put "$P/hw_counters/ip6OutOctets" 11
	await 20 metric_is 9011 m.prom port_transmit_bytes_total
	rm "$P/hw_counters/ip4OutOctets"
	await 20 metric_is absent m.prom port_transmit_bytes_total
	put "$P/hw_counters/ip4OutOctets" 9100
	await 20 metric_is 9111 m.prom port_transmit_bytes_total
}

@test "a person sees throughput, and the errors that are rising" {
	make_port mlx5_0 1 counters/{port_xmit_data,port_rcv_data,symbol_error}=0
	start raise.log keep_raising "$P"/counters/{port_xmit_data,symbol_error}
	moving() { rdmascope ports --sysfs sys >out && grep -qE '100Gb/s +[0-9.]+[KM]iB +0B .* symbol_error \+' out; }
	await 20 moving
	has "$(<out)" '^  symbol_error +[0-9]+  \+[0-9.]+k, now [0-9.]+k?/s$'
}

@test "a view opens only the counters that it shows" {
	make_port mlx5_0 1 counters/{symbol_error,port_xmit_packets}=1
	was_read() { [ "$(stat -c %X "$P/counters/$1")" != 0 ]; }
	touch -a -d @0 "$P"/counters/*
	run rdmascope check "${here[@]}"
	run ! was_read symbol_error
	rdmascope top "${here[@]}" --interval 10ms --count 1
	was_read symbol_error || skip "this file system keeps no access times"
	run ! was_read port_xmit_packets
}

@test "export follows devices that come and go" {
	make_port old0 1
	exporting
	make_port new0 1 counters/symbol_error=4
	rm -r sys/class/infiniband/old0
	await 20 metric_is 0 m.prom port_up device=old0
	await 20 metric_is 4 m.prom port_errors_total device=new0
	metric_is 1 m.prom port_lost device=old0
	make_port old0 1
	await 20 metric_is 0 m.prom port_lost
}

@test "a device that is renamed, or was never up, is not lost when it goes" {
	make_port before0 1 ../../node_guid=0c42:a103:0000:0001 gid_attrs/ndevs/0=eth7
	ln -s ../../../devices/pci0000:3a/0000:3b:00.1 sys/class/infiniband/before0/device
	make_port unused0 1 'state=1: DOWN'
	exporting
	metric_is 1 m.prom port_info device=before0 netdev=eth7 pci=0000:3b:00.1
	metric_is absent m.prom port_lost device=unused0
	mv sys/class/infiniband/{before0,after0}
	mv sys/class/infiniband/unused0 .
	await 20 metric_is absent m.prom port_up device=unused0
	await 20 metric_is absent m.prom port_up device=before0
	metric_is 0 m.prom port_lost
}

@test "a link without a subnet manager is trouble, and so is one that corrupts frames" {
	make_port waiting0 1 'state=2: INIT' 'phys_state=5: LinkUp' counters/port_rcv_data=0
	make_port unused0 1 'state=1: DOWN' counters/port_rcv_data=0
	make_port noisy0 1 counters/symbol_error=7
	shown
	has "$output" '^\[waiting0:1\] .*no subnet manager'
	exporting
	metric_is 1 m.prom port_without_subnet_manager device=waiting0
	metric_is absent m.prom port_without_subnet_manager device=unused0
	await 10 grep -q '^opened: port \[waiting0:1\]: it has a link, but no subnet manager' export.log
	log_lacks export.log noisy0
	put "$P/counters/symbol_error" 9
	await 10 grep -q '^opened: port \[noisy0:1\]: its link corrupts frames (symbol_error)' export.log
}

# port_line DEVICE REGEX: on the latest screen that has it.
port_line() { has "$(grep "^\[$1:" top.txt | sed '$!d; s/ *$//')" "$2"; }

@test "top tells a port that went down, flapped, slowed or vanished from one that was never up" {
	for device in down flap slow gone; do make_port $device 1 counters/link_downed=0; done
	make_port calm 1 hw_counters/{req_cqe_flush_error,np_cnp_sent}=0
	make_port never 1 'state=1: DOWN' counters/port_rcv_data=0
	make_port earlier 1 'state=1: DOWN' counters/port_rcv_data=77
	start top.txt rdmascope top "${here[@]}" --interval 50ms
	await 20 port_line never ' never up$'
	port_line earlier ' was up before$'
	put sys/class/infiniband/down/ports/1/state '1: DOWN'
	put sys/class/infiniband/flap/ports/1/counters/link_downed 1
	put sys/class/infiniband/slow/ports/1/rate '25 Gb/sec (1X EDR)'
	make_port calm 1 hw_counters/{req_cqe_flush_error,np_cnp_sent}=5
	mv sys/class/infiniband/gone .
	await 20 port_line gone 'GONE .* the device has vanished$'
	await 20 port_line down ' went down [0-9.]+[mun]?s ago$'
	await 20 port_line flap ' flapped 1 time, link_downed \+1$'
	await 20 port_line slow ' fell from 100Gb/s$'
	await 20 port_line calm ' - np_cnp_sent \+5$'
}

@test "names from sysfs stay text, and two that look alike give one series" {
	make_port $'a"\e[2J\n\xff' 1 $'hw_counters/err"\\\n\e=3' $'link_layer=\e[31m' $'state=1: \e[1m' $'phys_state=2: \e[5m'
	make_port $'twin\e' 1
	make_port 'twin\x1b' 1
	measured
	same "$(rdmascope ports --sysfs sys --json | jq -r '.[] | select(.value == 3) | .labels | .device, .counter')" \
		$'a"\\x1b[2J\\x0a\\xff\nerr"\\\\x0a\\x1b'
	shown
	has "$output" 'DOWN/\\x1b\[5m'
	lacks "$output" $'\e'
}

@test "ports beyond the limit are counted" {
	mkdir -p sys/class/infiniband/many0/ports/{1..1030}
	shown
	has "$output" '^6 ports or counters are left out'
	same "$(grep -c '^\[many0' <<<"$output")" 1024
}

@test "--json has the textfile's samples" {
	make_port mlx5_0 1 counters/{symbol_error=65535,port_xmit_data=1000,port_xmit_wait=3}
	measured
	diff <(grep -v '^#' m.prom) <(rdmascope ports --sysfs sys --json |
		jq -r '.[] | "\(.name){\(.labels | to_entries | map("\(.key)=\"\(.value)\"") | join(","))} \(.value)"')
	metric_is 3 m.prom port_events_total
}

@test "wrong usage names the flag" {
	for flags in '--lid 0' '--lid 0xc000' '--lid twelve' '--port 1' '--port 255 --lid 3' '--json --textfile -'; do
		# shellcheck disable=SC2086
		run -2 rdmascope ports $flags
		has "$output" "^rdmascope: ${flags%% *} "
	done
}

@test "--lid agrees with perfquery, and resets nothing" {
	local -A names=([SymbolErrorCounter]=symbol_error [LinkErrorRecoveryCounter]=link_error_recovery
		[LinkDownedCounter]=link_downed [PortRcvErrors]=port_rcv_errors [PortXmitDiscards]=port_xmit_discards
		[PortRcvRemotePhysicalErrors]=port_rcv_remote_physical_errors [VL15Dropped]=VL15_dropped
		[PortRcvSwitchRelayErrors]=port_rcv_switch_relay_errors
		[PortXmitConstraintErrors]=port_xmit_constraint_errors [PortRcvConstraintErrors]=port_rcv_constraint_errors
		[LocalLinkIntegrityErrors]=local_link_integrity_errors
		[ExcessiveBufferOverrunErrors]=excessive_buffer_overrun_errors)
	set='PerformanceSet "Switch1"[2] PortCounters' count=0
	export CONSOLE="${set}Extended.PortXmitData=5000000000"$'\n'"${set}Extended.PortRcvData=6000000000"
	for field in "${!names[@]}"; do CONSOLE+=$'\n'"$set.$field=$((++count))"; done
	CONSOLE+=$'\n'"$set.PortXmitWait=4294967295"
	# The switch's port 2 is not on the way to the switch, so the queries leave its counters alone.
	on_fabric sh -c 'rdmascope ports --lid 0x3 --port 2 --textfile m.prom &&
		perfquery 3 2 >narrow && perfquery -x 3 2 >wide'
	theirs() { sed -nE "s/^$2:\.*//p" "$1"; }
	for field in "${!names[@]}"; do
		metric_is "$(theirs narrow "$field")" m.prom port_errors_total lid=3 port=2 "counter=${names[$field]}"
	done
	metric_is 78 m.prom port_errors_total
	metric_is $((4 * $(theirs wide PortXmitData))) m.prom port_transmit_bytes_total
	metric_is $((4 * $(theirs wide PortRcvData))) m.prom port_receive_bytes_total
	metric_exceeds 19999999999 m.prom port_transmit_bytes_total
	metric_is "$(theirs wide PortXmitPkts)" m.prom port_events_total counter=port_xmit_packets
	metric_is 1 m.prom port_counter_saturated counter=port_xmit_wait
	metric_is 0 m.prom mad_redirects_total
	same "$(grep -v '^#' m.prom | grep -v '{lid="3",port="2"')" ""
}

@test "--lid shows an adapter to a person, through the device that is chosen" {
	CONSOLE='PerformanceSet "Hca2"[1] PortCounters.SymbolErrorCounter=65535' \
		run -0 on_fabric rdmascope ports --lid 2 --device 'ibsim*'
	has "$output" '^\[LID 2:1\] +- +- +[0-9.]+(Ki)?B +[0-9.]+(Ki)?B '
	has "$output" '^  symbol_error +65535  saturated'
	run -1 on_fabric rdmascope ports --lid 2 --device mlx5_9
	has "$output" 'cannot send MADs through mlx5_9'
}

@test "a node that is off, or a port that it lacks, is named and gets no invented zeros" {
	echo 'rdmascope_port_errors_total{lid="9"} 1' >m.prom
	run -1 on_fabric timeout 5 rdmascope ports --lid 9 --textfile m.prom
	has "$output" 'LID 9 port 1: .*ETIMEDOUT'
	same "$(<m.prom)" ""
	run -1 --separate-stderr on_fabric timeout 5 rdmascope ports --lid 3 --port 9
	has "$stderr" 'LID 3 port 9: .*no such port'
	same "$output" ""
}
