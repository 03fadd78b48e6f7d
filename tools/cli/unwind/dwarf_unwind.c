// SPDX-License-Identifier: GPL-2.0
/*
 * Walking a copy of a user stack. Each step uses the best means there is: DWARF
 * call frame information, Arm's exception tables, the code itself on MIPS and RISC-V,
 * and else a guess, marked as one.
 */
#include <string.h>

#include "base/scalar.h"
#include "base/util.h"
#include "insn.h"
#include "record/signature.h"

#define MAX_STEPS	65536
#define MAX_STILL_STEPS	8	/* in a row that do not move up the stack */
#define MAX_SCAN_WORDS	1024
#define PPC_LR_DWARF	65
#define PPC_LR_WORD	36

struct step {
	const struct unwind_abi *abi;
	struct cursor *cursor;
	uint64_t address;	/* of the instruction, in its binary */
	unsigned int frames;	/* that libdw has shown us */
};

static size_t word_size(const struct cursor *cursor)
{
	return cursor->task->user_regs->arch->word_size;
}

static bool read_part(struct cursor *cursor, const struct memory *part, uint64_t address,
		      uint64_t *word)
{
	const uint64_t skip = address - part->start;

	if (skip > part->size || word_size(cursor) > part->size - skip)
		return false;
	*word = load_word(part->bytes + skip, word_size(cursor), cursor->event->big_endian);
	return true;
}

bool read_stack(struct cursor *cursor, uint64_t address, uint64_t *word)
{
	const struct task *task = cursor->task;

	if (read_part(cursor, &task->inner, address, word) ||
	    read_part(cursor, &task->outer, address, word))
		return true;
	cursor->ran_out |= address >= task->inner.start || task->inner.cut == VARWATCH_CUT_SIGNAL;
	return false;
}

static unsigned int machine(const struct cursor *cursor)
{
	return cursor->task->user_regs->arch->machine;
}

static unsigned int dwarf_number(unsigned int reg)
{
	return reg == PPC_LR ? PPC_LR_DWARF : reg;
}

static pid_t next_thread(Dwfl *dwfl, void *binary, void **thread_arg)
{
	(void)dwfl;
	if (*thread_arg)
		return 0;
	*thread_arg = binary;
	return 1;
}

static bool read_memory(Dwfl *dwfl, Dwarf_Addr address, Dwarf_Word *word, void *binary)
{
	(void)dwfl;
	return read_stack(((struct binary *)binary)->step->cursor, address, word);
}

static bool give_registers(Dwfl_Thread *thread, void *binary)
{
	const struct step *step = ((struct binary *)binary)->step;

	for (unsigned int i = 0; i < step->abi->nr_regs; i++)
		if (!dwfl_thread_state_registers(thread, dwarf_number(i), 1, &step->cursor->reg[i]))
			return false;
	dwfl_thread_state_register_pc(thread, step->address);
	return true;
}

/* libdw's first frame is the one we gave it, and its second is the caller. */
static int take_registers(Dwfl_Frame *frame, void *arg)
{
	struct step *step = arg;
	Dwarf_Word value;

	if (!step->frames++)
		return DWARF_CB_OK;
	dwfl_frame_pc(frame, &step->cursor->pc, NULL);
	/* A register that the tables do not mention keeps its value. */
	for (unsigned int i = 0; i < step->abi->nr_regs; i++)
		if (!dwfl_frame_reg(frame, dwarf_number(i), &value))
			step->cursor->reg[i] = value;
	return DWARF_CB_ABORT;
}

static bool has_cfi(struct binary *binary, uint64_t address, bool *signal_frame)
{
	Dwarf_Frame *frame;
	Dwarf_Addr bias;
	Dwarf_CFI *cfi = dwfl_module_eh_cfi(binary->files.module, &bias);

	if (!cfi || dwarf_cfi_addrframe(cfi, address - bias, &frame)) {
		cfi = binary_dwarf(binary, &bias) ?
		      dwfl_module_dwarf_cfi(binary->files.module, &bias) : NULL;
		if (!cfi || dwarf_cfi_addrframe(cfi, address - bias, &frame))
			return false;
	}
	dwarf_frame_info(frame, NULL, NULL, signal_frame);
	free(frame);
	return true;
}

