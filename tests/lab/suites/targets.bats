#!/usr/bin/env bats
# The NVMe-oF, iSER and SRP targets, against their initiators and the application. Each has a read
# that hangs before the tool starts.
# kernels: 6.12
# matrix: 6.1 newest
load common
load scsi

NVMET_CONN=$ADDR:4420'<-'$ADDR/nqn.2026-01.test:first
ISERT_CONN=$ADDR:3260'<-'$ADDR/iqn.2026-01.test:first

setup_file() {
	modprobe nvme_core io_timeout=600
	nvme_subsystem_up
	nvme_path_up 1 "$(host_option first 1)"
	await_disk /dev/nvme0n1
	echo InitiatorName=iqn.2026-01.test:first >/etc/iscsi/initiatorname.iscsi
	detached iser_up
	srp_target_up
	srp_connect
	await_disk /dev/sdb
	for disk in nvme0n1 sda sdb; do : </dev/$disk; done # an open waits for the partition scan
	echo 600 | tee /sys/block/sd[ab]/device/timeout
	for name in nvme iser srp; do disk_hold $name; done
	for disk in nvme0n1 sda sdb; do start_application read /dev/$disk threads=2; done
	await 20 disks_hold 6 nvme0c0n1 sda sdb
	start_views export trace
}

teardown_file() { stop_views; }

setup() { mark_metrics && mark_events; }

teardown() { for name in nvme iser srp; do disk_release $name; done; }

# host_option NAME DIGIT
host_option() { echo "hostnqn=nqn.2026-01.test:$1,hostid=0000000$2-0000-0000-0000-000000000000"; }

srpt_conn() { echo "$ADDR:5555<-$ADDR/0x0${1:-0}00000000000000$(cut -d: -f5- /sys/class/infiniband/rxe0/ports/1/gids/0 | tr -d :)"; }

@test "reads that hung before the tool started show at each target, under its initiator's name" {
	for row in "$NVMET_CONN" "$ISERT_CONN" "$(srpt_conn)"; do
		are_waiting 2 "$row"
		soon_is 1 connection_up "conn=$row" role=server
	done
	soon_is 1 connection_info "conn=$NVMET_CONN" "target=$NQN" device=rxe0 "peer=$ADDR"
	soon_is 1 connection_info "conn=$ISERT_CONN" target=iqn.2026-01.test:lab
	teardown
	await 30 metric_is 6 "$SEEN" requests_total
	soon_is 0 requests_in_flight
	log_lacks "$OUT/export.log" ': no .*, since'
}

# both_ends_count DISK INITIATOR TARGET. A merge would hide a request from both.
both_ends_count() {
	echo 2 | tee /sys/block/{sd?,nvme*}/queue/nomerges >/dev/null
	application mixed "$1" threads=4 count=50 bytes=0 seed=1
	counts_are_the_applications "source=$2"
	counts_are_the_applications "source=$3"
	for op in read write; do
		same "$(gain procedure_requests_total "source=$3" "procedure=$op")" "$(seen requests_total "op=$op")"
	done
	between 200 "$(gain completions_total "source=$3" opcode=recv status=SUCCESS)" "$(gain send_posts_total "source=$2") + 1"
	between 200 "$(gain completions_total "source=$3" opcode=send status=SUCCESS)" "$(gain send_posts_total "source=$2") + 1"
	total_is absent send_posts_total "source=$3"
}

@test "nvmet's requests and bytes are its host's" { both_ends_count /dev/nvme0n1 nvme nvmet; }
@test "isert's are its initiator's" { both_ends_count /dev/sda iser isert; }
@test "and so are srpt's" { both_ends_count /dev/sdb srp srpt; }

