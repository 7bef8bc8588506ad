# shellcheck shell=bash
CGROUPS=/sys/fs/cgroup

# Without the option, each move waits for a grace period of RCU.
cgroups_up() { mount -t cgroup2 -o favordynmods none $CGROUPS; }

# inside CGROUP COMMAND...
inside() {
	mkdir -p "$CGROUPS$1"
	(echo "$BASHPID" >"$CGROUPS$1/cgroup.procs" && "${@:2}")
}

# briefly_inside CGROUP COMMAND...: the cgroup goes with its command.
briefly_inside() { inside "$@" && await 10 rmdir "$CGROUPS$1"; }

# add_up SOURCE: since the mark, the tenants have all that the connections have.
add_up() {
	fresh
	same "$(gain cgroup_requests_total "source=$1") $(gain cgroup_payload_bytes_total "source=$1")" \
		"$(gain requests_total "source=$1") $(gain payload_bytes_total "source=$1")"
}
