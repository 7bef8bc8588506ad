#!/usr/bin/env bats
# `rdmascope run` over the reference data path, with BPF really loaded.
# shellcheck disable=SC2154 # bats sets $stderr
load common

# traced LOAD_FLAG...: leaves m.prom, and the events in $stderr.
traced() {
	needs_root
	run -0 --separate-stderr rdmascope run --textfile m.prom -- rdmascope-load "$@"
	metric_is 0 m.prom lost_events_total
}

# Every series that tells of trouble and is not 0, without its connection and the rate limit's split.
trouble() {
	grep -E '^rdmascope_([a-z_]*errors?_|reconnects|alignment|bounced|completions)' m.prom |
		grep -vE ' 0$|^rdmascope_procedure|"(SUCCESS|WR_FLUSH_ERR)"' |
		sed -E 's/^rdmascope_|source="ref",|,(conn|outcome)="[^"]*"|[a-z]+=|"//g' |
		awk '{ total[$1] += $2 } END { for (name in total) print name, total[name] }' | sort
}

@test "100,000 requests over four connections are counted exactly" {
	traced --op mix --size 65536 --conns 4 --count 100000
	for role in client server; do
		metric_is 100000 m.prom requests_total role=$role
		metric_is 100000 m.prom request_duration_seconds_count role=$role
		metric_is 100000 m.prom send_posts_total role=$role
		metric_is 100000 m.prom completions_total role=$role opcode=recv
		metric_is $((50000 * 65536)) m.prom payload_bytes_total role=$role direction=read
		metric_is $((50000 * 65536)) m.prom payload_bytes_total role=$role direction=write
	done
	metric_is 4 m.prom connection_info role=client device=soft0 port=1
	metric_is 1 m.prom connection_info role=server
	metric_is 0 m.prom requests_in_flight
	metric_is absent m.prom completions_total status=WR_FLUSH_ERR
	same "$(trouble)" ""
	run -0 promtool check metrics <m.prom
	same "$output" ""
}

@test "so are they at every size that takes another path" {
	for size in 0 1 900 1024 3900 4000 4096 4097 1048576; do
		count=$((size > 65536 ? 2000 : 100000))
		traced --op mix --size $size --conns 4 --count $count
		metric_is $count m.prom requests_total role=client
		metric_is $((count * size)) m.prom payload_bytes_total role=client
		same "$(promtool check metrics <m.prom 2>&1)" ""
	done
}

# stage_is_between STAGE LEAST MOST: in seconds.
stage_is_between() {
	metric_exceeds "$2" m.prom stage_seconds_total "stage=$1"
	run ! metric_exceeds "$3" m.prom stage_seconds_total "stage=$1"
}

@test "the 5 s for which a server holds a reply are in the remote stage, and in no other" {
	traced --count 100 --depth 1 --fault stall:100
	stage_is_between remote 5 7
	for stage in queue marshal finish; do stage_is_between $stage 0 2; done
	metric_exceeds 5 m.prom request_duration_seconds_sum role=client
}

@test "so is the time until a resend" {
	# The stalled request is on the wire when the post of the last one breaks the connection.
	traced --count 5 --depth 2 --rate 1 --fault stall:3 --fault post:5
	metric_is 1 m.prom reconnects_total
	stage_is_between remote 1.5 4.5
	stage_is_between queue 0 1.5
}

@test "p2p gives sgerr with EREMOTEIO, and the rate limit accounts for each" {
	traced --count 1000 --fault p2p:10
	same "$(trouble)" "error_events_total{client,sgerr} 100
map_errors_total{client,sgerr,EREMOTEIO} 100
request_errors_total{client,EREMOTEIO} 100"
	metric_is 1000 m.prom requests_total role=client
	metric_is 10 m.prom error_events_total outcome=reported
	same "$(grep -cE 'sgerr EREMOTEIO .*\[soft0:1\] \S+->\S+' <<<"$stderr")" 10
	has "$stderr" 'suppressed 90 sgerr'
}

@test "dma gives sgerr with EIO" {
	traced --count 1000 --fault dma:10
	same "$(trouble)" "error_events_total{client,sgerr} 100
map_errors_total{client,sgerr,EIO} 100
request_errors_total{client,EIO} 100"
}

