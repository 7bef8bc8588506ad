# shellcheck shell=bash
# Source on this machine. Several guests, each cabled to one switch by a unix socket, and the faults
# that lie between them. A host has a name and a number, which is the last of its address.
# Its folder is $OUT/NAME.
lab=$(dirname "$(realpath "${BASH_SOURCE[0]}")")

# monitor NUMBER|switch COMMAND: for that QEMU.
monitor() { echo "$2" | socat -t 2 - "UNIX-CONNECT:$SWITCH/$1.monitor" >/dev/null; }

# switch_up NUMBER...: a QEMU without a machine, whose hub repeats each frame on the other cables.
switch_up() {
	local number cables=()
	export SWITCH HOSTS=$*
	SWITCH=$(mktemp -d /tmp/rdmascope-switch.XXXXXX) # a socket's path must be short
	for number; do
		cables+=(-netdev "stream,id=cable$number,server=on,addr.type=unix,addr.path=$SWITCH/$number.cable"
			-netdev "hubport,id=port$number,hubid=0,netdev=cable$number")
	done
	timeout 1800 qemu-system-x86_64 -machine none -nic none -display none "${cables[@]}" \
		-monitor "unix:$SWITCH/switch.monitor,server,nowait" &>"$OUT/switch.log" 3>&- &
	await 20 test -S "$SWITCH/switch.monitor"
}

# host_up NAME NUMBER KERNEL: returns at once. Its first command waits for it to boot.
host_up() {
	mkdir -p "$OUT/$1"
	HOST=$2 OUT=$OUT/$1 SMP=1 MEM=1024 LIMIT=1200 "$lab/vm" "$3" "$lab/hosts.guest" "$1" "$2" &>"$OUT/$1/console" 3>&- &
}

# on NAME COMMAND...: runs it in that host's shell, which has the functions of hosts.guest.
on() {
	local folder=$OUT/$1
	rm -f "$folder/status"
	printf '%q ' "${@:2}" >"$folder/next"
	mv "$folder/next" "$folder/command"
	await 240 test -s "$folder/status"
	return "$(<"$folder/status")"
}

# cable NUMBER off|on: it is pulled, and the host's link goes down.
cable() { monitor "$1" "set_link cable $2"; }

# forwarding NUMBER off|on: the switch drops all frames of that port, and the host's link stays up.
forwarding() { monitor switch "set_link port$1 $2"; }

# switch_power off|on
switch_power() {
	local number cables=()
	for number in $HOSTS; do
		cable "$number" "$1" &
		cables+=($!)
	done
	wait "${cables[@]}"
}

power_off() { monitor "$1" quit; }

hosts_down() {
	local number
	for number in $HOSTS switch; do monitor "$number" quit 2>/dev/null || true; done
	rm -rf "$SWITCH"
}
