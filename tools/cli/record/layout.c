// SPDX-License-Identifier: GPL-2.0
/*
 * The fields of each struct in a record. The compiler supplies their places and
 * widths, and refuses a list that ends before its struct does.
 */
#include <string.h>

#include "base/scalar.h"
#include "layout.h"

/* @widths has, for each byte of the struct, the width of the number that it is part of. */
static bool unpack(uint8_t *to, size_t size, size_t first_size, const struct packed *from,
		   const uint8_t *widths)
{
	if (from->size < first_size)
		return false;
	memset(to, 0, size);
	memcpy(to, from->bytes, from->size < size ? from->size : size);
	/* The small recorder reads only what was recorded where it runs. */
	if (!WITH_DWARF || from->big_endian == HOST_BIG_ENDIAN)
		return true;
	for (size_t at = 0; at < size; at += widths[at]) {
		/* A field is missing from the middle of its list, which the tests would show. */
		if (!widths[at])
			return false;
		store_word(to + at, widths[at], HOST_BIG_ENDIAN,
			   load_word(to + at, widths[at], from->big_endian));
	}
	return true;
}

#define FIRST(field)	offsetof(typeof(*to), field)
#define LAST(field)	(FIRST(field) + sizeof((*to).field) - 1)
/* A number, and an array */
#define N(field) \
	[FIRST(field) ... LAST(field)] = sizeof((*to).field)
#define A(field) \
	[FIRST(field) ... LAST(field)] = sizeof(*(*to).field)

#define UNPACK(first_size, ...) ({							\
	static const uint8_t widths[] = { __VA_ARGS__ };				\
											\
	_Static_assert(sizeof(widths) == sizeof(*to), "the list lacks a field");	\
	unpack((void *)to, sizeof(*to), first_size, &from, WITH_DWARF ? widths : NULL);	\
})

bool unpack_record(struct varwatch_record *to, struct packed from)
{
	return UNPACK(VARWATCH_RECORD_SIZE_VER0, N(size), N(type), N(head_size), N(pid),
		      N(reserved), N(seq), N(time_ns), N(wall_ns));
}

bool unpack_system(struct varwatch_system *to, struct packed from)
{
	return UNPACK(VARWATCH_SYSTEM_SIZE_VER0, A(load), N(running), N(blocked), N(cpus),
		      N(omitted_tasks), N(omitted_details), N(flags), N(page_size));
}

bool unpack_attr(struct varwatch_attr *to, struct packed from)
{
	return UNPACK(VARWATCH_ATTR_SIZE_VER0, A(name), N(addr), N(threshold), N(interval_ns),
		      N(holdoff_ns), N(flags), N(pid), N(type), N(op), N(bit_offset),
		      N(bit_width), N(type2), N(bit_offset2), N(bit_width2), N(signal),
		      N(history), N(tid), N(addr2), N(upper), N(mask), N(duration_ns), N(anchor),
		      N(anchor2), N(nr_pointers), N(nr_pointers2), N(pointer_size), A(reserved),
		      A(offsets), A(offsets2), N(insns), N(show), N(nr_insns), N(nr_show),
		      N(value_insn), N(reserved2), N(insn_size));
}

bool unpack_hit(struct varwatch_hit *to, struct packed from)
{
	return UNPACK(VARWATCH_HIT_SIZE_VER0, N(id), N(writer_tid), N(time_ns), N(value),
		      N(other), N(old_value), N(addr), N(addr2), N(number), N(sample_size),
		      N(source), N(syscall), N(since_ns), N(flags), N(reserved));
}

bool unpack_insn(struct varwatch_insn *to, struct packed from)
{
	return UNPACK(VARWATCH_INSN_SIZE_VER0, N(op), N(type), N(bit_offset), N(bit_width), N(a),
		      N(b), N(flags), N(size), N(arg));
}

bool unpack_value(struct varwatch_value *to, struct packed from)
{
	return UNPACK(VARWATCH_VALUE_SIZE_VER0, N(value), N(addr), N(insn), N(type), N(flags),
		      N(size), N(reserved));
}

bool unpack_sample(struct varwatch_sample *to, struct packed from)
{
	return UNPACK(VARWATCH_SAMPLE_SIZE_VER0, N(time_ns), N(value));
}

bool unpack_task(struct varwatch_task *to, struct packed from)
{
	return UNPACK(VARWATCH_TASK_SIZE_VER0, N(time_ns), N(pid), N(tid), N(cpu), N(flags),
		      N(state), N(policy), N(rt_priority), N(nice), N(reserved), A(comm));
}

bool unpack_regs(struct varwatch_regs *to, struct packed from)
{
	return UNPACK(VARWATCH_REGS_SIZE_VER0, N(pc), N(sp), N(machine), N(flags), N(reserved));
}

bool unpack_memory(struct varwatch_memory *to, struct packed from)
{
	return UNPACK(VARWATCH_MEMORY_SIZE_VER0, N(addr), N(cut), N(reserved));
}

