# shellcheck shell=bash
# For the suites that plant the faults in $FAULTS in an order that SEED draws.
# shellcheck disable=SC2034,SC2153

# draw WORD...: leaves one of them in $drawn. A subshell would not advance the generator.
draw() { drawn=${*:RANDOM % $# + 1:1}; }

linger() { sleep "0.$((RANDOM % 7 + 3))"; }

# Each fault once, so that no seed leaves one out.
plant_in_random_order() {
	local left=("${FAULTS[@]}") index
	while ((${#left[@]})); do
		index=$((RANDOM % ${#left[@]}))
		echo "$SECONDS s: ${left[index]}" >>"$OUT/faults" # which outlives a guest that hangs
		"${left[index]}"
		left=("${left[@]:0:index}" "${left[@]:index+1}")
		linger
	done
}
