# shellcheck shell=bash
# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# Completion for rdmascope and rdmascope-load. It asks the program, and so lists nothing itself.

# _rdmascope_offer COMPGEN_OPTION...: of those, what begins with the caller's $word.
_rdmascope_offer() { mapfile -t COMPREPLY < <(compgen "$@" -- "$word"); }

# _rdmascope_keywords COMMAND... FLAG: a flag that lacks its value is refused with a list of them.
_rdmascope_keywords() {
	"$@" 2>&1 | sed 's/; for example.*//' | grep -oE '[a-z0-9-]+(, [a-z0-9-]+)+$' | tr -d ,
}

# _rdmascope_value METAVARIABLE COMMAND... FLAG
_rdmascope_value() {
	case $1 in
	FILE | PATH) compopt -o filenames 2>/dev/null; _rdmascope_offer -f ;;
	DIR) compopt -o filenames 2>/dev/null; _rdmascope_offer -d ;;
	GLOB) _rdmascope_offer -W "$(command ls /sys/class/infiniband 2>/dev/null)" ;;
	OP | WHAT | *'|'*) _rdmascope_offer -W "$(_rdmascope_keywords "${@:2}")" ;;
	KIND:N)
		compopt -o nospace 2>/dev/null
		_rdmascope_offer -S : -W "$(_rdmascope_keywords "${@:2}")"
		;;
	esac
}

# _rdmascope_flags COMMAND...
_rdmascope_flags() {
	local word=${COMP_WORDS[COMP_CWORD]} flag=${COMP_WORDS[COMP_CWORD - 1]} help meta
	# Bash splits --flag=value into three words.
	if [[ $word == = ]]; then
		word=
	elif [[ $flag == = ]]; then
		flag=${COMP_WORDS[COMP_CWORD - 2]}
	fi
	help=$("$@" --help 2>/dev/null | command grep '^  --')
	meta=$(awk -v flag="$flag" 'index($0, "  " flag " " $2) == 1 { print $2 }' <<<"$help")
	if [[ $meta ]]; then
		_rdmascope_value "$meta" "$@" "$flag"
	else
		_rdmascope_offer -W "$(awk '{ print $1 }' <<<"$help")"
	fi
}

_rdmascope() {
	local program=${1/#\~\//$HOME/} word=${COMP_WORDS[COMP_CWORD]} i
	COMPREPLY=()
	if [[ $program == *rdmascope-load ]]; then
		_rdmascope_flags "$program"
		return
	fi
	if ((COMP_CWORD == 1)); then
		_rdmascope_offer -W "$("$program" --help 2>/dev/null | awk '/^  [a-z]/ { print $1 }')
			--help --version"
		return
	fi
	for ((i = 2; i < COMP_CWORD; i++)); do
		[[ ${COMP_WORDS[i]} == -- ]] || continue
		# The rest is another command's line, which bash-completion can hand over.
		if declare -F _command_offset >/dev/null; then
			_command_offset $((i + 1))
		else
			compopt -o bashdefault -o default 2>/dev/null
		fi
		return
	done
	_rdmascope_flags "$program" "${COMP_WORDS[1]}"
}

complete -F _rdmascope rdmascope rdmascope-load
