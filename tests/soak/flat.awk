# usage: awk -f flat.awk SAMPLES
# Each line is: seconds, KiB of heap and stacks, KiB of BPF maps and programs, descriptors.
# Fails if a column is higher in the last quarter than in the second. The first is left out: closed
# connections pile up for 5 minutes before any goes.

{
	for (column = 2; column <= NF; column++)
		values[NR, column] = $column
}

# What comes and goes does not raise the lowest value, and a leak does.
function lowest(column, quarter,    row, low) {
	for (row = int(NR * (quarter - 1) / 4) + 1; row <= NR * quarter / 4; row++)
		if (low == "" || values[row, column] < low)
			low = values[row, column]
	return low
}

function judge(what, column, slack,    early, late) {
	early = lowest(column, 2)
	late = lowest(column, 4)
	printf "%-12s %6d in the second quarter, %6d in the last\n", what, early, late
	if (!early || late > early + slack)
		grew = 1
}

END {
	judge("process KiB", 2, 128)
	judge("BPF KiB", 3, 32)
	judge("descriptors", 4, 0)
	exit grew
}
