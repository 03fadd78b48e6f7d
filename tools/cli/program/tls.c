// SPDX-License-Identifier: GPL-2.0
/*
 * Where a thread keeps its copy of a thread-local variable.
 *
 * The program's block lies at a distance from the thread pointer that the ABI
 * fixes. A library's is wherever the loader put it, and the loader tells the
 * library's own code through its GOT. So we read what that code reads: a
 * distance from the thread pointer, or an index into the thread's vector of
 * blocks, the DTV. Only the form of the DTV depends on the C library.
 */
#include <string.h>

#include "base/arch.h"
#include "base/path.h"
#include "module.h"

/* No distance from the thread pointer is this large. */
#define MAX_STATIC_TLS	(1 << 24)
/* Each holds dozens of indexes, and a damaged list may loop. */
#define MAX_INDEX_ARRAYS	1024

/* The search for the GOT entry that best tells where @offset is. */
struct got_search {
	const struct arch *arch;
	uint64_t offset;
	struct relocation best;
	unsigned int rank;
	bool has_offset;
};

bool tls_supported(const struct module *module)
{
	const struct arch *arch = find_arch(module->image.machine);

	return arch->tls.index_type && arch->word_size == module->image.word;
}

static uint64_t program_block(const struct module *program, const struct tls_abi *abi,
			      uint64_t thread_pointer)
{
	uint64_t header = abi->header_words * program->image.word;
	struct segment tls = { .align = 1 };

	/* The block is aligned as its image in the file is. */
	image_segment(&program->image, PT_TLS, &tls);
	if (abi->below)
		return thread_pointer - tls.size - (-(tls.size + tls.address) & (tls.align - 1));
	return thread_pointer - abi->pointer_bias + header +
	       ((tls.address - header) & (tls.align - 1));
}

static void consider(const struct relocation *relocation, void *arg)
{
	const struct symbol *symbol = &relocation->symbol;
	struct got_search *search = arg;
	const struct tls_abi *abi = &search->arch->tls;
	unsigned int type = relocation->type, rank;

	/* An index may be followed by an offset. They are one entry, with this addend. */
	if (relocation->address == search->best.address + sizeof(Elf32_Addr) &&
	    type == R_PPC_DTPREL32 && search->arch->machine == EM_PPC) {
		search->best.addend = relocation->addend;
		search->has_offset = true;
	}
	if (!type || (symbol->name && !symbol->defined) ||
	    (type != abi->index_type && type != abi->distance_type && type != abi->descriptor_type))
		return;
	/* Another variable's symbol may have been bound to another module. */
	rank = !symbol->name ? 4 : search->offset - symbol->value < symbol->size ? 6 : 2;
	/* A distance holds even before the thread has used the block. */
	rank += type != abi->index_type;
	if (rank > search->rank) {
		search->rank = rank;
		search->best = *relocation;
		search->has_offset = false;
	}
}

static bool find_variable(struct image *image, const char *name, struct symbol *symbol)
{
	const struct table_entry *entry =
		image->data ? table_find(image_variables(image), name, NULL) : NULL;

	if (entry)
		image_symbol(image, entry, symbol);
	return entry;
}

/* Where the process has the exported variable @name of the C library, or 0. */
static uint64_t runtime_variable(struct program *target, const char *name)
{
	for_each_module(module, target) {
		struct symbol symbol;

		if (is_runtime_library(module->name) && module_open(module) &&
		    module_copies(module) && (find_variable(&module->image, name, &symbol) ||
					      find_variable(&module->debug_image, name, &symbol)))
			return module->biases[0] + symbol.value;
	}
	return 0;
}

/*
 * glibc keeps the generation in which each index was last given out in a list of
 * arrays, and tells debuggers where that starts: the last of three 32-bit numbers
 * is its offset in _rtld_global. An array is a length, the address of the next,
 * and then pairs of a generation and a module.
 */
static bool index_generation(struct program *target, uint64_t index, uint64_t *generation)
{
	uint64_t field = runtime_variable(target,
					  "_thread_db_rtld_global__dl_tls_dtv_slotinfo_list");
	uint64_t link = runtime_variable(target, "_rtld_global"), array, length;
	const struct image *program = &target->modules->image;
	unsigned char offset[4];

	if (!field || !link || !process_read(target, field + 8, offset, sizeof(offset)))
		return false;
	link += image_decode(program, offset, sizeof(offset));
	for (int i = 0; i < MAX_INDEX_ARRAYS; i++) {
		if (!process_read_word(target, link, &array) ||
		    !process_read_word(target, array, &length))
			break;
		if (index < length)
			return process_read_word(target, array + (2 + 2 * index) * program->word,
						 generation);
		index -= length;
		link = array + program->word;
	}
	/* The loader has not entered it yet. */
	*generation = UINT64_MAX;
	return true;
}

