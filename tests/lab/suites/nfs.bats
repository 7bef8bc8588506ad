#!/usr/bin/env bats
# The kernel's NFS/RDMA client and server. Each test mounts from an address of its own, and so has
# connections of its own.
# modules: kfault
# limit: 1500
# kernels: 6.1
# matrix: 6.12 6.12-vendor
load common

TRACING=/sys/kernel/tracing

setup_file() {
	# The views start first, and must pick the modules up as they are loaded.
	start_views
	fresh
	cp "$METRICS" "$OUT/before-modules.prom"
	rdmascope check >"$OUT/before-modules.check"
	detached nfsd_up
	exportfs -i -o rw,fsid=0,no_root_squash,insecure,no_subtree_check 192.0.2.0/24:/run/export
	nfs_slow_up
	nfs_file
	mkdir -p /run/nfs /run/export/fickle
	mount -t tmpfs none /run/export/fickle
	cp /run/export/victim /run/export/fickle
	await 120 metric_is 1 /run/metrics.prom source_up source=xprtrdma
	await 120 grep -q 'sources:.* xprtrdma ' "$SCREENS"
	if_full await 120 metric_is 1 /run/metrics.prom source_up source=svcrdma
	if_full await 120 grep -q 'sources:.* svcrdma\( \|$\)' "$SCREENS"
	sleep 2
}

teardown_file() { stop_views; }

setup() { begin_on "$((10 + BATS_TEST_NUMBER))"; }

# begin_on HOST_NUMBER
begin_on() {
	ADDR=192.0.2.$1
	CLIENT=$ADDR/v4#0 SERVER="$ADDR:20049<-192.0.2.1"
	ip addr add "$ADDR/24" dev d0
	mark_events
	: >"$SEEN"
}

teardown() {
	(($(</proc/fs/nfsd/threads))) || detached nfsd_start
	if fsfreeze -u /run/export/slow 2>/dev/null; then sleep 2; fi
	! mountpoint -q /run/nfs || umount -R /run/nfs
}

mount_v4() { mount -t nfs -o "vers=4.2,proto=rdma,port=20049${1:+,$1}" "$ADDR:/" /run/nfs; }
mount_v3() { mount -t nfs -o "vers=3,nolock,proto=rdma,port=20049,$1" "$ADDR:/run/export" /run/nfs; }

# ours SOURCE NAME [LABEL=VALUE]...: the total over this test's connections.
ours() { metric <(grep -E "conn=\"${ADDR}[/:]" "$METRICS") "$2" "source=$1" "${@:3}"; }
ftraced() { grep -cE " ($1): " /run/trace; }
mount_ops() { awk -v op="$1:" '$1 == op { print $2 }' /run/mountstats; }
mount_bytes() { awk -v field="$1" '$1 == "bytes:" { print $field }' /run/mountstats; }

mixed_load() {
	fio --name=mix --filename=/run/nfs/mix --size=4M --direct=1 --ioengine=libaio --iodepth=8 \
		--rw=randrw --bsrange=512-256k --number_ios=150 --end_fsync=1 >/dev/null
	# Short and empty reads, and writes that need a COMMIT.
	head -c 5000 /dev/zero >/run/export/short
	dd if=/run/nfs/short of=/dev/null iflag=direct bs=64k
	dd if=/dev/zero of=/run/nfs/buffered bs=1M count=3 conv=fsync
	run ! stat /run/nfs/missing
}

