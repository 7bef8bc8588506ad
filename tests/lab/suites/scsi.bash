# shellcheck shell=bash
# For suites with SRP disks.

# srp_port_of DISK: the folder of its remote port.
srp_port_of() {
	local address
	address=$(basename "$(realpath "/sys/block/$1/device")")
	echo "/sys/class/srp_remote_ports/port-${address%%:*}:1"
}

# srp_state_is DISK running|blocked|fail-fast
srp_state_is() { grep -qsx "$2" "$(srp_port_of "$1")/state"; }
