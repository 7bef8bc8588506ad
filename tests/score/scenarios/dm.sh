# shellcheck shell=bash
# iSER and SRP under dm-multipath, LVM and ext4, with two paths each.
# shellcheck source=../harness.sh
. "$LAB/../score/harness.sh"
# shellcheck source=../../lab/dm.sh
. "$LAB/dm.sh"
declare -A CONNS=([iser]='^192.0.2.[12]/iqn' [srp]='^rxe')

# steady_on SOURCE
steady_on() { briefly mixed "/srv/$1/table"; }

# switch on|off SOURCE N...
switch() {
	local path
	for path in "${@:3}"; do "$2_path_$1" "$path"; done
}

# loses SOURCE SEVERITY VERDICT N...: LIO can hang if it closes an iSER session in mid-transfer, so
# the load begins just afterwards.
loses() {
	plant "${CONNS[$1]}" peer disconnected
	switch off "$1" "${@:4}"
	start write "/srv/$1/table" pause_ms=50
	await 60 paths_active_are "$1-mp" $((5 - $#))
	sleep 7
	expect_by_now "$2" "$3"
	switch on "$1" "${@:4}"
	mend
	await 90 paths_active_are "$1-mp" 2
}

loses_a_path() { loses "$1" warning "^/srv/$1: redundancy lost" 1; }
loses_every_path() { loses "$1" critical "^/srv/$1: .*waits for write" 1 2; }

dm_modules_up
for name in iser srp; do lio_disk $name "$(plain_disk 32)"; done
iser_paths_up iser
srp_paths_up srp
await_disk /dev/sdd
multipathd_up
for name in iser srp; do lvm_up $name-mp /srv/$name; done
start_recording

for name in iser srp; do
	scenario healthy steady_on $name
	scenario failure loses_a_path $name
	scenario failure loses_every_path $name
done