# disk_trouble_shows DISK TARGET_DISK INITIATOR TARGET. SCSI tries a failed command again, and each
# try is a request at the target.
disk_trouble_shows() {
	application read "$1" "from=$SLOW" threads=2
	fresh
	between "2 * ($SLOW_MS - 10) / 1000" "$(gain request_duration_seconds_sum "source=$4" op=read)" \
		"$(seen request_duration_seconds_sum op=read)"
	mark_metrics
	application read "$1" "from=$FAILING" threads=3
	metric_is 3 "$SEEN" request_errors_total errno=EIO
	counts_are_the_applications "source=$3"
	between 3 "$(errors_gained "source=$4" errno=EIO)" 18
	same "$(errors_gained "source=$4") $(gain payload_bytes_total "source=$4")" \
		"$(gain requests_total "source=$4" op=read) 0"
	disk_hold "$2"
	start_application write "$1" threads=3
	for source in "$3" "$4"; do
		soon_is 3 requests_in_flight "source=$source"
		await 10 metric_exceeds 2 /run/metrics.prom oldest_request_age_seconds "source=$source"
	done
	disk_release "$2"
	finish_application
	soon_is 0 requests_in_flight
}

@test "a disk that is slow, fails or hangs shows at both ends of NVMe-oF" { disk_trouble_shows /dev/nvme0n1 nvme nvme nvmet; }
@test "of iSER" { disk_trouble_shows /dev/sda iser iser isert; }
@test "of SRP" { disk_trouble_shows /dev/sdb srp srp srpt; }

second_iser_login() {
	local node=(iscsiadm -m node -T iqn.2026-01.test:lab -p "$ADDR:3260" -I second)
	iscsiadm -m iface -I second -o new
	iscsiadm -m iface -I second -o update -n iface.transport_name -v iser
	iscsiadm -m iface -I second -o update -n iface.initiatorname -v iqn.2026-01.test:second
	"${node[@]}" -o new
	"${node[@]}" --login
}

# reads_go_to DISK CONN OTHER_CONN
reads_go_to() {
	await_disk "$1"
	: <"$1"
	mark_metrics
	application read "$1" count=7
	counts_are_the_applications "conn=$2"
	same "$(gain requests_total "conn=$3" op=read)" 0
}

@test "a second initiator gets a connection of its own, and its logout is no error" {
	second_iser_login
	reads_go_to /dev/sdc "${ISERT_CONN/first/second}" "$ISERT_CONN"
	srp_connect initiator_ext=0200000000000000
	reads_go_to /dev/sdd "$(srpt_conn 2)" "$(srpt_conn)"
	nvme_connect 1 "$(host_option second 2)"
	soon_is 1 connection_up "conn=${NVMET_CONN/first/second}"
	soon_is 2 connection_up source=nvmet
	await_trace && mark_events
	iscsiadm -m node -T iqn.2026-01.test:lab -I second --logout
	echo 1 >/sys/class/nvme/nvme1/delete_controller
	soon_is 1 connection_up source=isert
	soon_is 1 connection_up source=nvmet
	errors_are
}

disconnects_are() { soon_is "$1" error_events_total "source=$2" event=disconnect; }

@test "an initiator that is cut off is one disconnect, and comes back to its connection" {
	echo 1 >"$(srp_port_of sdd)/delete"
	disconnects_are 1 srpt
	srp_target_off
	iser_target_off
	nvme_target_off 1
	disconnects_are 2 srpt
	disconnects_are 1 isert
	disconnects_are 1 nvmet
	srp_target_on
	iser_target_on
	nvme_target_on 1
	reads_go_to /dev/sda "$ISERT_CONN" "$NVMET_CONN"
	await 60 srp_state_is sdb running
	reads_go_to /dev/sdb "$(srpt_conn)" "$NVMET_CONN"
	await 60 nvme_state_is 1 live
	reads_go_to /dev/nvme0n1 "$NVMET_CONN" "$ISERT_CONN"
}

@test "nothing else was lost, and the kernel's log is clean" {
	fresh
	nothing_is_lost "$METRICS"
	lacks "$(dmesg)" 'WARNING: |BUG: |Call [Tt]race'
}
