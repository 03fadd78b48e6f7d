# SPDX-License-Identifier: GPL-2.0
#
# The tables, from results.json. A table is {title, head, rows}, and every cell a string.

def absent: "not measured";

def commas: if length > 3 then (.[:-3] | commas) + "," + .[-3:] else . end;

def fixed($places):
	pow(10; $places) as $scale | (fabs * $scale | round) as $units |
	(if . < 0 and $units > 0 then "-" else "" end) + ($units / $scale | floor | tostring | commas) +
	(if $places > 0 then "." + ($units % $scale + $scale | tostring)[1:] else "" end);

# Arithmetic on a missing figure is an error, and that makes the cell absent.
def cell(f): [try f catch absent][0];
def number: cell(fixed(0));
def times: fixed(if . < 10 then 2 else 1 end) + " ×";
def verdict(holds): cell(if holds then "met" else "MISSED" end);

def empty_timer: .timer.traced - .timer.excess;
def cost($name; $count): .sampling[$name][$count | tostring].cost * 1;
def per_variable($name): (cost($name; 4096) - cost($name; 1)) / 4095;

def samplers: [
	["varwatch", "varwatch"],
	["history", "varwatch, with history"],
	["libbpf", "BPF program (libbpf)"],
	["bpftrace", "bpftrace"],
	["thread", "Polling thread"],
	["readv_contiguous", "process_vm_readv, one iovec"],
	["readv_scattered", "process_vm_readv, an iovec each"]
];

