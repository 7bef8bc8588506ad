# The rows of the table, from the lines that sample() in measure.bash has written.

function round(value) { return sprintf(value >= 100 ? "%.0f" : "%.3g", value) }

# Leaves the row's values of that column in `values`, in order.
function median(row, column,    i, j, value) {
	for (i = 1; i <= count[row]; i++) {
		value = cell[row, i, column]
		for (j = i; j > 1 && values[j - 1] > value; j--)
			values[j] = values[j - 1]
		values[j] = value
	}
	return (values[int((count[row] + 1) / 2)] + values[int(count[row] / 2) + 1]) / 2
}

function with_range(row, column, unit,    middle, low, high) {
	middle = round(median(row, column))
	low = round(values[1])
	high = round(values[count[row]])
	return middle unit (low == high ? "" : " (" low " to " high ")")
}

function judge(prefix, target, value,    limit, is_met) {
	if (target == "")
		return ""
	if (value < 0)
		return prefix target ": **lost in noise**"
	limit = substr(target, match(target, /[0-9]/)) + 0
	value = round(value) + 0
	is_met = target ~ /^at least/ ? value >= limit : target ~ /^under/ ? value < limit : value <= limit
	return prefix target (is_met ? ": met" : ": **missed**")
}

{
	row = $3 FS $4 FS $5 FS $6 FS $7
	if (!count[row]++)
		order[++rows] = row
	cell[row, count[row], "ours"] = $1
	cell[row, count[row], "theirs"] = $2
	cell[row, count[row], "ratio"] = $1 / $2
}

END {
	for (i = 1; i <= rows; i++) {
		row = order[i]
		split(row, label, "|")
		of_figure = judge("", label[5], median(row, "ours"))
		of_ratio = judge(of_figure ? "; ratio " : "ratio ", label[4], median(row, "ratio"))
		printf "| %s | %s | %s | %s | %s |\n", label[1], with_range(row, "ours", " " label[2]),
			label[3] ? label[3] ": " round(median(row, "theirs")) : "",
			label[3] ? with_range(row, "ratio", "") : "", of_figure of_ratio
	}
}
