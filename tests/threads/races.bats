#!/usr/bin/env bats
# The tool and the preloaded library under ThreadSanitizer, which makes a process exit with 66.
load ../commands/common
load ../commands/ports

TSAN=$BUILD/tsan

@test "export has no race among its threads, with processes, adapters and a recording" {
	needs_root
	for device in mlx5_{0..3}; do make_port "$device" 1 counters/symbol_error=1 hw_counters/out_of_buffer=2; done
	start raise.log keep_raising "$P/counters/symbol_error"
	start export.log "$TSAN/rdmascope" export --sysfs sys --textfile m.prom --interval 0.05 --record night --keep 1M
	exporter=$!
	await 60 test -s m.prom
	for copy in {1..4}; do
		cp "$BUILD/rdmascope-load" "load-$copy"
		start "load-$copy.log" "./load-$copy" --name "threads-$copy" --conns 8 --duration 4 --rate 2000 --fault dma:50
	done
	await 30 metric_exceeds 0 m.prom requests_total conn=threads-4/soft#0
	await 30 grep -q '^closed after .*threads-1' export.log
	kill "$exporter"
	wait "$exporter" || { cat export.log && false; }
}

@test "nor has run, while many programs announce themselves" {
	needs_root
	# shellcheck disable=SC2016
	"$TSAN/rdmascope" run --no-preload --textfile m.prom --record night -- sh -c \
		'for i in 1 2 3 4 5 6; do cp "$(command -v named)" copy-$i; ./copy-$i announced 10 & done; wait' >said
	metric_is 60 m.prom requests_total conn=announced
}

@test "nor has the preloaded library, while threads share a queue pair and its own thread ticks" {
	needs_root
	for extended in 0 1; do
		rdmascope run --no-preload --textfile m.prom -- env "LD_PRELOAD=$TSAN/librdmascope-verbs.so" \
			"LD_LIBRARY_PATH=$TSAN/tests/aids/mock_verbs" "$TSAN/tests/aids/verbs_user" threads=4 count=20000 signal=3 extended=$extended after_ms=300 >said
		metric_is 80000 m.prom requests_total source=verbs
	done
}
