/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Compiling an expression. Once, its names are given their meanings and its constants are
 * folded. Then instructions are emitted for each element that a [*] covers.
 */
#ifndef VARWATCH_RESOLVE_EXPRESSION_H
#define VARWATCH_RESOLVE_EXPRESSION_H

#include "dwarf_walk.h"
#include "resolver.h"
#include "syntax/tree.h"

struct expression {
	struct tree tree;
	struct node *condition;		/* NULL if it is a plain one */
	struct node **shown;
	size_t nr_shown;
	struct syntax **borrowed;	/* the texts of macros and calls */
	size_t nr_borrowed;
	unsigned int depth;		/* of those within each other */
};

#define refuse_node(node, ...)	refuse((node)->syntax, (node)->span, __VA_ARGS__)

static inline bool is_constant(const struct node *node)
{
	return node->kind <= NODE_REAL;
}

static inline bool is_comparison(const struct node *node)
{
	return node->kind == NODE_BINARY && node->op <= VARWATCH_NE;
}

/* One that is read from memory, and is no macro or call */
static inline bool is_variable(const struct node *node)
{
	return node->kind == NODE_VARIABLE && !node->meaning;
}

/* By its debug information; a raw variable has none. */
static inline bool has_pointer_type(const struct lookup *lookup)
{
	return lookup->definition && dwarf_tag(&lookup->definition->type) == DW_TAG_pointer_type;
}

/* dwarf_arithmetic.c: what the kernel makes of an instruction, and C of its types */
uint64_t real_bits(uint8_t type, double real);
/* Not for reads or tests of time. Returns false if the result is undefined. */
bool compute(const struct varwatch_insn *insn, const struct varwatch_value *a,
	     const struct varwatch_value *b, uint64_t *result);
/* Of @op on operands that have been promoted */
uint8_t result_type(uint8_t op, uint8_t a, uint8_t b);
/* That in which to compute a result of @type: an int gets its true value, and does not overflow. */
uint8_t working_type(uint8_t type);

/* dwarf_fold.c */
uint8_t cast_type(const struct program *target, struct written_type type);
void set_integer(struct node *node, uint64_t value, uint8_t type);
/* Of a constant of either kind */
double real_of(const struct node *node);
enum cond_result type_literal(const struct program *target, struct node *node);
/* Makes @node a constant, if its operands are. */
enum cond_result fold(const struct program *target, struct node *node);
/* Whether @node is an integer, or a real that is a whole number and now one */
bool make_integer(struct node *node);

/* dwarf_lower.c. If a plain condition says the same as @node, makes @syntax that. */
bool lower_to_plain(struct syntax *syntax, struct node *node);

/* dwarf_constant.c */
bool find_standard_constant(const struct program *target, const char *name, struct node *node);
/* Of the struct if @is_tag, else of the typedef. 0 if there is none, or several that differ. */
uint64_t size_of_type(struct program *target, const char *name, bool is_tag);
/* Sets *@text, which lasts as long as the program is open, or to NULL if there is none. */
enum cond_result find_macro(struct program *target, const struct node *node, const char **text);

/* dwarf_container.c. Text that says what the call in @node does, to be freed; or NULL. */
char *expand_call(const struct node *node);

/* What a node has come to */
struct result {
	uint8_t at;		/* the instruction, from 1; or 0 after a refusal */
	uint8_t type;		/* in C, after promotion */
	bool is_pointer;
	bool is_difference;	/* of two variables, in their own width */
	uint64_t element_size;	/* of a pointer; 0 if it is unknown */
};

#define MAX_VISITS	65536

struct emitter {
	struct resolver *resolver;
	struct cond *cond;
	bool is_shown;
	bool is_hidden;		/* the variables are not the user's own */
	const struct node *root;
	unsigned int nr_visits;
	enum cond_result result;
};

/* dwarf_item.c. The emit functions return an instruction's number, or 0 after a refusal. */
uint8_t emit(struct emitter *emitter, struct varwatch_insn insn, const struct lookup *lookup);
uint8_t emit_integer(struct emitter *emitter, uint8_t type, uint64_t value);
struct varwatch_insn *emitted(const struct emitter *emitter, uint8_t at);
/* It takes over @name. */
void add_field(struct emitter *emitter, struct varwatch_insn field, char *name);
/* Reports instruction @at under the text of @node. */
void add_number_field(struct emitter *emitter, const struct node *node, uint8_t at);
/* As it was written, with an index for each [*]. The caller frees it. */
char *node_text(const struct resolver *resolver, const struct node *node);
enum cond_result check_limits(const struct emitter *emitter);

#define stop_emitting(emitter, node, ...) \
	((emitter)->result = (emitter)->result ?: refuse_node(node, __VA_ARGS__), 0)

#define refuse_emitting(...) \
	((struct result){ stop_emitting(__VA_ARGS__), .type = VARWATCH_S32 })

/* dwarf_emit.c */
struct result emit_node(struct emitter *emitter, const struct node *node);

/* dwarf_access.c */
struct result emit_variable(struct emitter *emitter, const struct node *node);
struct result emit_address(struct emitter *emitter, const struct node *node);
/* Of @type, or for an array, of what is left with its first @indexes given; 0 if unknown */
uint64_t size_of_rest(Dwarf_Die *type, unsigned int indexes);
/* The size of what the variable of @lookup is, or 0 if that is unknown */
uint64_t size_of_variable(const struct lookup *lookup);

/* dwarf_show.c */
void emit_shown(struct emitter *emitter, const struct node *node);

#endif