# counts_agree MOUNT_COMMAND...
counts_agree() {
	needs_full
	echo 8192 >$TRACING/buffer_size_kb
	echo >$TRACING/trace
	printf '%s\n' rpcrdma:{xprtrdma,svcrdma}_post_send sunrpc:{rpc,svc}_stats_latency >$TRACING/set_event
	grep -E ':(xprtrdma|svcrdma)_wc_' $TRACING/available_events >>$TRACING/set_event
	"$@"
	mixed_load
	fresh
	cp "$METRICS" /run/mounted.prom
	cp /proc/self/mountstats /run/mountstats
	umount /run/nfs
	sleep 1
	fresh
	cp $TRACING/trace /run/trace
	echo >$TRACING/set_event

	same "$(ours xprtrdma send_posts_total)" "$(ftraced xprtrdma_post_send)"
	same "$(ours xprtrdma send_posts_total signaled=true)" "$(grep -c ' xprtrdma_post_send: .*signaled' /run/trace)"
	same "$(ours xprtrdma completions_total)" "$(ftraced 'xprtrdma_wc_\w+')"
	same "$(ours xprtrdma completions_total opcode=recv)" "$(ftraced xprtrdma_wc_receive)"
	same "$(ours xprtrdma requests_total)" "$(grep -c ' rpc_stats_latency: .* nfs' /run/trace)"
	same "$(ours svcrdma send_posts_total)" "$(ftraced svcrdma_post_send)"
	same "$(ours svcrdma completions_total)" "$(ftraced 'svcrdma_wc_\w+')"
	same "$(ours svcrdma requests_total)" "$(ftraced svc_stats_latency)"
	for source in xprtrdma svcrdma; do
		same "$(ours $source requests_total op=read)" "$(mount_ops READ)"
		same "$(ours $source requests_total op=write)" "$(mount_ops WRITE)"
		same "$(ours $source requests_total op=sync)" "$(mount_ops COMMIT)"
		same "$(ours $source payload_bytes_total direction=read)" "$(mount_bytes 6)"
		same "$(ours $source payload_bytes_total direction=write)" "$(mount_bytes 7)"
		same "$(ours $source error_events_total)" 0
		same "$(ours $source request_errors_total)" absent
	done
	(($(mount_ops READ) > 10 && $(mount_ops COMMIT) > 0 && $(ours xprtrdma memory_regions_total) > 10))
	same "$(ours xprtrdma alignment_violations_total)" absent
	total_is 0 lost_events_total
}

@test "a source is off until its module is loaded, and says which" {
	metric_is 0 "$OUT/before-modules.prom" source_up source=xprtrdma
	metric_is 1 "$OUT/before-modules.prom" source_up source=ref
	has "$(<"$OUT/before-modules.check")" 'off +xprtrdma +module rpcrdma is not loaded; fix: modprobe rpcrdma'
	fresh
	total_is 1 source_up source=xprtrdma
	total_is 0 source_up source=mountstats
}

@test "NFSv4.2 counts equal those of ftrace and mountstats" {
	counts_agree mount_v4
	metric_is 1 /run/mounted.prom connection_info "conn=$CLIENT" "peer=$ADDR:20049" device=rxe0 port=1 target=/run/nfs
}

# The milliseconds that all of the mount's RPCs were queued, took from send to reply, and took in all.
mount_times() {
	awk '$1 ~ /^[A-Z_]+:$/ && NF >= 9 { queue += $7; rtt += $8; all += $9 } END { print queue, rtt, all }' \
		/proc/self/mountstats
}

# gained_ms MILLISECONDS NAME [LABEL=VALUE]...: mountstats rounds each operation's total down.
gained_ms() { between "($1 - 5) / 1000" "$(gain "${@:2}" "conn=$CLIENT")" "($1 + 5) / 1000"; }

@test "the stages are those of mountstats" {
	mount_v4
	nfs_starve 4 # so that the queue is long
	mark_metrics
	read -r queue rtt all < <(mount_times)
	application mixed /run/nfs/victim span=$((1 << 20)) threads=8 count=20 bytes=0 seed=1
	fresh
	read -r queue_now rtt_now all_now < <(mount_times)
	((queue_now - queue > 50 && rtt_now - rtt > 50))
	gained_ms $((queue_now - queue)) stage_seconds_total stage=queue
	gained_ms $((rtt_now - rtt)) stage_seconds_total stage=remote
	gained_ms $((all_now - all)) stage_seconds_total
	gained_ms $((all_now - all)) request_duration_seconds_sum
}

@test "so do NFSv3's, over the four connections of nconnect=4" {
	counts_agree mount_v3 nconnect=4
	same "$(ours xprtrdma connection_info target=/run/nfs)" 4
	# Each connection is the transport at its place in mountstats.
	for index in 0 1 2 3; do
		metric_is "$(awk '$1 == "xprt:" { print $8 }' /run/mountstats | sed -n "$((index + 1))p")" \
			/run/mounted.prom send_posts_total "conn=$ADDR/v3#$index"
	done
}

# map_error FAULT KIND ERRNO WORDS
map_error() {
	needs_full
	mount_v4
	has "$("$1")" "^read $3 "
	fresh
	total_is 1 map_errors_total "conn=$CLIENT"
	total_is 1 map_errors_total "conn=$CLIENT" "kind=$2" "errno=$3"
	total_is 1 request_errors_total "conn=$CLIENT" "errno=$3"
	errors_are "$CLIENT $2 $3"
	verdict_is "$CLIENT" "$4: $2 $3"
}

