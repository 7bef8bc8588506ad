# shellcheck shell=bash
# The lab's kernels. Each is the latest build of VERSION, a regular expression, in Debian's ARCHIVE,
# or else is that of the row BASE. A -vendor kernel lacks BTF in the modules that a vendor's driver
# stack replaces. The guest's userland is this machine's, or a ROOT of roots.sh. Its time limit is
# multiplied by SLOW. LEVEL is the one at which the tests expect xprtrdma, iser and nvme there.
kernel_table() {
	tail -n +2 <<-END
		NAME           BASE  VERSION  ARCHIVE           ARCH   ROOT      SLOW  LEVEL
		5.10           -     5.10     bullseye          amd64  -         1     counters
		6.1            -     6.1      bookworm          amd64  -         1     full
		6.12           -     6.12     bookworm          amd64  -         1     full
		6.16           -     6.16     trixie-backports  amd64  -         1     full
		6.17           -     6.17     trixie-backports  amd64  -         1     full
		6.18           -     6.18     trixie-backports  amd64  -         1     full
		7.2            -     7.2      trixie-backports  amd64  -         1     full
		7.3            -     7.3      trixie-backports  amd64  -         1     full
		newest         -     .*       trixie-backports  amd64  -         1     full
		6.1-vendor     6.1   -        -                 amd64  -         1     outer
		6.12-vendor    6.12  -        -                 amd64  -         1     outer
		6.1-arm64      -     6.1      bookworm          arm64  arm64     2     outer
		6.12-arm64     -     6.12     bookworm          arm64  arm64     2     full
		6.12-debian13  6.12  -        -                 amd64  debian13  1     full
	END
}

kernel_names() { kernel_table | awk '{print $1}'; }

is_kernel() { [[ " $(kernel_names | xargs) " == *" $1 "* ]]; }

# The status of a script that finds a kernel gone from Debian's archive.
# shellcheck disable=SC2034
DROPPED=123

# The columns of the table that `run --matrix` prints.
# shellcheck disable=SC2034
MATRIX_SOURCES=(ref xprtrdma svcrdma iser nvme mountstats diskstats)
