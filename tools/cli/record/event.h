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
#ifndef VARWATCH_RECORD_H
#define VARWATCH_RECORD_H

#include "label.h"

#define HOST_BIG_ENDIAN		(__BYTE_ORDER__ == __ORDER_BIG_ENDIAN__)

static inline uint64_t align_up(uint64_t value, uint64_t unit)
{
	return (value + unit - 1) / unit * unit;
}

/* For qsort() */
static inline int compare(uint64_t a, uint64_t b)
{
	return (a > b) - (a < b);
}

/* The recorder's own types. The kernel's are below 0x8000. */
#define RECORD_HOST		0x8001	/* HOST */
#define RECORD_SUMMARY		0x8002	/* SUMMARY */
#define RECORD_MARK		0x8003	/* MARK */

#define SECTION_HOST		0x8001	/* host; "name release machine" and NUL */
#define SECTION_SUMMARY		0x8002	/* summary */
#define SECTION_LABEL		0x8003	/* label_head; name and condition, each with NUL */
#define SECTION_ENUMERATOR	0x8004	/* enumerator_head; name and NUL. After its LABEL. */
#define SECTION_IMAGE		0x8005	/* none; the ELF file of the MAPPING before */
#define SECTION_MARK		0x8006	/* mark */
#define SECTION_TRIMMED		0x8007	/* trimmed */
#define SECTION_DIGEST		0x8008	/* digest, of the MAPPING before */
#define SECTION_RECORDER	0x8009	/* recorder */
#define SECTION_OWNER		0x800a	/* owner */

/* These structs grow as the kernel's do: at the end, from these sizes. */
#define HOST_SIZE_VER0		0
#define SUMMARY_SIZE_VER0	56
#define LABEL_SIZE_VER0		8
#define ENUMERATOR_SIZE_VER0	8
#define MARK_SIZE_VER0		8
#define TRIMMED_SIZE_VER0	8
#define DIGEST_SIZE_VER0	48
#define RECORDER_SIZE_VER0	8

/* The recording that starts here is to end with a summary or MARK_CONTINUED. */
#define HOST_WILL_CLOSE		(1U << 0)

struct host {
	uint32_t flags;
	uint32_t reserved;
};

struct summary {
	struct varwatch_counts counts;
	uint64_t lost;		/* records */
	uint64_t left_out;	/* records that the capture had no room for */
	uint64_t lost_triggers;	/* those of counts.triggers that were not delivered */
	uint64_t unprinted;	/* events that the output did not take */
};

/* The user of a process that --name found, if it is not the recorder's own */
struct owner {
	uint32_t uid;
	uint32_t reserved;
};

struct label_head {
	uint32_t id;
	int32_t tid;
	uint32_t element_size;
	uint32_t reserved;
};

struct enumerator_head {
	int64_t value;
};

enum mark_kind {
	MARK_FULL = 1,		/* records are left out from here on */
	MARK_CONTINUED,		/* the recording goes on in another file */
	MARK_NOT_CLOSED,	/* never saved: the reader makes it where the end is missing */
};

struct mark {
	uint32_t kind;
	uint32_t reserved;
};

/* What trim_record() took out, beside the omissions that varwatch_system counts */
struct trimmed {
	uint32_t hits;
	uint32_t samples;	/* of the hits that remain */
};

/**
 * struct digest - stands in for the build ID of a file that has none
 * @start: the first address that @loaded covers
 * @size: how many bytes it covers; 0 if the recorder could not read the file
 * @loaded: a hash of the code, and of the constants after it
 * @globals: of the global functions in the symbol table, or 0 if it has none
 * @locals: likewise, of the local ones
 * @lines: of the line table, or 0 if there is none
 */
struct digest {
	uint64_t start;
	uint64_t size;
	uint64_t loaded;
	uint64_t globals;
	uint64_t locals;
	uint64_t lines;
};

/* A process of this command, whose threads are no part of the incident */
struct recorder {
	int32_t pid;
	uint32_t reserved;
};

#define MAX_RECORDERS	64

static inline size_t sample_stride(const struct varwatch_hit *hit)
{
	return hit->sample_size ?: VARWATCH_SAMPLE_SIZE_VER0;
}

