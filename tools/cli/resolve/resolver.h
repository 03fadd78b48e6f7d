/* SPDX-License-Identifier: GPL-2.0 */
/* A parsed condition on its way to resolved ones. */
#ifndef VARWATCH_RESOLVE_RESOLVER_H
#define VARWATCH_RESOLVE_RESOLVER_H

#include "lookup.h"

/* Beyond those of the roles. A variable counts each time that it is written. */
#define MAX_LOOKUPS	96

struct expression;

struct resolver {
	struct syntax syntax;		/* a copy, with numbers in place of enumerators */
	struct program *target;
	struct lookup *lookups;		/* one for each role, then those of code and expressions */
	size_t nr_lookups;
	enum role second;		/* the other variable, or LEFT if there is none */
	uint64_t elements;
	struct module *repeated;	/* a library of theirs that is loaded more than once */
	size_t copy;			/* the one that is being resolved */
	struct expression *expression;	/* what the host compiles, or NULL */
};

/* resolve.c */
enum cond_result resolve_terms(struct resolver *resolver);
/* Finds @variable, with the next of the lookups. */
enum cond_result resolve_variable(struct resolver *resolver, struct lookup wanted);
/* Forgets the lookups from @first on. */
void forget_lookups(struct resolver *resolver, size_t first);
/* @lookup is the variable of an @item that takes a place. It takes over the item's name. */
void add_item(const struct resolver *resolver, struct cond *cond, struct item item,
	      const struct lookup *lookup);

static inline uint8_t pointer_type(const struct program *target)
{
	return target->modules->image.word == 4 ? VARWATCH_U32 : VARWATCH_U64;
}

/*
 * dwarf_prepare.c. These find the variables of the condition, which they make a plain one
 * if they can, and of one thing to show.
 */
enum cond_result prepare_condition(struct resolver *resolver);
enum cond_result prepare_shown(struct resolver *resolver, const struct syntax *syntax);
void expression_free(struct expression *expression);

/* dwarf_emit.c. Adds the items of all that to @cond, for the element that has been placed. */
enum cond_result emit_expression(struct resolver *resolver, struct cond *cond);

#endif
