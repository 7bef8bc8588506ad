#!/usr/bin/env bats
# Who is doing it, as far as programs with our tracepoints can show. The lab has the rest.
load common

setup() {
	needs_root
	enter_test
	ours=t$((RANDOM % 1000))
	own_cgroup=$(sed -n 's/^0:://p' /proc/self/cgroup)
}

# workload NAME FLAG...
workload() { start "$1.log" rdmascope-load --name "$ours$1" --duration 60 --size 4k --rate 200 "${@:2}"; }

@test "procedures add up to the requests, and cgroups do with --cgroups" {
	rdmascope run --textfile plain.prom -- rdmascope-load --count 1000 --fault dma:100
	metric_is 1000 plain.prom procedure_requests_total role=client
	metric_is 10 plain.prom procedure_errors_total role=client
	metric_is absent plain.prom procedure_requests_total procedure=sync
	metric_is absent plain.prom cgroup_requests_total
	between 0.999 "$(awk "BEGIN { print $(metric plain.prom procedure_seconds_total) / $(metric plain.prom request_duration_seconds_sum) }")" 1.001

	rdmascope run --cgroups --textfile m.prom -- rdmascope-load --count 1000 --fault dma:100
	same "$(promtool check metrics <m.prom 2>&1)$(repeated_series m.prom)" ""
	metric_is 1000 m.prom cgroup_requests_total source=ref
	metric_is $((990 * 65536)) m.prom cgroup_payload_bytes_total source=ref
	has "$(<m.prom)" "^rdmascope_cgroup_requests_total.*cgroup=\"/.*${own_cgroup#/}\""
}

@test "top lists processes, in text and in JSON" {
	workload a --op read
	reader=$(host_pid $!)
	workload b --op write
	writer=$(host_pid $!)
	run -0 rdmascope top --by Process --interval 0.5 --count 3
	has "$output" '^PROCESS +SOURCE +REQ/s'
	has "$output" "^rdmascope-load\[$reader\] +ref +[0-9]+ +[0-9.]+[KM]iB +0B "
	rdmascope top --by=process --json --interval 0.5 --count 3 >top.json
	same "$(tail -n 1 top.json | jq -r ".by, (.groups[] | select(.name | endswith(\"[$writer]\")) | .read_bytes, .write_bytes / .requests)" | xargs)" "process 0 4096"
	run -2 rdmascope top --by pod
	has "$output" 'conn, target, process, cgroup, procedure'
}

# traced FLAG...: the names of the workloads whose events it prints.
traced() { rdmascope trace --json --duration 1.5 "$@" 2>trace.log | jq -r '.conn | split("/")[0]' | grep "^$ours" | sort -u | xargs; }

@test "trace keeps to a connection, a process or a cgroup" {
	workload a --fault dma:10
	workload b --fault dma:10
	same "$(traced --pid "$(host_pid $!)")" "${ours}b"
	same "$(traced --conn "${ours}a/*")" "${ours}a"
	same "$(traced --conn "${ours}b/soft#0" --conn "${ours}a/soft#0" --cgroup /sys/fs/cgroup/)" "${ours}a ${ours}b"
	same "$(traced --cgroup no.service)" ""
	same "$(traced --conn "$ours")" ""
	has "$(<trace.log)" '^No connection matches --conn'
}

@test "a process's name stays text" {
	name=$'a"\e[2J\xff'
	cp "$BUILD/rdmascope-load" "$name"
	start load.log "./$name" --duration 60 --rate 200
	pid=$(host_pid $!)
	rdmascope trace --slower 0 --duration 1.5 --pid "$pid" --json >events.json
	same "$(jq -r .comm events.json | sort -u)" 'a"\x1b[2J\xff'
	rdmascope top --by process --interval 0.5 --count 3 >top.txt
	grep -qF "a\"\\x1b[2J\\xff[$pid]" top.txt
}
