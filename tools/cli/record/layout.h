/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Reading a struct of either byte order, by the rule of copy_struct_from_user():
 * any size from its first is valid, and the fields that it lacks are zero. Those
 * that a later version has added are ignored.
 */
#ifndef VARWATCH_RECORD_LAYOUT_H
#define VARWATCH_RECORD_LAYOUT_H

#include "section.h"

/* A struct as it was recorded */
struct packed {
	const uint8_t *bytes;
	size_t size;
	bool big_endian;
};

/* Of a section that was recorded on this machine */
static inline struct packed body_of(const struct section *section)
{
	return (struct packed){ section->body, section->body_size, HOST_BIG_ENDIAN };
}

/* Whether @from was recorded with that field, for one whose 0 would mislead */
#define HAS_FIELD(from, type, field) \
	((from).size >= offsetof(type, field) + sizeof(((type *)0)->field))

/* Each returns false if @from is smaller than the struct has ever been. */
bool unpack_record(struct varwatch_record *to, struct packed from);
bool unpack_system(struct varwatch_system *to, struct packed from);
bool unpack_attr(struct varwatch_attr *to, struct packed from);
bool unpack_hit(struct varwatch_hit *to, struct packed from);
bool unpack_insn(struct varwatch_insn *to, struct packed from);
bool unpack_value(struct varwatch_value *to, struct packed from);
bool unpack_sample(struct varwatch_sample *to, struct packed from);
bool unpack_task(struct varwatch_task *to, struct packed from);
bool unpack_regs(struct varwatch_regs *to, struct packed from);
bool unpack_memory(struct varwatch_memory *to, struct packed from);
bool unpack_mapping(struct varwatch_mapping *to, struct packed from);
bool unpack_symbol(struct varwatch_symbol *to, struct packed from);
bool unpack_state(struct varwatch_state *to, struct packed from);
bool unpack_thread(struct varwatch_thread *to, struct packed from);
bool unpack_stack(struct varwatch_stack *to, struct packed from);
bool unpack_lost(struct varwatch_lost *to, struct packed from);
bool unpack_crash(struct varwatch_crash *to, struct packed from);
bool unpack_host(struct host *to, struct packed from);
bool unpack_summary(struct summary *to, struct packed from);
bool unpack_label(struct label_head *to, struct packed from);
bool unpack_enumerator(struct enumerator_head *to, struct packed from);
bool unpack_mark(struct mark *to, struct packed from);
bool unpack_trimmed(struct trimmed *to, struct packed from);
bool unpack_digest(struct digest *to, struct packed from);
bool unpack_recorder(struct recorder *to, struct packed from);
bool unpack_wait(struct varwatch_wait *to, struct packed from);
bool unpack_peer(struct peer *to, struct packed from);
bool unpack_jit_symbol(struct jit_symbol *to, struct packed from);
bool unpack_cpu_timeline(struct varwatch_cpu_timeline *to, struct packed from);
bool unpack_event(struct varwatch_event *to, struct packed from);
bool unpack_site(struct varwatch_site *to, struct packed from);
bool unpack_later(struct later *to, struct packed from);

#endif
