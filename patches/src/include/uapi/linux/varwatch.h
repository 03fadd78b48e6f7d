/* SPDX-License-Identifier: GPL-2.0 WITH Linux-syscall-note */
/*
 * varwatch: watch a program's variables, threads and stacks from the kernel.
 * Documentation/dev-tools/varwatch.rst describes the interface.
 *
 * Every struct has one layout for 32-bit and 64-bit callers, and grows only at
 * its end. Each travels with its size, and whoever receives one treats it as
 * copy_struct_from_user() does: any size from its first, the _SIZE_VER0 below,
 * is valid, and the fields that it lacks are zero. A field left at zero asks for
 * the default.
 */
#ifndef _UAPI_LINUX_VARWATCH_H
#define _UAPI_LINUX_VARWATCH_H

#include <linux/types.h>

/* Repeated from <linux/prctl.h>, which most toolchains ship unpatched. */
#ifndef PR_SET_VARWATCH
#define PR_SET_VARWATCH 0x56574154
#endif

#define VARWATCH_ABI_VERSION	1

/*
 * prctl(PR_SET_VARWATCH, operation, arg, size, session)
 *
 * @size is the size of the struct that @arg points to, or 0 if @arg is a
 * number. @session is a descriptor from VARWATCH_OPEN, which is never 0; 0
 * stands for the calling process, whose reports go to /proc/varwatch only.
 */
#define VARWATCH_VERSION	0	/* returns VARWATCH_ABI_VERSION */
#define VARWATCH_FEATURES	1	/* returns VARWATCH_HAS_* */
#define VARWATCH_OPEN		2	/* struct varwatch_session_attr; returns a descriptor */
#define VARWATCH_ADD		3	/* struct varwatch_attr; returns an id > 0 */
#define VARWATCH_REMOVE		4	/* id */
#define VARWATCH_REMOVE_ALL	5	/* returns once every trigger is queued or lost */
#define VARWATCH_STATUS		6	/* struct varwatch_status */
#define VARWATCH_TOTALS		7	/* struct varwatch_totals */
#define VARWATCH_SNAPSHOT	8	/* pid; returns once the record is queued */
#define VARWATCH_FOLLOW		9	/* struct varwatch_follow */
#define VARWATCH_RELEASE	10	/* tid of a held thread, or 0 for all */
#define VARWATCH_STACK_INFO	11	/* struct varwatch_stack, with @tid set */
#define VARWATCH_STACK_LIMIT	12	/* struct varwatch_stack_limit */
#define VARWATCH_TIMELINE	13	/* struct varwatch_timeline */
#define VARWATCH_TIMELINE_READ	14	/* struct varwatch_timeline_read */
#define VARWATCH_DISCOVER	15	/* struct varwatch_discover */
#define VARWATCH_PERSIST	16	/* struct varwatch_persist */

#define VARWATCH_HAS_THREADS	(1U << 0)
#define VARWATCH_HAS_EXACT	(1U << 1)
#define VARWATCH_HAS_STACK	(1U << 2)
#define VARWATCH_HAS_CAUSES	(1U << 3)
#define VARWATCH_HAS_TIMELINE	(1U << 4)
#define VARWATCH_HAS_PROGRAMS	(1U << 5)
#define VARWATCH_HAS_PROCESSES	(1U << 6)
#define VARWATCH_HAS_CRASHES	(1U << 7)
#define VARWATCH_HAS_PERSIST	(1U << 8)

#define VARWATCH_ATTR_SIZE_VER0		120
#define VARWATCH_SESSION_ATTR_SIZE_VER0	16
#define VARWATCH_SAMPLE_SIZE_VER0	16
#define VARWATCH_STATUS_SIZE_VER0	88
#define VARWATCH_TOTALS_SIZE_VER0	56
#define VARWATCH_FOLLOW_SIZE_VER0	16
#define VARWATCH_STACK_LIMIT_SIZE_VER0	16
#define VARWATCH_RECORD_SIZE_VER0	40
#define VARWATCH_SYSTEM_SIZE_VER0	40
#define VARWATCH_HIT_SIZE_VER0		40
#define VARWATCH_TASK_SIZE_VER0		48
#define VARWATCH_REGS_SIZE_VER0		24
#define VARWATCH_MEMORY_SIZE_VER0	8
#define VARWATCH_MAPPING_SIZE_VER0	56
#define VARWATCH_SYMBOL_SIZE_VER0	8
#define VARWATCH_STATE_SIZE_VER0	8
#define VARWATCH_THREAD_SIZE_VER0	40
#define VARWATCH_STACK_SIZE_VER0	96
#define VARWATCH_LOST_SIZE_VER0		8
#define VARWATCH_WAIT_SIZE_VER0		144
#define VARWATCH_TIMELINE_SIZE_VER0	16
#define VARWATCH_TIMELINE_READ_SIZE_VER0	24
#define VARWATCH_CPU_TIMELINE_SIZE_VER0	32
#define VARWATCH_EVENT_SIZE_VER0	32
#define VARWATCH_SITE_SIZE_VER0		64
#define VARWATCH_INSN_SIZE_VER0		16
#define VARWATCH_VALUE_SIZE_VER0	24
#define VARWATCH_DISCOVER_SIZE_VER0	88
#define VARWATCH_PERSIST_SIZE_VER0	32
#define VARWATCH_PROCESS_SIZE_VER0	16
#define VARWATCH_CRASH_SIZE_VER0	48

#define VARWATCH_NAME_LEN	32	/* with the NUL */
#define VARWATCH_COMM_LEN	16
#define VARWATCH_BUILD_ID_LEN	20
#define VARWATCH_MAX_HISTORY	4096
#define VARWATCH_MAX_POINTERS	8	/* on the way to one variable */
#define VARWATCH_MAX_TIME_NS	(86400 * 1000000000ULL)	/* any interval or duration */

/* Types. A variable is aligned to its own size. */
#define VARWATCH_U8		1
#define VARWATCH_S8		2
#define VARWATCH_U16		3
#define VARWATCH_S16		4
#define VARWATCH_U32		5
#define VARWATCH_S32		6
#define VARWATCH_U64		7
#define VARWATCH_S64		8
#define VARWATCH_F32		9
#define VARWATCH_F64		10

