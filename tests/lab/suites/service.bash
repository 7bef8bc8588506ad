# shellcheck shell=bash
# The packaged service under systemd, and somebody who logs in when the trouble has begun.
# shellcheck disable=SC2034 # for the suites
NFS=192.0.2.1/v4#0 NVME=192.0.2.1/nqn.2026-01.test:lab

# $BUILD may still hold the packages of an earlier version.
VERSION=$("$BUILD/rdmascope" --version | cut -d' ' -f2)
PACKAGE=("$BUILD/rdmascope_$VERSION"_*.deb)

# What follows uses the installed program, and not the one in $BUILD.
PATH=${PATH#"$BUILD":}

# install_package FILE: dpkg gets an empty database, since it would take minutes to read this machine's.
install_package() {
	rm -f /usr/sbin/policy-rc.d
	mkdir -p /run/dpkg
	dpkg --admindir /run/dpkg --force-depends --force-unsafe-io --install "$1" 2>"$OUT/dpkg.log"
}

start_storage_and_service() {
	detached wire_nfs_up
	nfs_late_up
	wire_nvme_up
	mkdir -p /var/lib/prometheus/node-exporter
	install_package "$1"
	systemctl start rdmascope
}

keep_service_log() { journalctl --unit rdmascope --output short-precise >"$OUT/journal"; }

on_call() { setpriv --reuid=4242 --regid=4242 --groups rdmascope "$@"; }

nr_links() { bpftool --json link list | jq length; }

logged() { journalctl --unit rdmascope --output cat --priority "$1..$1" | grep -E -- "$2"; }

screen_of_top() { on_call tmux -S /run/tmux/socket "$@" 3>&- 4>&-; }
top_shows() { screen_of_top capture-pane -p >/run/screen && tr -s ' \n' ' ' </run/screen | grep -qE -- "$1"; }

is_logged_out() { ! pgrep --euid 4242 --exact rdmascope; }

# logs_in_and_sees CODE PATH REGEX: in `status`, and on the first screen of `top`, without any BPF.
logs_in_and_sees() {
	local links output
	links=$(nr_links)
	run "-$1" on_call rdmascope status "$2"
	has "${output%%$'\n'*}" "$3"
	install -d -m 777 /run/tmux
	rm -f /run/tmux/*
	screen_of_top -f /dev/null new-session -d -x 80 -y 24 env LC_ALL=C.UTF-8 \
		sh -c 'read -r _; : >/run/tmux/started; exec rdmascope top'
	screen_of_top pipe-pane 'exec bash -c "read -r -d q; : >/run/tmux/drawn"'
	screen_of_top send-keys Enter
	await 20 top_shows 'q quit'
	await 20 test -e /run/tmux/drawn
	stat -c %.3Y /run/tmux/{started,drawn} | xargs | awk '{ print "top took", $2 - $1, "s" }' |
		cat - /run/screen >>"$OUT/screens"
	has "$(tr -s ' \n' ' ' </run/screen)" "service, totals since .*$3"
	same "$(nr_links)" "$links"
	screen_of_top kill-server
	await 20 is_logged_out
}

# The service learns the usual latency of a disk, which then gets slow. The usual delay is so long
# that the load on this machine hardly changes it.
USUAL_MS=60

slow_down() {
	disk_delay $USUAL_MS nvme
	start_application write /dev/nvme0n1 span=131072 count=0
	sleep 35
	disk_delay 600 nvme
	await 60 logged "$1" "^opened: $NVME .*slower than usual"
}

# Every packet is lost, until the NFS connection breaks. The writer starts afterwards, since a call
# that has been acknowledged would time out instead.
black_out() {
	wire_loss 1000
	start_application write /run/nfs/late/1 span=131072 count=0
	await 90 logged "$1" "$NFS .*RETRY_EXC_ERR"
}

mend_and_see_closed() {
	wire_loss 0
	disk_delay $USUAL_MS nvme
	await 120 logged notice "^closed after .*: $1 .*recovered.*$2"
	stop_application
}