static enum step_result step_cfi(struct step *step, struct binary *binary)
{
	static const Dwfl_Thread_Callbacks callbacks = {
		.next_thread = next_thread,
		.memory_read = read_memory,
		.set_initial_registers = give_registers,
	};

	if (!has_cfi(binary, step->address, &step->cursor->interrupted))
		return STEP_UNKNOWN;
	if (dwfl_pid(binary->files.dwfl) < 0 &&
	    !dwfl_attach_state(binary->files.dwfl, binary->elf, 1, &callbacks, binary))
		return STEP_UNKNOWN;
	binary->step = step;
	step->frames = 0;
	dwfl_getthread_frames(binary->files.dwfl, 1, take_registers, step);
	return step->frames > 1 ? STEP_DONE : STEP_END;
}

static struct mapping *mapping_at(const struct cursor *cursor, uint64_t address)
{
	return find_mapping(cursor->event, cursor->task->head.pid, address);
}

/* Takes off the Thumb bit, and the signature of pointer authentication. */
static uint64_t code_address(const struct cursor *cursor, uint64_t word)
{
	return word & ~(machine(cursor) == EM_ARM ? 1 : signature_mask(cursor->task->user_regs));
}

static bool is_x86_call(const uint8_t *end)
{
	if (end[-5] == 0xe8)
		return true;
	/* 0xff with a ModR/M byte whose middle field is 2, and 0 to 5 bytes of operand */
	for (int size = 2; size <= 7; size++)
		if (size != 5 && end[-size] == 0xff && (end[1 - size] & 0x38) == 0x10)
			return true;
	return false;
}

/* Whether @word is an address just after a call instruction */
static bool follows_call(struct cursor *cursor, uint64_t word)
{
	const uint64_t address = code_address(cursor, word);
	struct mapping *mapping = mapping_at(cursor, address - 1);
	const uint8_t *code;
	uint32_t last;

	if (!load_binary(cursor->binaries, cursor->event, mapping, machine(cursor)))
		return false;
	code = binary_bytes(mapping->binary, address - mapping->bias - 8, 8);
	if (!code)
		return false;
	last = load_word(code + 4, 4, false);

	switch (machine(cursor)) {
	case EM_X86_64:
	case EM_386:
		return is_x86_call(code + 8);
	case EM_AARCH64:	/* bl, blr */
		return (last & 0xfc000000) == 0x94000000 || (last & 0xfffffc1f) == 0xd63f0000;
	case EM_ARM:		/* bl and blx, to a label or a register */
		if (word & 1)
			return (last & 0xc000f800) == 0xc000f000 ||
			       (last & 0xff870000) == 0x47800000;
		return (last & 0x0f000000) == 0x0b000000 || (last & 0xfe000000) == 0xfa000000 ||
		       (last & 0x0ffffff0) == 0x012fff30;
	}
	return insn_call_ends_at(mapping->binary, address - mapping->bias);
}

bool is_return_address(struct cursor *cursor, uint64_t word)
{
	struct mapping *mapping = mapping_at(cursor, word);

	return follows_call(cursor, word) ||
	       (load_binary(cursor->binaries, cursor->event, mapping, machine(cursor)) &&
		is_trampoline(cursor, mapping, word));
}

static bool has_readable_prologues(const struct cursor *cursor)
{
	return machine(cursor) == EM_MIPS || machine(cursor) == EM_RISCV;
}

/* For code that we have but that has no tables, as musl: the nearest return address. */
static enum step_result step_scan(struct step *step, bool first)
{
	struct cursor *cursor = step->cursor;
	uint64_t at = cursor->reg[step->abi->sp], word;