/* Conditions */
#define VARWATCH_GT		1
#define VARWATCH_GE		2
#define VARWATCH_LT		3
#define VARWATCH_LE		4
#define VARWATCH_EQ		5
#define VARWATCH_NE		6
#define VARWATCH_INSIDE		7	/* threshold <= value && value <= upper */
#define VARWATCH_OUTSIDE	8	/* value < threshold || value > upper */
#define VARWATCH_CHANGED	9	/* the bits differ from the sample before */
#define VARWATCH_UNCHANGED	10	/* the same bits for duration_ns */
#define VARWATCH_INCREASED	11	/* by threshold or more within duration_ns */
#define VARWATCH_DECREASED	12
#define VARWATCH_PROGRAM	13	/* the last of varwatch_attr.insns gives other than 0 */

/*
 * Instructions. "a" and "b" are the results of earlier ones. VARWATCH_GT to _NE
 * compare a with b, and VARWATCH_CHANGED to _DECREASED test a, with arg for the
 * time and a VARWATCH_I_CONST b for the amount. They give 1 or 0.
 */
#define VARWATCH_I_CONST	16	/* arg */
#define VARWATCH_I_ADDRESS	17	/* arg, which must be an address in the target */
#define VARWATCH_I_VARIABLE	18	/* what is at the address arg */
#define VARWATCH_I_LOAD		19	/* what is at a + arg, unless a is 0 */
#define VARWATCH_I_BYTES	20	/* copies size bytes from there; gives how many it could */
#define VARWATCH_I_INDEX	21	/* a + b * arg, unless a is 0 */
#define VARWATCH_I_BOUND	22	/* a, if 0 <= a < arg */
#define VARWATCH_I_ADD		23
#define VARWATCH_I_SUB		24
#define VARWATCH_I_MUL		25
#define VARWATCH_I_DIV		26
#define VARWATCH_I_MOD		27
#define VARWATCH_I_SHL		28
#define VARWATCH_I_SHR		29
#define VARWATCH_I_AND		30
#define VARWATCH_I_OR		31
#define VARWATCH_I_XOR		32
#define VARWATCH_I_MIN		33
#define VARWATCH_I_MAX		34
#define VARWATCH_I_BOTH		35	/* a && b */
#define VARWATCH_I_EITHER	36	/* a || b */
#define VARWATCH_I_FOR		37	/* whether a has been other than 0 for arg ns */

/* The most that one list of instructions can have */
#define VARWATCH_MAX_INSNS	64
#define VARWATCH_MAX_READS	24	/* _VARIABLE, _LOAD and _BYTES */
#define VARWATCH_MAX_VALUES	32	/* those, and others that are reported */
#define VARWATCH_MAX_TIMERS	8	/* _FOR, and VARWATCH_CHANGED to _DECREASED */
#define VARWATCH_MAX_RATES	2
#define VARWATCH_MAX_BYTES	512

/* varwatch_insn.flags */
#define VARWATCH_INSN_REPORT	(1U << 0)	/* a trigger has its result, as that of each read */

/**
 * struct varwatch_insn - an instruction
 * @op: VARWATCH_I_*, or a condition other than VARWATCH_INSIDE and _OUTSIDE
 * @type: of the result, and that in which it is computed
 * @bit_offset: as in struct varwatch_attr; the result is then that bit-field
 * @bit_width: likewise
 * @a: index of an earlier instruction
 * @b: likewise
 * @flags: VARWATCH_INSN_*
 * @size: for VARWATCH_I_BYTES
 * @arg: as @op says
 *
 * What @op does not use must be 0.
 */
struct varwatch_insn {
	__u8 op;
	__u8 type;
	__u8 bit_offset;
	__u8 bit_width;
	__u8 a;
	__u8 b;
	__u8 flags;
	__u8 size;
	__s64 arg;
};

/* varwatch_attr.flags */
#define VARWATCH_F_REPEAT	(1U << 0)	/* fire after every hold-off while true */
#define VARWATCH_F_NO_HOLDOFF	(1U << 1)
#define VARWATCH_F_ONESHOT	(1U << 2)	/* end after the first trigger */
#define VARWATCH_F_LOG		(1U << 3)	/* also to the kernel log; privileged */
#define VARWATCH_F_STOP_TRACE	(1U << 4)	/* stop the ftrace buffer; privileged */
#define VARWATCH_F_EXACT	(1U << 5)	/* test after each store; CAP_PERFMON */
#define VARWATCH_F_DIFF		(1U << 6)	/* the value is *addr - *addr2 */
#define VARWATCH_F_AGAINST	(1U << 7)	/* compare with *addr2, not threshold */

/**
 * struct varwatch_attr - a watch
 * @name: shown in reports; NUL-terminated
 * @addr: address of the variable in the target, or of the first pointer to it
 * @threshold: a value (see below)
 * @interval_ns: time between samples; default 1 ms, and raised to the floor
 * @holdoff_ns: least time between triggers; default 1 s
 * @flags: VARWATCH_F_*
 * @pid: the target process; 0 for the caller
 * @type: VARWATCH_U8 to VARWATCH_F64
 * @op: VARWATCH_GT to VARWATCH_PROGRAM
 * @bit_offset: of a bit-field, from the least significant bit of @type
 * @bit_width: of a bit-field; 0 for the whole variable
 * @type2: as @type, for @addr2. With VARWATCH_F_DIFF it is as wide as @type.
 *	Floating-point types go only with themselves.
 * @bit_offset2: as @bit_offset, for @addr2
 * @bit_width2: as @bit_width, for @addr2
 * @signal: sent to the target after each trigger's snapshot
 * @history: samples that a trigger carries, the one that fired included
 * @tid: a thread of the target: the watch ends when it exits
 * @addr2: the second variable of VARWATCH_F_DIFF or VARWATCH_F_AGAINST
 * @upper: upper bound of a range
 * @mask: if not 0, the value (an integer, or the difference of two) is ANDed with it
 * @duration_ns: how long a comparison or range test must hold before it counts;
 *	the time of VARWATCH_UNCHANGED; the window of a rate
 * @anchor: if not 0, the watch ends when this address is unmapped. Give one in
 *	the library that the variable belongs to.
 * @anchor2: a second such address, for a second library
 * @nr_pointers: how many pointers lead from @addr to the variable
 * @nr_pointers2: likewise, from @addr2
 * @pointer_size: 4 or 8 bytes; default that of the caller's own pointers
 * @reserved: 0
 * @offsets: each is added to one pointer, which gives the address of the next
 *	pointer or of the variable. The pointers are followed at every sample.
 * @offsets2: likewise, for @addr2
 * @insns: for VARWATCH_PROGRAM, the address of an array of struct varwatch_insn.
 *	Of the fields above that describe variables and their test, only @type is set.
 * @show: likewise, for any watch: instructions that are run when it fires
 * @nr_insns: in @insns
 * @nr_show: in @show
 * @value_insn: the one of @insns whose result, of @type, is the watch's value
 * @reserved2: 0
 * @insn_size: of an element of those arrays; default VARWATCH_INSN_SIZE_VER0
 *
 * Throughout this file a value takes 64 bits: an integer is extended as its
 * type's sign demands, and a float or double is its IEEE 754 bits, zero-extended.
 */