static enum cond_result wait_for_use(struct module *module)
{
	return program_wait(module->target, "the thread has not used the variables of %s yet",
			    module->name);
}

/*
 * A thread brings its DTV up to date only when it next uses it. Until then, an
 * entry may be left from a library that had the same index, and was unloaded.
 */
static enum cond_result check_generation(struct module *module, uint64_t dtv, uint64_t index)
{
	uint64_t seen, generation;

	if (!process_read_word(module->target, dtv, &seen))
		return wait_for_use(module);
	if (index_generation(module->target, index, &generation))
		return seen >= generation ? COND_OK : wait_for_use(module);
	if (module_is_permanent(module))
		return COND_OK;
	if (!process_is_running(module->target))
		return wait_for_use(module);
	return fail_with(COND_FAILED, "cannot tell where the thread-local variables of %s are: %s",
			 module->name, "after dlopen(), that takes musl, or glibc 2.34 or later");
}

/* The address of a thread's block number @index. */
static enum cond_result indexed_block(struct module *module, const struct tls_abi *abi,
				      uint64_t thread_pointer, uint64_t index, uint64_t *block)
{
	struct program *target = module->target;
	const struct image *program = &target->modules->image;
	bool musl = strstr(image_interpreter(program), "musl");
	int64_t word = program->word, stride = musl ? word : 2 * word;
	uint64_t slot = thread_pointer - abi->pointer_bias, dtv, length;
	enum cond_result result;

	slot += word * (musl ? abi->musl_dtv : abi->glibc_dtv);
	if (!index || !process_read_word(target, slot, &dtv))
		return wait_for_use(module);
	/* musl never unloads a library. glibc sets the generation last, so it is read first. */
	result = musl ? COND_OK : check_generation(module, dtv, index);
	if (result)
		return result;
	if (!process_read_word(target, musl ? dtv : dtv - stride, &length) || index > length ||
	    !process_read_word(target, dtv + index * stride, block) ||
	    !*block || *block == process_wrap(target, -1))
		return wait_for_use(module);
	*block -= musl ? abi->dtv_bias : 0;
	return COND_OK;
}

/* A descriptor's argument is a distance, or points to an index and an offset. */
static bool points_to_index(struct program *target, const struct tls_abi *abi,
			    uint64_t argument)
{
	uint64_t index;

	if (abi->below && process_wrap(target, -argument) < MAX_STATIC_TLS)
		return false;
	return process_read_word(target, argument, &index);
}

/* The address of the block, as if it were the one in which the entry's symbol was bound. */
static enum cond_result library_block(struct module *module, uint64_t bias, uint64_t thread_pointer,
				      const struct got_search *search, uint64_t *block)
{
	const struct relocation *entry = &search->best;
	struct program *target = module->target;
	const struct tls_abi *abi = &search->arch->tls;
	bool descriptor = entry->type == abi->descriptor_type;
	bool indexed = entry->type == abi->index_type;
	uint64_t word = module->image.word, own = entry->symbol.value + entry->addend;
	uint64_t at = bias + entry->address + (descriptor ? word : 0), first, second;
	enum cond_result result;

	if (!process_read_word(target, at, &first))
		return wait_for_use(module);
	if (descriptor && points_to_index(target, abi, first)) {
		at = first;
	} else if (!indexed) {
		*block = thread_pointer + first - own;
		return COND_OK;
	}
	if (!process_read_word(target, at, &first) ||
	    !process_read_word(target, at + word, &second))
		return wait_for_use(module);
	/* On PowerPC, glibc turns the entry of a static block into 0 and a distance. */
	if (!first && search->arch->machine == EM_PPC) {
		*block = thread_pointer + second - own - (search->has_offset ? 0 : abi->dtv_bias);
		return COND_OK;
	}
	result = indexed_block(module, abi, thread_pointer, first, block);
	/* Another module's variable may have taken its place, at another offset. */
	if (!result && entry->symbol.name)
		*block += second + abi->dtv_bias - own;
	return result;
}

enum cond_result tls_address(struct module *module, uint64_t bias, uint64_t thread_pointer,
			     uint64_t offset, uint64_t *address)
{
	struct got_search search = { .arch = find_arch(module->image.machine), .offset = offset };
	enum cond_result result = COND_OK;
	uint64_t block = 0;

	if (!thread_pointer)
		return program_wait(module->target, "the thread has no thread-local storage yet");
	if (module_is_program(module)) {
		block = program_block(module, &search.arch->tls, thread_pointer);
	} else {
		image_visit_relocations(&module->image, consider, &search);
		if (!search.rank)
			return fail_with(COND_FAILED,
					 "cannot tell where the thread-local variables of %s are: %s",
					 module->name, "its code does not use them");
		result = library_block(module, bias, thread_pointer, &search, &block);
	}
	*address = process_wrap(module->target, block + offset);
	return result;
}