	if (first && step->abi->lr != NO_REGISTER &&
	    follows_call(cursor, cursor->reg[step->abi->lr])) {
		cursor->pc = cursor->reg[step->abi->lr];
		return STEP_DONE;
	}
	for (int i = 0; i < MAX_SCAN_WORDS && read_stack(cursor, at, &word); i++) {
		at += word_size(cursor);
		if (follows_call(cursor, word)) {
			cursor->pc = word;
			cursor->reg[step->abi->sp] = at;
			return STEP_DONE;
		}
	}
	return STEP_UNKNOWN;
}

static enum step_result step_frame_pointer(struct step *step)
{
	struct cursor *cursor = step->cursor;
	const struct unwind_abi *abi = step->abi;
	const size_t size = word_size(cursor);
	uint64_t fp, next;

	/* A frame pointer of MIPS leads to no record. */
	if (abi->fp == NO_REGISTER || machine(cursor) == EM_MIPS)
		return STEP_END;
	/* That of RISC-V points past it. */
	fp = cursor->reg[abi->fp] - (machine(cursor) == EM_RISCV ? 2 * size : 0);
	if (fp < cursor->reg[abi->sp] || !read_stack(cursor, fp, &next))
		return STEP_END;
	/* PowerPC saves the return address in the caller's frame, after one word or two. */
	if (!read_stack(cursor, abi->fp == abi->sp ? next + size * size / 4 : fp + size,
			&cursor->pc))
		return STEP_END;
	cursor->reg[abi->sp] = fp + 2 * size;
	cursor->reg[abi->fp] = next;
	return STEP_DONE;
}

static enum step_result step_by_tables(struct step *step, const struct mapping *mapping, bool first)
{
	enum step_result result = step_signal(step->cursor, mapping);

	if (result == STEP_UNKNOWN && machine(step->cursor) != EM_MIPS)
		result = step_cfi(step, mapping->binary);
	if (result == STEP_UNKNOWN && machine(step->cursor) == EM_ARM)
		result = step_exidx(step->cursor, mapping->binary, step->address);
	if (result == STEP_UNKNOWN && has_readable_prologues(step->cursor))
		result = step_prologue(step->cursor, mapping, !first);
	return result;
}

/* Past these, a guess would find only what earlier calls left behind. */
static bool is_outermost(const struct frame *frame)
{
	const char *name = frame->symbol ?: "";

	name += strspn(name, "_");
	return !strcmp(name, "start") || !strcmp(name, "clone") || !strcmp(name, "clone3") ||
	       !strcmp(name, "start_thread") || (frame->guessed && !strcmp(name, "main"));
}

/* A breakpoint traps after the store, when the PC may be on the next line. */
static bool made_the_store(const struct cursor *cursor)
{
	return cursor->event->head.type == VARWATCH_RECORD_TRIGGER &&
	       cursor->task->head.flags & VARWATCH_TASK_ORIGIN;
}

static bool is_in_fault_handler(const struct cursor *cursor)
{
	return cursor->event->crash.flags & VARWATCH_CRASH_HANDLED &&
	       cursor->task->head.flags & VARWATCH_TASK_ORIGIN;
}

/* Adds the cursor's frame to @stack, and moves the cursor on to the caller. */
static enum step_result take_step(struct step *step, struct stack *stack, bool *guessed)
{
	struct cursor *cursor = step->cursor;
	/* A call may be the last instruction of its function, or of its line. */
	uint64_t address = cursor->pc - !cursor->interrupted;
	struct mapping *mapping = mapping_at(cursor, address);
	struct frame frame = bare_frame(mapping, cursor->pc);
	const bool first = cursor->interrupted;
	enum step_result result = STEP_UNKNOWN;
	struct binary *binary;
	bool ran_out;