struct varwatch_attr {
	char name[VARWATCH_NAME_LEN];
	__aligned_u64 addr;
	__s64 threshold;
	__aligned_u64 interval_ns;
	__aligned_u64 holdoff_ns;
	__u32 flags;
	__s32 pid;
	__u8 type;
	__u8 op;
	__u8 bit_offset;
	__u8 bit_width;
	__u8 type2;
	__u8 bit_offset2;
	__u8 bit_width2;
	__u8 signal;
	__u32 history;
	__s32 tid;
	__aligned_u64 addr2;
	__s64 upper;
	__aligned_u64 mask;
	__aligned_u64 duration_ns;
	__aligned_u64 anchor;
	__aligned_u64 anchor2;
	__u8 nr_pointers;
	__u8 nr_pointers2;
	__u8 pointer_size;
	__u8 reserved[5];
	__s64 offsets[VARWATCH_MAX_POINTERS];
	__s64 offsets2[VARWATCH_MAX_POINTERS];
	__aligned_u64 insns;
	__aligned_u64 show;
	__u8 nr_insns;
	__u8 nr_show;
	__u8 value_insn;
	__u8 reserved2;
	__u32 insn_size;
};

/* varwatch_session_attr.flags */
#define VARWATCH_S_NONBLOCK		(1U << 0)
#define VARWATCH_S_SPARE_ISOLATED	(1U << 1)	/* never interrupt an isolated CPU */
#define VARWATCH_S_NO_USER_STACKS	(1U << 2)	/* nor mappings */
#define VARWATCH_S_CAUSES		(1U << 3)	/* add WAIT and OUTER_STACK sections */

#define VARWATCH_MIN_BUFFER	(1U << 14)
#define VARWATCH_MAX_BUFFER	(1U << 26)
#define VARWATCH_MAX_USER_STACK	(1U << 20)

/**
 * struct varwatch_session_attr - a session
 * @flags: VARWATCH_S_*
 * @buffer_bytes: room for unread records, rounded up to a power of two; default
 *	1 MiB. No record is larger than half of it.
 * @user_stack_bytes: how much of each user stack to copy; default 16 KiB
 * @reserved: 0
 */
struct varwatch_session_attr {
	__u32 flags;
	__u32 buffer_bytes;
	__u32 user_stack_bytes;
	__u32 reserved;
};

/**
 * struct varwatch_counts - what a watch has done
 * @samples: samples taken, the unreadable included; in exact mode, stores seen
 * @unreadable: samples that found no memory, or no consistent pair of values
 * @overruns: samples that were due and not taken; in exact mode, throttlings
 * @triggers: times fired
 * @suppressed: edges that came during a hold-off
 *
 * This is a part of two other structs, and not one that travels by itself. A new
 * count goes at the end of those.
 */
struct varwatch_counts {
	__aligned_u64 samples;
	__aligned_u64 unreadable;
	__aligned_u64 overruns;
	__aligned_u64 triggers;
	__aligned_u64 suppressed;
};

struct varwatch_sample {
	__aligned_u64 time_ns;		/* CLOCK_MONOTONIC, as all times here */
	__aligned_u64 value;
};

/* varwatch_status.flags */
#define VARWATCH_STATUS_READABLE	(1U << 0)	/* else @value is the last one seen */

/**
 * struct varwatch_status - one watch, now
 * @id: in: the watch
 * @flags: VARWATCH_STATUS_*
 * @history: in: address of an array of struct varwatch_sample, or 0
 * @nr_history: in: its length; out: samples stored, the newest ones, oldest first
 * @sample_size: in: of an element of @history; default VARWATCH_SAMPLE_SIZE_VER0
 * @value: of the left side of the condition
 * @interval_ns: as requested
 * @effective_ns: mean time between samples, after floors and the CPU budget
 * @counts: since the watch was added
 */
struct varwatch_status {
	__u32 id;
	__u32 flags;
	__aligned_u64 history;
	__u32 nr_history;
	__u32 sample_size;
	__aligned_u64 value;
	__aligned_u64 interval_ns;
	__aligned_u64 effective_ns;
	struct varwatch_counts counts;
};

/**
 * struct varwatch_totals - a session, now
 * @counts: summed over its watches, past and present
 * @lost: records dropped
 * @watches: live watches
 * @lost_triggers: those of @counts.triggers that will never be read as a HIT
 */
struct varwatch_totals {
	struct varwatch_counts counts;
	__aligned_u64 lost;
	__aligned_u64 watches;
	__aligned_u64 lost_triggers;
};

/* varwatch_follow.flags */
#define VARWATCH_FOLLOW_THREADS		(1U << 0)	/* THREAD_START and THREAD_EXIT records */
#define VARWATCH_FOLLOW_HOLD		(1U << 1)	/* new threads wait; needs _THREADS */
#define VARWATCH_FOLLOW_CHILDREN	(1U << 2)	/* also processes forked from now on */
#define VARWATCH_FOLLOW_STACKS		(1U << 3)	/* a STACK record as each thread exits */
#define VARWATCH_FOLLOW_CRASHES		(1U << 4)	/* a CRASH record */
#define VARWATCH_FOLLOW_PROCESSES	(1U << 5)	/* PROCESS records, of its children too */
/* With _PROCESSES, the process waits for VARWATCH_RELEASE at these events: */
#define VARWATCH_FOLLOW_HOLD_FORK	(1U << 6)
#define VARWATCH_FOLLOW_HOLD_EXEC	(1U << 7)
#define VARWATCH_FOLLOW_HOLD_LOADED	(1U << 8)	/* once; otherwise it is not reported */

