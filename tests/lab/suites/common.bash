# shellcheck shell=bash
# What every suite loads, with `load common`. It runs inside the guest.
# shellcheck source=../guest.sh
. "$LAB/guest.sh"
# shellcheck source=../faults.sh
. "$LAB/faults.sh"

# detached COMMAND...: for whatever leaves a process behind, such as nfs_up. Bats waits until
# nobody holds its own descriptors, which are 3 and 4.
detached() { "$@" 3>&- 4>&-; }

# background LOG COMMAND...: starts COMMAND with its output in LOG, and leaves its pid in $!.
background() { "${@:2}" &>"$1" 3>&- 4>&- & }

# await SECONDS COMMAND...: repeats COMMAND until it succeeds.
await() {
	local deadline=$((SECONDS + $1))
	until "${@:2}"; do
		((SECONDS < deadline)) || { echo "after $1 s, still not: ${*:2}" >&2 && return 1; }
		sleep .2
	done
}

# metric FILE NAME [LABEL=VALUE]...: the sum of the series rdmascope_NAME that have those labels.
# Prints "absent" if there is none.
metric() {
	awk -v name="rdmascope_$2" -v labels="${*:3}" '
		BEGIN { n = split(labels, wanted, " "); for (i = 1; i <= n; i++) sub(/=/, "=\"", wanted[i]) }
		index($0, name "{") == 1 || $1 == name {
			for (i = 1; i <= n; i++)
				if (!index($0, "{" wanted[i] "\"") && !index($0, "," wanted[i] "\""))
					next
			sum += $NF
			found = 1
		}
		END { if (found) printf "%.15g\n", sum; else print "absent" }' "$1"
}

# same ACTUAL EXPECTED
same() { [ "$1" = "$2" ] || { echo "got \"$1\", expected \"$2\"" >&2 && return 1; }; }
