#!/usr/bin/env bats
# What the kernel's sources count with, under more CPUs and requests than a guest has: see crowd.c.
load common

setup() {
	needs_root
	enter_test
}

# each_has_read COUNT CONNECTION...
each_has_read() {
	local conn name
	for conn in "${@:2}"; do
		for name in requests_total send_posts_total completions_total procedure_requests_total; do
			metric_is "$1" m.prom $name "conn=$conn"
		done
		metric_is $(($1 * 4096)) m.prom payload_bytes_total "conn=$conn"
	done
	metric_is 0 m.prom lost_events_total
}

@test "several CPUs count for one connection exactly, while it is read" {
	crowd threads=4 rounds=5000 >m.prom
	each_has_read $((4 * 5000 * 32)) c0
}

@test "so they do for connections that find no slot" {
	crowd threads=2 busy=300 rounds=20 >m.prom
	has "$(<m.prom)" '^# slots: 64$'
	each_has_read $((2 * 20 * 32)) c0 c63 c64 c299
	metric_is $((300 * 2 * 20 * 32)) m.prom requests_total
	metric_is $((300 * 2 * 20 * 32)) m.prom procedure_requests_total
}

@test "each Send finds its completion, with far more in flight than there are buckets" {
	crowd threads=2 bursts=200 idle=64 rounds=5 >m.prom
	each_has_read $((2 * 200 * 5 * 32)) c64
	metric_is $((2 * 200 * 5 * 32)) m.prom fabric_round_trip_seconds_count conn=c64 # it has no slot, so each is timed
}

@test "each CPU times 32 round trips in 17 ms, and no more" {
	local start=$EPOCHREALTIME periods timed
	crowd rounds=20000 >m.prom
	periods=$(awk "BEGIN { printf \"%d\", ($EPOCHREALTIME - $start) * 1e9 / 2^24 + 2 }")
	timed=$(metric m.prom fabric_round_trip_seconds_count conn=c0)
	((64 <= timed && timed <= 32 * periods * $(nproc)))
}

@test "a slot is free again after its connection, and passes no count to the next" {
	crowd threads=2 busy=40 rounds=10 lives=4 >m.prom
	same "$(grep -c '^# slots: 40$' m.prom)" 4
	each_has_read $((2 * 10 * 4 * 32)) c0 c39
	metric_is $((40 * 2 * 10 * 4 * 32)) m.prom procedure_requests_total
}

@test "the counts are the same with room for 256 CPUs" {
	echo 0-255 >online
	unshare --mount sh -c 'mount --bind online /sys/devices/system/cpu/online && crowd threads=2 busy=70 rounds=20' >m.prom
	has "$(<m.prom)" '^# groups of CPUs: 32$'
	each_has_read $((2 * 20 * 32)) c0 c69
}
