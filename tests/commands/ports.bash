# shellcheck shell=bash
# Made-up RDMA ports, under ./sys.

# put FILE TEXT: in one step, so that a reader never meets an empty file.
put() {
	mkdir -p "${1%/*}"
	printf '%s\n' "$2" >"${1%/*}/.new"
	mv "${1%/*}/.new" "$1"
}

# make_port DEVICE NUMBER [FILE=TEXT]...: an active port, whose folder it leaves in $P.
make_port() {
	local setting
	P=sys/class/infiniband/$1/ports/$2
	for setting in 'state=4: ACTIVE' 'rate=100 Gb/sec (4X EDR)' link_layer=InfiniBand "${@:3}"; do
		put "$P/${setting%%=*}" "${setting#*=}"
	done
}

# keep_raising FILE...: for a minute or two, by 1000 at a time.
keep_raising() {
	local count file
	for count in {1..2000}; do
		for file; do put "$file" $((100000 + count * 1000)); done
		sleep .05
	done
}
