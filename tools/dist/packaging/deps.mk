# `make deps GOAL` installs the Debian packages that GOAL needs, and no others.

PACKAGES := gcc libc6-dev clang bpftool pkgconf libbpf-dev libelf-dev libibverbs-dev librdmacm-dev \
	    libibmad-dev libibumad-dev libjson-c-dev libmount-dev libncurses-dev libtirpc-dev \
	    systemtap-sdt-dev uthash-dev

LAB_PACKAGES := qemu-system-x86 busybox-static cpio xz-utils kmod binutils pahole iproute2 procps \
		nfs-kernel-server nfs-common rpcbind nvme-cli open-iscsi dmsetup nftables \
		e2fsprogs fio

PACKAGES_deb  := binutils dpkg-dev
PACKAGES_test := $(LAB_PACKAGES) $(PACKAGES_deb) bats bpftrace jq libclang-rt-dev libcmocka-dev \
		 curl ibsim-utils infiniband-diags opensm prometheus prometheus-node-exporter systemd tmux \
		 lintian man-db mount strace
PACKAGES_matrix := $(PACKAGES_test)
PACKAGES_lint := clang-format clang-tidy libcmocka-dev shellcheck

.PHONY: deps
deps:
	@tools/dist/packaging/install-packages $(sort $(PACKAGES) $(foreach goal,$(MAKECMDGOALS),$(PACKAGES_$(goal))))
