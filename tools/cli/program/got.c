// SPDX-License-Identifier: GPL-2.0
/*
 * Which copy of a variable a library's code uses.
 *
 * The loader binds an exported variable to the first definition of its name,
 * which may be in the program or in another library, and leaves that address in
 * the library's global offset table. So we read what the library's code reads.
 */
#include <string.h>

#include "base/arch.h"
#include "module.h"

struct search {
	struct module *module;
	const struct arch *arch;
	uint64_t offset;
	struct segment relro;
	struct got_entry entry;
	bool copied;
};

static struct search start_search(struct module *module, uint64_t offset)
{
	return (struct search){ module, find_arch(module->image.machine), .offset = offset };
}

static bool covers(const struct symbol *symbol, uint64_t offset)
{
	return symbol->defined && !symbol->thread_local && offset - symbol->value < symbol->size;
}

static void consider_entry(const struct relocation *relocation, void *arg)
{
	struct search *search = arg;
	bool is_entry = relocation->type == search->arch->entry_type;

	if (!relocation->type || !covers(&relocation->symbol, search->offset))
		return;
	/* Some processors use a plain pointer, which will do if the program cannot change it. */
	if (is_entry || (!search->entry.address &&
			 relocation->address - search->relro.address < search->relro.size))
		search->entry = (struct got_entry){
			relocation->address,
			relocation->symbol.value + (is_entry ? 0 : relocation->addend),
		};
}

/* The entry for the variable that holds @offset in a library. */
struct got_entry got_find(struct module *module, uint64_t offset)
{
	struct search search = start_search(module, offset);

	image_segment(&module->image, PT_GNU_RELRO, &search.relro);
#ifdef KNOWS_RISCV
	/* GNU ld 2.40 leaves the table writable, after all initialised data. */
	if (module->image.machine == EM_RISCV) {
		const uint64_t table = image_riscv_got(&module->image);

		if (table >= search.relro.address + search.relro.size && table)
			search.relro = (struct segment){ .address = table, .size = -table };
	}
#endif
	image_visit_relocations(&module->image, consider_entry, &search);
	return search.entry;
}

/* Where the code of the copy at @bias finds @offset. False until the loader has told it. */
bool got_address(struct module *module, uint64_t bias, struct got_entry entry, uint64_t offset,
		 uint64_t *address)
{
	if (entry.address) {
		if (!process_read_word(module->target, bias + entry.address, &bias) || !bias)
			return false;
		bias -= entry.points_to;
	}
	*address = process_wrap(module->target, bias + offset);
	return true;
}

static void consider_copy(const struct relocation *relocation, void *arg)
{
	struct search *search = arg;
	struct image *image = &search->module->image;
	struct symbol symbol;

	if (search->copied || relocation->type != search->arch->copy_type ||
	    !relocation->symbol.name)
		return;
	table_for_each_match(entry, image_variables(image), relocation->symbol.name) {
		image_symbol(image, entry, &symbol);
		if (!symbol.exported || !covers(&symbol, search->offset))
			continue;
		search->offset += relocation->address - symbol.value;
		search->copied = true;
		return;
	}
}

/*
 * A library whose code never uses a variable has no entry for it. If the program
 * has its own copy, made by a copy relocation, set *@offset to where that is.
 */
bool got_program_copy(struct module *module, uint64_t *offset)
{
	struct search search = start_search(module, *offset);

	if (!image_is_symbolic(&module->image))
		image_visit_relocations(&module->target->modules->image, consider_copy, &search);
	*offset = search.offset;
	return search.copied;
}