@test "short-map gives maperr with EIO" {
	traced --count 1000 --fault short-map:10
	same "$(trouble)" "error_events_total{client,maperr} 100
map_errors_total{client,maperr,EIO} 100
request_errors_total{client,EIO} 100"
}

@test "unaligned gives a violation and a bounce, and no error" {
	traced --count 1000 --fault unaligned:10
	same "$(trouble)" "alignment_violations_total{client} 100
bounced_bytes_total{client} $((100 * 65536))
error_events_total{client,alignment_violation} 100"
}

@test "post gives one post error and one reconnect" {
	traced --count 1000 --conns 2 --fault post:10
	same "$(trouble)" "error_events_total{client,post_error} 100
reconnects_total{client} 100
send_post_errors_total{client,ENOMEM} 100"
	metric_is 1000 m.prom requests_total role=client
}

@test "rkey gives an access error at the server, and a disconnect at the client" {
	traced --op read --count 1000 --fault rkey:10
	same "$(trouble)" "completions_total{server,write,REM_ACCESS_ERR} 100
error_events_total{client,disconnect} 100
error_events_total{server,wc_error} 100
reconnects_total{client} 100"
	metric_is 1000 m.prom requests_total role=client
	metric_exceeds 100 m.prom completions_total status=WR_FLUSH_ERR
	lacks "$stderr" FLUSH
	# Each reconnect is a new connection to the server, and must not get a new rate limit.
	metric_is 10 m.prom error_events_total role=server outcome=reported
}

@test "stall gives no event, and delays no other request" {
	traced --op read --count 1000 --fault stall:1000
	same "$(trouble)" ""
	metric_is 999 m.prom request_duration_seconds_bucket role=client le=4.194304
	metric_is 1000 m.prom request_duration_seconds_bucket role=client le=8.388608
	has "$output" 'was stalled'
}

@test "a reconnect is not blamed on an old failure that steady bounces followed" {
	needs_root
	# One request in 1,000 meets the post error. The dma fault comes from a load of the same name.
	run -0 --separate-stderr rdmascope run -- sh -c 'rdmascope-load --count 1 --fault dma:1
		rdmascope-load --count 1000 --rate 110 --fault unaligned:7 --fault post:1000'
	has "$stderr" 'sgerr EIO'
	has "$(grep -A1 -x '  load/soft#0' <<<"$output")" '^ *provider refuses a post: ENOMEM .* 1 reconnect$'
}

@test "the summary says for how long it counted" {
	needs_root
	run -0 --separate-stderr rdmascope run -- rdmascope-load --duration 1 --rate 100
	has "$output" '^Counted for [1-9]\.[0-9]+s, while the command ran\.'
}

@test "the rate limit can be set, and turned off" {
	needs_root
	run -0 rdmascope run --error-burst 3 -- rdmascope-load --count 1000 --fault dma:10
	has "$output" 'suppressed 97 sgerr'
	run -0 rdmascope run --error-interval 0 -- rdmascope-load --count 1000 --fault dma:10
	same "$(grep -c 'sgerr EIO .*xid=' <<<"$output")" 100
}

@test "the demonstration ends with a summary" {
	needs_root
	run -0 --separate-stderr rdmascope run
	has "$output" '^CONNECTION .*REQUESTS +FAILED'
	has "$output" 'up to +[0-9.]+us'
	has "$output" 'remote .*% post to reply'
	has "$output" 'peer refuses access'
	lacks "$output" 'mapping fails[^;]*reconnect'
	has "$stderr" 'sgerr EREMOTEIO'
}

@test "--json and --textfile hold the same samples, and standard output nothing else" {
	needs_root
	rdmascope run --json --textfile m.prom -- rdmascope-load --count 100 --name 'a"b\c' >m.json
	same "$(jq length m.json)" "$(grep -cv '^#' m.prom)"
	same "$(jq '[.[] | select(.name == "rdmascope_requests_total" and .labels.role == "client"
		and (.labels.conn | startswith("a\"b\\c/"))).value] | add' m.json)" 100
	rdmascope run --textfile - -- rdmascope-load --count 100 | promtool check metrics
}

