# usage: awk -f flat.awk SAMPLES
# Each line is: seconds, KiB of heap and stacks, KiB of BPF maps and programs, descriptors.
# Fails if a column is higher in the last quarter than in the second. The first is left out: closed
# connections pile up for 5 minutes before any goes.

{
	for (column = 2; column <= NF; column++)
		values[NR, column] = $column
}

# What comes and goes does not move the median, and a leak does. mawk has no sort.
function median(column, quarter,    row, sorted, n, i) {
	for (row = int(NR * (quarter - 1) / 4) + 1; row <= NR * quarter / 4; row++) {
		for (i = ++n; i > 1 && sorted[i - 1] > values[row, column]; i--)
			sorted[i] = sorted[i - 1]
		sorted[i] = values[row, column]
	}
	return sorted[int((n + 1) / 2)]
}

function judge(what, column, slack,    early, late) {
	early = median(column, 2)
	late = median(column, 4)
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
