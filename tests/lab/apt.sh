# shellcheck shell=bash disable=SC2154 # part of cache.sh
# Downloads from this machine's Debian mirror. The package lists are our own, in $scratch, so that it
# takes no root, and the machine never offers these packages.

# mirror LABEL RELEASE. Without package lists apt knows no origins, and then the release's name must do.
# shellcheck disable=SC2016 # apt expands it
mirror() {
	{
		apt-get indextargets --format '$(REPO_URI)' 'Origin: Debian' "Label: $1"
		apt-get indextargets --no-release-info --format '$(REPO_URI)' "Release: $2"
	} | sed -n 1p
}

# list_sources ARCHIVE
list_sources() {
	local deb='deb [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg]'
	local main security
	main=$(mirror Debian bookworm) security=$(mirror Debian-Security bookworm-security)
	echo "$deb $main $1 main"
	# debootstrap lists no security archive. It lies beside the main one.
	[ "$1" != bookworm ] || echo "$deb ${security:-${main%/}-security} $1-security main"
}

# try_apt ARGUMENT...: apt-get, on the archive that is open.
try_apt() {
	LC_ALL=C apt-get -qy -o Acquire::Retries=3 "${apt_options[@]}" "$@" &>"$scratch/apt.log"
}

ask_apt() { LC_ALL=C apt-cache "${apt_options[@]}" "$@"; }

apt_failed() {
	tail -n 5 "$scratch/apt.log" >&2
	fail "cannot download $*"
}

dropped() {
	echo "${0##*/}: Debian's mirror no longer has $*" >&2
	exit "$DROPPED"
}

# open_archive ARCHIVE ARCH: for the other functions here.
open_archive() {
	local state=$scratch/apt/$1-$2
	apt_options=(-o "Dir::Etc::SourceList=$state/sources.list" -o Dir::Etc::SourceParts=/dev/null
		-o "Dir::State::Lists=$state/lists" -o Dir::State::status=/dev/null -o "Dir::Cache=$state"
		-o "APT::Architecture=$2" -o "APT::Architectures=$2")
	[ ! -d "$state" ] || return 0
	need apt-get dpkg-deb
	mkdir -p "$state"/{lists,archives}/partial
	list_sources "$1" >"$state/sources.list"
	try_apt update --error-on=any && return
	grep -A1 "^Err:.* $1 Release" "$scratch/apt.log" | grep -q '^ *404 ' && dropped "$1"
	apt_failed "the package lists of $1. That needs the network, and Debian 12's main and security" \
		"archives among apt's sources"
}

# unpack DIRECTORY PACKAGE...: downloads and extracts, and installs nothing.
unpack() {
	local deb debs=$scratch/debs
	echo "${0##*/}: fetching ${*:2}" >&2
	mkdir -p "$debs" "$1"
	(cd "$debs" && try_apt download "${@:2}") ||
		apt_failed "${*:2}. If Debian has moved on, remove $cache"
	for deb in "$debs"/*.deb; do dpkg-deb -x "$deb" "$1"; done
	rm -r "$debs"
}

# unpack_system DIRECTORY PACKAGE...: as unpack, with what these depend on and Debian's essentials.
unpack_system() {
	local deb
	mkdir -p "$scratch/system/partial"
	try_apt install --download-only --no-install-recommends -o "Dir::Cache::Archives=$scratch/system" \
		'?essential' "${@:2}" || apt_failed "the packages of a system"
	for deb in "$scratch"/system/*.deb; do
		dpkg-deb --fsys-tarfile "$deb" | tar -x --keep-directory-symlink -C "$1"
	done
}