bool unpack_mapping(struct varwatch_mapping *to, struct packed from)
{
	return UNPACK(VARWATCH_MAPPING_SIZE_VER0, N(start), N(end), N(offset), N(pid),
		      N(build_id_len), A(build_id), N(reserved), N(inode), N(file_size));
}

bool unpack_symbol(struct varwatch_symbol *to, struct packed from)
{
	return UNPACK(VARWATCH_SYMBOL_SIZE_VER0, N(addr));
}

bool unpack_state(struct varwatch_state *to, struct packed from)
{
	return UNPACK(VARWATCH_STATE_SIZE_VER0, N(id), N(state), N(reason));
}

bool unpack_thread(struct varwatch_thread *to, struct packed from)
{
	return UNPACK(VARWATCH_THREAD_SIZE_VER0, N(tid), N(flags), N(wait_status), N(old_tid),
		      N(tls), A(comm));
}

bool unpack_stack(struct varwatch_stack *to, struct packed from)
{
	return UNPACK(VARWATCH_STACK_SIZE_VER0, N(tid), N(pid), N(flags), N(reserved), N(start),
		      N(end), N(top), N(size_bytes), N(current_bytes), N(peak_bytes),
		      N(resident_bytes), N(limit_bytes), A(comm), N(tls_bytes));
}

bool unpack_crash(struct varwatch_crash *to, struct packed from)
{
	return UNPACK(VARWATCH_CRASH_SIZE_VER0, N(fault_addr), N(tid), N(signal), N(fault_signal),
		      N(code), N(sender), N(flags), N(reserved), N(omitted_watches), A(comm));
}

bool unpack_lost(struct varwatch_lost *to, struct packed from)
{
	return UNPACK(VARWATCH_LOST_SIZE_VER0, N(records), N(triggers));
}

bool unpack_host(struct host *to, struct packed from)
{
	return UNPACK(HOST_SIZE_VER0, N(flags), N(boot));
}

bool unpack_summary(struct summary *to, struct packed from)
{
	return UNPACK(SUMMARY_SIZE_VER0, N(counts.samples), N(counts.unreadable),
		      N(counts.overruns), N(counts.triggers), N(counts.suppressed), N(lost),
		      N(left_out), N(lost_triggers), N(unprinted));
}

bool unpack_label(struct label_head *to, struct packed from)
{
	return UNPACK(LABEL_SIZE_VER0, N(id), N(tid), N(element_size), N(reserved));
}

bool unpack_enumerator(struct enumerator_head *to, struct packed from)
{
	return UNPACK(ENUMERATOR_SIZE_VER0, N(value));
}

bool unpack_mark(struct mark *to, struct packed from)
{
	return UNPACK(MARK_SIZE_VER0, N(kind), N(reserved));
}

bool unpack_trimmed(struct trimmed *to, struct packed from)
{
	return UNPACK(TRIMMED_SIZE_VER0, N(hits), N(samples));
}

bool unpack_digest(struct digest *to, struct packed from)
{
	return UNPACK(DIGEST_SIZE_VER0, N(start), N(size), N(loaded), N(globals), N(locals),
		      N(lines));
}

bool unpack_recorder(struct recorder *to, struct packed from)
{
	return UNPACK(RECORDER_SIZE_VER0, N(pid), N(reserved));
}

bool unpack_wait(struct varwatch_wait *to, struct packed from)
{
	return UNPACK(VARWATCH_WAIT_SIZE_VER0, N(since_ns), N(start_ns), N(runtime_ns), N(tls),
		      N(fault_addr), A(args), N(syscall), N(flags), N(own_tid), N(sleeps),
		      N(tracer), N(reserved), A(words));
}

bool unpack_peer(struct peer *to, struct packed from)
{
	return UNPACK(PEER_SIZE_VER0, N(pid), N(tid), N(object), N(flags), A(comm));
}

bool unpack_jit_symbol(struct jit_symbol *to, struct packed from)
{
	return UNPACK(JIT_SIZE_VER0, N(address), N(pid), N(reserved));
}

bool unpack_cpu_timeline(struct varwatch_cpu_timeline *to, struct packed from)
{
	return UNPACK(VARWATCH_CPU_TIMELINE_SIZE_VER0, N(start_ns), N(end_ns), N(cpu), N(tid),
		      N(nr_events), N(event_size));
}

bool unpack_event(struct varwatch_event *to, struct packed from)
{
	return UNPACK(VARWATCH_EVENT_SIZE_VER0, N(time_ns), N(value), N(tid), N(other), N(type),
		      N(flags), N(priority), A(reserved));
}

bool unpack_site(struct varwatch_site *to, struct packed from)
{
	return UNPACK(VARWATCH_SITE_SIZE_VER0, N(since_ns), N(time_ns), N(stack_addr), A(args),
		      N(tid), N(syscall));
}

bool unpack_later(struct later *to, struct packed from)
{
	return UNPACK(LATER_SIZE_VER0, N(id), N(reserved));
}
