#!/usr/bin/env bats
# `make install` and `make deb`, and what they ship.
load common

PREFIX=$BATS_FILE_TMPDIR/prefix
export PKG_CONFIG_PATH=$PREFIX/lib/pkgconfig MANPATH=$PREFIX/share/man

# plain_make ARGUMENT...: untouched by the make that runs the tests.
plain_make() { env -i PATH="$PATH" make -s -C "$ROOT" "$@"; }

# ship GOAL VARIABLE...: from the programs as they are.
ship() { plain_make --assume-old=all BUILD="$BUILD" "$@"; }

setup_file() {
	ship install PREFIX="$PREFIX"
	ship deb DEBDIR="$BATS_FILE_TMPDIR"
}

commands() { rdmascope --help | awk '/^  [a-z]/ { print $1 }'; }
flags_of() { "$@" --help | awk '/^  --/ { print $1 }'; }

@test "install writes only under DESTDIR and PREFIX, and its files name PREFIX alone" {
	(umask 077 && ship install DESTDIR="$PWD/a stage" PREFIX=/opt/scope)
	same "$(echo 'a stage'/*/*)" 'a stage/opt/scope'
	same "$(find 'a stage' ! -perm -004 -o -empty)" ''
	cd 'a stage/opt/scope'
	ls share/rdmascope/{alerts.yml,alertmanager.yml,dashboard.json} share/doc/rdmascope/{LICENSE,docs/top.md}
	has "$(<lib/systemd/system/rdmascope.service)" '^ExecStart=/opt/scope/bin/rdmascope export'
	has "$(PKG_CONFIG_PATH=lib/pkgconfig pkg-config --cflags --libs rdmascope)" \
		'^-I/opt/scope/include -L/opt/scope/lib -lrdmascope'
	run -1 grep -rIE 'a stage|@[A-Z]+@' .
}

@test "uninstall removes what install put there, and nothing else" {
	ship install DESTDIR="$PWD/a stage"
	touch 'a stage'/usr/local/{bin/other,share/rdmascope/mine.yml}
	ship uninstall DESTDIR="$PWD/a stage"
	same "$(find 'a stage/usr/local' \( ! -type d -o -name '*rdmascope*' \) -printf '%P\n' | sort | xargs)" \
		'bin/other share/rdmascope share/rdmascope/mine.yml'
}

@test "CC and the flags reach every compilation and link, beside those that the build needs" {
	settings=(CC='gcc -DMY_CC' CFLAGS=-DMY_C CPPFLAGS=-DMY_CPP LDFLAGS=-Lmy-ld)
	as_arguments=$(plain_make -n V=1 BUILD="$PWD/b" "${settings[@]}")
	same "$(env -i PATH="$PATH" "${settings[@]}" make -snC "$ROOT" V=1 BUILD="$PWD/b")" "$as_arguments"
	compilations=$(grep -e ' -c ' <<<"$as_arguments" | grep -v -e '-target bpf')
	has "$compilations" ' -fPIC .*tracepoints/trace.c'
	run -1 grep -v 'gcc -DMY_CC .*-D_GNU_SOURCE .*-DMY_CPP .*-DMY_C ' <<<"$compilations"
	same "$(grep -c 'gcc -DMY_CC -DMY_C -Lmy-ld .* -o [^ ]*/rdmascope' <<<"$as_arguments")" 2
}

@test "the programs, the pkg-config file and the package have one version" {
	version=$(pkg-config --modversion rdmascope)
	has "$version" '^[0-9]+\.[0-9]+\.[0-9]+$'
	same "$("$PREFIX/bin/rdmascope" --version)" "rdmascope $version"
	same "$("$PREFIX/bin/rdmascope-load" --version)" "rdmascope-load $version"
	same "$(dpkg-deb --field "$BATS_FILE_TMPDIR"/*.deb Version)" "$version"
}

# documents TEXT COMMAND...: has TEXT all that COMMAND's help says, however its lines are broken?
documents() {
	local line text
	text=$(tr -s ' \n' ' ' <<<"$1")
	"${@:2}" --help | sed 's/^Usage://' | tr -s ' ' >help
	while read -r line; do
		[[ $text == *"$line"* ]] || { echo "the man page lacks: $line" >&2 && return 1; }
	done <help
}

