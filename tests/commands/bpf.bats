#!/usr/bin/env bats
# The BPF sources, as the compiler sees them.
load common

# clang 14 folds a load from a constant, and can drop the stores that came before it. A local struct
# whose initializer is all constants, and not all zeros, is copied from such a constant.
@test "no BPF function copies a struct from a constant" {
	for source in "$ROOT"/bpf/*/*.bpf.c; do
		clang -target bpf -mcpu=v3 -O2 -g -S -emit-llvm -D__TARGET_ARCH_x86 -I"$ROOT" \
			-idirafter "/usr/include/$(gcc -print-multiarch)" -o code.ll "$source"
		same "$(grep -o '^@__const\S*' code.ll)" ""
	done
}

# The loader passes over any other word, and the figure would then read 0 where it is unknown.
@test "each word of GIVES() is a fact" {
	facts=$(sed -nE 's/^\s*(X|PLAIN)\((\w+).*/\2/p' "$ROOT"/{tools/model/input/caps.h,bpf/abi/{counters,conn_stats}.h} | sort -u)
	given=$(grep -rhoE 'GIVES\([a-z_, ]+\)' "$ROOT/bpf" | grep -oE '[a-z_]+' | sort -u)
	has "$given" '^credits$'
	same "$(comm -13 <(echo "$facts") <(echo "$given"))" ""
}

@test "each name that the tool looks up is defined by a BPF object" {
	defined=$(for object in "$BUILD"/obj/bpf/*/*.bpf.o; do bpftool btf dump file "$object"; done |
		sed -nE "s/^\[[0-9]+\] (FUNC|VAR) '(\w+)'.*/\2/p" | sort -u)
	patterns=$(sed -nE 's/^#define (MAP|VARIABLE|PROGRAM)_\w+ "(\w+)"/^\2$/p
		s/^#define PREFIX_\w+ "(\w+)"/^\1/p
		s/^#define SUFFIX_\w+ "(\w+)"/\1$/p' "$ROOT/bpf/abi/names.h")
	same "$(wc -l <<<"$patterns")" "$(grep -c '^#define .*"' "$ROOT/bpf/abi/names.h")"
	while read -r pattern; do has "$defined" "$pattern"; done <<<"$patterns"
}
