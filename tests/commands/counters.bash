# shellcheck shell=bash
# For the sources at level `counters`, on the folders proc and sys that a test makes up.
here=(--procfs proc --sysfs sys)

exported() {
	rdmascope export "${here[@]}" --textfile m.prom --interval 10ms --count 1
	same "$(promtool check metrics <m.prom 2>&1)" ""
	same "$(repeated_series m.prom)" ""
}

exporting() { start export.log rdmascope export "${here[@]}" --textfile m.prom --interval 50ms; }
soon() { await 10 metric_is "$1" m.prom "${@:2}"; }

watching() { start top.json rdmascope top "${here[@]}" --json --interval 50ms && await 10 test -s top.json; }

# latest JQ_FILTER: of the first row, on the latest screen.
latest() { grep '}$' top.json | tail -n 1 | jq -r ".connections[0] | $1"; }
screen_says() { has "$(latest "$1")" "$2"; }