@test "two runs at once each count their own workload, also behind a script" {
	needs_root
	printf '#!/bin/sh\nrdmascope-load --count 3000 --rate 3000 &\nrdmascope-load --count 4\nwait\n' >script
	chmod +x script
	start other.log rdmascope run --textfile other.prom -- ./script
	traced --count 2000 --rate 2000
	wait $!
	metric_is 2000 m.prom requests_total role=client
	metric_is 3004 other.prom requests_total role=client
}

@test "a child is followed when it is orphaned, a copy, or under another run" {
	needs_root
	cp "$BUILD/rdmascope-load" other-name
	rdmascope run --textfile outer.prom -- sh -c '
		(setsid sh -c "sleep .2; ./other-name --count 70; touch done" &)
		rdmascope run --textfile inner.prom -- rdmascope-load --count 5
		until [ -e done ]; do sleep .1; done'
	metric_is 75 outer.prom requests_total role=client
	metric_is 5 inner.prom requests_total role=client
}

@test "bpftrace counts the same posts on the ordinary probe" {
	needs_root
	# Its -c cannot raise a semaphore in a grandchild, so the load waits for it, stopped.
	start run.log rdmascope run --textfile m.prom -- \
		sh -c 'echo $$ >pid; kill -STOP $$; exec rdmascope-load --count 20000 --fault post:1000'
	run_pid=$!
	await 10 test -s pid
	start bpftrace.log bpftrace -e "usdt:$BUILD/rdmascope-load:rdmascope:post_send
		{ @posts = count(); if (arg1) { @refused[arg1] = count(); } }
		interval:ms:100 { printf(\"ready\\n\"); }"
	await 30 grep -q ready bpftrace.log
	kill -CONT "$(<pid)"
	wait $run_pid
	kill -INT $!
	wait $!
	has "$(<bpftrace.log)" "^@posts: $(metric m.prom send_posts_total)$"
	has "$(<bpftrace.log)" '^@refused\[12\]: 20$'
}

@test "run gives its command's exit code" {
	needs_root
	run -7 rdmascope run -- sh -c 'exit 7'
	run -137 rdmascope run -- sh -c 'kill -KILL $$'
	run -127 rdmascope run -- no-such-command
	has "$output" 'no-such-command: not found'
}

@test "a signal to run ends the workload, and the summary still comes" {
	needs_root
	start run.log rdmascope run --textfile m.prom -- rdmascope-load --rate 1000 --fault dma:10
	await 10 grep -q sgerr run.log
	kill -TERM $!
	wait $! || true
	has "$(<run.log)" 'What failed first'
	metric_exceeds 9 m.prom requests_total role=client
}

@test "a textfile that cannot be written is refused before the command runs" {
	run -1 rdmascope run --textfile missing/m.prom -- touch ran
	same "$output" "rdmascope: cannot write missing/m.prom: its directory does not exist; create that first"
	run -1 rdmascope run --textfile /dev/null -- touch ran
	[ ! -e ran ]
}

@test "missing privilege gets one line with the cure" {
	needs_root
	run -1 unprivileged rdmascope run
	same "${#lines[@]}" 1
	has "$output" 'needs root.*sudo'
}

@test "wrong usage gets one line, and exit code 2" {
	for words in frobnicate 'run --bogus' 'run --textfile' 'run --error-burst many' \
		'run --json=1' 'run --json --textfile -' 'run --sysfs /no/such'; do
		# shellcheck disable=SC2086
		run -2 rdmascope $words
		same "${#lines[@]}" 1
	done
}

@test "a request at the edge of a bucket is counted alike, whichever came before it" {
	local times=() total=0
	for ((edge = 1000; edge < 9000000000; edge *= 2)); do
		times+=("$edge" "$edge" $((edge + 1)) $((edge + 1)) "$edge")
		total=$((total + 5 * edge + 2))
	done
	rdmascope run --textfile m.prom -- durations "${times[@]}"
	same "$(awk '/^rdmascope_request_duration_seconds_bucket/ { print $2 }' m.prom | xargs)" "$(seq 3 5 118 | xargs) 120 120"
	metric_is "${total:0:-9}.${total: -9}" m.prom request_duration_seconds_sum
	metric_is 1.2e-07 m.prom stage_seconds_total stage=queue
	metric_is 360 m.prom payload_bytes_total
	metric_is 120 m.prom procedure_requests_total
}
