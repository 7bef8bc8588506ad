# shellcheck shell=bash
# The lab's cache of Debian kernels, shared by `vm` and `modules`.
cache=$(realpath -m "${XDG_CACHE_HOME:-$HOME/.cache}/rdmascope-lab")
PATH=$PATH:/usr/sbin:/sbin

fail() {
	echo "${0##*/}: $*" >&2
	exit 125
}

need() {
	local program
	for program; do
		command -v "$program" >/dev/null ||
			fail "$program is missing; \`sudo make deps test\` installs what the lab needs"
	done
}

# locked NAME COMMAND...: runs COMMAND while no other process holds the lock NAME.
locked() {
	mkdir -p "$cache"
	{
		flock 9
		"${@:2}"
	} 9>"$cache/$1.lock"
}

# resolve PACKAGE APT_OPTION...: the kernel image that a metapackage stands for, or else PACKAGE.
resolve() {
	case $1 in
	linux-image-*) LC_ALL=C apt-cache "${@:2}" depends "$1" | awk '/Depends: linux-image-/ && !n++ {print $2}' ;;
	*) echo "$1" ;;
	esac
}

# download PACKAGE APT_OPTION...: into the current directory.
download() {
	local package
	package=$(resolve "$@") && [ -n "$package" ] &&
		apt-get -qq -o Acquire::Retries=3 "${@:2}" download "$package"
}

# The machine's package lists may be absent or stale. A copy of our own needs no root.
download_with_fresh_lists() {
	local options=(-o "Dir::State::Lists=$cache/apt/lists" -o "Dir::Cache=$cache/apt")
	mkdir -p "$cache"/apt/{lists,archives}/partial
	apt-get -qq "${options[@]}" update || true # a broken third-party source does not matter
	download "$1" "${options[@]}"
}

# Without package lists apt knows no origins, and then the release's name must do.
# shellcheck disable=SC2016 # apt expands it
debian_mirror() {
	{
		apt-get indextargets --format '$(REPO_URI)' 'Origin: Debian' 'Label: Debian'
		apt-get indextargets --no-release-info --format '$(REPO_URI)' 'Release: bookworm'
	} | sed -n 1p
}

# The kernel `newest` is that of Debian 13's backports, from the mirror that this machine uses. Its
# package lists are our own, so the machine never offers those packages.
download_from_backports() {
	local state=$scratch/backports image parts
	local options=(-o "Dir::Etc::SourceList=$state/sources.list" -o Dir::Etc::SourceParts=/dev/null
		-o "Dir::State::Lists=$state/lists" -o "Dir::Cache=$state")
	mkdir -p "$state"/{lists,archives}/partial
	echo "deb [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] $(debian_mirror) trixie-backports main" \
		>"$state/sources.list"
	apt-get -qq -o Acquire::Retries=3 "${options[@]}" update || return
	image=$(resolve "$1" "${options[@]}")
	# The image's package is empty, and depends on these.
	mapfile -t parts < <(apt-cache "${options[@]}" depends "$image" | grep -oE 'linux-(base|binary|modules)-[0-9][^>]+')
	apt-get -qq -o Acquire::Retries=3 "${options[@]}" download "$image" "${parts[@]}"
}

download_for_series() {
	if [ "$series" = newest ]; then
		download_from_backports "$1"
	else
		download "$1" || locked apt download_with_fresh_lists "$1"
	fi
}

# unpack DIRECTORY PACKAGE...: downloads and extracts, and installs nothing.
unpack() {
	local package deb debs=$scratch/debs
	need apt-get dpkg-deb
	for package in "${@:2}"; do
		echo "${0##*/}: fetching $package" >&2
		mkdir -p "$debs" "$1"
		if ! (cd "$debs" && download_for_series "$package") &>"$scratch/apt.log"; then
			tail -n 5 "$scratch/apt.log" >&2
			fail "cannot download $package. It needs the network, and Debian 12's main and" \
				"security archives among apt's sources; if it has left them, remove $kernel"
		fi
		for deb in "$debs"/*.deb; do dpkg-deb -x "$deb" "$1"; done
		rm -r "$debs"
	done
}

# pack_boot_files TREE: the constant part of the initramfs, which is all that mounting our files takes.
pack_boot_files() {
	local files=$scratch/initramfs n=10 module
	mkdir -p "$files"/{bin,modules}
	cp /bin/busybox "$files/bin/"
	modprobe -d "$1" -S "$(ls "$1/lib/modules")" --show-depends -a virtio_pci 9pnet_virtio 9p overlay |
		sed -n 's/^insmod \(.*\.ko\(\.xz\)\?\) .*/\1/p' | awk '!seen[$0]++' |
		while read -r module; do
			n=$((n + 1))
			xz -dcf "$module" >"$files/modules/$n.ko"
		done
	(cd "$files" && find . | cpio -o -H newc --quiet) >"$1/boot.cpio"
}

# Debian 13 keeps the modules under /usr, and of late the image among them.
move_to_old_places() {
	local release
	[ ! -d "$1/lib/modules" ] || return 0
	release=$(ls "$1/usr/lib/modules")
	mkdir -p "$1"/{lib,boot}
	mv "$1/usr/lib/modules" "$1/lib/"
	[ -e "$1/boot/vmlinuz-$release" ] || mv "$1/lib/modules/$release"/vmlinuz* "$1/boot/vmlinuz-$release"
}

# The tree appears whole or not at all, so an interrupted download leaves nothing to trip over.
fetch_kernel() {
	local tree=$scratch/kernel image=linux-image-$series-amd64
	[ ! -d "$kernel" ] || return 0
	[ "$series" = 6.12 ] || image=linux-image-amd64
	need busybox cpio depmod xz
	unpack "$tree" "$image"
	move_to_old_places "$tree"
	depmod -b "$tree" "$(ls "$tree/lib/modules")"
	pack_boot_files "$tree"
	mv "$tree" "$kernel"
}

# use_kernel 6.1|6.12|newest: sets $series, $kernel, and $scratch, which is removed at exit.
use_kernel() {
	[[ $1 =~ ^(6\.1|6\.12|newest)$ ]] || fail "no kernel \"$1\"; the lab has 6.1, 6.12 and newest"
	series=$1
	kernel=$cache/$series
	mkdir -p "$cache"
	scratch=$(mktemp -d "$cache/scratch.XXXXXX")
	trap 'rm -rf "$scratch"' EXIT
	[ -d "$kernel" ] || locked "$series" fetch_kernel
}
