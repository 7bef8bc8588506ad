# shellcheck shell=bash
# The lab's cache of Debian kernels, shared by `vm` and `modules`.
cache=$(realpath -m "${XDG_CACHE_HOME:-$HOME/.cache}/rdmascope-lab")
PATH=$PATH:/usr/sbin:/sbin
# shellcheck source=kernels.sh
. "${BASH_SOURCE%/*}/kernels.sh"
# shellcheck source=apt.sh
. "${BASH_SOURCE%/*}/apt.sh"

fail() {
	echo "${0##*/}: $*" >&2
	exit 125
}

need() {
	local program
	for program; do
		command -v "$program" >/dev/null ||
			fail "$program is missing; \`sudo make deps test\` installs what the lab needs, or \`deps matrix\`"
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

# pack_boot_files TREE: the constant part of the initramfs, which is all that mounting our files takes.
pack_boot_files() {
	local files=$scratch/initramfs n=10 module busybox_root=
	mkdir -p "$files"/{bin,modules}
	[ "$arch" = amd64 ] || unpack "${busybox_root:=$scratch/busybox}" busybox-static
	cp "$busybox_root/bin/busybox" "$files/bin/"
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

latest_image() {
	ask_apt pkgnames linux-image- | sed -n "/^linux-image-$version\..*[0-9]-$arch\$/p" | sort -V | tail -n 1
}

# download_kernel IMAGE TREE. From 6.19 on the image's package is empty, and depends on the parts.
# Debian drops those first, and apt then shows them in angle brackets.
download_kernel() {
	local depends parts
	depends=$(ask_apt depends "$1")
	[[ ! $depends =~ \<linux-(binary|modules)- ]] || dropped "Linux $series"
	mapfile -t parts < <(awk '$2 ~ /^linux-(base|binary|modules)-[0-9]/ {print $2}' <<<"$depends")
	need busybox cpio depmod xz
	unpack "$2" "$1" "${parts[@]}"
	move_to_old_places "$2"
	depmod -b "$2" "$(ls "$2/lib/modules")"
	pack_boot_files "$2"
}

# link_kernel FROM TREE: a copy that shares its files, so these must be replaced and never written to.
link_kernel() {
	mkdir "$2"
	cp -al "$1"/{boot,boot.cpio,lib} "$2"
}

# twin_of RELEASE: `newest` is usually a series of the table too, and either may have come first.
twin_of() {
	local name
	for name in newest "${1%.*+*}"; do
		[ ! -d "$cache/$name/lib/modules/$1" ] || { echo "$cache/$name" && return; }
	done
	return 1
}

# fetch_kernel TREE
fetch_kernel() {
	local image twin
	open_archive "$archive" "$arch"
	image=$(latest_image)
	[ -n "$image" ] || dropped "Linux $series"
	if twin=$(twin_of "${image#linux-image-}"); then
		link_kernel "$twin" "$1"
	else
		download_kernel "$image" "$1"
	fi
}

# The module keeps its name, which saves a slow depmod. It loses its signature.
strip_btf() {
	xz -dcf "$1" >"$scratch/module"
	objcopy --remove-section .BTF "$scratch/module"
	rm "$1"
	if [[ $1 == *.xz ]]; then xz -0 --check=crc32; else cat; fi <"$scratch/module" >"$1"
}

# derive_vendor_kernel TREE
derive_vendor_kernel() {
	local module
	need objcopy xz
	link_kernel "$cache/$base" "$1"
	ln -s "../$base/extra" "$1/extra"
	find "$1"/lib/modules/*/kernel/{drivers/{infiniband,nvme},net/sunrpc/xprtrdma} -name '*.ko*' >"$scratch/list"
	while read -r module; do strip_btf "$module"; done <"$scratch/list"
}

# fill FOLDER COMMAND: COMMAND makes a tree, which then appears as FOLDER, whole or not at all. So an
# interrupted download leaves nothing to trip over.
fill() {
	[ ! -d "$1" ] || return 0
	"$2" "$scratch/tree"
	mv "$scratch/tree" "$1"
}

# look_up NAME: sets $series to it, $kernel to its folder, and a variable for each column of the table.
# shellcheck disable=SC2034
look_up() {
	is_kernel "$1" || fail "no kernel \"$1\"; the lab has $(kernel_names | xargs)"
	read -r series base version archive arch root slow level < <(kernel_table | awk -v name="$1" '$1 "" == name')
	kernel=$cache/$series
	[[ $base == - || $series == *-vendor ]] || kernel=$cache/$base
}

# provide NAME. One archive's kernels are fetched in turn, so that a twin is found.
provide() {
	look_up "$1"
	[ ! -d "$kernel" ] || return 0
	if [ "$base" = - ]; then
		locked "$archive" fill "$kernel" fetch_kernel
	else
		provide "$base"
		look_up "$1"
		locked "$series" fill "$kernel" derive_vendor_kernel
	fi
}

# use_kernel NAME: as look_up, with the kernel in the cache. $scratch is removed at exit.
use_kernel() {
	mkdir -p "$cache"
	scratch=$(mktemp -d "$cache/scratch.XXXXXX")
	trap 'rm -rf "$scratch"' EXIT
	provide "$1"
}
