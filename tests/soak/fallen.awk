# usage: awk -f fallen.awk -v may_go=TEXT OLD NEW
# Prints each total of the textfile OLD that is lower in NEW, or is missing from it though its
# labels lack TEXT. Fails if there is any.

/^rdmascope_[a-z_]+_(total|bucket|sum|count)[{ ]/ {
	series = substr($0, 1, length($0) - length($NF) - 1)
	if (FILENAME == ARGV[1])
		old[series] = $NF
	else
		new[series] = $NF
}

END {
	for (series in old) {
		if (series in new ? new[series] + 0 >= old[series] + 0 : index(series, may_go))
			continue
		print series, "was", old[series], "and is", (series in new ? new[series] : "gone")
		fell = 1
	}
	exit fell
}