/**
 * struct varwatch_follow - a subscription to a process, which lasts through exec
 * @pid: the process; 0 for the caller
 * @flags: VARWATCH_FOLLOW_*; they replace the earlier ones, and 0 unsubscribes
 * @hold_ns: longest time that a thread is held; default 10 s
 */
struct varwatch_follow {
	__s32 pid;
	__u32 flags;
	__aligned_u64 hold_ns;
};

#define VARWATCH_DISCOVER_NAMES	4

/**
 * struct varwatch_discover - subscribe to processes as they call exec or take a name
 * @flags: VARWATCH_FOLLOW_CRASHES, _PROCESSES, _HOLD_FORK and _HOLD_EXEC; needs _PROCESSES
 * @reserved: 0
 * @hold_ns: longest time that a process is held; default 10 s
 * @cgroup: 0, or the address of a path as /proc/PID/cgroup gives it for cgroup v2. Only
 *	processes in that cgroup, or below it, match. It need not exist yet.
 * @names: if any is not empty, only processes match whose own name or whose program's file
 *	name is among them, in its first 15 bytes. A '*' at the end stands for any rest.
 *
 * A process that matches, and that the caller could ptrace, is reported and held. This can
 * be asked for once, and lasts as long as the session.
 */
struct varwatch_discover {
	__u32 flags;
	__u32 reserved;
	__aligned_u64 hold_ns;
	__aligned_u64 cgroup;
	char names[VARWATCH_DISCOVER_NAMES][VARWATCH_COMM_LEN];
};

/**
 * struct varwatch_persist - keep a short copy of each trigger and crash in pstore
 * @cipher_key: the copies are encrypted with this
 * @tag_key: and authenticated with this
 *
 * This needs CAP_SYS_ADMIN, and fails with ENODEV unless ramoops has a zone for messages.
 */
struct varwatch_persist {
	__aligned_u64 cipher_key[2];
	__aligned_u64 tag_key[2];
};

#define VARWATCH_SEALED_MAGIC	0x5357567f

/**
 * struct varwatch_sealed - the head of such a copy, among pstore's messages
 * @magic: VARWATCH_SEALED_MAGIC
 * @size: of the record that follows. Its Nth __u64 is XORed with the SipHash-2-4, under
 *	the cipher key, of @nonce and N as two little-endian __u64. After it comes a
 *	__u64 with the SipHash-2-4, under the tag key, of this head and those bytes.
 * @nonce: random
 * @omitted_hits: that did not fit
 * @omitted_samples: of the other hits
 *
 * The tail of each WATCH in it is the comparison, as in /proc/varwatch, and NUL.
 */
struct varwatch_sealed {
	__u32 magic;
	__u32 size;
	__aligned_u64 nonce;
	__u32 omitted_hits;
	__u32 omitted_samples;
};

/* varwatch_stack_limit.flags */
#define VARWATCH_LIMIT_TRAP	(1U << 0)	/* send SIGTRAP to the thread too */

/**
 * struct varwatch_stack_limit - a limit for each thread of a process
 * @pid: the process; 0 for the caller
 * @flags: VARWATCH_LIMIT_*
 * @bytes: reached when usage is equal or more; 0 lifts the limit
 */
struct varwatch_stack_limit {
	__s32 pid;
	__u32 flags;
	__aligned_u64 bytes;
};

#define VARWATCH_MAX_BEFORE_NS	(60 * 1000000000ULL)

/**
 * struct varwatch_timeline - add to each snapshot of a process what came before it
 * @pid: the process; 0 for the caller. This lasts until it exits or calls exec.
 * @flags: 0
 * @before_ns: how far back from the event; 0 ends it
 */
struct varwatch_timeline {
	__s32 pid;
	__u32 flags;
	__aligned_u64 before_ns;
};

/**
 * struct varwatch_timeline_read - get the timeline alone, up to now
 * @pid: a process for which the session has asked for it
 * @size: of the memory at @record
 * @since_ns: from when
 * @record: address at which a TIMELINE record is stored
 */
struct varwatch_timeline_read {
	__s32 pid;
	__u32 size;
	__aligned_u64 since_ns;
	__aligned_u64 record;
};

/*
 * Records
 *
 * read() on a session returns whole records. A record is a struct
 * varwatch_record and then sections, each a struct varwatch_section, a struct
 * that its type names, and for some types a tail. Records and sections start at
 * multiples of 8 bytes. Skip the types that you do not know.
 */
#define VARWATCH_RECORD_TRIGGER		1	/* (WATCH HIT VALUE...)..., then as SNAPSHOT */
#define VARWATCH_RECORD_SNAPSHOT	2	/* SYSTEM TASK... MAPPING... AUXV SYMBOL... */
#define VARWATCH_RECORD_WATCH_STATE	3	/* STATE */
#define VARWATCH_RECORD_THREAD_START	4	/* THREAD USER_REGS, and the PC's MAPPING */
#define VARWATCH_RECORD_THREAD_EXIT	5	/* THREAD */
#define VARWATCH_RECORD_STACK		6	/* STACK */
#define VARWATCH_RECORD_STACK_LIMIT	7	/* STACK, then as SNAPSHOT */
#define VARWATCH_RECORD_LOST		8	/* LOST */
#define VARWATCH_RECORD_TIMELINE	9	/* MAPPING... SITE... TIMELINE... NAME... */
#define VARWATCH_RECORD_PROCESS		10	/* PROCESS */
#define VARWATCH_RECORD_CRASH		11	/* CRASH, then as TRIGGER; see varwatch_crash */

/**
 * struct varwatch_record - the head of a record
 * @size: of the whole record, a multiple of 8
 * @type: VARWATCH_RECORD_*
 * @head_size: offset of the first section
 * @pid: the target. All ids are those of the session's pid namespace.
 * @reserved: 0
 * @seq: counts the session's records from 1, the dropped ones too. A LOST
 *	record has the number of the first record that it stands for.
 * @time_ns: when the event happened
 * @wall_ns: the same moment on CLOCK_REALTIME
 */
struct varwatch_record {
	__u32 size;
	__u16 type;
	__u16 head_size;
	__s32 pid;
	__u32 reserved;
	__aligned_u64 seq;
	__aligned_u64 time_ns;
	__aligned_u64 wall_ns;
};

