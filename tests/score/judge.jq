# Judges the screens of `top --json`, on standard input, by $truth. Prints a line for each scenario.
def seconds: (.[:19] + "Z" | fromdate) + ("0" + .[19:-1] | tonumber);

# A wait that is near the limit for a stall may be called either.
def severity_seen: if .errors > 0 or .longest > 4 then "critical" elif .longest < 2 then "warning" else null end;

def healthy($screens): {
	screens: ($screens | length),
	alarms: ($screens | map(select(.rows != [])) | length),
	critical: ($screens | map(select(any(.rows[]; .severity == "critical"))) | length),
	codes: ([$screens[].code // empty] | unique),
	right_codes: [0],
	verdict: ([$screens[].rows[].verdict] | first)
};

def misses($expected): [map(select(.time <= $expected.time))[-1].rows[] | select(.role == "client")]
	| any(.verdict | test($expected.verdict)) and (map(.severity) | min) == $expected.severity | not;

# The trouble begins with the application's first bad call, if it had one.
def fault($screens): . as $truth
	| [$screens[] | select(.time > $truth.planted) | .time as $time | .rows[]
		| select(.role == "client" and (.conn | test($truth.conn))) | .time = $time] as $all
	| ($all | map(select(.verdict | test($truth.cause)))) as $named
	| ($all | map(select(.time >= ($named[0].time // 0)))) as $rows
	| ($rows | map(.blame // empty) | unique) as $blames
	| (if any($rows[]; .severity == "critical") then "critical" else $rows[0].severity end) as $severity
	| (if .kind == "failure" then [.saw.began, .planted] | max else .planted end) as $began
	| ($all[0].time | if . then [. - $began, 0] | max else null end) as $delay
	| {
		is_void: (.kind == "slowdown" and .saw.slowdown < 2),
		delay: $delay,
		is_found: ($delay != null and $delay <= if .kind == "slowdown" then 20 else 10 end),
		blames: $blames,
		has_wrong_blame: any($blames[]; test($truth.blame) | not),
		has_wrong_cause: ($all != [] and $named == []),
		severity: $severity,
		has_wrong_severity: ($severity != null and ($truth.saw | severity_seen // $severity) != $severity),
		misses_expected: ($truth.expected != null and ($screens | misses($truth.expected))),
		codes: ([$screens[] | select(.time >= $rows[0].time).code // empty] | unique[-1:]),
		right_codes: ({critical: [2], warning: [1]}[$truth.saw | severity_seen // ""] // [1, 2]),
		verdict: ($named[-1] // $all[-1]).verdict
	};

[inputs | {time: (.time | seconds), code, rows: (.connections | map(select(.trouble)))}] as $screens
| $truth[] | . as $scenario
| [$screens[] | select(.time > $scenario.from and .time <= $scenario.to)] as $own
| {name, kind} + if .kind == "healthy" then healthy($own) else fault($own) end
