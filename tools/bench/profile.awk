# SPDX-License-Identifier: GPL-2.0
#
# usage: awk -v ticks=0|1 -f profile.awk SORTED-KALLSYMS TRACE
#
# Print "address function" for each kernel instruction between the trace's two marks.
# With ticks=1, print only one timer interrupt: the median of those that sampled.

function function_at(address,    low, high, middle) {
	if (address in known)
		return known[address]
	for (low = 1; low < (high = high ? high : symbols);) {
		middle = int((low + high + 1) / 2)
		if (start[middle] <= address)
			low = middle
		else
			high = middle - 1
	}
	is_entry[address] = start[low] == address
	return known[address] = name[low]
}

function end_tick() {
	if (sampled && !scheduled) {
		first[++nr_ticks] = entered
		size[nr_ticks] = lines - entered + 1
	}
	sampled = scheduled = entered = 0
}

function median_tick(    i, j, smaller, equal) {
	for (i = 1; i <= nr_ticks; i++) {
		smaller = equal = 0
		for (j = 1; j <= nr_ticks; j++) {
			smaller += size[j] < size[i]
			equal += size[j] == size[i]
		}
		if (2 * smaller <= nr_ticks && 2 * (smaller + equal) > nr_ticks)
			return i
	}
}

NR == FNR {
	start[++symbols] = $1 ""
	name[symbols] = $3
	next
}

# An instruction that touches a device, or is overtaken by a timer, is logged twice.
/^(cpu_io_recompile|Stopped execution)/ && marks == 1 {
	lines--
}

/^Trace/ {
	split($4, field, "/")
	address = field[2] ""
	current = function_at(address)
	if (is_entry[address] && current ~ /sys_getppid$/ && address != previous)
		marks++
	previous = address
	if (marks != 1)
		next

	line[++lines] = address " " current
	if (current == "asm_sysvec_apic_timer_interrupt" && !entered)
		entered = lines
	else if (current ~ /^(tick|varwatch_tick|perf_swevent_hrtimer)$/)
		sampled = 1
	else if (current == "update_process_times")
		scheduled = 1
	else if (current == "native_irq_return_iret")
		end_tick()
}

END {
	if (marks < 2 || (ticks && !nr_ticks)) {
		print FILENAME ": the trace lacks its marks or its ticks" >"/dev/stderr"
		exit 1
	}
	from = ticks ? first[median_tick()] : 1
	to = ticks ? from + size[median_tick()] - 1 : lines
	for (i = from; i <= to; i++)
		print line[i]
}
