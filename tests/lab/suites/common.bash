# shellcheck shell=bash
# What every suite loads, with `load common`. It runs inside the guest.
bats_require_minimum_version 1.5.0
# shellcheck source=../guest.sh
. "$LAB/guest.sh"
# shellcheck source=../faults.sh
. "$LAB/faults.sh"
# shellcheck source=../../checks.bash
. "$LAB/../checks.bash"
# shellcheck source=views.bash
. "$LAB/suites/views.bash"
# shellcheck source=application.bash
. "$LAB/suites/application.bash"

# detached COMMAND...: for whatever leaves a process behind, such as nfs_up. Bats waits until
# nobody holds its own descriptors, which are 3 and 4.
detached() { "$@" 3>&- 4>&-; }

# has_ended PID. Nothing reaps the guest's orphans for sure, so a zombie has ended too.
has_ended() { ! grep -qs '^State:.[^Z]' "/proc/$1/status"; }

# if_full COMMAND...: for what the other levels cannot see.
if_full() { [ "$LEVEL" != full ] || "$@"; }
needs_full() { [ "$LEVEL" = full ] || skip "level $LEVEL cannot see it"; }
