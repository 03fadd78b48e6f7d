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

#include "target.h"

/* No distance from the thread pointer is this large. */
#define MAX_STATIC_TLS	(1 << 24)

struct tls_abi {
	uint16_t machine;
	bool below;		/* the blocks precede the thread pointer */
	uint8_t header_words;	/* between the thread pointer and the first block */
	uint16_t pointer_bias;	/* the thread pointer is this far past its place */
	uint16_t dtv_bias;	/* and so is a block's address, in musl's DTV and a GOT */
	int8_t glibc_dtv, musl_dtv;	/* words from the thread pointer to the DTV's address */
	uint16_t index_type, distance_type, descriptor_type;	/* relocations */
};

static const struct tls_abi abis[] = {
	{ EM_X86_64, true, 0, 0, 0, 1, 1,
	  R_X86_64_DTPMOD64, R_X86_64_TPOFF64, R_X86_64_TLSDESC },
	{ EM_386, true, 0, 0, 0, 1, 1,
	  R_386_TLS_DTPMOD32, R_386_TLS_TPOFF, R_386_TLS_DESC },
	{ EM_AARCH64, false, 2, 0, 0, 0, -1,
	  R_AARCH64_TLS_DTPMOD, R_AARCH64_TLS_TPREL, R_AARCH64_TLSDESC },
	{ EM_ARM, false, 2, 0, 0, 0, -1, R_ARM_TLS_DTPMOD32, R_ARM_TLS_TPOFF32, 0 },
	{ EM_PPC, false, 0, 0x7000, 0x8000, -1, -1, R_PPC_DTPMOD32, R_PPC_TPREL32, 0 },
};

/* The search for the GOT entry that best tells where @offset is. */
struct got_search {
	const struct tls_abi *abi;
	uint64_t offset;
	struct relocation best;
	unsigned int rank;
	bool has_offset;
};

static const struct tls_abi *find_abi(const struct module *module)
{
	for (size_t i = 0; i < ARRAY_SIZE(abis); i++)
		if (abis[i].machine == module->image.machine)
			return &abis[i];
	return NULL;
}

bool tls_supported(const struct module *module)
{
	return find_abi(module);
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
	const struct tls_abi *abi = search->abi;
	unsigned int type = relocation->type, rank;

	/* An index may be followed by an offset. They are one entry, with this addend. */
	if (relocation->address == search->best.address + sizeof(Elf32_Addr) &&
	    type == R_PPC_DTPREL32 && abi->machine == EM_PPC) {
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

/* The address of a thread's block number @index, or 0 if it has none yet. */
static uint64_t indexed_block(struct cond_target *target, const struct tls_abi *abi,
			      uint64_t thread_pointer, uint64_t index)
{
	const struct image *program = &target->modules->image;
	bool musl = strstr(image_interpreter(program), "musl");
	int64_t word = program->word, stride = musl ? word : 2 * word;
	uint64_t slot = thread_pointer - abi->pointer_bias, dtv, length, block;

	slot += word * (musl ? abi->musl_dtv : abi->glibc_dtv);
	if (!index || !process_read_word(target, slot, &dtv) ||
	    !process_read_word(target, musl ? dtv : dtv - stride, &length) || index > length ||
	    !process_read_word(target, dtv + index * stride, &block) ||
	    !block || block == process_wrap(target, -1))
		return 0;
	return musl ? block - abi->dtv_bias : block;
}

/* A descriptor's argument is a distance, or points to an index and an offset. */
static bool read_descriptor_index(struct cond_target *target, const struct tls_abi *abi,
				  uint64_t argument, uint64_t *index)
{
	if (abi->below && process_wrap(target, -argument) < MAX_STATIC_TLS)
		return false;
	return process_read_word(target, argument, index);
}

enum cond_result tls_address(struct module *module, uint64_t thread_pointer, uint64_t offset,
			     uint64_t *address)
{
	struct got_search search = { .abi = find_abi(module), .offset = offset };
	const struct relocation *entry = &search.best;
	struct cond_target *target = module->target;
	const struct tls_abi *abi = search.abi;
	uint64_t value, block;
	bool descriptor, indexed;

	if (!thread_pointer)
		return target_wait(target, "the thread has no thread-local storage yet");
	if (module_is_program(module)) {
		*address = program_block(module, abi, thread_pointer) + offset;
		return COND_OK;
	}

	image_visit_relocations(&module->image, consider, &search);
	if (!search.rank) {
		notice("cannot tell where the thread-local variables of %s are: %s", module->name,
		       "its code does not use them, or its section headers were removed");
		return COND_FAILED;
	}
	descriptor = entry->type == abi->descriptor_type;
	if (!process_read_word(target, module->bias + entry->address +
			       (descriptor ? module->image.word : 0), &value))
		return target_wait(target, "%s is not loaded yet", module->name);

	indexed = entry->type == abi->index_type;
	/* On PowerPC, glibc turns the entry of a static block into 0 and a distance. */
	if (indexed && !value && abi->machine == EM_PPC &&
	    process_read_word(target, module->bias + entry->address + sizeof(Elf32_Addr), &value)) {
		value -= search.has_offset ? 0 : abi->dtv_bias;
		indexed = false;
	}
	if (indexed || (descriptor && read_descriptor_index(target, abi, value, &value)))
		block = indexed_block(target, abi, thread_pointer, value);
	else
		block = thread_pointer + value - entry->symbol.value - entry->addend;
	if (!block)
		return target_wait(target, "the thread has not used the variables of %s yet",
				   module->name);
	*address = block + offset;
	return COND_OK;
}