/* Sections, with their struct and tail */
#define VARWATCH_SECTION_SYSTEM		1	/* varwatch_system */
#define VARWATCH_SECTION_WATCH		2	/* varwatch_attr, of the HIT that follows */
#define VARWATCH_SECTION_HIT		3	/* varwatch_hit; varwatch_sample[] */
#define VARWATCH_SECTION_TASK		4	/* varwatch_task; then its stacks, regs, WAIT */
#define VARWATCH_SECTION_KERNEL_STACK	5	/* none; __u64[], innermost frame first */
#define VARWATCH_SECTION_KERNEL_REGS	6	/* varwatch_regs; __u64[] */
#define VARWATCH_SECTION_USER_REGS	7	/* varwatch_regs; __u64[] */
#define VARWATCH_SECTION_USER_STACK	8	/* varwatch_memory; the bytes */
#define VARWATCH_SECTION_MAPPING	9	/* varwatch_mapping; path and NUL */
#define VARWATCH_SECTION_AUXV		10	/* none; the target's /proc/PID/auxv */
#define VARWATCH_SECTION_SYMBOL		11	/* varwatch_symbol; "name+0x1/0x2" and NUL */
#define VARWATCH_SECTION_STATE		12	/* varwatch_state */
#define VARWATCH_SECTION_THREAD		13	/* varwatch_thread */
#define VARWATCH_SECTION_STACK		14	/* varwatch_stack */
#define VARWATCH_SECTION_LOST		15	/* varwatch_lost */
#define VARWATCH_SECTION_WAIT		16	/* varwatch_wait; any path and NUL */
#define VARWATCH_SECTION_OUTER_STACK	17	/* varwatch_memory; the bytes */
#define VARWATCH_SECTION_TIMELINE	18	/* varwatch_cpu_timeline; varwatch_event[] */
#define VARWATCH_SECTION_NAME		19	/* varwatch_task, of a task in the events */
#define VARWATCH_SECTION_SITE		20	/* varwatch_site; the stack's bytes */
#define VARWATCH_SECTION_SITE_REGS	21	/* as USER_REGS, of the SITE before */
#define VARWATCH_SECTION_VALUE		22	/* varwatch_value; any bytes that were copied */
#define VARWATCH_SECTION_PROCESS	23	/* varwatch_process */
#define VARWATCH_SECTION_CRASH		24	/* varwatch_crash */

/**
 * struct varwatch_section - the head of a section
 * @size: of head, struct and tail, without the padding to a multiple of 8
 * @type: VARWATCH_SECTION_*
 * @struct_size: of the struct, after which the tail starts
 */
struct varwatch_section {
	__u32 size;
	__u16 type;
	__u16 struct_size;
};

/* varwatch_system.flags */
#define VARWATCH_SYSTEM_ALL_TASKS	(1U << 0)	/* else only the target's threads */
#define VARWATCH_SYSTEM_HIDDEN_ADDRS	(1U << 1)	/* kernel frames are mere SYMBOL keys */
#define VARWATCH_SYSTEM_PERSISTED	(1U << 2)	/* a short copy; see varwatch_sealed */

/**
 * struct varwatch_system - the machine at a snapshot
 * @load: the load averages, in hundredths
 * @running: tasks running or runnable, listed or not
 * @blocked: tasks in uninterruptible sleep, listed or not
 * @cpus: CPUs online
 * @omitted_tasks: tasks that did not fit into the record
 * @omitted_details: stacks, mappings and symbols that did not fit or were locked
 * @flags: VARWATCH_SYSTEM_*
 * @page_size: in bytes
 */
struct varwatch_system {
	__u32 load[3];
	__u32 running;
	__u32 blocked;
	__u32 cpus;
	__u32 omitted_tasks;
	__u32 omitted_details;
	__u32 flags;
	__u32 page_size;
};

/* varwatch_hit.source: in exact mode, what showed the value */
#define VARWATCH_SOURCE_STORE	0	/* an instruction of @writer_tid */
#define VARWATCH_SOURCE_KERNEL	1	/* the kernel stored it for @writer_tid; see @syscall */
#define VARWATCH_SOURCE_UNSEEN	2	/* it changed unseen; any @writer_tid came afterwards */
#define VARWATCH_SOURCE_SAMPLE	3	/* a sample, while throttled or after a hold-off */

/* varwatch_hit.flags, for VARWATCH_PROGRAM and in a CRASH record */
#define VARWATCH_HIT_NO_VALUE	(1U << 0)	/* @value is unreadable, and the last one seen */
#define VARWATCH_HIT_STALLED	(1U << 1)	/* @since_ns is that of a VARWATCH_UNCHANGED */

/**
 * struct varwatch_hit - a watch that fired; the tail is its history, oldest first
 * @id: the watch
 * @writer_tid: in exact mode, the thread that made the store
 * @time_ns: of the sample
 * @value: of the left side
 * @other: of the right side, with VARWATCH_F_AGAINST
 * @old_value: in exact mode and for VARWATCH_CHANGED, the value before
 * @addr: where the variable was, if pointers lead to it; otherwise 0
 * @addr2: likewise, the second variable
 * @number: counts the watch's triggers from 1
 * @sample_size: of each element of the tail; 0 means VARWATCH_SAMPLE_SIZE_VER0
 * @source: VARWATCH_SOURCE_*
 * @syscall: with VARWATCH_SOURCE_KERNEL, the system call's number, or -1 if the
 *	thread was in none
 * @since_ns: with a duration, the time since which the comparison has held or the
 *	value has been the same; otherwise 0
 * @flags: VARWATCH_HIT_*
 * @reserved: 0
 */
struct varwatch_hit {
	__u32 id;
	__s32 writer_tid;
	__aligned_u64 time_ns;
	__aligned_u64 value;
	__aligned_u64 other;
	__aligned_u64 old_value;
	__aligned_u64 addr;
	__aligned_u64 addr2;
	__aligned_u64 number;
	__u16 sample_size;
	__u16 source;
	__s32 syscall;
	__aligned_u64 since_ns;
	__u32 flags;
	__u32 reserved;
};

/* varwatch_value.flags */
#define VARWATCH_VALUE_READABLE	(1U << 0)
#define VARWATCH_VALUE_SHOWN	(1U << 1)	/* from varwatch_attr.show, and not .insns */
#define VARWATCH_VALUE_LATE	(1U << 2)	/* read just after the trigger */

/**
 * struct varwatch_value - the result of an instruction, at the HIT before
 * @value: 0 unless it is readable
 * @addr: for a read, where
 * @insn: the index of the instruction
 * @type: of @value
 * @flags: VARWATCH_VALUE_*
 * @size: how many bytes at @addr are known, from the tail or else from @value
 * @reserved: 0
 */
