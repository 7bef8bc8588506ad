# `make deps GOAL` installs the Debian packages that GOAL needs, and no others.

TOOLCHAIN := gcc clang bpftool pkgconf
HEADERS   := libc6-dev libbpf-dev libelf-dev libibverbs-dev librdmacm-dev \
	     libibmad-dev libibumad-dev libjson-c-dev libmnl-dev libmount-dev libncurses-dev libtirpc-dev \
	     libmicrohttpd-dev libseccomp-dev libsystemd-dev libzstd-dev systemtap-sdt-dev uthash-dev
PACKAGES  := $(TOOLCHAIN) $(HEADERS)

GUEST_PACKAGES := bats bpftool jq kmod mount iproute2 procps nfs-kernel-server nfs-common rpcbind \
		  nvme-cli open-iscsi dmsetup nftables ethtool e2fsprogs fio lvm2 mdadm multipath-tools udev
LAB_PACKAGES   := $(GUEST_PACKAGES) ibverbs-utils perftest rdmacm-utils qemu-system-x86 busybox-static cpio xz-utils binutils pahole

PACKAGES_deb  := binutils dpkg-dev
PACKAGES_rpm  := rpm
PACKAGES_image := binutils ncurses-base umoci
PACKAGES_quick := $(GUEST_PACKAGES) $(PACKAGES_deb) bpftrace libclang-rt-dev libcmocka-dev \
		 curl ibsim-utils infiniband-diags opensm prometheus prometheus-node-exporter systemd tmux \
		 busybox-static chromium chromium-driver fonts-dejavu-core prometheus-alertmanager \
		 lintian man-db nagios-nrpe-plugin nagios-nrpe-server socat strace zstd
PACKAGES_test := $(PACKAGES_quick) $(LAB_PACKAGES) $(PACKAGES_rpm) $(PACKAGES_image) rpmlint
PACKAGES_matrix := $(PACKAGES_test) gcc-aarch64-linux-gnu qemu-system-arm
PACKAGES_lint := clang-format clang-tidy eslint libcmocka-dev node-typescript shellcheck
PACKAGES_lint-format := $(PACKAGES_lint)

.PHONY: deps
deps:
	@tools/dist/packaging/install-packages $(sort $(PACKAGES) $(foreach goal,$(MAKECMDGOALS),$(PACKAGES_$(goal))))

# What tests/lab/roots.sh unpacks into the lab's cache.
ROOT_arm64    := $(GUEST_PACKAGES) mawk $(HEADERS)
ROOT_debian13 := $(ROOT_arm64) $(TOOLCHAIN) make

root-packages/%:
	@echo $(sort $(ROOT_$*))
