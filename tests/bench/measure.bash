# shellcheck shell=bash
# Taking samples and summing them up, on this machine and in a guest.
# shellcheck source=../checks.bash
. "$(dirname "${BASH_SOURCE[0]}")/../checks.bash"
shopt -s inherit_errexit

REPEATS=${REPEATS:-3}
work=$(mktemp -d)
samples=$work/samples
clean_up() {
	jobs -p | xargs -r kill 2>/dev/null
	rm -r "$work"
}
trap clean_up EXIT

calc() { awk "BEGIN { printf \"%.10g\\n\", $1 }"; }

# sample 'WHAT|UNIT|COMPARED WITH|TARGET FOR THE RATIO|TARGET FOR THE FIGURE' OURS [THEIRS]
# A target is "at most", "at least" or "under" a number. All but the first two parts may be empty.
sample() { echo "$(calc "$2")|$(calc "${3:-1}")|$1" >>"$samples"; }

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

# peak_kib PID [VmRSS]: its own peak or present size, and its BPF maps and programs. Exact for maps from Linux 6.4 on. A map that
# it has mapped counts once.
peak_kib() {
	cat "/proc/$1"/{status,smaps} "/proc/$1"/fdinfo/* 2>/dev/null | awk -v size="${2:-VmHWM}:" '
		$1 == size { kib += $2 }
		/^[0-9a-f]+-[0-9a-f]+ / { is_map = /bpf-map/ }
		$1 == "Rss:" && is_map { kib -= $2 }
		$1 == "memlock:" { bytes = $2 }
		/^(map|prog)_id:/ && !seen[$0]++ { kib += bytes / 1024; bytes = 0 }
		END { print kib }'
}

# The ratio is taken within each repeat, so that a slow period of the machine strikes both sides.
print_table() {
	echo '| What | Median (range) | Compared with | Ratio (range) | Target |'
	echo '|---|---|---|---|---|'
	awk -F'|' -f "$(dirname "${BASH_SOURCE[0]}")/table.awk" "$samples"
}
