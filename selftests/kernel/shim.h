/* SPDX-License-Identifier: GPL-2.0 */
/* Stands in for the few kernel headers that kernel/varwatch/watch/cond.c includes. */
#ifndef SHIM_H
#define SHIM_H

#include <linux/types.h>
#include <stdbool.h>

typedef __u8 u8;
typedef __u32 u32;
typedef __u64 u64;
typedef __s64 s64;

#define unlikely(truth)		(truth)
#define BIT(n)			(1UL << (n))
#define BIT_ULL(n)		(1ULL << (n))
#define min(a, b)		({ __auto_type a_ = (a); __auto_type b_ = (b); a_ < b_ ? a_ : b_; })
#define max(a, b)		({ __auto_type c_ = (a); __auto_type d_ = (b); c_ > d_ ? c_ : d_; })
#define max_t(type, a, b)	max((type)(a), (type)(b))

#define swap(a, b) ({				\
	__auto_type a_ = &(a);			\
	__auto_type b_ = &(b);			\
	__auto_type old_ = *a_;			\
						\
	*a_ = *b_;				\
	*b_ = old_;				\
})

static inline int fls64(u64 word)
{
	return word ? 64 - __builtin_clzll(word) : 0;
}

static inline s64 sign_extend64(u64 value, int sign_bit)
{
	return (s64)(value << (63 - sign_bit)) >> (63 - sign_bit);
}

static inline u64 div64_u64_rem(u64 dividend, u64 divisor, u64 *remainder)
{
	*remainder = dividend % divisor;
	return dividend / divisor;
}

static inline u64 div_u64_rem(u64 dividend, u32 divisor, u32 *remainder)
{
	*remainder = dividend % divisor;
	return dividend / divisor;
}

#endif