@test "the man pages render without a warning, and explain every flag" {
	page=$(LC_ALL=C MANWIDTH=80 man --warnings=w rdmascope 2>warnings)
	has "$page" '^ +--slower DURATION$'
	same "$(grep -c '^ *--error-burst N$' <<<"$page")" 1
	has "$page" '^ +OLDEST +Age of the oldest'
	has "$page" '^ +peer refuses access$'
	for command in $(commands); do
		documents "$page" rdmascope "$command"
	done
	page=$(LC_ALL=C MANWIDTH=80 man --warnings=w rdmascope-load 2>>warnings)
	documents "$page" rdmascope-load
	same "$(<warnings)" ''
}

# offers WORD...: what Tab offers at the end of the last word.
offers() {
	# shellcheck disable=SC2016
	bash -c '. "$0/$1"; COMP_WORDS=("$@") COMP_CWORD=$(($# - 1))
		read -r _ _ function _ < <(complete -p "$1"); $function "$1"; echo "${COMPREPLY[*]}"' \
		"$PREFIX/share/bash-completion/completions" "$@"
}

@test "completion offers commands, flags, keywords and paths" {
	same "$(offers rdmascope '')" "$(commands | xargs) --help --version"
	same "$(offers rdmascope t)" 'top trace'
	same "$(offers rdmascope top --batch '')" "$(flags_of rdmascope top | xargs)"
	same "$(offers rdmascope trace --sl)" --slower
	same "$(offers rdmascope top --count '')" ''
	same "$(offers rdmascope run -- ls --j)" ''
	same "$(offers rdmascope-load --con)" '--connect --conns'
	same "$(offers rdmascope-load --fabric '')" 'soft verbs'
	same "$(offers rdmascope-load --op =)" 'null read write mix'
	same "$(offers rdmascope-load --op = r)" read
	same "$(offers rdmascope-load --fault p)" 'p2p: post:'
	mkdir some-folder
	touch other-file some-file
	same "$(offers rdmascope export --textfile o)" other-file
	same "$(offers rdmascope export --sysfs s)" some-folder
}

# compile COMPILER ARGUMENT...: strictly, and against the installed files.
compile() {
	local flags
	read -ra flags < <(pkg-config --cflags --libs rdmascope)
	"$1" -std=c11 -Wall -Wextra -Werror "${@:2}" "${flags[@]}"
}

@test "each installed header compiles alone, and the example with it, under gcc and clang" {
	for compiler in gcc clang; do
		for header in "$PREFIX"/include/rdmascope/*; do
			printf '#include <rdmascope/%s>\nint main(void) { return 0; }\n' "${header##*/}" >alone.c
			compile $compiler alone.c
		done
		compile $compiler "$PREFIX/share/doc/rdmascope/examples/echo.c"
		compile $compiler -DRDMASCOPE_DISABLE "$PREFIX/share/doc/rdmascope/examples/echo.c"
	done
}

# is_traced PROGRAM: top finds it, and run counts its every request.
is_traced() {
	start program.log "$1"
	start top.log "$PREFIX/bin/rdmascope" top --batch --interval 0.2
	await 10 grep -qE '(^| )echo ' top.log
	"$PREFIX/bin/rdmascope" run --textfile m.prom -- "$1" 20
	metric_is 20 m.prom requests_total conn=echo op=write
	metric_is 20 m.prom send_posts_total conn=echo
}

@test "the example is traced as a program" {
	needs_root
	compile gcc -o example "$PREFIX/share/doc/rdmascope/examples/echo.c"
	is_traced ./example
}

@test "the example is traced as a shared library" {
	needs_root
	compile gcc -shared -fPIC -o libecho.so "$PREFIX/share/doc/rdmascope/examples/echo.c"
	# Even main() is the library's.
	gcc -o example "$PWD/libecho.so"
	lacks "$(readelf --notes example)" rdmascope
	is_traced ./example
}

@test "the package is clean under lintian, and depends on shared libraries alone" {
	lintian --fail-on error,warning "$BATS_FILE_TMPDIR"/*.deb
	depends=$(dpkg-deb --field "$BATS_FILE_TMPDIR"/*.deb Depends | sed 's/, /\n/g')
	has "$depends" '^libbpf1 '
	has "$depends" '^libibverbs1 '
	lacks "$depends" 'clang|llvm|gcc|-dev'
	run -1 grep -v ^lib <<<"$depends"
}

@test "the package's files run the demonstration with nothing on PATH" {
	needs_root
	dpkg-deb --extract "$BATS_FILE_TMPDIR"/*.deb root
	env -i PATH="$PWD/nowhere" root/usr/bin/rdmascope run --textfile m.prom
	metric_is 20000 m.prom requests_total role=client
}
