// SPDX-License-Identifier: GPL-2.0
/* The words for a crash, and its fields in JSON. */
#include <inttypes.h>

#include "format.h"

static const char *const mishaps[] = {
	[MISHAP_NULL_POINTER] = "It followed a null pointer.",
	[MISHAP_STACK_OVERFLOW] = "It ran out of stack.",
	[MISHAP_BAD_JUMP] = "It called, or returned to, an address that has no code.",
	[MISHAP_UNMAPPED] = "Nothing is mapped there.",
	[MISHAP_FORBIDDEN] = "That memory is mapped, but not for this kind of access.",
	[MISHAP_WILD_POINTER] =
		"The CPU gave no address, as for a pointer that is far out of range or misaligned.",
	[MISHAP_MISALIGNED] = "That address is misaligned.",
	[MISHAP_FILE_ENDED] = "The file that is mapped there is too short, or could not be read.",
	[MISHAP_DIVISION] = "It divided an integer by zero, or the least one by -1.",
	[MISHAP_INSTRUCTION] = "It reached a trap, or an instruction that this CPU lacks.",
	[MISHAP_ASSERTION] = "An assertion failed.",
	[MISHAP_HEAP] = "The C library found a bad pointer or a damaged heap.",
	[MISHAP_BUFFER] = "A check found that a buffer was overrun.",
	[MISHAP_EXCEPTION] = "It reached std::terminate(), as an uncaught exception does.",
};

static void put_mishap(FILE *f, const struct event *event, const struct task *task,
		       const char *separator)
{
	const enum mishap mishap = find_mishap(event, task);

	if (mishap)
		fprintf(f, "%s%s", separator, mishaps[mishap]);
}

void put_death(FILE *f, const struct event *event)
{
	fputs(event->crash.flags & VARWATCH_CRASH_OOM ? "killed for lack of memory" :
	      signal_name(event, event->crash.signal), f);
}

void put_crash(FILE *f, const struct event *event, const char *separator)
{
	const struct varwatch_crash *crash = &event->crash;
	const struct task *task = origin_of(event);

	if (task)
		put_task(f, task);
	else
		put_text(f, "%s (pid %d)", crash->comm, event->head.pid);
	fprintf(f, " got %s", signal_name(event, first_signal(event)));
	if (crash->flags & VARWATCH_CRASH_OOM)
		fputs(" from the OOM killer", f);
	else if (crash->flags & VARWATCH_CRASH_FAULT)
		fprintf(f, " at address 0x%" PRIx64, (uint64_t)crash->fault_addr);
	else if (crash->sender && crash->sender != event->head.pid)
		fprintf(f, " from pid %d", crash->sender);
	if (task)
		put_user_place(f, ", in ", task);
	putc('.', f);
	if (WITH_DWARF && task)
		put_mishap(f, event, task, separator);
	if (crash->flags & VARWATCH_CRASH_HANDLED)
		fprintf(f, "%sIts handler ended the program with %s.", separator,
			signal_name(event, crash->signal));
}

void json_crash_fields(struct json *json, const struct event *event)
{
	const struct varwatch_crash *crash = &event->crash;
	char *text;
	size_t size;
	FILE *f = memory_stream(&text, &size);

	put_crash(f, event, " ");
	memory_close(f);
	json_int(json, "tid", crash->tid);
	json_string(json, "comm", crash->comm);
	json_int(json, "signal", crash->signal);
	json_string(json, "signal_name", signal_name(event, crash->signal));
	json_int(json, "code", crash->code);
	if (crash->flags & VARWATCH_CRASH_FAULT)
		json_address(json, "fault_address", crash->fault_addr);
	else
		json_number(json, "fault_address", "null");
	json_nonzero(json, "fault_signal", crash->fault_signal);
	json_nonzero(json, "sender", crash->sender);
	json_flag(json, "handled", crash->flags & VARWATCH_CRASH_HANDLED);
	json_flag(json, "killed", crash->flags & VARWATCH_CRASH_KILLED);
	json_flag(json, "oom", crash->flags & VARWATCH_CRASH_OOM);
	json_string(json, "text", text);
	free(text);
}
