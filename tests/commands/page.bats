#!/usr/bin/env bats
# `report --html`, in Chromium.
load common
load ../prometheus
load browser

export TZ=UTC
OVERVIEW='section:not(.card) figure'

setup_file() {
	start_browser
	cd "$BATS_FILE_TMPDIR" || return
	simulate night 4 2 2 28800 hang:0:14400:6 slow_server:1:3600:300 cut:2:20000:60
	rdmascope report night/node* --html night.html
}

teardown_file() { stop_browser; }

setup() {
	enter_test
	cp "$BATS_FILE_TMPDIR/night.html" .
}

teardown() { console_is_empty; }

@test "the first screen ranks the incidents, each with its suspect and its victims" {
	visit night.html
	same "$(in_page 'texts("h1")')" '3 incidents: 2 critical, 1 warning'
	same "$(in_page 'texts(".incidents td:nth-child(6)")')" $'client node3\nserver 198.19.0.1\nserver 198.19.0.2'
	has "$(in_page 'texts(".incidents td:nth-child(7)")')" '^node1, node2, node3 and 1 more$'
	same "$(in_page 'all(".incidents")[0].getBoundingClientRect().bottom < innerHeight')" true
	mouse "$(place_of '.incidents tr:nth-child(3) a')" down up
	has "$(in_page 'texts(":target > p")')" '^4 of 4 clients of 198.19.0.2 slowed down at 0[01]:.*, and their connections to 198.19.0.1 did not'
	same "$(in_page 'all(".card").map(card => card.querySelectorAll("svg, .figures tr").length).join()')" 6,6,6
}

@test "a stall of 6 s in eight hours can be seen, read off, and zoomed into" {
	simulate one 1 1 1 28800 hang:0:14400:6
	rdmascope report one/node1 --html one.html
	visit one.html
	same "$(in_page "all('$OVERVIEW')[0].firstChild.textContent")" 'Longest wait'
	same "$(in_page "[...all('$OVERVIEW')[0].querySelectorAll('text')].slice(0, 3).map(t => t.textContent).join()")" '0,3 s,6 s'
	between 100 "$(in_page "all('$OVERVIEW .series')[0].getBBox().height")" 125
	mouse "$(place_of .band)"
	has "$(in_page 'texts(".values")')" '^0[34]:[0-9:]+, incident 16 s: 198.19.0.1/v4#0 xprtrdma client$'
	mouse "$(place_of .band -15)" down "$(place_of .band 15)" up
	has "$(in_page "texts('$OVERVIEW text')")" '^04:10$'
	mouse "$(place_of 'button:not([hidden])')" down up
	lacks "$(in_page "texts('$OVERVIEW text')")" '^04:10$'
}

@test "of 24 connections, the one with most of the failures comes first" {
	simulate many 1 24 24 600 errors:17:200:45 errors:3:300:1 errors:8:400:1 errors:11:500:1
	rdmascope report many/node1 --html many.html
	visit many.html
	same "$(in_page 'all(".connections tbody tr").length')" 24
	same "$(in_page 'texts(".connections tr:first-child td:is(:nth-child(2), :nth-child(5))")')" $'198.19.0.18/v4#0 xprtrdma client\n10'
	same "$(in_page 'all(".legend")[0].firstChild.textContent')" '198.19.0.18/v4#0 xprtrdma client'
}

@test "a pause between two runs breaks the lines, and its shading has a key" {
	simulate paused 1 1 1 900 pause:0:300:300
	rdmascope report paused/node1 --html paused.html
	visit paused.html
	same "$(in_page "all('$OVERVIEW .series').map(line => line.getAttribute('d').split('M').length - 1).join()")" 2,2,2,2,2,2
	has "$(in_page 'texts(".legend > span")')" '^not recorded$'
	mouse "$(place_of .band.gap)"
	has "$(in_page 'texts(".values")')" 'unknown: 198.19.0.1/v4#0'
}

@test "--against marks what got worse, and charts both, in either order" {
	simulate before 1 2 2 300
	DAY=1 simulate after 1 2 2 300 errors:1:100:10
	rdmascope report before/node1 --against after/node1 --html one.html
	rdmascope report after/node1 --against before/node1 --html other.html
	for page in one.html other.html; do
		visit $page
		has "$(in_page 'texts(".worse tr.bad:first-child")')" '^198.19.0.2/v4#0 xprtrdma clientfailed03\+3worse$'
		same "$(in_page 'texts(".legend > span:not(.dim)")')" $'before\nafter'
		same "$(in_page 'all("figure")[1].querySelector(".line0").getBBox().height')" 0
		between 50 "$(in_page 'all("figure")[1].querySelector(".line1").getBBox().height')" 125
	done
}

@test "in a narrow window and a dark theme, all is legible" {
	visit night.html 380 dark
	same "$(in_page 'document.documentElement.scrollWidth <= innerWidth')" true
	same "$(in_page 'all("svg text").every(text => text.getBoundingClientRect().height >= 12)')" true
	same "$(in_page '["backgroundColor", "color"].map(name => parseInt(getComputedStyle(document.body)[name].slice(4)) > 128).join()')" false,true
}

@test "with scripts off, the findings and the figures remain" {
	visit night.html 1280 light true
	same "$(in_page 'all("svg").length')" 0
	has "$(in_page document.body.innerText)" '4 of 4 clients of 198.19.0.1 stalled at 04:00:00'
	has "$(in_page 'all(".figures")[1].innerText')" '^during\s+6.00s\s'
}

@test "names stay text, in the page and in its script" {
	mkdir made
	zstdcat "$BATS_TEST_DIRNAME"/recordings/1/node/*.zst |
		sed 's|victim|<img src=x onerror=a>\\u001b|g; s|"node"|"</script><i>"|; s|v4#0|v4\\"><b>\&lt;|' |
		zstd -qo made/rdmascope-00000001-20261225T000000Z.jsonl.zst
	rdmascope report made --html page.html
	visit page.html
	mouse "$(place_of "$OVERVIEW svg")"
	has "$(in_page 'texts(".values")')" 'v4"><b>&lt; xprtrdma client'
	has "$(in_page 'texts("dd")')" '<img src=x onerror=a>\\x1b'
	has "$(in_page 'texts("h3")')" 'client </script><i>$'
	same "$(in_page 'all("img, b, i").length + "," + all("script").length')" 0,1
	lacks "$(<page.html)" 'href="[^#]|url\(|src="'
}
