// SPDX-License-Identifier: GPL-2.0
/* From a crash's signal, address and stack to what went wrong. */
#include <signal.h>
#include <string.h>

#include "crash.h"

/* A member of a struct behind a null pointer is at its offset. */
#define NULL_BYTES	4096
/* From the stack pointer, the farthest that a function touches its frame: down, and up */
#define BELOW_SP	4096
#define ABOVE_SP	(1 << 20)

void mark_readings(struct event *event)
{
	for (size_t i = 0; i < event->nr_hits; i++) {
		event->hits[i].head.flags &= ~HIT_IS_READING;
		if (is_crash(event))
			event->hits[i].head.flags |= HIT_IS_READING;
	}
}

const char *signal_name(const struct event *event, unsigned int signal)
{
	/* Those that make a crash record. 10, 12 and 30 do so only on MIPS. */
	static const uint8_t numbers[] = { 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 24, 25, 30, 31 };
	static const char names[] =
		"SIGQUIT\0SIGILL\0SIGTRAP\0SIGABRT\0SIGBUS\0SIGFPE\0SIGKILL\0SIGBUS\0SIGSEGV\0"
		"SIGSYS\0SIGXCPU\0SIGXFSZ\0SIGXCPU\0SIGSYS\0";
	const struct arch *arch = target_arch(event);
	unsigned int index = 0;

	if (arch && arch->machine == EM_MIPS && (signal == 7 || signal == 31))
		return signal == 7 ? "SIGEMT" : "SIGXFSZ";
	while (index < sizeof(numbers) && numbers[index] != signal)
		index++;
	return nth_name(names, index);
}

unsigned int first_signal(const struct event *event)
{
	return event->crash.fault_signal ?: event->crash.signal;
}

static bool is_signal(const struct event *event, const char *name)
{
	return !strcmp(signal_name(event, first_signal(event)), name);
}

bool was_signalled(const struct event *event)
{
	const struct varwatch_crash *crash = &event->crash;

	if (!is_crash(event) || crash->flags & (VARWATCH_CRASH_FAULT | VARWATCH_CRASH_KILLED))
		return false;
	/* A terminal and a limit on CPU time send theirs through the kernel. */
	return crash->code <= SI_USER ? crash->sender != event->head.pid :
					is_signal(event, "SIGQUIT") || is_signal(event, "SIGXCPU");
}

/* The C library ends the program from within the function that has found the harm. */
static enum mishap reason_for_abort(const struct task *task)
{
	static const struct {
		const char *part;
		enum mishap mishap;
	} functions[] = {
		{ "assert_fail", MISHAP_ASSERTION }, { "chk_fail", MISHAP_BUFFER },
		{ "fortify_fail", MISHAP_BUFFER }, { "malloc", MISHAP_HEAP },
		{ "realloc", MISHAP_HEAP }, { "free", MISHAP_HEAP },
		{ "terminate", MISHAP_EXCEPTION },
	};
	const struct frame *own = own_frame(task);

	for (const struct frame *frame = task->user.frames; frame < own; frame++)
		for (size_t i = 0; i < ARRAY_SIZE(functions) && !frame->guessed; i++)
			if (strstr(frame->symbol ?: "", functions[i].part))
				return functions[i].mishap;
	return MISHAP_UNKNOWN;
}

/* Above the stack pointer, a fault beyond what could be copied is an overrun and no overflow. */
static bool is_stack_overflow(const struct task *task, uint64_t address)
{
	const uint64_t sp = task->user_regs->sp;

	/* A handler on a signal stack leaves the thread's own as the outer part. */
	if (task->inner.cut == VARWATCH_CUT_SIGNAL)
		return task->outer.size && task->outer.start + BELOW_SP - address < ABOVE_SP;
	if (address < sp)
		return sp - address <= BELOW_SP;
	return address - sp < ABOVE_SP && (!task->inner.size || address < task->inner.start);
}

static enum mishap reason_for_segv(const struct event *event, const struct task *task)
{
	const struct varwatch_crash *crash = &event->crash;

	if (!(crash->flags & VARWATCH_CRASH_FAULT))
		return crash->code == SI_KERNEL ? MISHAP_WILD_POINTER : MISHAP_UNKNOWN;
	if (task->user_regs && task->user_regs->pc == crash->fault_addr)
		return MISHAP_BAD_JUMP;
	if (crash->fault_addr < NULL_BYTES)
		return MISHAP_NULL_POINTER;
	if (task->user_regs && is_stack_overflow(task, crash->fault_addr))
		return MISHAP_STACK_OVERFLOW;
	return crash->code == SEGV_MAPERR ? MISHAP_UNMAPPED :
	       crash->code == SEGV_ACCERR ? MISHAP_FORBIDDEN : MISHAP_UNKNOWN;
}

enum mishap find_mishap(const struct event *event, const struct task *task)
{
	const int code = event->crash.code;

	if (was_signalled(event))
		return MISHAP_UNKNOWN;
	if (is_signal(event, "SIGABRT"))
		return reason_for_abort(task);
	if (is_signal(event, "SIGSEGV"))
		return reason_for_segv(event, task);
	if (!(event->crash.flags & VARWATCH_CRASH_FAULT))
		return MISHAP_UNKNOWN;
	if (is_signal(event, "SIGBUS"))
		return code == BUS_ADRALN ? MISHAP_MISALIGNED :
		       code == BUS_ADRERR ? MISHAP_FILE_ENDED : MISHAP_UNKNOWN;
	if (is_signal(event, "SIGFPE") && code == FPE_INTDIV)
		return MISHAP_DIVISION;
	return is_signal(event, "SIGILL") ? MISHAP_INSTRUCTION : MISHAP_UNKNOWN;
}
