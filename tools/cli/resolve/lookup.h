/* SPDX-License-Identifier: GPL-2.0 */
/* A condition whose variables have been given places. */
#ifndef VARWATCH_RESOLVE_LOOKUP_H
#define VARWATCH_RESOLVE_LOOKUP_H

#include "cond.h"
#include "program/module.h"
#include "syntax/syntax.h"

#define MAX_LISTED		16	/* choices in a message */
#define SHOWN_BUILD_ID_DIGITS	8	/* enough to tell two builds apart */

/* Shared by the conditions that one [*] gives. */
struct enumeration {
	unsigned int references;
	struct enumerator *items;
	size_t count;
};

/* A variable in one copy of its module */
struct binding {
	struct place place;
	uint64_t bias;
	struct got_entry got;
};

#define NR_SIDES	2

struct cond {
	char *name, *text;
	struct syntax *syntax;		/* only until it is resolved */

	struct varwatch_attr attr;	/* without its name, addresses and instructions */
	/*
	 * The two sides of a plain condition, which have no type if it has no such variable.
	 * Then one for each of @items that takes a place.
	 */
	struct binding *bindings;
	struct item *items;
	size_t nr_bindings, nr_items;
	unsigned int nr_insns[2];	/* among @items: of the condition, and shown */
	struct enumeration *enumeration;
	char *raw_text;			/* only for a target that is not running */
};

/* A step to a variable that only instructions can take */
struct detour {
	unsigned int level;		/* the pointers before it */
	const struct node *index;	/* if it is to an element, */
	uint64_t stride, length;	/* their size, and their number or 0 */
	uint64_t slot;	/* else to a virtual base, whose offset is so far before the vtable */
};

#define MAX_DETOURS	8

/* A variable that is being resolved. */
struct lookup {
	const struct syntax *syntax;
	const struct variable *variable;
	struct program *target;
	struct module *module;		/* the one that the variable names, or NULL */
	const struct lookup *compared;	/* the left side, if this is the right */
	struct definition *definition;	/* of a named variable, once it is found */
	unsigned int first_step;	/* 1 if that is part of the name, as in Go's main.depth */
	uint64_t indexes[MAX_STEPS];	/* for each step that is [*]: the element wanted, */
	uint64_t lengths[MAX_STEPS];	/* and how many there are */
	struct place place;
	struct detour detours[MAX_DETOURS];	/* a virtual base counts as a pointer in @place */
	unsigned int nr_detours;
	bool takes_whole;		/* a struct or an array will do, */
	bool is_whole;			/* and it is one, */
	unsigned int dimension;		/* of whose indexes so many have been given */
	struct got_entry got;
	bool copied;			/* from its library into the program, */
	uint64_t copy_shift;		/* which adds this to its address */
};

/* cond.c */
struct cond *cond_list_add(struct cond_list *list);
void cond_list_truncate(struct cond_list *list, size_t count);

/* symbol.c */
enum cond_result lookup_module(struct lookup *lookup, const char *name);
enum cond_result lookup_raw(struct lookup *lookup);
enum cond_result refuse_unknown(struct lookup *lookup, const char *kind, struct nearest *nearest);
char *advise_raw(struct lookup *lookup, const struct place *known);
bool lookup_awaits_libraries(const struct lookup *lookup);
bool lookup_searches(const struct lookup *lookup, struct module *module);
unsigned int module_symbol(struct module *module, const char *name, struct symbol *symbol);
void place_at_symbol(struct place *place, struct module *module, const struct symbol *symbol);

/*
 * dwarf_find.c and dwarf_type.c. lookup_name() sets ->definition,
 * which is on the heap. From it, lookup_place() sets ->place and ->lengths for
 * the element in ->indexes.
 */
enum cond_result lookup_name(struct lookup *lookup);
enum cond_result lookup_place(struct lookup *lookup);
/* The enumerators of the variable last placed, or NULL. */
struct enumeration *lookup_enumeration(const struct lookup *lookup);
/* If @term names an enumerator that @left may be compared with, set its integer. */
bool lookup_enumerator(struct lookup *left, struct term *term);

/* check.c: fill @cond->attr from its places and the terms, in which no enumerator is left. */
enum cond_result check_condition(const struct syntax *syntax, struct cond *cond);

/* text.c. Set the name and text. @lookups has one for each role; without it, [*] stays. */
void format_condition(struct cond *cond, const struct syntax *syntax, const struct lookup *lookups);
enum cond_result format_raw(struct cond *cond, const struct syntax *syntax,
			    const struct lookup *lookups);
/* What reports call it. The caller frees that. */
char *reported_name(const struct variable *variable, const uint64_t *indexes);

#endif