struct varwatch_value {
	__aligned_u64 value;
	__aligned_u64 addr;
	__u8 insn;
	__u8 type;
	__u8 flags;
	__u8 size;
	__u32 reserved;
};

#define VARWATCH_TASK_RUNNING	1	/* on a CPU */
#define VARWATCH_TASK_RUNNABLE	2	/* waiting for one */
#define VARWATCH_TASK_BLOCKED	3	/* in a sleep that counts as load, or for a spinlock */
#define VARWATCH_TASK_SLEEPING	4
#define VARWATCH_TASK_STOPPED	5	/* by a signal or a tracer, or frozen */
#define VARWATCH_TASK_EXITED	6	/* only in a timeline */

/* varwatch_task.flags */
#define VARWATCH_TASK_TARGET	(1U << 0)	/* a thread of the target */
#define VARWATCH_TASK_KTHREAD	(1U << 1)
#define VARWATCH_TASK_IN_USER	(1U << 2)	/* running in user mode: no kernel stack */
#define VARWATCH_TASK_SPARED	(1U << 3)	/* running, and not interrupted: no stacks */
#define VARWATCH_TASK_MOVED	(1U << 4)	/* ran while its user stack was copied */
#define VARWATCH_TASK_ORIGIN	(1U << 5)	/* made the store, went too deep, or crashed */
#define VARWATCH_TASK_CPU_FREE	(1U << 6)	/* runnable, on a CPU that is idle but for us */
#define VARWATCH_TASK_VARWATCH	(1U << 7)	/* one of varwatch's kernel threads */

/**
 * struct varwatch_task - a task at a snapshot
 * @time_ns: when it was looked at
 * @pid: its process
 * @tid: its own id
 * @cpu: where it runs, waits, or last ran
 * @flags: VARWATCH_TASK_TARGET and so on
 * @state: VARWATCH_TASK_RUNNING and so on
 * @policy: SCHED_*
 * @rt_priority: for SCHED_FIFO and SCHED_RR
 * @nice: for the other policies
 * @reserved: 0
 * @comm: its name, NUL-padded; the task chose it, so escape it
 *
 * In a NAME section, @state is VARWATCH_TASK_EXITED or 0, and @time_ns is 0. A task that
 * was renamed has one more for each earlier name, with the time at which it gave that up.
 */
struct varwatch_task {
	__aligned_u64 time_ns;
	__s32 pid;
	__s32 tid;
	__u32 cpu;
	__u32 flags;
	__u8 state;
	__u8 policy;
	__u8 rt_priority;
	__s8 nice;
	__u32 reserved;
	char comm[VARWATCH_COMM_LEN];
};

/* varwatch_wait.flags */
#define VARWATCH_WAIT_IO	(1U << 0)	/* for block I/O */
#define VARWATCH_WAIT_MEMORY	(1U << 1)	/* reclaims memory, or waits for lack of it */
#define VARWATCH_WAIT_THROTTLED	(1U << 2)	/* its cgroup has used up its CPU quota */
#define VARWATCH_WAIT_FROZEN	(1U << 3)
#define VARWATCH_WAIT_FAULT	(1U << 4)	/* sleeps in the kernel, and in no system call */
#define VARWATCH_WAIT_WORDS	(1U << 5)	/* @words is valid */

#define VARWATCH_WAIT_NR_WORDS	12
#define VARWATCH_WAIT_OWN_WORD	4	/* the index of the word at args[0] */

/**
 * struct varwatch_wait - the facts from which to tell what a task waits for
 * @since_ns: when it last left a CPU; the task's own time if it is on one, and 0
 *	if it has been moved to another CPU since
 * @start_ns: when it was created
 * @runtime_ns: the CPU time that it has used
 * @tls: its thread pointer
 * @fault_addr: with VARWATCH_WAIT_FAULT, the missing page that its registers lead
 *	to, or 0 if there is none or they are ambiguous. The tail names the page's file.
 * @args: the first arguments of @syscall
 * @syscall: the number of the system call that it is in, or -1
 * @flags: VARWATCH_WAIT_*
 * @own_tid: its id in its own pid namespace, which is what it stores in a lock
 * @sleeps: how often it has given up the CPU
 * @tracer: the process that has stopped it with ptrace, or 0
 * @reserved: 0
 * @words: the memory around the address in @args[0], such as a futex or the
 *	descriptors of poll(). What is not in memory reads as 0.
 *
 * @tls, @args and @syscall come only with user registers, and @fault_addr and
 * @words only with a user stack.
 */
struct varwatch_wait {
	__aligned_u64 since_ns;
	__aligned_u64 start_ns;
	__aligned_u64 runtime_ns;
	__aligned_u64 tls;
	__aligned_u64 fault_addr;
	__aligned_u64 args[4];
	__s32 syscall;
	__u32 flags;
	__s32 own_tid;
	__u32 sleeps;
	__s32 tracer;
	__u32 reserved;
	__u32 words[VARWATCH_WAIT_NR_WORDS];
};

/* varwatch_regs.flags */
#define VARWATCH_REGS_COMPAT	(1U << 0)	/* a 32-bit task on a 64-bit kernel */

/**
 * struct varwatch_regs - registers
 * @pc: program counter
 * @sp: stack pointer
 * @machine: the kernel's EM_* number, also for a 32-bit task
 * @flags: VARWATCH_REGS_*
 * @reserved: 0
 *
 * The tail holds the leading words of @machine's struct pt_regs, each widened
 * to 64 bits: 21 for EM_X86_64, 17 for EM_386, 34 for EM_AARCH64, 18 for
 * EM_ARM, 39 for EM_PPC and EM_PPC64, 32 for EM_RISCV, and otherwise none.
 *
 * EM_AARCH64 has one more: the bits of a user address that pointer authentication
 * takes, or 0. 32-bit EM_MIPS has 35: $0 to $31, lo, hi and the PC, with 0 for
 * those that the kernel has not saved, as in a system call.
 */
struct varwatch_regs {
	__aligned_u64 pc;
	__aligned_u64 sp;
	__u16 machine;
	__u16 flags;
	__u32 reserved;
};

