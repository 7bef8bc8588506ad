# shellcheck shell=bash
# iSER and SRP on one device.
# shellcheck source=../harness.sh
. "$LAB/../score/harness.sh"
ISER='^192.0.2.1/iqn|^192.0.2.1(:3260)?$' SRP='(@192.0.2.1:5555|^rxe0:1)/' # at level outer, by its port
NODE=(iscsiadm -m node -p "$ADDR:3260" -T)

iser_path_checks_and_discards() {
	call iser_unit_ready 20
	blkdiscard --force --offset 1M --length 1M /dev/sda 2>/dev/null
	call blockdev --flushbufs /dev/sda
}

# media_errors CONN DISK
media_errors() {
	plant "$1" peer 'requests fail'
	run_for 3 read "$2" "from=$FAILING" pause_ms=100
	start read "$2"
}

iser_media_errors() { media_errors "$ISER" /dev/sda; }
srp_media_errors() { media_errors "$SRP" /dev/sdb; }
iser_target_disk_hangs() { under_load 13 write /dev/sda "$ISER" peer stalled 'disk_hold iser' 'disk_release iser'; }
srp_target_disk_hangs() { under_load 8 write /dev/sdb "$SRP" peer stalled 'disk_hold srp' 'disk_release srp'; }
iser_portal_removed() { under_load 6 read /dev/sda "$ISER" peer disconnected iser_target_off iser_target_on; }
srp_target_disabled() { under_load 4 read /dev/sdb "$SRP" peer disconnected srp_target_off srp_target_on; }
iser_dma_mapping_fails() { struck "$ISER" 'mapping fails' iser_sgerr /dev/sda; }
iser_slow_target_disk() { start read /dev/sda && slowed "$ISER" peer disk_delay 100 iser; }

# The target disconnects as soon as it has posted a refusal. Soft-RoCE sends from a work queue, which
# must get the CPU in between, or the initiator never hears the reason.
let_refusals_out() {
	pgrep -x iscsi_np | xargs -n 1 chrt --idle --pid 0
	pgrep '^kworker/u' | xargs -n 1 chrt --fifo --pid 1
}

iser_wrong_target_name() {
	let_refusals_out
	"${NODE[@]}" iqn.2026-01.test:wrong -o new
	"${NODE[@]}" iqn.2026-01.test:wrong -o update -n iface.transport_name -v iser -n node.session.initial_login_retry_max -v 1
	refused '^192.0.2.1(:3260)?($|/iqn.*wrong)' peer 'no target of that name|login was refused' timeout 10 "${NODE[@]}" iqn.2026-01.test:wrong --login
}

iser_target_demands_chap() {
	let_refusals_out
	echo user >"$ISER_GROUP/auth/userid"
	echo secretsecret >"$ISER_GROUP/auth/password"
	echo 1 >"$ISER_GROUP/attrib/authentication"
	plant "$ISER" peer 'authentication failed'
	echo 0 >"$ISER_GROUP/enable"
	echo 1 >"$ISER_GROUP/enable"
	sleep 22 # the first attempt may hang for 15 s
}

iser_up
srp_target_up
srp_connect ''
await_disk /dev/sdb
start_recording

scenario healthy steady read /dev/sda
scenario slowdown iser_slow_target_disk
scenario healthy iser_path_checks_and_discards
scenario healthy bursts mixed /dev/sda bytes=0 stride=131072 span=4194304
scenario healthy steady mixed /dev/sdb
scenario healthy bursts write /dev/sdb
scenario failure iser_media_errors
scenario failure srp_media_errors
scenario failure iser_target_disk_hangs
scenario failure srp_target_disk_hangs
scenario failure iser_dma_mapping_fails
scenario failure iser_portal_removed
scenario failure srp_target_disabled
scenario failure iser_wrong_target_name
LASTING=. scenario failure iser_target_demands_chap
