# SPDX-License-Identifier: GPL-2.0
#
# The tables, from results.json. A table is {title, head, rows}, and every cell a string.

import "budgets" as $data;

def budgets: $data::data[0];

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
def measured($name; $load; $count): .sampling[$name][$load][$count | tostring];
def cost($name; $load; $count): measured($name; $load; $count).cost * 1;
def cost($name; $count): cost($name; "plain"; $count);
def further($name; $load): (cost($name; $load; 32) - cost($name; $load; 1)) / 31;

def samplers: [
	["varwatch", "varwatch"],
	["libbpf", "BPF program (libbpf)"],
	["bpftrace", "bpftrace"],
	["thread", "Polling thread"],
	["readv_contiguous", "process_vm_readv, one iovec"],
	["readv_scattered", "process_vm_readv, an iovec each"]
];

def sweep($name; $load; $count):
	cell(cost($name; $load; $count) | fixed(0)) +
	([try (select($name != "varwatch") |
		" (\(cost($name; $load; $count) / cost("varwatch"; $load; $count) | times))")][0] // "") +
	([measured($name; $load; $count).hz | select(. and . < 990) | ", at \(fixed(0)) Hz"][0] // "");

def by_hand: ["varwatch", "varwatch"], ["libbpf", "BPF program"], ["thread", "Polling thread"];

def mix: {
	title: "Instructions for each sweep of a mix of conditions, with the default history",
	head: ["Sampler", "8 conditions", "32 conditions", "256 conditions"],
	rows: [by_hand as [$name, $what] | [$what, ((8, 32, 256) as $n | sweep($name; "mix"; $n))]]
};

def conditions: {
	title: "Instructions for each further condition, with the default history",
	head: ["Condition", by_hand[1], "Target", ""],
	rows: [(
		["threshold", "depth > 150"],
		["stall", "beat unchanged for 1s", 35],
		["diff", "head - tail > 150", 50],
		["against", "used > limit", 50],
		["rate", "drops increased by 20000 within 1s", 50],
		["terms", "depth > 150 && used > 0 || errors > 150", "half"],
		["pointer", "*backlog > 150", "half"]
	) as [$load, $what, $limit] |
		[$what | "``\(.)``"] + [by_hand[0] as $name | cell(further($name; $load) | fixed(0))] +
		if $limit == null then ["", ""]
		elif $limit == "half" then ["at most half of BPF's",
			verdict(further("varwatch"; $load) <= further("libbpf"; $load) / 2)]
		else ["at most \($limit)", verdict(further("varwatch"; $load) <= $limit)] end]
};

def sampling: {
	title: "Instructions for each sweep of thresholds without history",
	head: ["Sampler", "1 variable", "32 variables", "4,096 variables"],
	rows: ([["Empty hrtimer (the floor)"] + [range(3) as $_ | cell(empty_timer | fixed(0))],
		["perf's timer, taking no sample"] + [range(3) as $_ | cell(cost("timer"; 0) | fixed(0))]] +
		[samplers[] as [$name, $what] | [$what, ((1, 32, 4096) as $n | sweep($name; "plain"; $n))]])
};

# A row of a table of targets
def at_most($what; figure; show; $limit):
	[$what, cell(figure | show), "at most \($limit | show)", verdict(figure * 1 <= $limit)];
def at_least($what; figure; show; $limit):
	[$what, cell(figure | show), "at least \($limit | show)", verdict(figure * 1 >= $limit)];
def untargeted($what; figure; show): [$what, cell(figure | show), "", ""];
def targets($title; rows): {title: $title, head: ["", "Measured", "Target", ""], rows: [rows]};

# A sampler that falls behind has not met its target, however cheap its sweeps are.
def keeping_up($load; $count):
	measured("varwatch"; $load; $count) | .cost * (if .hz < 990 then 999 / .hz else 1 end);
def keeping_up($count): keeping_up("plain"; $count);

def growth(f): (f | .["40960"]) / (f | .["4096"]);

def ratios: targets("Sampling against its targets";
	at_most("1 variable, against the floor"; keeping_up(1) / empty_timer; times; 1.1),
	at_most("32 variables, against the floor"; keeping_up(32) / empty_timer; times; 1.38),
	at_most("4,096 variables, against the polling thread";
		keeping_up(4096) / cost("thread"; 4096); times; 0.9),
	at_most("The same, both with the default history";
		keeping_up("threshold"; 4096) / cost("thread"; "threshold"; 4096); times; 1),
	at_most("4,096 variables, against bpftrace";
		keeping_up(4096) / cost("bpftrace"; 4096); fixed(3) + " ×"; 0.1),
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
		["mix_1024", "1,024 watches of the mix"],
		["float_rates_256", "256 rates of floats"],
		["longest_programs_32", "32 expressions of the greatest length"],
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
		["That, for 16 threads (target: at most 200,000)",
			verdict(.snapshot.user["16"].delivered * 1 <= 200000), ""],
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

def size: targets("Size, in bytes";
	(budgets[] as {$key, $what, $budget} |
		at_most($what; getpath($key / "."); fixed(0); $budget)),
	untargeted("Constants, with everything"; .size.all.constants; fixed(0)),
	at_most("Memory for a watch"; .memory.watch; fixed(0); 256),
	untargeted("The same, if it is alone on its page"; .memory.watch_on_own_page; fixed(0)),
	at_most("A 32-bit threshold with the default history";
		.memory.watch_with_history; fixed(0); 640),
	untargeted("A heartbeat with the default history";
		.memory.heartbeat_with_history; fixed(0)));

def options: {
	title: "Kernel text in the files of each option, in bytes",
	head: ["Option", "Text"],
	rows: [.size.option // {} | to_entries[] | ["``CONFIG_VARWATCH_\(.key)``", (.value | number)]]
};

def redis: .redis as $rates | def loss($name): (1 - $rates[$name] / $rates.unwatched) * 100; {
	title: "Requests that redis-server answers in 1,000 million instructions",
	head: ["", "Requests", "Loss", "Target", ""],
	rows: [(
		["unwatched", "Unwatched"],
		["again", "Unwatched again, to show the noise"],
		["varwatch", "32 watches", 0.3],
		["bpftrace", "The same with bpftrace"],
		["before", "32 watches and ``--before 1s``", 2],
		["ftrace", "The same with bpftrace and ftrace"]
	) as [$name, $what, $limit] |
		[$what, ($rates[$name] | number), cell(loss($name) | fixed(2) + "%")] +
		if $limit then ["at most \($limit)%", verdict(loss($name) <= $limit)] else ["", ""] end]
};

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
	mix: mix, conditions: conditions, redis: redis, options: options,
	sampling: sampling, ratios: ratios, irqs: irqs, snapshot: snapshot, exact: exact,
	timeline: timeline, unused: unused, size: size, resolve: resolve, versions: versions
};

def missed: tables[] | .title as $title | .rows[] | select(any(.[1:][]; test("MISSED"))) |
	"\($title): \(.[0])";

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
