/* SPDX-License-Identifier: GPL-2.0 */
/* Reading a variable of any type in a few instructions, once it is known where it is. */
#ifndef _VARWATCH_WATCH_SOURCE_H
#define _VARWATCH_WATCH_SOURCE_H

#include "read.h"

/**
 * struct varwatch_cut - gets the value of a field out of a word
 * @mask: takes the copies of the top bit off again, if the field is not signed
 * @left: a shift that puts the field at the top of 64 bits
 * @right: an arithmetic shift that brings it down from there
 */
struct varwatch_cut {
	u64 mask;
	u8 left;
	u8 right;
};

/**
 * struct varwatch_source - a variable within an aligned word
 * @vp: its page, whose memory may be another from one sample to the next
 * @offset: of the word
 * @cut: for its value
 * @shift: of the variable within the word
 */
struct varwatch_source {
	const struct varwatch_page *vp;
	unsigned long offset;
	struct varwatch_cut cut;
	u8 shift;
};

/* For @field of a variable that is @shift bits up in its word */
static inline void varwatch_cut_init(struct varwatch_cut *cut, const struct varwatch_field *field,
				     unsigned int shift)
{
	cut->right = 64 - field->bits;
	cut->left = cut->right - field->shift - shift;
	cut->mask = varwatch_type_is_signed(field->type) ? U64_MAX : U64_MAX >> cut->right;
}

/* The value less @other, wrapped to the width of the field */
static inline u64 varwatch_cut_less(const struct varwatch_cut *cut, u64 word, u64 other)
{
	return (s64)((word << cut->left) - (other << cut->right)) >> cut->right & cut->mask;
}

static inline u64 varwatch_cut(const struct varwatch_cut *cut, u64 word)
{
	return varwatch_cut_less(cut, word, 0);
}

/* Returns false if the variable is wider than a word, or has no address in the kernel. */
static inline bool varwatch_source_init(struct varwatch_source *source,
					const struct varwatch_place *at,
					const struct varwatch_field *field)
{
	if (!at->vp->direct || varwatch_type_size(field->type) > sizeof(long))
		return false;

	source->vp = at->vp;
	source->offset = ALIGN_DOWN(at->offset, sizeof(long));
	source->shift = varwatch_shift_in_word(at->offset, field->type);
	varwatch_cut_init(&source->cut, field, source->shift);
	return true;
}

/* Sets *@word to where the word is now, or returns false. Under varwatch_lock. */
static inline bool varwatch_source_find(const struct varwatch_source *source,
					const unsigned long **word)
{
	const void *base = source->vp->direct;

	if (unlikely(!base))
		return false;
	*word = base + source->offset;
	return true;
}

#endif /* _VARWATCH_WATCH_SOURCE_H */
