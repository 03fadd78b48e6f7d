// SPDX-License-Identifier: GPL-2.0
/* A task's registers, by their index in its own architecture. */
#include "event.h"

void registers_init(struct registers *regs, const struct varwatch_regs *head)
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
