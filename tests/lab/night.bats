#!/usr/bin/env bats
# The morning after: what `report` makes, on this machine and without privilege, of night.guest.
bats_require_minimum_version 1.5.0
# shellcheck source=../checks.bash
. "$BATS_TEST_DIRNAME/../checks.bash"
BUILD=$(realpath "${BUILD:-$BATS_TEST_DIRNAME/../../build}")
PATH=$BUILD:$PATH

setup_file() {
	export OUT=$BUILD/lab/night COPY
	rm -rf "$OUT"
	"$BATS_TEST_DIRNAME/modules" 6.1 kfault
	LIMIT=600 run -124 "$BATS_TEST_DIRNAME/vm" 6.1 "$BATS_TEST_DIRNAME/night.guest"
	COPY=$(mktemp -dp /tmp)
	cp -r "$OUT"/{node,filer} "$COPY"
	chown -R 65534 "$COPY"
}

teardown_file() { rm -rf "$COPY"; }

@test "report names each fault, in order, and the one that was open at the end" {
	run -0 unprivileged rdmascope report "$COPY/node"
	same "$(unprivileged rdmascope report "$COPY/node" --json | jq -r '[.incidents[].records[]] | sort_by(.start)[].verdict' |
		grep -oE '^(mapping fails|stalled|disconnected|reconnecting)' | sed 's/reconnecting/disconnected/' | xargs)" \
		"mapping fails stalled disconnected stalled"
	has "$output" '^   Waiting +perl\[[0-9]+\] in backup.service waits for WRITE on /run/nfs/slow/victim$'
	has "$output" '^   Still open '
	has "$output" '^   /run/nfs options: .*proto=rdma'
}

@test "the client's disconnect gains the server's cause, and its stall the server's time" {
	run -0 unprivileged rdmascope report "$COPY/node" "$COPY/filer"
	has "$(grep -A1 'First cause .*no cause was visible' <<<"$output")" 'at the server filer: peer refuses access: REM_ACCESS_ERR'
	has "$output" 'xid=0x[0-9a-f]+ took [5-9]\.[0-9]+s here; at the server it took [5-9]\.[0-9]+s'
}

@test "the log tells the same story" {
	same "$(grep -c '^opened: .*xprtrdma' "$OUT/node.log")" 4
	has "$(<"$OUT/node.log")" '^opened: 192.0.2.1/v4#0 xprtrdma client: mapping fails: sgerr EIO'
}