	frame.guessed = *guessed;
	cursor->interrupted = false;
	cursor->ran_out = false;
	binary = load_binary(cursor->binaries, cursor->event, mapping, machine(cursor));
	if (binary) {
		step->address = address - mapping->bias;
		if (cursor->task->inner.size)
			result = step_by_tables(step, mapping, first);
		/* A signal handler returns to the start of a trampoline, not to after a call. */
		if (cursor->interrupted)
			address = frame.address;
		else if (!stack->nr && made_the_store(cursor))
			address--;
		else if (!first && machine(cursor) == EM_MIPS)
			address -= 4;	/* from the delay slot to the call */
		if (stack->nr && !first && !*guessed)
			push_tail_calls(cursor->binaries, mapping, frame.address, stack);
		push_named_frames(cursor->binaries, mapping, address, frame, stack);
	} else {
		frame.symbol = jit_name(cursor->event, cursor->task->head.pid, frame.address);
		push_frame(stack, &frame);
	}
	if (result != STEP_UNKNOWN)
		return result;
	if (is_outermost(&stack->frames[stack->nr - 1]))
		return STEP_END;
	cursor->ran_out = !cursor->task->inner.size;
	if (cursor->ran_out)
		return STEP_END;

	*guessed = true;
	/* A call through a bad pointer has left its return address, and done nothing else. */
	if (binary || (first && !mapping))
		result = step_scan(step, first);
	/* A search that reaches the end of the copy proves nothing unless there was more. */
	ran_out = cursor->ran_out && cursor->task->inner.cut;
	if (result == STEP_UNKNOWN)
		result = step_frame_pointer(step);
	cursor->ran_out = ran_out;
	return result;
}

static const struct unwind_abi *start_cursor(struct cursor *cursor, const struct registers *regs)
{
	const struct unwind_abi *abi = regs->arch ? &regs->arch->unwind : NULL;

	if (!abi)
		return NULL;
	for (unsigned int i = 0; i < abi->nr_regs; i++)
		register_value(regs, abi->words ? abi->words[i] : i == PPC_LR ? PPC_LR_WORD : i,
			       &cursor->reg[i]);
	cursor->reg[abi->sp] = regs->sp;
	/* A new thread's entry point is as the ELF header has it, with the Thumb bit. */
	cursor->pc = code_address(cursor, regs->pc);
	cursor->interrupted = true;
	return abi;
}

void unwind_task(struct binaries *binaries, const struct event *event, struct task *task)
{
	struct cursor cursor = {
		.binaries = binaries, .event = event, .task = task, .pc = task->user_regs->pc,
	};
	struct step step = { start_cursor(&cursor, task->user_regs), &cursor, 0, 0 };
	unsigned int still = 0;
	bool guessed = false, left_signal_stack = false;
	uint64_t highest;

	if (!step.abi) {
		struct frame frame = bare_frame(mapping_at(&cursor, cursor.pc), cursor.pc);

		push_frame(&task->user, &frame);
		return;
	}
	highest = cursor.reg[step.abi->sp];
	for (unsigned int i = 0; i < MAX_STEPS && still < MAX_STILL_STEPS; i++) {
		const uint64_t pc = cursor.pc, sp = cursor.reg[step.abi->sp];

		if (cursor.interrupted && !task->nr_handler_frames && is_in_fault_handler(&cursor))
			task->nr_handler_frames = task->user.nr;
		if (take_step(&step, &task->user, &guessed) != STEP_DONE) {
			task->user.cut = cursor.ran_out ? cut_reason(task) : NULL;
			return;
		}
		cursor.pc = code_address(&cursor, cursor.pc);
		if (cursor.pc == pc && cursor.reg[step.abi->sp] == sp)
			return;
		/* What is in no mapping is no return address, unless mappings were left out. */
		if (!mapping_at(&cursor, cursor.pc - !cursor.interrupted) &&
		    (guessed || !event->system.omitted_details))
			return;
		/* A signal stack may lie above the thread's own. */
		if (cursor.reg[step.abi->sp] < highest && !left_signal_stack) {
			left_signal_stack = true;
			highest = 0;
		}
		still = cursor.reg[step.abi->sp] > highest ? 0 : still + 1;
		if (!still)
			highest = cursor.reg[step.abi->sp];
	}
}

void unwind_event(struct binaries *binaries, struct event *event)
{
	trim_binaries(binaries);
	/* Nobody should be asked to supply the binary of the recorder. */
	for (size_t i = 0; i < event->nr_tasks; i++)
		if (event->tasks[i].user_regs && !event->tasks[i].own)
			unwind_task(binaries, event, &event->tasks[i]);
}
