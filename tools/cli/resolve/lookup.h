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

struct cond {
	char *name, *text;
	struct syntax *syntax;		/* only until it is resolved */

	struct varwatch_attr attr;	/* without its name and addresses */
	struct place places[2];		/* the second has no type if there is one variable */
	uint64_t biases[2];		/* which copy of its module each is in */
	struct got_entry got[2];
	struct enumeration *enumeration;
	char *raw_text;			/* only for a target that is not running */
};

/* A variable that is being resolved. */
struct lookup {
	const struct syntax *syntax;
	const struct variable *variable;
	struct program *target;
	struct module *module;		/* the one that the variable names, or NULL */
	const struct lookup *compared;	/* the left side, if this is the right */
	struct definition *definition;	/* of a named variable, once it is found */
	uint64_t indexes[MAX_STEPS];	/* for each step that is [*]: the element wanted, */
	uint64_t lengths[MAX_STEPS];	/* and how many there are */
	struct place place;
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
 * dwarf_find.c and dwarf_type.c, or nodwarf.c. lookup_name() sets ->definition,
 * which is on the heap. From it, lookup_place() sets ->place and ->lengths for
 * the element in ->indexes.
 */
enum cond_result lookup_name(struct lookup *lookup);
enum cond_result lookup_place(struct lookup *lookup);
/* The enumerators of the variable last placed, or NULL. */
struct enumeration *lookup_enumeration(const struct lookup *lookup);
/* If @term names an enumerator that @left may be compared with, set its integer. */
bool lookup_enumerator(struct lookup *left, struct term *term);

/* check.c: fill @cond->attr from its places and @terms, in which no enumerator is left. */
enum cond_result check_condition(const struct syntax *syntax, const struct term *terms,
				 struct cond *cond);

/* text.c. Set the name and text. @lookups has one for each role; without it, [*] stays. */
void format_condition(struct cond *cond, const struct syntax *syntax, const struct lookup *lookups);
void format_raw(struct cond *cond, const struct term *terms, const struct lookup *lookups);

#endif
