# shellcheck shell=bash
# Taking samples and summing them up, on this machine and in a guest.
# shellcheck source=../checks.bash
. "$(dirname "${BASH_SOURCE[0]}")/../checks.bash"
shopt -s inherit_errexit

REPEATS=${REPEATS:-5}
work=$(mktemp -d)
samples=$work/samples
trap 'jobs -p | xargs -r kill 2>/dev/null; rm -r "$work"' EXIT

calc() { awk "BEGIN { printf \"%.10g\\n\", $1 }"; }

# sample 'WHAT|UNIT|BESIDE|TARGET FOR THE RATIO' OURS THEIRS
sample() { echo "$1|$(calc "$2")|$(calc "$3")" >>"$samples"; }

repeat() { for _ in $(seq "$REPEATS"); do "$@"; done; }

# start_tracer WORD COMMAND...: returns once it has printed WORD, if there is one. Its pid is $tracer.
start_tracer() {
	local line
	rm -f "$work/output"
	mkfifo "$work/output"
	"${@:2}" &>"$work/output" &
	tracer=$!
	exec {output}<"$work/output"
	while [ -n "$1" ] && [[ ${line:-} != *$1* ]]; do
		read -ru "$output" line || { echo "bench: $2 ended early: $last" >&2 && return 1; }
		local last=$line
	done
}

# bpftrace misses a signal that comes between two of its polls, so it is sent until the output ends.
stop_tracer() {
	until kill -TERM "$tracer" 2>/dev/null; timeout 10 cat <&"$output" >/dev/null; do :; done
	exec {output}<&-
	wait "$tracer" || true
}

# peak_kib PID: its own peak, and its BPF maps and programs. Exact for maps from Linux 6.4 on.
peak_kib() {
	cat "/proc/$1/status" "/proc/$1"/fdinfo/* 2>/dev/null | awk '
		$1 == "VmHWM:" { kib += $2 }
		$1 == "memlock:" { bytes = $2 }
		/^(map|prog)_id:/ && !seen[$0]++ { kib += bytes / 1024; bytes = 0 }
		END { print kib }'
}

# The ratio is taken within each repeat, so that a slow spell of the machine strikes both sides.
print_table() {
	echo '| What | rdmascope | Compared with | Its figure | Ratio: median (range) | Target for the ratio |'
	echo '|---|---|---|---|---|---|'
	awk -F'|' '
		function sorted(row, column, values,   i, j, value) {
			for (i = 1; i <= count[row]; i++) {
				value = cell[row, i, column]
				for (j = i; j > 1 && values[j - 1] > value; j--) values[j] = values[j - 1]
				values[j] = value
			}
			return (values[int((count[row] + 1) / 2)] + values[int(count[row] / 2) + 1]) / 2
		}
		function round(value) { return sprintf(value >= 100 ? "%.0f" : "%.3g", value) }
		{
			row = $1 FS $2 FS $3 FS $4
			if (!count[row]++) order[++rows] = row
			cell[row, count[row], 1] = $5; cell[row, count[row], 2] = $6; cell[row, count[row], 3] = $5 / $6
		}
		END {
			for (i = 1; i <= rows; i++) {
				row = order[i]; split(row, label, "|")
				ours = sorted(row, 1, values); theirs = sorted(row, 2, values); ratio = sorted(row, 3, values)
				printf "| %s | %s %s | %s | %s %s | %s (%s to %s) | %s |\n", label[1], round(ours), label[2], label[3],
					round(theirs), label[2], round(ratio), round(values[1]), round(values[count[row]]), label[4]
			}
		}' "$samples"
}
