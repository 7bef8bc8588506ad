# shellcheck shell=bash disable=SC2154 # part of `vm`
# Userlands other than this machine's, and the project's programs built for them:
#   arm64     Debian 12, which is also the sysroot of this machine's cross compiler
#   debian13  Debian 13, which builds with its own compilers, libbpf and bpftool
project=${lab%/*/*}

# Unaffected by the flags and variables of a make that may have started us.
alone() { env -i PATH="$PATH" "$@"; }

# No package's script is run, since this machine cannot run arm64's. This does their part.
configure_root() {
	cp "$1/usr/share/base-passwd/passwd.master" "$1/etc/passwd"
	cp "$1/usr/share/base-passwd/group.master" "$1/etc/group"
	printf '%s:*:%d:65534::/run:/bin/false\n' _rpc 101 statd 102 >>"$1/etc/passwd"
	echo InitiatorName=iqn.2026-01.test:guest >"$1/etc/iscsi/initiatorname.iscsi"
	ln -s mawk "$1/usr/bin/awk"
	ln -s ../proc/self/mounts "$1/etc/mtab"
	rm -rf "$1"/var/{run,lock}
	ln -s ../run "$1/var/run"
	mkdir -p "$1/mnt"
}

# From outside the root, a link to /lib would lead to this machine's.
make_links_relative() {
	local link
	find "$1"/usr/lib/*-linux-gnu -maxdepth 1 -lname '/*' | while read -r link; do
		ln -sfn "../../..$(readlink "$link")" "$link"
	done
}

# fetch_root TREE
fetch_root() {
	local folder
	echo "${0##*/}: fetching the $root root" >&2
	if [ "$root" = debian13 ]; then open_archive trixie "$arch"; else open_archive bookworm "$arch"; fi
	for folder in bin sbin lib; do
		mkdir -p "$1/usr/$folder"
		ln -s "usr/$folder" "$1/$folder"
	done
	unpack_system "$1" "${root_packages[@]}"
	configure_root "$1"
	make_links_relative "$1"
}

build_for_arm64() {
	local triple=aarch64-linux-gnu
	need $triple-gcc
	alone PKG_CONFIG_SYSROOT_DIR="$root_folder" PKG_CONFIG_LIBDIR="$root_folder/usr/lib/$triple/pkgconfig" \
		make -C "$project" "$@" BUILD="$build" AR=$triple-ar CC="$triple-gcc --sysroot=$root_folder" \
		CLANG="clang --sysroot=$root_folder -idirafter $root_folder/usr/include/$triple"
}

# The mounts are in a namespace of their own, and end with the build.
build_for_debian13() {
	local unshare=(unshare --mount)
	((EUID == 0)) || unshare+=(--map-root-user)
	# shellcheck disable=SC2016 # that shell expands these
	alone "${unshare[@]}" bash -ec '
		mount --rbind /dev "$1/dev"
		mount --rbind /proc "$1/proc"
		mount --rbind "$2" "$1/usr/src"
		mount --bind "$3" "$1/mnt"
		exec chroot "$1" make -C /usr/src BUILD=/mnt CC=gcc "${@:4}"' - "$root_folder" "$project" "$build" "$@"
}

build_programs() {
	mkdir -p "$build"
	"build_for_$root" -s -j"$(nproc)" guest-programs >/dev/null || fail "the project does not build for $root"
}

# Sets $root_folder, which is named after its packages so that a new one is not missed, and moves
# $build to that root's programs.
use_root() {
	read -ra root_packages < <(alone make -s -C "$project" "root-packages/$root")
	root_folder=$cache/root-$root-$(sha256sum <<<"${root_packages[*]}" | cut -c -8)
	build+=/$root
	locked "$root" fill "$root_folder" fetch_root
	locked "$root" build_programs
}