/* varwatch_memory.cut: why the copy has no more bytes; 0 if that is not known */
#define VARWATCH_CUT_NONE	1	/* the stack ends there */
#define VARWATCH_CUT_SIZE	2	/* user_stack_bytes */
#define VARWATCH_CUT_ROOM	3	/* the record is full */
#define VARWATCH_CUT_SWAP	4	/* the next page is in swap */
#define VARWATCH_CUT_LOCKED	5	/* the address space stayed locked */
#define VARWATCH_CUT_SIGNAL	6	/* a signal stack ends there */

/**
 * struct varwatch_memory - a part of a user stack; the tail may be empty
 * @addr: of the first byte
 * @cut: VARWATCH_CUT_*
 * @reserved: 0
 *
 * A USER_STACK is the live end. If that is a signal stack, an OUTER_STACK has the
 * frames that the signal interrupted. If it was cut for its size, an OUTER_STACK has
 * the outermost frames, so that one large frame does not hide its callers.
 */
struct varwatch_memory {
	__aligned_u64 addr;
	__u32 cut;
	__u32 reserved;
};

/**
 * struct varwatch_mapping - an executable mapping of a task with a user stack
 * @start: first address
 * @end: past the last
 * @offset: in the file
 * @pid: the process
 * @build_id_len: 0 if the file has none, or its first page was not in memory
 * @build_id: the GNU build ID
 * @reserved: 0
 * @inode: of the file, as in /proc/PID/maps
 * @file_size: its length in bytes
 *
 * The path is as /proc/PID/maps gives it to whoever opened the session: "[vdso]",
 * or "" for anonymous memory. A file outside the opener's chroot is "[unreachable]".
 * Code that a program has copied to anonymous memory in the same place, to get huge
 * pages, is given as the part of the file that it stands for.
 */
struct varwatch_mapping {
	__aligned_u64 start;
	__aligned_u64 end;
	__aligned_u64 offset;
	__s32 pid;
	__u32 build_id_len;
	__u8 build_id[VARWATCH_BUILD_ID_LEN];
	__u32 reserved;
	__aligned_u64 inode;
	__aligned_u64 file_size;
};

struct varwatch_symbol {
	__aligned_u64 addr;		/* as in KERNEL_STACK */
};

#define VARWATCH_STATE_BLIND		1	/* unreadable for over a second */
#define VARWATCH_STATE_READABLE		2	/* again */
#define VARWATCH_STATE_ENDED		3
#define VARWATCH_STATE_THROTTLED	4	/* exact mode goes on by sampling for a while */

#define VARWATCH_END_EXIT		1
#define VARWATCH_END_EXEC		2	/* a subscription goes on */
#define VARWATCH_END_REVOKED		3	/* the watcher lost the right */
#define VARWATCH_END_ONESHOT		4
#define VARWATCH_END_THREAD_EXIT	5
#define VARWATCH_END_NO_BREAKPOINT	6	/* none was left for a new thread */
#define VARWATCH_END_UNMAPPED		7	/* its anchor was */

/**
 * struct varwatch_state - news of a watch
 * @id: the watch, or 0 for all that the session has on the record's process
 * @state: VARWATCH_STATE_*
 * @reason: VARWATCH_END_*, for VARWATCH_STATE_ENDED
 */
struct varwatch_state {
	__u32 id;
	__u16 state;
	__u16 reason;
};

/* varwatch_thread.flags */
#define VARWATCH_THREAD_EXISTING	(1U << 0)	/* older than the subscription */
#define VARWATCH_THREAD_EXEC		(1U << 1)	/* starts a new program */
#define VARWATCH_THREAD_HELD		(1U << 2)	/* waits for VARWATCH_RELEASE */

/**
 * struct varwatch_thread - a thread that starts or exits
 * @tid: its id
 * @flags: VARWATCH_THREAD_*
 * @wait_status: at exit, as waitpid() encodes it
 * @old_tid: at exec, the id that the thread had before
 * @tls: at start, its thread pointer; 0 if it has none yet
 * @comm: its name, NUL-padded
 */
struct varwatch_thread {
	__s32 tid;
	__u32 flags;
	__s32 wait_status;
	__s32 old_tid;
	__aligned_u64 tls;
	char comm[VARWATCH_COMM_LEN];
};

/* varwatch_process.event */
#define VARWATCH_PROCESS_FORK	1	/* it is new, and has not run yet */
#define VARWATCH_PROCESS_EXEC	2	/* its new program has not run yet */
#define VARWATCH_PROCESS_LOADED	3	/* its loader has made the relocations read-only */
#define VARWATCH_PROCESS_NAMED	4	/* it has taken a name that VARWATCH_DISCOVER matches */
#define VARWATCH_PROCESS_EXIT	5

/* varwatch_process.flags */
#define VARWATCH_PROCESS_HELD		(1U << 0)	/* @tid waits for VARWATCH_RELEASE */
#define VARWATCH_PROCESS_VFORK		(1U << 1)	/* has its parent's memory; never held */
#define VARWATCH_PROCESS_DISCOVERED	(1U << 2)	/* by VARWATCH_DISCOVER */

/**
 * struct varwatch_process - a step in the life of the record's process
 * @event: VARWATCH_PROCESS_FORK and so on
 * @flags: VARWATCH_PROCESS_HELD and so on
 * @tid: the thread that takes the step
 * @parent: at a fork, the process that has made it
 * @wait_status: at exit, as waitpid() encodes it
 */
struct varwatch_process {
	__u16 event;
	__u16 flags;
	__s32 tid;
	__s32 parent;
	__s32 wait_status;
};

/* varwatch_crash.flags */
#define VARWATCH_CRASH_FAULT	(1U << 0)	/* @fault_addr is valid */
#define VARWATCH_CRASH_HANDLED	(1U << 1)	/* the fault went to a handler, which gave up */
#define VARWATCH_CRASH_KILLED	(1U << 2)	/* at once: no snapshot follows, and @tid is 0 */
#define VARWATCH_CRASH_OOM	(1U << 3)	/* by the OOM killer */

/**
 * struct varwatch_crash - the death of a process by SIGKILL, or by a signal that dumps core
 * @fault_addr: the address at which it had a fault
 * @tid: the thread that got the signal
 * @signal: that it dies of
 * @fault_signal: of the fault; not @signal if, say, a handler has called abort()
 * @code: si_code, of the fault if there was one
 * @sender: the process that sent the signal, where that is known
 * @flags: VARWATCH_CRASH_*
 * @reserved: 0
 * @omitted_watches: those that did not fit into the record
 * @comm: the name of the process, NUL-padded
 *
 * A WATCH and a HIT follow for every watch that the session has on the process. They are no
 * triggers: each gives the value now, and in @number how often the watch has fired.
 */
