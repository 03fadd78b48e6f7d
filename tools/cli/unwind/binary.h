/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Binaries, their symbols and their unwind tables.
 *
 * Each binary has a libdw session of its own, at the addresses it was linked
 * for. So it is opened once, however many processes map it and wherever they do,
 * and the walk from frame to frame, which crosses binaries, is ours.
 */
#ifndef VARWATCH_UNWIND_BINARY_H
#define VARWATCH_UNWIND_BINARY_H

#include "program/dwarf_search.h"
#include "unwind.h"

struct binary {
	/* What the record says, which is the key in the cache */
	char *path;
	uint8_t build_id[VARWATCH_BUILD_ID_LEN];
	size_t build_id_len;
	unsigned int machine;
	uint32_t image_crc;
	bool has_digest;
	struct digest digest;
	bool any_path;			/* it was recognised by its contents, so @path is no key */

	uint64_t last_use;		/* the event that last needed it */
	struct binary_files files;
	char *problem;
	Elf *elf;			/* NULL if it was not found */
	bool dropped_hidden;
	uint64_t first_code;		/* debug information below this is for dropped code */
	char *missing_dwo;		/* says that a frame needed such a file, or NULL */
	void *places;			/* addresses that have been named */
	void *calls;			/* return addresses whose calls have been looked up */
	struct variable *variables;	/* by address, once one has been asked for */
	size_t nr_variables;
	bool has_variables;
	struct step *step;		/* in progress, for libdw's callbacks */
};

struct binaries {
	struct file_search search;
	void *tree;
	struct binary **all;
	size_t nr_binaries;
	size_t nr_open;
	size_t nr_places;
	uint64_t nr_events;
};

/* dwarf_binary.c */
/* Sets the mapping's @binary and @bias, or else its @problem; returns its @binary. */
struct binary *load_binary(struct binaries *binaries, const struct event *event,
			   struct mapping *mapping, unsigned int machine);
/* Before each event: keeps the cache in bounds, which ends the life of earlier frames. */
void trim_binaries(struct binaries *binaries);
bool find_segment(const struct binary *binary, unsigned int type, GElf_Phdr *segment);
/* The bytes that the file has for @address, or NULL */
const uint8_t *binary_bytes(const struct binary *binary, uint64_t address, size_t size);

/* dwarf_dropped.c */
/* Its debug information, or NULL. Call it before libdw is asked for lines or .debug_frame. */
Dwarf *binary_dwarf(struct binary *binary, Dwarf_Addr *bias);
/* As dwarf_haspc(), but for code that the linker has kept */
bool has_live_code_at(const struct binary *binary, Dwarf_Die *die, uint64_t address);

/* dwarf_symbol.c */
/* Pushes @frame with the names of @address in @mapping: once, and once per inlined call. */
void push_named_frames(struct binaries *binaries, struct mapping *mapping, uint64_t address,
		       struct frame frame, struct stack *stack);
void free_places(struct binary *binary);
/* The function, not inlined, that has code at *@address; that becomes an address in DWARF. */
bool find_function(struct binary *binary, uint64_t *address, Dwarf_Die *function);
/* The caller frees it. It is NULL if no symbol covers @address. */
char *symbol_name(Dwfl_Module *module, uint64_t address);

/* dwarf_tail_call.c */
/* Pushes the functions that left no frame between @stack's last and the call before @address. */
void push_tail_calls(struct binaries *binaries, struct mapping *mapping, uint64_t address,
		     struct stack *stack);

#define CURSOR_REGS	33

/* A frame's registers, by DWARF number; the last stands for PowerPC's link register. */
struct cursor {
	struct binaries *binaries;
	const struct event *event;
	const struct task *task;
	uint64_t reg[CURSOR_REGS];
	uint64_t pc;
	bool interrupted;	/* @pc is where it stopped, and not a return address */
	bool ran_out;		/* a word beyond the copy of the stack was needed */
};

/* dwarf_unwind.c */
bool read_stack(struct cursor *cursor, uint64_t address, uint64_t *word);
/* Whether @word is an address just after a call instruction, or that of a signal's trampoline */
bool is_return_address(struct cursor *cursor, uint64_t word);

enum step_result {
	STEP_DONE,		/* the cursor is at the caller */
	STEP_END,		/* there is no caller, or none that can be reached */
	STEP_UNKNOWN,		/* this method has nothing for the address */
};

/* dwarf_exidx.c: the exception tables of 32-bit Arm, which libdw does not read */
enum step_result step_exidx(struct cursor *cursor, const struct binary *binary, uint64_t address);

/* dwarf_prologue.c: for MIPS and RISC-V. With @after_call, the cursor's PC is a return address. */
enum step_result step_prologue(struct cursor *cursor, const struct mapping *mapping,
			       bool after_call);

/* dwarf_signal.c: the trampolines to which signal handlers return, where they have no tables */
bool is_trampoline(const struct cursor *cursor, const struct mapping *mapping, uint64_t pc);
enum step_result step_signal(struct cursor *cursor, const struct mapping *mapping);

#endif