struct hit {
	struct varwatch_attr attr;
	struct varwatch_hit head;
	struct output_watch label;
	struct varwatch_sample *history;
	size_t nr_history;
	const struct task *writer;	/* the task of head.writer_tid, or NULL */
};

/* An architecture's registers, in the order of its struct pt_regs */
struct arch {
	uint16_t machine;
	uint8_t word_size;
	uint8_t nr_words;
	uint8_t nr_numbered;	/* the first are called @prefix and a number */
	char prefix;
	const char *names;	/* of the rest, for nth_name() */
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
	bool guessed;
};

struct stack {
	struct frame *frames;		/* innermost first */
	size_t nr;
	const char *cut;		/* why it ends early, or NULL if it does not */
};

struct wait {
	const char *function;	/* a part of its name */
	const char *object;
	bool contended;		/* another thread has it */
};

/* What a task that was runnable or blocked was waiting for */
enum delay {
	DELAY_REAL,
	DELAY_OURS,	/* nothing but varwatch */
	DELAY_UNKNOWN,	/* a CPU on which no rival was seen, so probably varwatch too */
};

struct task {
	struct varwatch_task head;
	char comm[VARWATCH_COMM_LEN + 1];
	struct registers *kernel_regs;
	struct registers *user_regs;
	struct stack kernel;
	struct stack user;
	const struct wait *wait;	/* what its user stack says that it waits for, or NULL */
	bool own;			/* it is a part of varwatch */
	enum delay delay;
	const struct task *rival;	/* that kept it from its CPU, or NULL */
	const struct hit *store;	/* in exact mode, the hit that names it, or NULL */
	uint64_t memory_start;		/* the copy of the user stack */
	const uint8_t *memory;
	size_t memory_size;
	unsigned int memory_cut;	/* VARWATCH_CUT_* */
};

static inline bool wants_cpu(const struct task *task)
{
	return task->head.state == VARWATCH_TASK_RUNNING ||
	       task->head.state == VARWATCH_TASK_RUNNABLE;
}

/* Tasks that are in the same state at the same place */
struct group {
	const struct task **tasks;
	size_t nr;
};

struct kernel_symbol {
	uint64_t address;
	const char *name;
	const char *detail;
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
	struct output_watch *labels;
	struct output_enumerator *enumerators;
	struct task *tasks;
	struct mapping *mappings;	/* by pid and address */
	struct kernel_symbol *symbols;
	struct group *groups;		/* the most telling first */
	size_t nr_hits, nr_labels, nr_enumerators, nr_tasks, nr_mappings, nr_symbols, nr_groups;

	void **allocations;
	size_t nr_allocations;
};

struct section {
	unsigned int type;
	const uint8_t *body;
	size_t body_size;
	const uint8_t *tail;
	size_t tail_size;
};

struct section_walk {
	const uint8_t *record;
	size_t size;
	size_t offset;
	bool big_endian;
};

/* record.c */
/* Returns 1 for a section, 0 at the end, or -1 for one that does not fit. */
int next_section(struct section_walk *walk, struct section *section);
/* Returns false if the record is malformed. Call event_free() in either case. */
bool event_decode(struct event *event, const void *record, size_t size, bool big_endian);
void event_free(struct event *event);
/* Zeroed memory that lasts as long as the event */
void *event_alloc(struct event *event, size_t count, size_t size);
bool event_has_snapshot(const struct event *event);
struct mapping *find_mapping(const struct event *event, int32_t pid, uint64_t address);
/* A frame that has only its address, module and offset */
struct frame bare_frame(const struct mapping *mapping, uint64_t address);
void push_frame(struct stack *stack, const struct frame *frame);

/* arch.c */
#define REGISTER_NAME_SIZE	16
void registers_init(struct registers *regs, const struct varwatch_regs *head);
/* Returns false if the record lacks that register. */
bool register_value(const struct registers *regs, unsigned int index, uint64_t *value);
const char *register_name(char buf[REGISTER_NAME_SIZE], const struct arch *arch,
			  unsigned int index);

/* syscalls.c. NULL if it is not known; @arch may be NULL too. */
const char *syscall_name(const struct arch *arch, int32_t number);

/* effect.c. Sets each task's @own, @delay and @rival. */
void find_own_effect(struct event *event);

/* group.c */
void group_tasks(struct event *event);

#endif /* VARWATCH_RECORD_H */
