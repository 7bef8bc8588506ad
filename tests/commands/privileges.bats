#!/usr/bin/env bats
# The least that each command needs, as a user who is not root. fleet.bats tests the unit's set.
load common
load ports

ONLOOKER=65534
STRANGER=65533
TO_SEE_OTHERS=(sys_admin sys_ptrace dac_read_search)

setup() {
	needs_root
	enter_test
	public=$(mktemp -dp /tmp)
	chmod 755 "$public"
	install -m 755 "$BUILD"/rdmascope{,-load} "$public"
	cd "$public" || return
}

teardown() {
	stop_started
	[ -z "${public:-}" ] || rm -r "$public"
}

# with CAPABILITIES ARGUMENT...: rdmascope with just those, which are separated by spaces.
with() {
	local set=-all${1:+,+${1// /,+}}
	setpriv --reuid=$ONLOOKER --regid=$ONLOOKER --clear-groups --no-new-privs --inh-caps="$set" \
		--ambient-caps="$set" --bounding-set="$set" ./rdmascope "${@:2}"
}

# sees_stranger_by ARGUMENT...: that command shows another user's load, but not with less.
sees_stranger_by() {
	local name=stranger-$$ spared
	shows_load() { with "$@" 2>&1 | grep -F "$name/soft#0" >/dev/null; }
	install -m 700 -o $STRANGER rdmascope-load private
	start load.log setpriv --reuid=$STRANGER --regid=$STRANGER --clear-groups ./private \
		--name "$name" --rate 200 --duration 120 --fault p2p:2
	await 20 shows_load "${TO_SEE_OTHERS[*]}" "$@"
	for spared in "${TO_SEE_OTHERS[@]}"; do
		run with "$(xargs <<<"${TO_SEE_OTHERS[*]/$spared/}")" "$@"
		lacks "$output" "$name"
		has "$output" "CAP_${spared^^}"
	done
}

@test "run needs CAP_SYS_ADMIN alone, and CAP_BPF with CAP_PERFMON will not do" {
	with sys_admin run --textfile - -- ./rdmascope-load --count 100 >m.prom
	metric_is 100 m.prom requests_total role=client
	run -1 with 'bpf perfmon checkpoint_restore' run -- ./rdmascope-load --count 100
	has "$output" CAP_SYS_ADMIN
}

@test "check needs CAP_SYS_ADMIN alone, and names what would show more" {
	run -0 with sys_admin check
	has "$output" '^  ok +ref .*CAP_SYS_PTRACE and CAP_DAC_READ_SEARCH'
	run -1 with '' check
}

@test "top needs three capabilities to see another user's process" {
	sees_stranger_by top --interval 0.2 --count 1
}

@test "so does export" {
	sees_stranger_by export --textfile - --interval 0.2 --count 1
}

@test "so does trace" {
	sees_stranger_by trace --duration 0.5
}

@test "ports needs none, and nor does export for the ports" {
	umask 022
	make_port mlx5_0 1 counters/symbol_error=12
	for command in ports 'export --interval 0.01 --count 1'; do
		# shellcheck disable=SC2086
		with '' $command --sysfs sys --textfile - >m.prom
		metric_is 12 m.prom port_errors_total counter=symbol_error
	done
}
