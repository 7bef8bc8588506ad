# shellcheck shell=bash
# What the command tests and the lab's suites share.

# background LOG COMMAND...: starts COMMAND with its output in LOG, and leaves its pid in $!.
# Bats waits until nobody holds its own descriptors, which are 3 and 4.
background() { "${@:2}" &>"$1" 3>&- 4>&- & }

# await SECONDS COMMAND...: repeats COMMAND until it succeeds.
await() {
	local deadline=$((SECONDS + $1))
	until "${@:2}" 2>/dev/null; do
		if ((SECONDS > deadline)); then
			"${@:2}" && return
			echo "after $1 s, still not: ${*:2}" >&2
			return 1
		fi
		sleep .1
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

# metric_is EXPECTED FILE NAME [LABEL=VALUE]...
metric_is() {
	local actual
	actual=$(metric "${@:2}")
	[ "$actual" = "$1" ] || { echo "${*:3} is $actual, expected $1" >&2 && return 1; }
}

# metric_exceeds FLOOR FILE NAME [LABEL=VALUE]...
metric_exceeds() {
	local actual
	actual=$(metric "${@:2}")
	awk -v actual="$actual" -v floor="$1" 'BEGIN { exit !(actual != "absent" && actual > floor) }' ||
		{ echo "${*:3} is $actual, expected more than $1" >&2 && return 1; }
}

# same ACTUAL EXPECTED
same() { [ "$1" = "$2" ] || { echo "got \"$1\", expected \"$2\"" >&2 && return 1; }; }

# between LOW ACTUAL HIGH: of numbers. The limits may be awk's expressions, such as "$seconds - 0.5".
between() {
	awk -v actual="$2" "BEGIN { exit !(actual ~ /^-?[0-9]/ && actual + 0 >= $1 && actual + 0 <= $3) }" ||
		{ echo "got $2, expected from $1 to $3" >&2 && return 1; }
}

# has TEXT REGEX: does a line of TEXT match?
has() { grep -qE -- "$2" <<<"$1" || { printf 'no /%s/ in:\n%s\n' "$2" "$1" >&2 && return 1; }; }

# log_lacks FILE REGEX: the file must exist, and may be empty.
log_lacks() {
	local status=0
	grep -E -- "$2" "$1" >&2 || status=$?
	[ $status = 1 ] || { echo "expected $1 to lack /$2/" >&2 && return 1; }
}

# lacks TEXT REGEX: an empty TEXT would lack anything, so that fails.
lacks() { has "$1" . && log_lacks <(echo "$1") "$2"; }

# unprivileged COMMAND...: as nobody, from a copy of the program, which may lie out of nobody's reach.
unprivileged() {
	local folder status=0
	folder=$(mktemp -dp /tmp)
	chmod 755 "$folder"
	cp "$(command -v "$1")" "$folder"
	setpriv --reuid=65534 --regid=65534 --clear-groups "$folder/${1##*/}" "${@:2}" || status=$?
	rm -r "$folder"
	return $status
}
