#!/usr/bin/env bats
# Arguments as people type them, through both programs. cli_test.c has the parsers' own cases.
load common
load ports

PROGRAMS=(rdmascope-load 'rdmascope '{run,top,export,trace,ports,check})

setup() {
	enter_test
	mkdir -p empty sys
	nothing=(--procfs empty --sysfs sys)
}

# takes PROGRAM ARGUMENT...: flags are read in order, so --version is reached only past good ones.
takes() {
	local said
	# shellcheck disable=SC2086
	said=$($1 "${@:2}" --version 2>&1) || { echo "$*: $said" >&2 && return 1; }
}

# refuses PROGRAM FLAG [VALUE]: in one line that names the flag. Leaves its example in $example.
refuses() {
	local said status=0
	# shellcheck disable=SC2086
	said=$($1 "${@:2}" --version 2>&1) || status=$?
	[[ $status = 2 && $said != *$'\n'* && $said = *": $2 wants "*"; for example: $2 "* ]] ||
		{ echo "$*: exit code $status: $said" >&2 && return 1; }
	example=${said##*"for example: $2 "}
}

# flags_of PROGRAM [VALUE_REGEX]: those that take a value.
flags_of() { $1 --help | sed -nE "s/^  (--[a-z-]+) (${2:-[^ ]+})( .*)?$/\1/p"; }

@test "every flag without its value shows an example, which is valid in both forms" {
	for program in "${PROGRAMS[@]}"; do
		flags=$(flags_of "$program")
		has "$flags" ^--
		for flag in $flags; do
			refuses "$program" "$flag"
			takes "$program" "$flag" "${example//\'/}"
			takes "$program" "$flag=${example//\'/}"
		done
	done
}

@test "every number refuses what is none, whatever it holds" {
	for program in "${PROGRAMS[@]}"; do
		flags=$(flags_of "$program" 'N|S|BYTES|DURATION|LID')
		has "$flags" ^--
		for flag in $flags; do
			for value in '' -1 1x 99999999999999999999 $'1\n2'; do
				refuses "$program" "$flag" "$value"
			done
		done
	done
}

@test "sizes mean what they say" {
	for size in 64k=64.0KiB 64K=64.0KiB 1MiB=1.00MiB 0.5m=512KiB; do
		run -0 rdmascope-load "--size=${size%=*}" --op Write --count 1
		has "$output" "write of ${size#*=},"
	done
}

@test "so do durations, and a command may be in any letter case" {
	for duration in 500ms 0.5; do
		began=${EPOCHREALTIME/./}
		timeout 30 rdmascope TOP "${nothing[@]}" --interval=$duration --count=1
		((${EPOCHREALTIME/./} - began >= 500000))
	done
	run -0 rdmascope-load --duration 500MS --rate 100
	has "$output" '^requests .* in ([5-9][0-9]{2}ms|[1-4]\.[0-9]+s)'
}

@test "an address is IPv4, IPv6 in brackets, or a host name" {
	for host in 127.0.0.1 '[::1]' '[::ffff:127.0.0.1]' localhost; do
		takes rdmascope-load --listen "$host:20049"
		takes rdmascope-load "--connect=$host:20049"
		takes rdmascope-load --nfs "$host:/srv"
	done
	for address in '[::1' '[::1]' '[::1]20049' '[]:20049' :20049 localhost: localhost:nfs; do
		refuses rdmascope-load --connect "$address"
	done
}

@test "an address that is taken also resolves" {
	! compgen -G '/sys/class/infiniband/*' || skip "this host has an RDMA device"
	for host in '[::1]' localhost LocalHost; do
		run -1 rdmascope-load --connect "$host:20049"
		has "$output" 'no RDMA device'
	done
}

@test "a LID may be hexadecimal, in either case" {
	for lid in 0x2 0X02; do
		"$ROOT/tests/ibsim" rdmascope ports --lid=$lid --textfile m.prom
		metric_exceeds 0 m.prom port_transmit_bytes_total lid=2
	done
	takes 'rdmascope ports' --lid 0xBfFf
}

@test "in a decimal-comma locale both marks are read, and only points are written" {
	needs_root
	localedef -i de_DE -f UTF-8 "$PWD/de_DE.UTF-8"
	# glibc's newlocale(), which p11-kit calls as it loads, leaks its copy of LOCPATH.
	in_german=(env "LOCPATH=$PWD" LC_ALL=de_DE.UTF-8 LSAN_OPTIONS=detect_leaks=0)
	same "$("${in_german[@]}" printf %.1f 1)" 1,0
	"${in_german[@]}" rdmascope run --error-interval 0,5 --textfile m.prom --json -- \
		rdmascope-load --size 1,5k --duration 0.2 --rate 1000 --fault p2p:50 >json 2>said
	has "$(<said)" 'mix of 1\.50KiB'
	same "$(promtool check metrics <m.prom 2>&1)" ""
	has "$(<m.prom)" '^rdmascope_stage_seconds_total.* 0\.[0-9]+$'
	jq -e 'any(.value > 0 and .value < 1)' json
	make_port mlx5_0 1 'rate=2.5 Gb/sec (1X SDR)'
	"${in_german[@]}" rdmascope ports --sysfs sys --textfile m.prom
	metric_is 312500000 m.prom port_rate_bytes_per_second
	# Whole numbers are grouped by threes.
	lacks "$(<said)" '[0-9],[0-9]{1,2}([^0-9]|$)'
}

@test "help with a command's name is that command's help" {
	run -0 rdmascope help top
	same "$output" "$(rdmascope top --help)"
	has "$output" '^Usage: rdmascope top'
}

@test "check --duration needs --verify" {
	run -2 rdmascope check --duration 5
	has "$output" 'is for --verify'
}
