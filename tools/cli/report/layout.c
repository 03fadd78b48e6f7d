// SPDX-License-Identifier: GPL-2.0
/*
 * The fields of each struct in a record. The compiler supplies their places and
 * widths, and refuses a list that does not add up to its struct.
 */
#include <string.h>

#include "layout.h"
#include "scalar.h"
#include "util.h"

struct field {
	uint16_t offset;
	uint8_t width;
	uint8_t count;
};

static bool unpack(uint8_t *to, size_t size, size_t first_size, const struct packed *from,
		   const struct field *field)
{
	if (from->size < first_size)
		return false;
	memset(to, 0, size);
	memcpy(to, from->bytes, from->size < size ? from->size : size);
	for (; from->big_endian != HOST_BIG_ENDIAN && field->width; field++) {
		for (size_t i = 0; i < field->count; i++) {
			uint8_t *at = to + field->offset + i * field->width;

			store_word(at, field->width, HOST_BIG_ENDIAN,
				   load_word(at, field->width, from->big_endian));
		}
	}
	return true;
}

#define NUMBER(name)	{ offsetof(typeof(*to), name), sizeof(to->name), 1 },
#define ARRAY(name)	{ offsetof(typeof(*to), name), sizeof(*to->name), ARRAY_SIZE(to->name) },
#define BYTES(name)	char EXPAND_JOIN(field, __COUNTER__)[sizeof(to->name)];
#define JOIN(a, b)	a##b
#define EXPAND_JOIN(a, b) JOIN(a, b)