@test "sgerr with EIO" { map_error nfs_sgerr sgerr EIO 'mapping fails'; }
@test "sgerr with EREMOTEIO" { map_error nfs_sgerr_p2p sgerr EREMOTEIO 'peer-to-peer memory out of reach'; }
@test "maperr" { map_error nfs_maperr maperr EIO 'registration fails'; }

# survived FAULT: the request succeeds after one reconnect.
survived() {
	has "$(detached "$1")" '^read ok'
	fresh
	total_is 1 reconnects_total "conn=$CLIENT"
	metric_exceeds 10 "$METRICS" completions_total "conn=$CLIENT" status=WR_FLUSH_ERR
}

@test "a refused post is the one cause of its reconnect" {
	needs_full
	mount_v4
	survived nfs_post_error
	total_is 1 send_post_errors_total "conn=$CLIENT" errno=ENOMEM
	errors_are "$CLIENT post_error ENOMEM"
	verdict_is "$CLIENT" 'provider refuses a post: ENOMEM .*flushes, 1 reconnect'
}

no_cause_was_visible() {
	await_trace
	same "$(errors | grep -F "$CLIENT" | cut -d' ' -f2)" disconnect
	verdict_is "$CLIENT" 'disconnected: E[A-Z]+ .*no cause was visible'
}

@test "a bad lkey is named where the kernel shows it, and not guessed where it does not" {
	needs_full
	mount_v4
	survived nfs_bad_lkey
	if [ "$SERIES" = 6.1 ]; then
		total_is 1 completions_total "conn=$CLIENT" opcode=send status=LOC_QP_OP_ERR
		errors_are "$CLIENT wc_error LOC_QP_OP_ERR"
		verdict_is "$CLIENT" 'work request fails: LOC_QP_OP_ERR on send'
	else
		no_cause_was_visible
	fi
}

@test "a bad rkey is named at the server, and not guessed at the client" {
	needs_full
	mount_v4
	survived nfs_bad_rkey
	no_cause_was_visible
	same "$(errors | grep -F "$SERVER")" "$SERVER wc_error REM_ACCESS_ERR"
	verdict_is "$SERVER" 'peer refuses access'
}

@test "ERR_VERS shows at both ends, and its timeout is no second event" {
	needs_full
	mount_v4 timeo=50
	survived nfs_err_vers
	errors_are "$CLIENT request_error EPROTONOSUPPORT" "$SERVER request_error EPROTONOSUPPORT"
	total_is 1 request_errors_total "conn=$SERVER"
	verdict_is "$CLIENT" 'peer speaks another version'
}

@test "a request that is resent waited for the server, not in the queue" {
	mount_v4 timeo=50
	mark_metrics
	read -r _ result seconds _ < <(nfs_err_vers)
	same "$result" ok
	between 4 "$seconds" 60
	fresh
	between 0 "$(gain stage_seconds_total "conn=$CLIENT" stage=queue)" 1
	between "$seconds - 1" "$(gain stage_seconds_total "conn=$CLIENT" stage=remote)" "$seconds + 1"
}

# About once in a hundred the kernel's client reconnects and resends instead, traced or not. The
# read then has not failed, so the fault is planted anew, on connections of its own.
@test "ERR_CHUNK shows at both ends" {
	needs_full
	for host in 101 102 103; do
		begin_on $host
		mount_v4
		result=$(nfs_err_chunk)
		[[ $result == "read ok"* ]] || break
		umount /run/nfs
		await_trace
	done
	has "$result" '^read EIO'
	fresh
	total_is 1 request_errors_total "conn=$CLIENT" errno=EIO
	total_is 0 reconnects_total "conn=$CLIENT"
	errors_are "$CLIENT request_error EIO" "$SERVER request_error EINVAL"
	verdict_is "$CLIENT" 'peer rejects the call: EIO .*ERR_CHUNK'
	verdict_is "$SERVER" 'cannot decode a call'
}

