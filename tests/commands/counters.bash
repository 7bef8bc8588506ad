# shellcheck shell=bash
# For the sources at level `counters`, on the folders proc and sys that a test makes up.
here=(--procfs proc --sysfs sys)

# put FILE TEXT: in one step, as the kernel's files change.
put() { mkdir -p "${1%/*}" && echo "$2" >new && mv new "$1"; }

# session_up NUMBER DRIVER STATE: an iSCSI session, without disks.
session_up() {
	local link=sys/class/iscsi_connection/connection$1:0 folder=sys/class/iscsi_session/session$1
	put "sys/devices/host$1/scsi_host/host$1/proc_name" "$2"
	mkdir -p "sys/devices/host$1/session$1"
	put "$folder/targetname" iqn.2026-01.test:b
	put "$folder/state" "$3"
	put "$link/persistent_address" "192.0.2.$1"
	put "$link/persistent_port" 3260
	ln -s "../../../devices/host$1/session$1" "$folder/device"
}

exported() {
	rdmascope export "${here[@]}" --textfile m.prom --interval 10ms --count 1
	same "$(promtool check metrics <m.prom 2>&1)" ""
	same "$(repeated_series m.prom)" ""
}

exporting() { start export.log rdmascope export "${here[@]}" --textfile m.prom --interval 50ms; }
soon() { await 10 metric_is "$1" m.prom "${@:2}"; }

watching() { start top.json rdmascope top "${here[@]}" --json --interval 50ms && await 10 test -s top.json; }

# latest JQ_FILTER: of the first row, on the latest screen.
latest() { grep '}$' top.json | tail -n 1 | jq -r ".connections[0] | $1"; }
screen_says() { has "$(latest "$1")" "$2"; }
