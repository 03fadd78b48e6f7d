// SPDX-License-Identifier: GPL-2.0
/* varwatch: one load from a place in a cached page, for a variable or a pointer. */
#include "read.h"

bool varwatch_place_load(const struct varwatch_place *at, unsigned int size, u64 *raw)
{
	struct page *page = at->vp->page;
	bool ok;

	if (likely(page))
		return varwatch_load(page, at->vp->addr + at->offset, size, raw);

	/* The store itself may have replaced the page, and the resolver not got there yet. */
	if (!IS_ENABLED(CONFIG_VARWATCH_EXACT) || !at->by_writer ||
	    !get_user_page_fast_only(at->vp->addr, 0, &page))
		return false;
	ok = varwatch_load(page, at->vp->addr + at->offset, size, raw);
	put_page(page);
	return ok;
}
