# shellcheck shell=bash
# Chromium, by the WebDriver protocol. It can resolve no name, and needs prometheus.bash.

# webdriver PATH [JSON]: prints the value of the answer.
webdriver() {
	curl --silent --show-error --noproxy '*' --max-time 120 --data-binary "${2:-{\}}" "http://$DRIVER/session${SESSION:+/$SESSION}$1" |
		jq -r '.value | if type == "object" and has("error") then error(.message) else . end'
}

start_browser() {
	export DRIVER SESSION DRIVER_PID
	HOME=$BATS_FILE_TMPDIR background "$BATS_FILE_TMPDIR/driver.log" chromedriver --port=0
	DRIVER_PID=$!
	DRIVER=$(address_of $DRIVER_PID | grep ^127)
	SESSION=$(webdriver '' '{"capabilities": {"alwaysMatch": {"goog:loggingPrefs": {"browser": "ALL"},
		"goog:chromeOptions": {"args": ["--headless", "--no-sandbox", "--disable-gpu", "--disable-dev-shm-usage",
			"--disable-background-networking", "--no-proxy-server", "--host-resolver-rules=MAP * ~NOTFOUND"]}}}}' | jq -r .sessionId)
}

stop_browser() {
	curl --silent --noproxy '*' --max-time 60 --request DELETE "http://$DRIVER/session/$SESSION" >/dev/null
	kill "$DRIVER_PID"
}

# devtools COMMAND JSON
devtools() { webdriver /goog/cdp/execute "{\"cmd\": \"$1\", \"params\": $2}" >/dev/null; }

# in_page EXPRESSION: there all(SELECTOR) lists elements, and texts(SELECTOR) their texts.
in_page() {
	webdriver /execute/sync "$(jq -n --arg code "$1" '{args: [], script: "
		const all = selector => [...document.querySelectorAll(selector)];
		const texts = selector => all(selector).map(element => element.textContent).join(\"\\n\");
		return \($code)"}')"
}

is_drawn() { [ "$(in_page 'all("svg").every(svg => svg.querySelector(".series"))')" = true ]; }

# visit FILE [WIDTH [light|dark [SCRIPTS_ARE_OFF]]]
visit() {
	devtools Emulation.setDeviceMetricsOverride "{\"width\": ${2:-1280}, \"height\": 800, \"deviceScaleFactor\": 1, \"mobile\": false}"
	devtools Emulation.setEmulatedMedia "{\"features\": [{\"name\": \"prefers-color-scheme\", \"value\": \"${3:-light}\"}]}"
	devtools Emulation.setScriptExecutionDisabled "{\"value\": ${4:-false}}"
	webdriver /url "{\"url\": \"file://$PWD/$1\"}" >/dev/null
	await 30 is_drawn
}

# mouse STEP...: each is down, up, or a place such as 100,200.
mouse() {
	webdriver /actions "$(jq -n '{actions: [{type: "pointer", id: "mouse", actions: $ARGS.positional | map(
		if . == "down" then {type: "pointerDown", button: 0} elif . == "up" then {type: "pointerUp", button: 0}
		else split(",") | {type: "pointerMove", x: (.[0] | tonumber), y: (.[1] | tonumber)} end)}]}' --args "$@")" >/dev/null
}

# place_of SELECTOR [PIXELS]: the middle of the first such element, or so far to the right of it.
place_of() {
	in_page "(element => {
		element.scrollIntoView({block: 'center'});
		const box = element.getBoundingClientRect();
		return Math.round(box.x + box.width / 2 + ${2:-0}) + ',' + Math.round(box.y + box.height / 2);
	})(all('$1')[0])"
}

# The errors of its script, and what its policy has refused.
console_is_empty() { same "$(webdriver /se/log '{"type": "browser"}' | jq -c .)" '[]'; }
