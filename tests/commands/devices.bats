#!/usr/bin/env bats
# --device and --exclude-device.
# shellcheck disable=SC2154 # make_port sets P
load common
load ports

setup() {
	enter_test
	for number in {8..13}; do make_port "mlx5_$number" 1 counters/symbol_error=1; done
}

# listed FLAG...
listed() { rdmascope ports --sysfs sys --json "$@" | jq -r '.[].labels.device' | sort -uV | xargs; }

@test "each --device applies, and --exclude-device wins over them" {
	same "$(listed --device 'mlx5_[0-9]' --device 'mlx5_1[01]')" "mlx5_8 mlx5_9 mlx5_10 mlx5_11"
	same "$(listed --exclude-device 'mlx5_1[2-5]' --exclude-device=mlx5_8)" "mlx5_9 mlx5_10 mlx5_11"
	same "$(listed --exclude-device mlx5_11 --device 'mlx5_1[01]')" mlx5_10
	run -0 rdmascope ports --sysfs sys --exclude-device '*'
	same "$output" 'No RDMA devices are left after --exclude-device.'
}

@test "nothing of a device that is left out is read" {
	strace -f -e trace=%file -o calls rdmascope ports --sysfs sys --json --exclude-device mlx5_13 >/dev/null
	has "$(<calls)" mlx5_12/ports/1/counters/symbol_error
	lacks "$(<calls)" mlx5_13/
}

@test "no MAD is sent through a device that is left out" {
	run -1 "$ROOT/tests/ibsim" rdmascope ports --lid 2 --exclude-device '*'
	has "$output" 'cannot send MADs .*ENODEV'
}

@test "a connection on a device that is left out is not counted" {
	needs_root
	rdmascope run --exclude-device 'mlx*' --textfile kept.prom -- rdmascope-load --count 10
	rdmascope run --exclude-device 'soft*' --textfile left.prom -- rdmascope-load --count 10
	metric_is 10 kept.prom requests_total role=client
	metric_is absent left.prom requests_total
}

@test "too many globs are refused" {
	run -2 rdmascope ports --device=mlx5_{0..64}
	same "$output" 'rdmascope: --device can be given 64 times at most'
}
