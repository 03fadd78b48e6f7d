// SPDX-License-Identifier: GPL-2.0
/* A task's registers, by their index in its own architecture. */
#include "event.h"
#include "layout.h"
#include "signature.h"

static void registers_init(struct registers *regs, const struct varwatch_regs *head)
{
	const struct arch *arch = find_arch(head->machine);

	regs->pc = head->pc;
	regs->sp = head->sp;
	if (head->flags & VARWATCH_REGS_COMPAT) {
		regs->compat = arch->compat;
		arch = find_arch(arch->compat_machine);
	}
	regs->arch = arch->nr_words ? arch : NULL;
}

bool decode_registers(struct event *event, const struct section *section, struct registers **to)
{
	const struct packed from = { section->body, section->body_size, event->big_endian };
	const size_t count = section->tail_size / 8;
	struct varwatch_regs head;
	uint64_t *words;

	if (!unpack_regs(&head, from))
		return false;
	words = event_alloc(event, count, 8);
	for (size_t i = 0; i < count; i++)
		words[i] = load_word(section->tail + 8 * i, 8, event->big_endian);
	*to = event_alloc(event, 1, sizeof(**to));
	registers_init(*to, &head);
	/* As from 64-bit MIPS, which has the number of the 32-bit one */
	if (!count && head.machine == EM_MIPS)
		(*to)->arch = NULL;
	(*to)->words = words;
	(*to)->nr_words = count;
	return true;
}

bool register_value(const struct registers *regs, unsigned int index, uint64_t *value)
{
	if (!regs->arch || index >= regs->arch->nr_words)
		return false;
	if (regs->compat)
		index = regs->compat[index];
	if (index == NO_REGISTER || index >= regs->nr_words)
		return false;
	*value = regs->arch->word_size == 4 ? (uint32_t)regs->words[index] : regs->words[index];
	return true;
}

const char *register_name(char buf[REGISTER_NAME_SIZE], const struct arch *arch,
			  unsigned int index)
{
	if (index >= arch->nr_numbered)
		return nth_name(arch->names, index - arch->nr_numbered);
	snprintf(buf, REGISTER_NAME_SIZE, "%c%u", arch->prefix, index);
	return buf;
}

bool next_task_word(const struct event *event, const struct task *task, size_t *at,
		    uint64_t *word)
{
	const struct registers *regs = task->user_regs;
	const struct memory *part = &task->inner;
	size_t index = (*at)++, size;

	if (!task_arch(task) || !regs->arch->word_size)
		return false;
	if (index <= regs->nr_words) {
		*word = (index ? regs->words[index - 1] : regs->pc) & ~signature_mask(regs);
		return true;
	}
	size = regs->arch->word_size;
	index -= regs->nr_words + 1;
	if (index >= part->size / size) {
		index -= part->size / size;
		part = &task->outer;
	}
	if (index >= part->size / size)
		return false;
	*word = load_word(part->bytes + index * size, size, event->big_endian) &
		~signature_mask(regs);
	return true;
}