@test "a mapping that fails at the server shows there" {
	needs_full
	mount_v4 timeo=50
	nfs_file
	strike read /run/nfs/victim sym=rdma_rw_ctx_init caller=svc_rdma ret=-12
	await_trace
	total_is 1 map_errors_total "conn=$SERVER" kind=sgerr errno=EIO
	same "$(errors | grep -F "$SERVER")" "$SERVER sgerr EIO"
}

# The calls of that operation that failed, as the client counts them.
mount_errors() { awk -v op="$1:" '$1 == op { print $10 }' /run/mountstats; }

# refusals_count VERSION PATH: the export turns read-only under an open file, and then goes away.
refusals_count() {
	needs_full
	local export=192.0.2.0/24:/run/export/fickle options=fsid=2,no_root_squash,insecure,no_subtree_check
	exportfs -i -o "rw,$options" $export
	mount -t nfs -o "vers=$1,nolock,proto=rdma,port=20049" "$ADDR:$2" /run/nfs
	has "$(direct_io write /run/nfs/victim 4096 0 "exportfs -i -o ro,$options $export")" '^write EROFS'
	exportfs -i -o "rw,$options" $export
	has "$(direct_io read /run/nfs/victim 4096 0 "exportfs -u $export")" '^read ESTALE'
	fresh
	cp /proc/self/mountstats /run/mountstats
	same "$(mount_errors READ) $(mount_errors WRITE)" "$(mount_ops READ) $(mount_ops WRITE)"
	same "$(ours svcrdma requests_total op=read)" "$(mount_ops READ)"
	same "$(ours svcrdma requests_total op=write)" "$(mount_ops WRITE)"
	same "$(ours svcrdma request_errors_total errno=ESTALE)" "$(mount_errors READ)"
	same "$(ours svcrdma request_errors_total errno=EROFS)" "$(mount_errors WRITE)"
	same "$(ours svcrdma payload_bytes_total)" 0
}

@test "the server counts a READ and a WRITE that it refuses, on NFSv3" { refusals_count 3 /run/export/fickle; }
@test "and on NFSv4.2" { refusals_count 4.2 /fickle; }

@test "few credits show as such, with no event" {
	needs_full
	mount_v4
	nfs_starve 4
	verdict_is "$CLIENT" 'out of credits'
	fresh
	total_is 4 credits "conn=$CLIENT"
	errors_are
}

@test "a stall shows while it lasts, whether it began before or after the tool, and names its process" {
	mount_v4 timeo=6000
	stat /run/nfs/slow/victim >/dev/null
	background /run/stall.log direct_io write /run/nfs/slow/victim 65536 0 'fsfreeze -f /run/export/slow'
	verdict_is "$CLIENT" 'stalled: a request has waited'
	if_full verdict_is "$SERVER" 'stalled: a request has waited'
	# A new tool, and one without privilege. Neither may touch the mount, or it would hang.
	rdmascope top --batch --interval 0.1 --count 1 >/run/late
	unprivileged rdmascope top --batch --interval 0.1 --count 1 >/run/unprivileged
	fsfreeze -u /run/export/slow
	wait $!
	has "$(grep -A1 "^$CLIENT .* /run/nfs" /run/late)" 'stalled: a request has waited'
	has "$(</run/unprivileged)" "^$ADDR/v4.2#0 +mountstats +client +/run/nfs"
	fresh
	total_is 0 requests_in_flight "conn=$CLIENT"
	errors_are
	same "$(jq -c "select(.conn == \"$CLIENT\" and .op == \"write\") | [.comm, .bytes, .stages.remote > 3]" "$EVENTS")" \
		'["perl",65536,true]'
}

@test "a stall that begins and ends between two samples leaves a verdict" {
	mount_v4
	stat /run/nfs/slow/victim >/dev/null
	await_screens 2
	kill -STOP "$(view_pid top)"
	run detached nfs_stall 3
	kill -CONT "$(view_pid top)"
	read -r _ result seconds _ <<<"$output"
	same "$result" ok
	verdict_is "$CLIENT" 'was stalled for at least'
	between "$seconds - 0.5" "$(verdict_of "$CLIENT" | sed -E 's/.*at least ([0-9.]+)s.*/\1/')" "$seconds + 0.1"
}

