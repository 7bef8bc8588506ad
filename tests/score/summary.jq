# Adds up the lines of judge.jq, which come as one array.
def count(condition): map(select(condition)) | length;

def mistakes: [
	(select(.is_void) | "THE FAULT HAD NO EFFECT"),
	(select(.is_found == false) | "NOT FOUND IN TIME"),
	(select(.has_wrong_blame) | "WRONG BLAME"),
	(select(.has_wrong_cause) | "WRONG CAUSE"),
	(select(.has_wrong_severity) | "WRONG SEVERITY"),
	(select(.misses_expected) | "NOT THE EXPECTED VERDICT"),
	(select(.codes - .right_codes != []) | "WRONG CODE \(.codes)"),
	(select(.alarms > 0) | "\(.alarms) FALSE ALARMS")
];

def row: [
	.name[:64],
	if .kind == "healthy" then "\(.screens) screens" else .delay | if . then "\(round) s" else "-" end end,
	.severity // "-",
	(.blames // [] | if . == [] then "-" else join(",") end),
	(mistakes | join(", ")) + if mistakes == [] then "" else ": \(.verdict)" end
];

map(select(.kind != "healthy")) as $faults | map(select(.kind == "healthy")) as $healthy
| ($healthy | map(.screens) | add) as $screens | ($healthy | map(.alarms) | add) as $alarms
| ($healthy | map(.critical) | add) as $critical
| ($faults | count(.blames != [] and (.has_wrong_blame | not))) as $decided
| {
	rows: map(row),
	totals: [
		["Faults found in time", "\($faults | count(.is_found)) of \($faults | length)"],
		["Healthy screens in trouble", "\($alarms) of \($screens), in \($healthy | length) scenarios"],
		["Healthy screens that are critical", $critical],
		["Wrong blame", ($faults | count(.has_wrong_blame))],
		["Wrong first cause", ($faults | count(.has_wrong_cause))],
		["Wrong severity", ($faults | count(.has_wrong_severity))],
		(select(any(.[]; .codes != [])) | ["Right code from `status`", "\(count(.codes != [] and .codes - .right_codes == [])) of \(length)"]),
		["Blame decided, and right", "\($decided) of \($faults | length)"]
	],
	is_right: (all($faults[]; mistakes == []) and $alarms < 0.005 * $screens and $critical == 0
		and all(.[]; .codes - .right_codes == [])),
	decided: ($decided / ($faults | length))
}
