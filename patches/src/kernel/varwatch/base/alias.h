/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Reading a target's page. Where the data cache is indexed by virtual address, a read
 * through the kernel's own mapping can miss what the target has stored through its.
 */
#ifndef _VARWATCH_BASE_ALIAS_H
#define _VARWATCH_BASE_ALIAS_H

#include <linux/highmem.h>

#include <asm/shmparam.h>
#ifdef CONFIG_ARM
#include <asm/cachetype.h>
#endif

#include "compat.h"

static inline bool varwatch_caches_alias(void)
{
#if defined(CONFIG_ARM)
	return cache_is_vivt() || cache_is_vipt_aliasing();
#elif defined(CONFIG_MIPS)
	return cpu_has_dc_aliases;
#else
	return SHMLBA > PAGE_SIZE;
#endif
}

static inline bool varwatch_can_map_user(void)
{
	return IS_ENABLED(CONFIG_ARM) || IS_ENABLED(CONFIG_MIPS) || !varwatch_caches_alias();
}

/* An address at which @page can be read at any time with no more ado, or NULL */
static inline void *varwatch_direct_address(struct page *page)
{
	return PageHighMem(page) || varwatch_caches_alias() ? NULL : page_address(page);
}

#ifdef CONFIG_ARM
static inline void varwatch_flush_lines(void *from, size_t size)
{
	void *start = PTR_ALIGN_DOWN(from, L1_CACHE_BYTES);

	__cpuc_flush_dcache_area(start, from + size - start);
}
#endif

/*
 * Returns where to read the @size bytes that the target has at @addr, within @page.
 * Any context. The caller must not sleep before varwatch_unmap_user().
 */
static inline void *varwatch_map_user(struct page *page, unsigned long addr, size_t size)
{
	void *from;

#ifdef CONFIG_MIPS
	/* Share the target's cache lines, unless the kernel's are still to be written back. */
	if (varwatch_caches_alias() && !varwatch_dcache_is_dirty(page))
		return kmap_coherent(page, addr) + offset_in_page(addr);
#endif
	from = kmap_local_page(page) + offset_in_page(addr);
#ifdef CONFIG_ARM
	if (cache_is_vivt()) {
		/* Only the current address space has lines: a switch writes them all back. */
		__cpuc_flush_user_range(ALIGN_DOWN(addr, L1_CACHE_BYTES), addr + size, 0);
		varwatch_flush_lines(from, size);
	} else if (cache_is_vipt_aliasing()) {
		/* Flushing one alias takes a mapping that the interrupted code may be using. */
		flush_cache_all();
	}
#endif
	return from;
}

static inline void varwatch_unmap_user(struct page *page, void *from, size_t size)
{
#if defined(CONFIG_MIPS)
	if (varwatch_caches_alias() && PTR_ALIGN_DOWN(from, PAGE_SIZE) != page_address(page)) {
		kunmap_coherent();
		return;
	}
#elif defined(CONFIG_ARM)
	/* Leave no line that goes stale at the target's next store. */
	if (varwatch_caches_alias())
		varwatch_flush_lines(from, size);
#endif
	kunmap_local(from);
}

#endif /* _VARWATCH_BASE_ALIAS_H */