struct varwatch_crash {
	__aligned_u64 fault_addr;
	__s32 tid;
	__u16 signal;
	__u16 fault_signal;
	__s32 code;
	__s32 sender;
	__u16 flags;
	__u16 reserved;
	__u32 omitted_watches;
	char comm[VARWATCH_COMM_LEN];
};

/* varwatch_stack.flags */
#define VARWATCH_STACK_UPPER_BOUND	(1U << 0)	/* not fresh: the peak may be less */
#define VARWATCH_STACK_SIGNAL		(1U << 1)	/* now on its signal stack */
#define VARWATCH_STACK_FOREIGN		(1U << 2)	/* now on another, as a coroutine's */
#define VARWATCH_STACK_EXITED		(1U << 3)
#define VARWATCH_STACK_MAIN		(1U << 4)	/* grows, up to RLIMIT_STACK */

/**
 * struct varwatch_stack - a thread's stack; sizes are bytes below @top
 * @tid: the thread; as input, 0 is the caller
 * @pid: its process
 * @flags: VARWATCH_STACK_*
 * @reserved: 0
 * @start: of the memory that holds the stack, which may be several mappings
 * @end: of that memory
 * @top: the thread's first stack pointer
 * @size_bytes: how deep it can go
 * @current_bytes: how deep it is; 0 while it is on another stack
 * @peak_bytes: how deep it has been
 * @resident_bytes: in memory, in whole pages
 * @limit_bytes: in a STACK_LIMIT record, the limit
 * @comm: its name, NUL-padded
 * @tls_bytes: above @top: what the C library took out of the stack for the thread's own data
 */
struct varwatch_stack {
	__s32 tid;
	__s32 pid;
	__u32 flags;
	__u32 reserved;
	__aligned_u64 start;
	__aligned_u64 end;
	__aligned_u64 top;
	__aligned_u64 size_bytes;
	__aligned_u64 current_bytes;
	__aligned_u64 peak_bytes;
	__aligned_u64 resident_bytes;
	__aligned_u64 limit_bytes;
	char comm[VARWATCH_COMM_LEN];
	__aligned_u64 tls_bytes;
};

/* In place of an id: a task that the reader may not see, or whose name is lost */
#define VARWATCH_ANOTHER_TASK	(-1)

/* varwatch_event.type */
#define VARWATCH_EVENT_SWITCH	1	/* @tid left the CPU to @other */
#define VARWATCH_EVENT_WAKE	2	/* @tid was woken, while @other had this CPU */
#define VARWATCH_EVENT_MOVE	3	/* @tid, a target's, left the queue of CPU @other */
#define VARWATCH_EVENT_TICK	4	/* @tid was running, with @value for its user PC */
#define VARWATCH_EVENT_INTERRUPT 5	/* they have taken @value ns; the latest was @other */

/* varwatch_event.flags. Only a target's threads have _FAULT and _MEMORY at a switch. */
#define VARWATCH_EVENT_STATE	0x07	/* SWITCH: VARWATCH_TASK_*, in which it left */
#define VARWATCH_EVENT_HARD	0x01	/* WAKE, INTERRUPT: in a hard interrupt */
#define VARWATCH_EVENT_SOFT	0x02	/* WAKE, INTERRUPT: in a softirq */
#define VARWATCH_EVENT_NEW	0x04	/* WAKE: it has just been created */
#define VARWATCH_EVENT_IO	0x08	/* SWITCH: to wait for block I/O */
#define VARWATCH_EVENT_THROTTLED 0x10	/* SWITCH, WAKE: a target's cgroup has no CPU quota left */
#define VARWATCH_EVENT_FAULT	0x20	/* SWITCH, TICK: in the kernel, and in no system call */
#define VARWATCH_EVENT_MEMORY	0x40	/* SWITCH, TICK: as VARWATCH_WAIT_MEMORY */
#define VARWATCH_EVENT_KERNEL	0x80	/* TICK: in the kernel */

/* In varwatch_event.other, in place of an interrupt's number */
#define VARWATCH_TIMER_INTERRUPT 0xffffff

/**
 * struct varwatch_event - something that happened on a CPU
 * @time_ns: when
 * @value: as @type says
 * @tid: a task; 0 for the idle task
 * @other: as @type says
 * @type: VARWATCH_EVENT_SWITCH and so on
 * @flags: VARWATCH_EVENT_STATE and so on
 * @priority: at a switch, that of @other with any that it has inherited: 0 for
 *	SCHED_DEADLINE, 100 - rt_priority, or 121 + nice
 * @reserved: 0
 */
struct varwatch_event {
	__aligned_u64 time_ns;
	__aligned_u64 value;
	__s32 tid;
	__s32 other;
	__u8 type;
	__u8 flags;
	__u8 priority;
	__u8 reserved[5];
};

/**
 * struct varwatch_cpu_timeline - the events of one CPU; the tail has them, oldest first
 * @start_ns: none is missing from here on. It is later than was asked for if the CPU's
 *	ring or the record was too small.
 * @end_ns: when they were read
 * @cpu: the CPU
 * @tid: the task that had it then
 * @nr_events: in the tail
 * @event_size: of each
 */
struct varwatch_cpu_timeline {
	__aligned_u64 start_ns;
	__aligned_u64 end_ns;
	__u32 cpu;
	__s32 tid;
	__u32 nr_events;
	__u32 event_size;
};

/**
 * struct varwatch_site - a place at which a thread of the target waited, woke another or ran
 * @since_ns: it was there from this time at the latest
 * @time_ns: until this one
 * @stack_addr: of the first byte of the tail, which is the live end of its stack
 * @args: the first arguments of @syscall
 * @tid: the thread
 * @syscall: the number of the system call that it was in, or -1
 */
struct varwatch_site {
	__aligned_u64 since_ns;
	__aligned_u64 time_ns;
	__aligned_u64 stack_addr;
	__aligned_u64 args[4];
	__s32 tid;
	__s32 syscall;
};

struct varwatch_lost {
	__aligned_u64 records;		/* dropped at this place in the stream */
	__aligned_u64 triggers;		/* the HITs that they held */
};

#endif /* _UAPI_LINUX_VARWATCH_H */
