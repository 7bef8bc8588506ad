#!/usr/bin/env bats
# `report` over the recordings of tests/lab/hosts.bats: a server and two clients, in real guests.
# HOSTS_RECORDED names a fresh run in place of the stored one.
# The double faults at the end are simulated.
load common

RECORDED=${HOSTS_RECORDED:-$BATS_TEST_DIRNAME/recordings/hosts}
FILER=$RECORDED/filer/recording NODE11=$RECORDED/node11/recording NODE12=$RECORDED/node12/recording

# suspects FOLDER...: for each fault, the suspect and the victims of every incident that began with it.
suspects() {
	rdmascope report --json "$@" | jq -r --rawfile faults "$RECORDED/faults" '
		(.incidents | map(.start |= (.[:19] + "Z" | fromdate))) as $incidents
		| $faults | split("\n")[:-1][] | split(" ") as [$name, $time] | ($time | tonumber) as $time
		| $incidents[] | select($time - 5 <= .start and .start <= $time + 20)
		| "\($name): \(.suspect.kind) \(.suspect.name): \(.hosts | join(" "))"' |
		sed '/^greedy_tenant/s/ node12$//' # its own connection may pass for one with a deeper queue
}

# reset_clock FOLDER COPY SECONDS [LINE]: the clock is that far ahead, from that line of the recording on.
reset_clock() {
	mkdir "$2"
	zstdcat "$1"/*.zst | jq -c --argjson ns "${3}e9" --argjson line "${4:-0}" -n '
		[inputs] | .[if $line == 0 then 0 else (.[$line:] | map(.type) | index("begin")) + $line end].wall_offset_ns += $ns | .[]' |
		zstd -qo "$2/$(basename "$1"/*.zst)"
}

WITH_THE_SERVER='slow_export: target filer:/late: node11 node12
greedy_tenant: tenant /backup.service on node12: node11
lossy_link: port filer [rxe0:1]: node11 node12
client_cut_off: client node11: node11
cable_pulled: port node12 [rxe0:1]: node12
switch_without_power: fabric between filer and its clients: node11 node12
server_without_power: server filer: node11 node12'
WITHOUT_THE_SERVER=$(sed 's/filer \[rxe0:1\]/filer/; s/filer/192.0.2.1/' <<<"$WITH_THE_SERVER")

@test "each fault is one incident with the right suspect, in whichever order the hosts are named" {
	same "$(suspects "$FILER" "$NODE11" "$NODE12")" "$WITH_THE_SERVER"
	same "$(rdmascope report "$NODE12" "$FILER" "$NODE11" "$NODE12/")" "$(rdmascope report "$FILER" "$NODE11" "$NODE12")"
}

@test "the clients' recordings alone give the same, with an address for the server" {
	same "$(suspects "$NODE11" "$NODE12")" "$WITHOUT_THE_SERVER"
}

# In this run, node12 showed nothing for 4 s, and its incident began 8 s after that of node11.
@test "a lossy link is one fault, though it strikes one client later than the other" {
	RECORDED=$BATS_TEST_DIRNAME/recordings/late-loss
	same "$(suspects "$RECORDED"/node1?/recording)" "$WITHOUT_THE_SERVER"
}

@test "the summary gives the evidence" {
	run -0 rdmascope report "$FILER" "$NODE11" "$NODE12"
	has "$output" '^   2 of 2 clients of filer stalled at [0-9:]+\. The recording of filer broke off at '
	has "$output" '^   2 of 2 clients of filer:/late slowed down at [0-9:]+, and the requests for filer:/fast did not\.$'
	has "$output" '^   A connection of node11 to filer stalled at [0-9:]+, and 1 other client of filer did not\.'
}

@test "one client alone does not guess whether it or its server is gone" {
	has "$(suspects "$NODE11")" '^server_without_power: undecided between node11 and 192.0.2.1: node11$'
}

@test "a clock that is wrong changes no suspect, and the report says so" {
	reset_clock "$NODE12" ahead 75
	reset_clock "$FILER" behind -200
	same "$(suspects "$FILER" "$NODE11" ahead)" "$WITH_THE_SERVER"
	same "$(suspects behind "$NODE11" "$NODE12")" "$WITH_THE_SERVER"
	has "$(rdmascope report "$FILER" "$NODE11" ahead)" '^node12: The clock (is|seems to be) 7[45].[0-9]s ahead'
}

@test "nor does one that is stepped" {
	reset_clock "$NODE12" stepped 3600 1000
	same "$(suspects "$FILER" "$NODE11" stepped)" "$WITH_THE_SERVER"
	has "$(rdmascope report "$FILER" "$NODE11" stepped)" '^node12: The clock was stepped forward by 60.0min at '
}

# two_faults MOUNTS FAULT FAULT: the suspects that 20 simulated clients of two servers give.
two_faults() {
	rm -rf simulated
	CLIENTS_ONLY=1 simulate simulated 20 2 "$1" 300 "${@:2}"
	rdmascope report --json simulated/* | jq -r '[.incidents[].suspect | .kind + " " + .name] | sort | join(", ")'
}

@test "faults of all servers at once are not the fabric's, if they differ in kind or end apart" {
	same "$(two_faults 1 lossy_link:0:120:40 lossy_link:1:122:90)" 'port 198.19.0.1, port 198.19.0.2'
	same "$(two_faults 1 power:0:120:70 lossy_link:1:122:40)" 'port 198.19.0.2, server 198.19.0.1'
}

@test "the packets that a client resends to one server do not excuse another" {
	same "$(two_faults 2 lossy_link:0:120:70 slow_server:1:124:60)" 'port 198.19.0.1, server 198.19.0.2'
	same "$(two_faults 2 lossy_link:0:120:70 hang:1:130:40)" 'port 198.19.0.1, server 198.19.0.2'
}
