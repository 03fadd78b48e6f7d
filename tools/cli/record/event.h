/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Records, and the events that they decode to.
 *
 *   kernel record -> annotate -> capture file -> decode -> unwind -> format
 *                        `------------------------^
 *
 * The recorder adds to each record what only it knows, so that every record
 * stands alone: a reader keeps no state, and damage costs only what it touches.
 */
#ifndef VARWATCH_RECORD_EVENT_H
#define VARWATCH_RECORD_EVENT_H

#include "base/arch.h"
#include "base/code.h"
#include "section.h"

/**
 * struct watch_label - what the kernel does not know about a watch
 * @id: from VARWATCH_ADD
 * @tid: the thread that owns a thread-local variable, else 0
 * @name: in full; the kernel keeps only 31 bytes
 * @condition: as the user wrote it
 * @enumerators: names for values, or NULL
 * @nr_enumerators: how many
 * @pid: the target, or 0 for whichever process a record is about
 * @element_size: for a difference of pointers, the bytes in an element; else 0 or 1
 * @fields: how to present its operands and what it shows. Instructions among them are ignored.
 * @nr_fields: how many
 */
struct watch_label {
	uint32_t id;
	int32_t tid;
	const char *name;
	const char *condition;
	const struct enumerator *enumerators;
	size_t nr_enumerators;
	int32_t pid;
	uint32_t element_size;
	const struct item *fields;
	size_t nr_fields;
};

/* The result of an instruction */
struct value {
	struct varwatch_value head;
	const uint8_t *bytes;	/* that it has copied */
	size_t size;
	bool big_endian;
};

struct hit {
	struct varwatch_attr attr;
	struct varwatch_hit head;
	struct watch_label label;
	struct varwatch_sample *history;
	size_t nr_history;
	size_t nr_later;		/* samples from after it, which follow in @history */
	const struct value *values;
	size_t nr_values;
	const struct task *writer;	/* the task of head.writer_tid, or NULL */
};

struct registers {
	const struct arch *arch;	/* the task's; NULL if unknown */
	uint64_t pc;
	uint64_t sp;
	const uint64_t *words;		/* the kernel's */
	size_t nr_words;
	const uint8_t *compat;		/* from the task's index to the kernel's */
};

struct mapping {
	struct varwatch_mapping head;
	const char *path;
	const uint8_t *image;
	size_t image_size;
	bool has_digest;
	struct digest digest;
	struct binary *binary;		/* once a frame has needed it, if it was found */
	uint64_t bias;			/* from its addresses to the process's */
	const char *problem;		/* why its frames have no names, or may have wrong ones */
	bool unverified;		/* @binary has the right name, and no more is known */
};

/**
 * struct frame - a call, or the place where a task was
 * @address: as found on the stack
 * @offset: in the module's file; for a kernel frame, in the function
 * @symbol: the function, or NULL
 * @detail: of a kernel frame, what follows the function: "+0x1/0x2 [module]"
 * @module: path of the mapping, or NULL
 * @file: of the source, or NULL
 * @line: in @file
 * @inlined: into the frame that follows, which has the same address
 * @tail_call: it left the stack by jumping to its callee; the debug information has it
 * @guessed: found without unwind tables, or by way of a frame that was
 */
struct frame {
	uint64_t address;
	uint64_t offset;
	const char *symbol;
	const char *detail;
	const char *module;
	const char *file;
	unsigned int line;
	bool inlined;
	bool tail_call;
	bool guessed;
};

struct stack {
	struct frame *frames;		/* innermost first */
	size_t nr;
	const char *cut;		/* why it ends early, or NULL if it does not */
};

/* What a task that was runnable or blocked was waiting for */
enum delay {
	DELAY_REAL,
	DELAY_OURS,	/* nothing but varwatch */
	DELAY_UNKNOWN,	/* a CPU on which no rival was seen, so probably varwatch too */
};

/* A part of a user stack, as it was copied */
struct memory {
	uint64_t start;
	const uint8_t *bytes;
	size_t size;
	unsigned int cut;	/* VARWATCH_CUT_* */
};

struct task {
	struct varwatch_task head;
	char comm[VARWATCH_COMM_LEN + 1];
	struct registers *kernel_regs;
	struct registers *user_regs;
	struct stack kernel;
	struct stack user;
	size_t nr_handler_frames;	/* atop @user, of a handler that gave up after a fault */
	struct varwatch_wait facts;	/* about its wait; all zeros if the record has none */
	struct peer peer;
	const char *object;		/* the name that goes with @facts or @peer, or NULL */
	struct wait *wait;		/* what those mean, or NULL if it does not wait */
	unsigned int prominence;	/* 0, or more the nearer it is to the first cause */
	bool own;			/* it is a part of varwatch */
	enum delay delay;
	const struct task *rival;	/* that kept it from its CPU, or NULL */
	const struct hit *store;	/* in exact mode, the hit that names it, or NULL */
	struct memory inner;		/* the live end of the user stack */
	struct memory outer;
};

static inline bool wants_cpu(const struct task *task)
{
	return task->head.state == VARWATCH_TASK_RUNNING ||
	       task->head.state == VARWATCH_TASK_RUNNABLE;
}

static inline const struct arch *task_arch(const struct task *task)
{
	return task->user_regs ? task->user_regs->arch : NULL;
}

struct kernel_symbol {
	uint64_t address;
	const char *name;
	const char *detail;
};

struct jit_name {
	struct jit_symbol head;
	const char *name;
};

struct cpu_events {
	struct varwatch_cpu_timeline head;
	struct varwatch_event *events;
	size_t nr;
};

struct site {
	struct varwatch_site head;
	struct task task;		/* as it was there */
};

/* A record in the host's byte order. It points into the record's bytes. */
struct event {
	struct varwatch_record head;
	bool big_endian;		/* the recorder, and so the stack copies */
	struct varwatch_system system;
	struct varwatch_state state;
	struct varwatch_thread thread;	/* also tasks[0] */
	struct varwatch_stack stack;
	char stack_comm[VARWATCH_COMM_LEN + 1];
	struct varwatch_crash crash;	/* its @hits are all the watches, and no triggers */
	struct varwatch_lost lost;
	struct summary summary;
	bool has_lost_triggers;		/* @lost or @summary was recorded with that count */
	struct host host;
	const char *host_name;
	struct mark mark;
	struct trimmed trimmed;
	bool is_trimmed;
	int32_t recorders[MAX_RECORDERS];
	size_t nr_recorders;
	const uint8_t *auxv;
	size_t auxv_size;

	struct hit *hits;
	struct watch_label *labels;
	struct enumerator *enumerators;
	struct item *next_field;	/* room for each section of these two types */
	struct value *next_value;
	struct task *tasks;
	struct mapping *mappings;	/* by pid and address */
	struct kernel_symbol *symbols;
	struct jit_name *jit_names;	/* by pid and address */
	size_t nr_hits, nr_labels, nr_enumerators, nr_tasks, nr_mappings, nr_symbols, nr_jit_names;

	/* With --before and --after */
	struct cpu_events *cpus;
	struct varwatch_task *names;
	struct site *sites;
	size_t nr_cpus, nr_names, nr_sites;
	size_t nr_extended;		/* hits whose later samples have been looked for */

	/* From the analysis */
	struct timeline *timeline;
	struct group *groups;		/* the most telling first */
	struct cause *causes;		/* the best first */
	size_t nr_groups, nr_causes;
	struct onset *onset;

	void **allocations;
	size_t nr_allocations;
};

/* decode.c */
/* Returns false if the record is malformed. Call event_free() in either case. */
bool event_decode(struct event *event, const void *record, size_t size, bool big_endian);
void event_free(struct event *event);
bool event_has_snapshot(const struct event *event);
struct mapping *find_mapping(const struct event *event, int32_t pid, uint64_t address);
/* A frame that has only its address, module and offset */
struct frame bare_frame(const struct mapping *mapping, uint64_t address);
/* The name that a perf map gave to @address, or NULL */
const char *jit_name(const struct event *event, int32_t pid, uint64_t address);
void push_frame(struct stack *stack, const struct frame *frame);

/* memory.c. Zeroed memory that lasts as long as the event */
void *event_alloc(struct event *event, size_t count, size_t size);
char *event_strdup(struct event *event, const char *text);

/* timeline.c. It accepts, and passes over, a section that is not one of its own. */
bool decode_timeline_section(struct event *event, const struct section *section);

/* registers.c */
#define REGISTER_NAME_SIZE	16
bool decode_registers(struct event *event, const struct section *section, struct registers **to);
/* Returns false if the record lacks that register. */
bool register_value(const struct registers *regs, unsigned int index, uint64_t *value);
const char *register_name(char buf[REGISTER_NAME_SIZE], const struct arch *arch,
			  unsigned int index);
/* Steps *@at, at first 0, through a task's PC, registers and stack. False at the end. */
bool next_task_word(const struct event *event, const struct task *task, size_t *at,
		    uint64_t *word);

#endif