#define DEFINE_UNPACK(name, type, first_size, FIELDS)					\
bool unpack_##name(type *to, struct packed from)					\
{											\
	static const struct field fields[] = { FIELDS(NUMBER, ARRAY) {} };		\
	struct listed { FIELDS(BYTES, BYTES) };						\
											\
	_Static_assert(sizeof(struct listed) == sizeof(*to), #FIELDS " lacks a field");	\
	return unpack((void *)to, sizeof(*to), first_size, &from, fields);		\
}

#define RECORD_FIELDS(N, A) \
	N(size) N(type) N(head_size) N(pid) N(reserved) N(seq) N(time_ns) N(wall_ns)
DEFINE_UNPACK(record, struct varwatch_record, VARWATCH_RECORD_SIZE_VER0, RECORD_FIELDS)

#define SECTION_FIELDS(N, A) N(size) N(type) N(struct_size)
DEFINE_UNPACK(section, struct varwatch_section, sizeof(*to), SECTION_FIELDS)

#define SYSTEM_FIELDS(N, A) \
	A(load) N(running) N(blocked) N(cpus) N(omitted_tasks) N(omitted_details) N(flags) \
	N(page_size)
DEFINE_UNPACK(system, struct varwatch_system, VARWATCH_SYSTEM_SIZE_VER0, SYSTEM_FIELDS)

#define ATTR_FIELDS(N, A) \
	A(name) N(addr) N(threshold) N(interval_ns) N(holdoff_ns) N(flags) N(pid) N(type) \
	N(op) N(bit_offset) N(bit_width) N(type2) N(bit_offset2) N(bit_width2) N(signal) \
	N(history) N(tid) N(addr2) N(upper) N(mask) N(duration_ns) N(anchor) N(anchor2) \
	N(nr_pointers) N(nr_pointers2) N(pointer_size) A(reserved) A(offsets) A(offsets2)
DEFINE_UNPACK(attr, struct varwatch_attr, VARWATCH_ATTR_SIZE_VER0, ATTR_FIELDS)

#define HIT_FIELDS(N, A) \
	N(id) N(writer_tid) N(time_ns) N(value) N(other) N(old_value) N(addr) N(addr2) \
	N(number) N(sample_size) N(source) N(syscall)
DEFINE_UNPACK(hit, struct varwatch_hit, VARWATCH_HIT_SIZE_VER0, HIT_FIELDS)

#define SAMPLE_FIELDS(N, A) N(time_ns) N(value)
DEFINE_UNPACK(sample, struct varwatch_sample, VARWATCH_SAMPLE_SIZE_VER0, SAMPLE_FIELDS)

#define TASK_FIELDS(N, A) \
	N(time_ns) N(pid) N(tid) N(cpu) N(flags) N(state) N(policy) N(rt_priority) N(nice) \
	N(reserved) A(comm)
DEFINE_UNPACK(task, struct varwatch_task, VARWATCH_TASK_SIZE_VER0, TASK_FIELDS)

#define REGS_FIELDS(N, A) N(pc) N(sp) N(machine) N(flags) N(reserved)
DEFINE_UNPACK(regs, struct varwatch_regs, VARWATCH_REGS_SIZE_VER0, REGS_FIELDS)

#define MEMORY_FIELDS(N, A) N(addr) N(cut) N(reserved)
DEFINE_UNPACK(memory, struct varwatch_memory, VARWATCH_MEMORY_SIZE_VER0, MEMORY_FIELDS)

#define MAPPING_FIELDS(N, A) \
	N(start) N(end) N(offset) N(pid) N(build_id_len) A(build_id) N(reserved) N(inode) \
	N(file_size)
DEFINE_UNPACK(mapping, struct varwatch_mapping, VARWATCH_MAPPING_SIZE_VER0, MAPPING_FIELDS)

#define SYMBOL_FIELDS(N, A) N(addr)
DEFINE_UNPACK(symbol, struct varwatch_symbol, VARWATCH_SYMBOL_SIZE_VER0, SYMBOL_FIELDS)

#define STATE_FIELDS(N, A) N(id) N(state) N(reason)
DEFINE_UNPACK(state, struct varwatch_state, VARWATCH_STATE_SIZE_VER0, STATE_FIELDS)

#define THREAD_FIELDS(N, A) N(tid) N(flags) N(wait_status) N(old_tid) N(tls) A(comm)
DEFINE_UNPACK(thread, struct varwatch_thread, VARWATCH_THREAD_SIZE_VER0, THREAD_FIELDS)

#define STACK_FIELDS(N, A) \
	N(tid) N(pid) N(flags) N(reserved) N(start) N(end) N(top) N(size_bytes) \
	N(current_bytes) N(peak_bytes) N(resident_bytes) N(limit_bytes) A(comm) N(tls_bytes)
DEFINE_UNPACK(stack, struct varwatch_stack, VARWATCH_STACK_SIZE_VER0, STACK_FIELDS)

#define LOST_FIELDS(N, A) N(records) N(triggers)
DEFINE_UNPACK(lost, struct varwatch_lost, VARWATCH_LOST_SIZE_VER0, LOST_FIELDS)

#define HOST_FIELDS(N, A) N(flags) N(reserved)
DEFINE_UNPACK(host, struct host, HOST_SIZE_VER0, HOST_FIELDS)

#define SUMMARY_FIELDS(N, A) \
	N(counts.samples) N(counts.unreadable) N(counts.overruns) N(counts.triggers) \
	N(counts.suppressed) N(lost) N(left_out) N(lost_triggers) N(unprinted)
DEFINE_UNPACK(summary, struct summary, SUMMARY_SIZE_VER0, SUMMARY_FIELDS)

#define LABEL_FIELDS(N, A) N(id) N(tid) N(element_size) N(reserved)
DEFINE_UNPACK(label, struct label_head, LABEL_SIZE_VER0, LABEL_FIELDS)

#define ENUMERATOR_FIELDS(N, A) N(value)
DEFINE_UNPACK(enumerator, struct enumerator_head, ENUMERATOR_SIZE_VER0, ENUMERATOR_FIELDS)

#define MARK_FIELDS(N, A) N(kind) N(reserved)
DEFINE_UNPACK(mark, struct mark, MARK_SIZE_VER0, MARK_FIELDS)

#define TRIMMED_FIELDS(N, A) N(hits) N(samples)
DEFINE_UNPACK(trimmed, struct trimmed, TRIMMED_SIZE_VER0, TRIMMED_FIELDS)

#define DIGEST_FIELDS(N, A) N(start) N(size) N(loaded) N(globals) N(locals) N(lines)
DEFINE_UNPACK(digest, struct digest, DIGEST_SIZE_VER0, DIGEST_FIELDS)

#define RECORDER_FIELDS(N, A) N(pid) N(reserved)
DEFINE_UNPACK(recorder, struct recorder, RECORDER_SIZE_VER0, RECORDER_FIELDS)