# The sources start seconds apart. They are also read one after the other, so the calls are far apart.
@test "run counts client and server over the same window" {
	needs_full
	mount_v4
	start_application read /run/nfs/victim span=$((1 << 20)) count=0 pause_ms=500
	run rdmascope run --textfile /run/run.prom -- sleep 4
	stop_application
	same "$status" 0
	calls=$(metric /run/run.prom requests_total "conn=$CLIENT" op=read)
	between 3 "$calls" "2 * $(sed -n 's/^Counted for \([0-9.]*\)s.*/\1/p' <<<"$output") + 3"
	between "$calls - 3" "$(metric /run/run.prom requests_total "conn=$SERVER" op=read)" "$calls + 3"
}

@test "an idle mount made before the tool is listed, and a TCP mount is pointed out and not counted" {
	needs_full
	mount_v3 nconnect=1
	mkdir -p '/run/team data' /run/tcp
	mount --bind /run/nfs '/run/team data'
	mount -t nfs -o vers=4.2,proto=tcp "$ADDR:/" /run/tcp
	mark_metrics
	dd if=/run/tcp/victim of=/dev/null iflag=direct bs=4k
	fresh
	run -0 rdmascope top --batch --interval 0.1 --count 1
	umount /run/tcp '/run/team data'
	same "$(gain requests_total)" 0
	has "$output" "^$ADDR/v3#0 +xprtrdma +client +/run/nfs,/run/team data +$ADDR:20049 +\[rxe0:1\] +0 .* 0/64 "
	has "$output" '^NFS over TCP or UDP, not RDMA: /run/tcp;'
}

# read_once SERVER BYTES. The kernel mounts by itself, since mount.nfs is slow under emulation.
read_once() {
	busybox mount -i -t nfs -o "vers=3,nolock,noacl,proto=rdma,port=20049,addr=$1" "$1:/run/export" /run/nfs
	busybox dd if=/run/nfs/victim of=/dev/null iflag=direct "bs=$2" count=1 status=none
	busybox umount /run/nfs
}

@test "50 mounts leak no map entry, and credit no traffic to another transport" {
	other=192.0.2.200
	ip addr add $other/24 dev d0
	for _ in $(seq 25); do
		read_once "$ADDR" 4k
		read_once $other 8k
	done
	await 20 stats_left_are 0
	fresh
	for source in xprtrdma $(if_full echo svcrdma); do
		same "$(ours "$source" payload_bytes_total)" $((25 * 4096))
		same "$(ADDR=$other ours "$source" payload_bytes_total)" $((25 * 8192))
		same "$(ours "$source" error_events_total)" 0
	done
	total_is 0 reconnects_total "conn=$ADDR/v3#0"
	total_is 0 lost_events_total
}

@test "after a server restart the connection keeps its name and totals" {
	mount_v4
	dd if=/run/nfs/victim of=/dev/null iflag=direct bs=64k count=3
	has "$(detached nfs_server_bounce)" '^read ok'
	fresh
	same "$(ours xprtrdma connection_info)" 1
	total_is $((4 * 65536)) payload_bytes_total "conn=$CLIENT" direction=read
	total_is 1 reconnects_total "conn=$CLIENT"
	soon_is 0 requests_in_flight "conn=$CLIENT"
	await_trace
	has "$(errors | cut -d' ' -f2- | xargs)" '^disconnect E[A-Z]+( connect_error ECONNREFUSED)*$'
	verdict_is "$CLIENT" 'disconnected: .*no cause was visible'
}

@test "an idle mount whose server stays dead is down, until a request succeeds" {
	mount_v3 nconnect=1
	CLIENT=$ADDR/v3#0
	application read /run/nfs/victim
	mark_screens
	rpc.nfsd 0
	verdict_is "$CLIENT" 'disconnected'
	await_quiet_period
	lacks "$(verdicts_of "$CLIENT")" recovered
	verdict_is "$CLIENT" '` down until its next request; disconnected: '
	fresh
	total_is 0 connection_up "conn=$CLIENT"
	detached nfsd_start
	application read /run/nfs/victim
	metric_is absent "$SEEN" request_errors_total
	verdict_is "$CLIENT" '` recovered; disconnected: '
	fresh
	total_is 1 connection_up "conn=$CLIENT"
}

@test "a mount that is refused is an event, though no connection ever existed" {
	run ! timeout 8 mount -t nfs -o vers=4.2,proto=rdma,port=20050,retry=0,soft,timeo=10,retrans=0 "$ADDR:/" /run/nfs
	await_trace
	same "$(errors | sort -u)" "$ADDR:20050/v4#0 connect_error ECONNREFUSED"
}
