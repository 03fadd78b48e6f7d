// SPDX-License-Identifier: GPL-2.0
/*
 * varwatch: naming the kernel frames in a record, so that it stands alone. A reader
 * who may not see kernel addresses gets the names all the same, under made-up keys.
 */
#include <linux/kallsyms.h>

#include "dump.h"

static bool is_for(struct varwatch_section *symbol, u64 addr)
{
	return ((struct varwatch_symbol *)varwatch_body(symbol))->addr == addr;
}

/*
 * Returns the SYMBOL for @addr among those from @first on, or NULL. Many stacks are alike,
 * so it is most likely the one after that of the frame before, which is @last.
 */
static struct varwatch_section *find(struct varwatch_record *record, struct varwatch_section *first,
				     struct varwatch_section *last, u64 addr)
{
	struct varwatch_section *section = last ? varwatch_next_section(record, last) : NULL;

	if (section && is_for(section, addr))
		return section;
	for (section = first; section; section = varwatch_next_section(record, section))
		if (is_for(section, addr))
			return section;
	return NULL;
}

/* Writes KSYM_SYMBOL_LEN bytes at most. Returns false if all it has is the address. */
bool varwatch_name_frame(char *name, unsigned long addr)
{
	return sprint_backtrace(name, addr) && name[0] != '0';
}

static noinline_for_stack struct varwatch_section *add(struct varwatch_draft *draft,
						       unsigned long addr)
{
	struct varwatch_symbol *symbol;
	char name[KSYM_SYMBOL_LEN];
	int size;

	if (!varwatch_name_frame(name, addr))
		return NULL;

	size = strlen(name) + 1;
	symbol = varwatch_add(draft, SYMBOL, varwatch_symbol, size);
	if (!symbol)
		return NULL;
	symbol->addr = addr;
	memcpy(symbol + 1, name, size);
	return (struct varwatch_section *)symbol - 1;
}

/* The snapshot thread */
void varwatch_add_symbols(struct varwatch_draft *draft, struct varwatch_session *session)
{
	bool hide = !(session->view & VARWATCH_VIEW_ADDRS);
	struct varwatch_section *section = NULL, *first = NULL, *symbol = NULL;
	struct varwatch_record *record = draft->record;
	struct varwatch_system *system = NULL;

	while ((section = varwatch_next_section(record, section))) {
		u64 *frame = varwatch_body(section);
		u64 *end = (void *)frame + varwatch_tail_size(section);

		if (section->type == VARWATCH_SECTION_SYSTEM)
			system = varwatch_body(section);
		if (section->type != VARWATCH_SECTION_KERNEL_STACK)
			continue;

		for (; frame < end; frame++) {
			symbol = find(record, first, symbol, *frame) ?: add(draft, *frame);
			first = first ?: symbol;
			system->omitted_details += !symbol && IS_ENABLED(CONFIG_KALLSYMS);
			if (hide)
				*frame = symbol ? (void *)symbol - (void *)record : 0;
		}
		cond_resched();
	}

	if (!hide || !(session->view & VARWATCH_VIEW_TASKS))
		return;

	system->flags |= VARWATCH_SYSTEM_HIDDEN_ADDRS;
	for (section = first; section; section = varwatch_next_section(record, section))
		((struct varwatch_symbol *)varwatch_body(section))->addr =
			(void *)section - (void *)record;
}
