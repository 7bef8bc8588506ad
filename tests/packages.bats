#!/usr/bin/env bats
# `make rpm` and `make image`, and what the build refuses. tests/commands/install.bats has `make deb`.
bats_require_minimum_version 1.5.0
load checks

ROOT=$(realpath "$BATS_TEST_DIRNAME/..")

setup() { cd "$BATS_TEST_TMPDIR" || return; }

plain_make() { env -i PATH="$PATH" "${SETTINGS[@]}" make -s -C "$ROOT" "$@"; }

@test "the RPM builds from its source package, passes rpmlint, and has the service's files" {
	plain_make rpm RPMDIR="$PWD" >build.log 2>&1 || { tail -n 30 build.log && false; }
	rpmlint --strict --config "$ROOT/tools/dist/packaging/rpm/rpmlint.toml" ./*.rpm
	package=$(echo rdmascope-[0-9]*."$(uname -m)".rpm)
	same "rdmascope $(rpm -qp --queryformat '%{VERSION}' "$package")" "$("$BUILD/rdmascope" --version)"
	files=$(rpm -qlvp "$package")
	has "$files" ' /usr/lib/systemd/system/rdmascope.service$'
	has "$files" ' /usr/share/man/man8/rdmascope.8.gz$'
	has "$files" ' /usr/share/man/man1/rdmascope-load.1.gz$'
	has "$files" ' /etc/sos/extras.d/rdmascope$'
	has "$files" '^drwxr-s--- .* root +rdmascop.* /var/lib/rdmascope$'
	rpm2cpio "$package" | cpio -id --quiet
	usr/bin/rdmascope run --textfile m.prom -- usr/bin/rdmascope-load --count 1000
	metric_is 1000 m.prom requests_total role=client
}

@test "the image's program traces a workload from its unpacked root" {
	plain_make --assume-old=all image BUILD="$BUILD" IMAGEDIR="$PWD"
	mkdir layout
	tar -xf rdmascope-*-image.tar -C layout
	version=$(umoci list --layout layout)
	umoci unpack --image "layout:$version" bundle
	same "$(jq -r '.process.args[0]' bundle/config.json)" /usr/bin/rdmascope
	# shellcheck disable=SC2016
	unshare --mount sh -ec 'for folder in dev proc sys; do mount --rbind /$folder bundle/rootfs/$folder; done
		exec chroot bundle/rootfs /usr/bin/rdmascope run --textfile - -- rdmascope-load --count 1000' >m.prom
	metric_is 1000 m.prom requests_total role=client
	metric_is 0 m.prom source_failed
}

@test "the build refuses a library that is too old, by its name" {
	sed 's/^Version:.*/Version: 0.5.0/' "$(pkg-config --variable pcfiledir libbpf)/libbpf.pc" >libbpf.pc
	SETTINGS=("PKG_CONFIG_PATH=$PWD")
	run -2 plain_make BUILD="$PWD/build"
	has "$output" "libbpf.*0\.5\.0"
	[ ! -e build/obj ]
}