def sampling: {
	title: "Instructions for each sweep at 1 kHz, and their ratio to varwatch's",
	head: ["Sampler", "1 variable", "32 variables", "4,096 variables"],
	rows: ([["Empty hrtimer (the floor)"] + [range(3) as $_ | cell(empty_timer | fixed(0))],
		["perf's timer, taking no sample"] + [range(3) as $_ | cell(cost("timer"; 0) | fixed(0))]] +
		[samplers[] as [$name, $label_] | [$label_] + [(1, 32, 4096) as $count |
			cell(cost($name; $count) | fixed(0)) +
			([try (select($name != "varwatch") |
				" (\(cost($name; $count) / cost("varwatch"; $count) | times))")][0] // "") +
			([.sampling[$name][$count | tostring].hz | select(. and . < 990) |
				", at \(fixed(0)) Hz"][0] // "")]])
};

# A row of a table of targets
def at_most($what; figure; show; $limit):
	[$what, cell(figure | show), "at most \($limit | show)", verdict(figure * 1 <= $limit)];
def at_least($what; figure; show; $limit):
	[$what, cell(figure | show), "at least \($limit | show)", verdict(figure * 1 >= $limit)];
def untargeted($what; figure; show): [$what, cell(figure | show), "", ""];
def targets($title; rows): {title: $title, head: ["", "Measured", "Target", ""], rows: [rows]};

# A sampler that falls behind has not met its target, however cheap its sweeps are.
def keeping_up($count):
	.sampling.varwatch[$count | tostring].hz as $hz |
	cost("varwatch"; $count) * (if $hz < 990 then 999 / $hz else 1 end);

def growth(f): (f | .["40960"]) / (f | .["4096"]);

def ratios: targets("Sampling against its targets";
	at_most("1 variable, against the floor"; keeping_up(1) / empty_timer; times; 1.15),
	at_most("32 variables, against the floor"; keeping_up(32) / empty_timer; times; 1.5),
	at_most("4,096 variables, against the polling thread";
		keeping_up(4096) / cost("thread"; 4096); times; 1),
	at_most("4,096 variables, against bpftrace";
		keeping_up(4096) / cost("bpftrace"; 4096); fixed(3) + " ×"; 0.1),
	untargeted("Instructions for each further variable"; per_variable("varwatch"); fixed(1)),
	at_most("The same with history, against without";
		per_variable("history") / per_variable("varwatch"); times; 2),
	untargeted("Instructions to sample an expression of 2 comparisons";
		cost("expression"; 2) - empty_timer; fixed(0)),
	untargeted("And one of 8"; cost("expression"; 8) - empty_timer; fixed(0)),
	at_most("Sweeping 40,960 watches, against 4,096";
		keeping_up(40960) / cost("varwatch"; 4096); times; 11),
	at_most("Adding 40,960 watches, against 4,096"; growth(.growth.add); times; 11),
	at_most("Removing 40,960 watches, against 4,096"; growth(.growth.remove); times; 11),
	untargeted("Instructions to add a watch"; .growth.add["40960"] / 40960; fixed(0)),
	untargeted("Instructions to remove one"; .growth.remove["40960"] / 40960; fixed(0)));

# The probe does not see the way into and out of the interrupt that delays it.
def stretch($threads): .lateness[$threads] * 1 + empty_timer;

def irqs: targets("Longest stretch with interrupts off, in instructions";
	untargeted("No watch: the kernel's own tick"; .interrupt.none; fixed(0)),
	((
		["plain_4096", "4,096 watches"],
		["plain_40960", "40,960 watches"],
		["history_4096", "4,096 watches with history"],
		["pairs_256", "256 watches of two variables"],
		["rates_256", "256 watches of a rate"],
		["intervals_256", "4,096 watches at 256 intervals"]
	) as [$name, $what] | at_most($what; .interrupt[$name]; fixed(0); 15000)),
	(("16", "256") as $threads |
		untargeted("Snapshots of \($threads) threads"; stretch($threads); fixed(0))));

def snapshot: . as $all | def both(f): ("16", "256") as $n | $all.snapshot | cell(map_values(.[$n]) | f); {
	title: "Instructions from the sample that fires",
	head: ["", "16 threads", "256 threads"],
	rows: [
		["To the last kernel stack", both(.kernel.last_stack | fixed(0))],
		["The same, with user stacks", both(.user.last_stack | fixed(0))],
		["Until the monitor has read the record", both(.kernel.delivered | fixed(0))],
		["The same, with user stacks", both(.user.delivered | fixed(0))],
		["Reading the stacks from /proc", both(.proc.last_stack | fixed(0))],
		["That, against the first row (target: at least 5 ×)",
			both(.proc.last_stack / .kernel.last_stack | "\(times), \(verdict(. >= 5))")]
	]
};

def exact: targets("Instructions for each store that does not fire";
	untargeted("Exact mode"; .exact.varwatch; fixed(0)),
	untargeted("gdb's conditional watchpoint"; .exact.gdb; fixed(0)),
	at_least("gdb against exact mode"; .exact.gdb / .exact.varwatch; times; 100));

def added($name): .timeline.switch | .[$name] - .neither;

def timeline: targets("The timeline, beside ftrace";
	untargeted("Instructions for a wake-up and a switch, with neither";
		.timeline.switch.neither; fixed(0)),
	untargeted("Added by ftrace"; added("ftrace"); fixed(0)),
	untargeted("Added by the timeline"; added("others"); fixed(0)),
	untargeted("The same, between threads of targets"; added("targets"); fixed(0)),
	at_most("The timeline against ftrace"; added("others") / added("ftrace"); times; 1 / 3),
	at_most("The same, between threads of targets";
		added("targets") / added("ftrace"); times; 1 / 3),
	untargeted("Switches in 256 KiB of ftrace's ring"; .timeline.reach.ftrace; fixed(0)),
	untargeted("And of the timeline's"; .timeline.reach.varwatch; fixed(0)),
	at_least("The timeline against ftrace"; .timeline.reach | .varwatch / .ftrace; times; 3),
	at_most("Interrupts off while the rings are read"; stretch("timeline"); fixed(0); 15000));

def unused: {
	title: "Built in but unused, in instructions",
	head: ["", "Option off", "Option on", "Difference", "Target", ""],
	rows: [.unused as {$on, $off} | (((
		["fork", "fork", 0.5],
		["exec", "exec", 0.5],
		["exit", "exit and wait", 0.5],
		["thread", "A thread's start and exit", 0.5],
		["fault", "Page fault", 0.5],
		["switch", "Context switch", 0.5],
		["ps", "ps -eL, 10,000 threads", 10]
	) as [$name, $what, $limit] | def percent: ($on[$name] / $off[$name] - 1) * 100;
		[$what, ($off[$name], $on[$name] | number), cell(percent | fixed(2) + "%"),
			"at most \($limit)%", verdict(percent <= $limit)]),
	((
		["idle_interrupts", "Timer interrupts in an idle minute"],
		["idle_switches", "Context switches in an idle minute"]
	) as [$name, $what] |
		[$what, ($off[$name], $on[$name] | number), cell($on[$name] - $off[$name] | fixed(0)),
			"", ""]))]
};

def size: targets("Kernel size, in bytes";
	at_most("Text, CONFIG_VARWATCH alone"; .size.core.text; fixed(0); 24 * 1024),
	at_most("Text, with everything"; .size.all.text; fixed(0); 40 * 1024),
	untargeted("Constants, with everything"; .size.all.constants; fixed(0)),
	at_most("Memory when unused, with everything"; .size.all.variables; fixed(0); 16 * 1024),
	at_most("Memory for a watch"; .memory.watch; fixed(0); 256),
	untargeted("The same, if it is alone on its page"; .memory.watch_on_own_page; fixed(0)),
	untargeted("The same, with 64 samples of history"; .memory.watch_with_history; fixed(0)));

def resolve: .resolve | {
	title: "Resolving a name in 100 MB of debug information, on the host",
	head: ["", "varwatch resolve", "gdb", "Target", ""],
	rows: [(["CPU seconds", "cpu_seconds", 1, 2], ["Peak memory, MiB", "peak_kb", 1024, 0])
		as [$what, $name, $unit, $places] |
		[$what, ((.varwatch, .gdb) | cell(.[$name] / $unit | fixed($places))), "at most gdb's",
			verdict(.varwatch[$name] / .gdb[$name] <= 1)]]
};

def versions: .versions | {
	title: "Measured with",
	head: ["Linux", "gcc", "QEMU", "bpftrace", "gdb", "Host"],
	rows: [[.kernel, .gcc, .qemu, .bpftrace, .gdb, .host]]
};

def tables: {
	sampling: sampling, ratios: ratios, irqs: irqs, snapshot: snapshot, exact: exact,
	timeline: timeline, unused: unused, size: size, resolve: resolve, versions: versions
};

def lines:
	([.head] + .rows) as $rows | [$rows | transpose[] | map(length) | max] as $widths |
	$rows[] | [to_entries[] | (" " * ($widths[.key] - (.value | length)) // "") as $pad |
		if .key == 0 then .value + $pad else $pad + .value end] |
	"  " + join("   ") | sub(" +$"; "");

# Tables with no figure at all are named, and no more.
def text:
	tables[] | "", if [.rows[][1:][] | select(test("^[0-9]"))] == [] then "\(.title): \(absent)"
		else .title, lines end;

def rst:
	".. Written by tools/bench/run --publish.", "",
	".. csv-table:: \(.title)", "   :header-rows: 1", "",
	([.head] + .rows | .[] | "   " + @csv);
