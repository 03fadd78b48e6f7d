// SPDX-License-Identifier: GPL-2.0
/* Following a variable's members, indexes and pointers through its type, down to a number. */
#include <ctype.h>
#include <string.h>

#include "dwarf_walk.h"

#define MAX_HOPS	4

/* From an object to a virtual base of one of its parts */
struct hop {
	uint64_t start;		/* of that part, in bits */
	uint64_t slot;		/* as in struct detour */
};

/* A member, at any depth of base classes and anonymous members. */
struct member {
	Dwarf_Die type, parent;
	struct hop hops[MAX_HOPS];
	unsigned int nr_hops;
	const char *shared;	/* the base that the last hop leads to */
	struct bits bits;	/* from there */
	bool last;		/* no other follows it */
	const char *problem;
};

/* As die_bare_type(), with the members of a class that another file describes. */
bool get_type(const struct walk *walk, Dwarf_Die *die, Dwarf_Die *type)
{
	if (!die_bare_type(die, type))
		return false;
	complete_class(walk, type);
	return true;
}

static bool place_member(const struct walk *walk, Dwarf_Die *die, struct member *member)
{
	return member_bits(walk->definition->module, die, &member->bits);
}

/* Compilers write "dup, deref, SLOT, minus, deref, plus". */
static bool find_vtable_slot(Dwarf_Die *base, uint64_t *slot)
{
	Dwarf_Attribute attr;
	Dwarf_Op *ops;
	size_t count;

	if (!dwarf_attr(base, DW_AT_data_member_location, &attr) ||
	    dwarf_getlocation(&attr, &ops, &count) || count != 6 || ops[1].atom != DW_OP_deref ||
	    ops[3].atom != DW_OP_minus)
		return false;
	*slot = ops[2].atom >= DW_OP_lit0 && ops[2].atom <= DW_OP_lit31 ?
		(uint64_t)ops[2].atom - DW_OP_lit0 : ops[2].number;
	return true;
}

/* Has @member count from the struct that has @die, of @type, and no longer from @die. */
static void count_from_parent(const struct walk *walk, Dwarf_Die *die, Dwarf_Die *type,
			      struct member *member)
{
	struct member outer;
	uint64_t slot;

	if (place_member(walk, die, &outer)) {
		*(member->nr_hops ? &member->hops[0].start : &member->bits.start) +=
			outer.bits.start;
	} else if (member->nr_hops < MAX_HOPS && find_vtable_slot(die, &slot)) {
		memmove(member->hops + 1, member->hops, member->nr_hops++ * sizeof(*member->hops));
		member->hops[0] = (struct hop){ 0, slot };
		member->shared = member->shared ?: dwarf_diename(type) ?: "";
	} else {
		member->problem = "is in a base class whose place is not known";
	}
}

/* A virtual base is there once, however many ways lead to it. */
static bool is_same_member(const struct member *a, const struct member *b)
{
	return a->shared && b->shared && !strcmp(a->shared, b->shared) &&
	       a->bits.start == b->bits.start;
}

/* Whether no member lies after @die in @parent. */
static bool is_last_member(Dwarf_Die *parent, Dwarf_Die *die)
{
	Dwarf_Die next = *die;

	while (dwarf_tag(parent) != DW_TAG_union_type && !dwarf_siblingof(&next, &next))
		if (is_data_member(&next))
			return false;
	return true;
}

static bool is_member(Dwarf_Die *die)
{
	return dwarf_tag(die) == DW_TAG_member || dwarf_tag(die) == DW_TAG_variable;
}

static bool find_member(const struct walk *walk, Dwarf_Die *type, struct nearest *name,
			struct member *member, int depth)
{
	unsigned int found = 0;
	Dwarf_Die die;

	for_each_child(&die, type) {
		if (!is_member(&die) || !dwarf_diename(&die))
			continue;
		nearest_offer(name, dwarf_diename(&die));
		if (strcmp(dwarf_diename(&die), name->wanted))
			continue;
		*member = (struct member){ .parent = *type, .last = is_last_member(type, &die) };
		if (is_static_member(&die))
			member->problem = "is a static member; write it as CLASS::NAME";
		else if (!get_type(walk, &die, &member->type) || !place_member(walk, &die, member))
			member->problem = "has no fixed place";
		return true;
	}
	for_each_child(&die, type) {
		bool is_base = dwarf_tag(&die) == DW_TAG_inheritance;
		struct member inner;
		Dwarf_Die part;

		if ((!is_base && (dwarf_tag(&die) != DW_TAG_member || dwarf_diename(&die))) ||
		    depth == MAX_DEPTH || !get_type(walk, &die, &part) ||
		    !find_member(walk, &part, name, &inner, depth + 1))
			continue;
		inner.last &= is_last_member(type, &die);
		count_from_parent(walk, &die, &part, &inner);
		if (!found++)
			*member = inner;
		else if (!is_same_member(member, &inner))
			member->problem = "is in more than one base class; write it as BASE::NAME";
	}
	return found;
}

/* The first member, at any depth, that is not itself a struct. */
static bool first_leaf(const struct walk *walk, Dwarf_Die *type, struct member *leaf, int depth)
{
	struct member outer = {};
	Dwarf_Die die;

	for_each_child(&die, type) {
		if (!is_data_member(&die) || !get_type(walk, &die, &outer.type) ||
		    !place_member(walk, &die, &outer))
			continue;
		if (!is_aggregate(&outer.type)) {
			*leaf = outer;
			return true;
		}
		if (depth < MAX_DEPTH && first_leaf(walk, &outer.type, leaf, depth + 1)) {
			leaf->bits.start += outer.bits.start;
			return true;
		}
	}
	return false;
}

static bool is_template(Dwarf_Die *type, const char *name)
{
	const char *own = dwarf_diename(type) ?: "";
	size_t len = strlen(name);
	char *scoped;
	bool standard;

	if (!is_aggregate(type) || strncmp(own, name, len) || (own[len] && own[len] != '<'))
		return false;
	scoped = die_scoped_name(type);
	standard = !strncmp(scoped, "std::", 5);
	free(scoped);
	return standard;
}

/* The only member that takes room in a struct of Rust, such as an atomic or a Cell */
static bool find_wrapped(Dwarf_Die *type, Dwarf_Die *wrapped)
{
	unsigned int count = 0;
	Dwarf_Die die, inner;

	if (dwarf_tag(type) != DW_TAG_structure_type || die_language(type) != DW_LANG_Rust)
		return false;
	for_each_child(&die, type) {
		if (dwarf_tag(&die) == DW_TAG_variant_part)
			return false;
		if (is_data_member(&die) && die_bare_type(&die, &inner) && dwarf_bytesize(&inner)) {
			*wrapped = die;
			count++;
		}
	}
	return count == 1;
}

static bool unwrap_rust(struct walk *walk)
{
	struct member member;
	Dwarf_Die die;

	if (!find_wrapped(&walk->type, &die) || !get_type(walk, &die, &member.type) ||
	    !place_member(walk, &die, &member))
		return false;
	walk->type = member.type;
	walk->bit += member.bits.start;
	return true;
}

bool is_library_type(Dwarf_Die *type)
{
	char *scoped = is_aggregate(type) ? die_scoped_name(type) : NULL;
	bool is = scoped && die_language(type) != DW_LANG_Rust && !strncmp(scoped, "std::", 5);
	Dwarf_Die inner = *type, member;

	free(scoped);
	for (int depth = 0; depth < MAX_DEPTH && find_wrapped(&inner, &member) &&
	     die_bare_type(&member, &inner); depth++)
		is = !is_aggregate(&inner) && dwarf_tag(&inner) != DW_TAG_array_type;
	return is;
}

/* See through std::@name to what it holds. */
static void unwrap(struct walk *walk, const char *name)
{
	struct member leaf;
	Dwarf_Die die, held;

	if (!is_template(&walk->type, name))
		return;
	/* An atomic struct keeps its members. */
	for_each_child(&die, &walk->type) {
		if (dwarf_tag(&die) == DW_TAG_template_type_parameter && !strcmp(name, "atomic") &&
		    get_type(walk, &die, &held) && is_aggregate(&held)) {
			walk->type = held;
			return;
		}
	}
	if (first_leaf(walk, &walk->type, &leaf, 0)) {
		walk->type = leaf.type;
		walk->bit += leaf.bits.start;
	}
}

static enum cond_result refuse_optimised(const struct walk *walk)
{
	return refuse_walk(walk, walk->span,
			   "was optimised away: the program keeps it in no memory; if the program uses it, declare it volatile or _Atomic, or make it global");
}

/* Fix the offset of @size bytes, @offset bytes from the last pointer or the variable's start. */
enum cond_result set_offset(struct walk *walk, uint64_t offset, unsigned int size)
{
	struct place *place = walk->place;

	if (place->nr_pointers || walk->definition->storage == STORAGE_WHOLE)
		place->offsets[place->nr_pointers] += offset;
	else if (!place_in_piece(walk->definition, offset, size, place))
		return refuse_optimised(walk);
	return COND_OK;
}

/* What the next member says of where its struct is defined, or NULL. */
static const char *chosen_definition(const struct walk *walk)
{
	const struct variable *variable = walk->lookup->variable;

	for (unsigned int i = walk->steps; i < variable->nr_steps; i++)
		if (variable->steps[i].name)
			return variable->steps[i].file;
	return NULL;
}

static enum cond_result follow_pointer(struct walk *walk, struct span where)
{
	unsigned int word = walk->definition->module->image.word;

	if (walk->place->nr_pointers == MAX_POINTERS)
		return refuse_pointers(walk->lookup->syntax, where);
	if (set_offset(walk, walk->bit / 8, word) || check_alignment(walk, word))
		return COND_BAD;
	walk->place->nr_pointers++;
	walk->bit = 0;
	walk->at_end = true;
	walk->parent = (Dwarf_Die){};
	if (!die_bare_type(&walk->type, &walk->type))
		return refuse_walk(walk, where,
				   "points to void; give the type in raw form, as in u32@SYMBOL->0");
	complete_struct(walk, &walk->type, chosen_definition(walk));
	return COND_OK;
}

/* Pass through what C++ code does not spell out: references and atomics. */
static enum cond_result unwrap_implicit(struct walk *walk)
{
	int tag = dwarf_tag(&walk->type);

	if ((tag == DW_TAG_reference_type || tag == DW_TAG_rvalue_reference_type) &&
	    follow_pointer(walk, walk->span))
		return COND_BAD;
	unwrap(walk, "atomic");
	unwrap(walk, "atomic_flag");
	return COND_OK;
}

static void unwrap_pointer(struct walk *walk)
{
	/* A larger one has a deleter with state, which comes first. */
	if (dwarf_bytesize(&walk->type) == (int)walk->definition->module->image.word)
		unwrap(walk, "unique_ptr");
	unwrap(walk, "shared_ptr");
}

/* The length of a dimension, or 0 if it is open. */
uint64_t dimension_length(Dwarf_Die *range)
{
	Dwarf_Word length;

	if (die_number(range, DW_AT_count, &length))
		return length == UINT64_MAX ? 0 : length;
	return die_number(range, DW_AT_upper_bound, &length) ? length + 1 : 0;
}

/* Step into the next dimension. Gives its length, and how many of the new type an index spans. */
static bool read_dimension(struct walk *walk, uint64_t *length, uint64_t *stride)
{
	unsigned int dimensions = 0;
	Dwarf_Die range;

	for_each_child(&range, &walk->type) {
		if (dwarf_tag(&range) != DW_TAG_subrange_type)
			continue;
		if (dimensions == walk->dimension)
			*length = dimension_length(&range);
		else if (dimensions > walk->dimension)
			*stride *= dimension_length(&range);
		dimensions++;
	}
	if (++walk->dimension < dimensions)
		return true;
	walk->dimension = 0;
	return get_type(walk, &walk->type, &walk->type);
}

static bool element_size(const struct walk *walk, Dwarf_Die *type, Dwarf_Word *size)
{
	Dwarf_Die element;

	if (walk->dimension)
		return get_type(walk, type, &element) && !dwarf_aggregate_size(&element, size);
	return !dwarf_aggregate_size(type, size);
}

static enum cond_result add_detour(struct walk *walk, struct span where, struct detour detour)
{
	struct lookup *lookup = walk->lookup;

	if (!walk->place->nr_pointers && walk->definition->storage != STORAGE_WHOLE)
		return refuse_optimised(walk);
	if (lookup->nr_detours == MAX_DETOURS)
		return refuse(lookup->syntax, where,
			      "a variable can have at most %d computed indexes and virtual bases",
			      MAX_DETOURS);
	detour.level = walk->place->nr_pointers;
	lookup->detours[lookup->nr_detours++] = detour;
	return COND_OK;
}

/* Go to @member, which may be in a virtual base. */
static enum cond_result enter(struct walk *walk, const struct member *member, struct span where)
{
	for (const struct hop *hop = member->hops; hop < member->hops + member->nr_hops; hop++) {
		const struct detour detour = { .slot = hop->slot };

		if (walk->place->nr_pointers == MAX_POINTERS)
			return refuse_pointers(walk->lookup->syntax, where);
		if (add_detour(walk, where, detour) ||
		    set_offset(walk, (walk->bit + hop->start) / 8, 1))
			return COND_BAD;
		walk->place->nr_pointers++;
		walk->bit = 0;
	}
	walk->type = member->type;
	walk->bit += member->bits.start;
	return COND_OK;
}

static enum cond_result take_element(struct walk *walk, const struct step *step)
{
	unsigned int number = walk->steps;
	uint64_t index = step->kind == STEP_EVERY ? walk->lookup->indexes[number] : step->index;
	uint64_t length = 0, stride = 1, bits;
	Dwarf_Word size = 0;
	bool known = true, trailing = walk->at_end && walk->parent.addr && !walk->dimension &&
				      dwarf_tag(&walk->type) == DW_TAG_array_type;

	for (int depth = 0; depth < MAX_DEPTH && unwrap_rust(walk); depth++)
		;
	unwrap(walk, "array");
	unwrap_pointer(walk);
	if (dwarf_tag(&walk->type) == DW_TAG_array_type) {
		known = read_dimension(walk, &length, &stride);
		walk->at_end = false;
	} else if (dwarf_tag(&walk->type) != DW_TAG_pointer_type) {
		return refuse_walk(walk, step->span, "is not an array or a pointer");
	} else if (follow_pointer(walk, step->span)) {
		return COND_BAD;
	}

	/* Before C99, item[1] at the end of an allocated struct was the way to write item[]. */
	if (trailing && length == 1 && step->kind == STEP_EVERY)
		return refuse_walk(walk, step->span,
				   "ends its struct, so its length is unknown, though it is declared as 1; give an index in place of *");
	if (trailing && length == 1)
		length = 0;
	if (step->kind == STEP_EVERY && !length)
		return refuse_walk(walk, step->span,
				   "has no declared length; give an index in place of *");
	if (step->kind == STEP_EVERY)
		walk->lookup->lengths[number] = length;
	if (length && index >= length)
		return refuse_walk(walk, step->span,
				   "has %llu elements: the index is out of range 0..%llu",
				   (unsigned long long)length, length - 1ULL);
	if (!known || ((index || step->node) && !element_size(walk, &walk->type, &size)))
		return refuse_rivals(walk, &walk->type, step->span) ?:
		       refuse_walk(walk, step->span, "has elements of unknown size");
	if (__builtin_mul_overflow(index, 8 * size * stride, &bits) ||
	    __builtin_add_overflow(walk->bit, bits, &walk->bit))
		return refuse_walk(walk, step->span,
				   "is not this long: the index is out of range");
	if (!step->node)
		return COND_OK;
	return add_detour(walk, step->span, (struct detour){
		.index = step->node, .stride = size * stride, .length = length });
}

/* Finds the base class called @name, at any depth. Returns how many there are. */
static unsigned int find_base(const struct walk *walk, Dwarf_Die *type, const char *name,
			      struct member *member, int depth)
{
	unsigned int found = 0, within;
	Dwarf_Die die, base;
	struct member inner;

	if (die_match_name(type, name)) {
		*member = (struct member){ .type = *type };
		return 1;
	}
	for_each_child(&die, type) {
		if (dwarf_tag(&die) != DW_TAG_inheritance || depth == MAX_DEPTH ||
		    !get_type(walk, &die, &base))
			continue;
		within = find_base(walk, &base, name, &inner, depth + 1);
		if (!within)
			continue;
		count_from_parent(walk, &die, &base, &inner);
		if (!found || !is_same_member(member, &inner))
			found += within;
		*member = inner;
	}
	return found;
}

/* For "object.Base::member" */
static enum cond_result take_base(struct walk *walk, const struct step *step)
{
	struct member base;
	const unsigned int found = find_base(walk, &walk->type, step->base, &base, 0);

	if (found != 1)
		return refuse_walk(walk, step->span, "has %s base class '%s'",
				   found ? "more than one" : "no", step->base);
	if (base.problem)
		return refuse(walk->lookup->syntax, step->span, "'%s' %s", step->base,
			      base.problem);
	walk->at_end = false;
	return enter(walk, &base, step->span);
}

/* Also inside Rust's wrappers, and by its number in a tuple */
static bool find_named_member(struct walk *walk, struct nearest *name, struct member *member)
{
	char *numbered = xasprintf("__%s", name->wanted);
	struct nearest number = { .wanted = numbered };
	bool found = false;

	for (int depth = 0; depth < MAX_DEPTH && !found; depth++) {
		found = find_member(walk, &walk->type, name, member, 0) ||
			(isdigit((unsigned char)*name->wanted) &&
			 find_member(walk, &walk->type, &number, member, 0));
		if (!found && !unwrap_rust(walk))
			break;
	}
	free(numbered);
	return found;
}

/* As in gdb, '.' and '->' each do for the other. */
static enum cond_result take_member(struct walk *walk, const struct step *step)
{
	struct nearest name = { .wanted = step->name };
	struct member member;

	if (step->kind == STEP_ARROW)
		unwrap_pointer(walk);
	if ((dwarf_tag(&walk->type) == DW_TAG_pointer_type ||
	     (dwarf_tag(&walk->type) == DW_TAG_array_type && step->kind == STEP_ARROW)) &&
	    (take_element(walk, step) || unwrap_implicit(walk)))
		return COND_BAD;

	if (dwarf_tag(&walk->type) == DW_TAG_array_type)
		return refuse_walk(walk, step->span,
				   "is an array; give an index, or [*], before the member");
	if (!is_aggregate(&walk->type))
		return refuse_walk(walk, step->span, "is not a struct, and has no members");
	if (step->file)
		complete_struct(walk, &walk->type, step->file);
	if (step->file && (is_incomplete(&walk->type) || !die_is_in_file(&walk->type, step->file)))
		return refuse_walk(walk, step->span,
				   "is a '%s', and '%s' is not the place of one definition of that",
				   dwarf_diename(&walk->type) ?: "", step->file);
	if (is_incomplete(&walk->type))
		return refuse_rivals(walk, &walk->type, step->span) ?:
		       refuse_walk(walk, step->span,
				   "is a '%s', whose members no debug information describes; build the file that defines it with -g",
				   dwarf_diename(&walk->type) ?: "");
	if (step->base && take_base(walk, step))
		return COND_BAD;
	if (step->is_call)
		return COND_OK;
	if (!find_named_member(walk, &name, &member))
		return refuse_walk(walk, step->span, "has no member '%s'%s%s%s", step->name,
				   name.best ? "; did you mean '" : "", name.best ?: "",
				   name.best ? "'?" : "");
	if (member.problem)
		return refuse(walk->lookup->syntax, step->span, "'%s' %s", step->name,
			      member.problem);
	walk->parent = member.parent;
	walk->width = member.bits.width;
	walk->at_end &= member.last;
	return enter(walk, &member, step->span);
}

static enum cond_result refuse_whole(struct walk *walk)
{
	char *members = NULL;
	unsigned int count = 0;
	Dwarf_Die die;

	if (dwarf_tag(&walk->type) == DW_TAG_array_type || is_template(&walk->type, "array"))
		return refuse_walk(walk, walk->span,
				   "is a whole array; give an index, or [*] for every element");
	if (die_language(&walk->type) != DW_LANG_Rust && is_library_type(&walk->type))
		return refuse_walk(walk, walk->span,
				   "is a whole object of the C++ library; of a container, watch .size() or .empty()");
	for_each_child(&die, &walk->type)
		if (dwarf_tag(&die) == DW_TAG_member && dwarf_diename(&die) &&
		    !is_static_member(&die) && count++ < MAX_LISTED)
			append(&members, "%s%s", members ? ", " : ": ", dwarf_diename(&die));
	refuse_walk(walk, walk->span, "is a whole %s; name one of its members%s%s",
		    dwarf_tag(&walk->type) == DW_TAG_union_type ? "union" : "struct",
		    members ?: "", count > MAX_LISTED ? ", ..." : "");
	free(members);
	return COND_BAD;
}

static enum cond_result place_whole(struct walk *walk)
{
	Dwarf_Word size = 0;

	if (!walk->dimension)
		unwrap(walk, "array");
	dwarf_aggregate_size(&walk->type, &size);
	walk->definition->type = walk->type;
	walk->lookup->is_whole = true;
	walk->lookup->dimension = walk->dimension;
	walk->place->type = VARWATCH_U8;
	return set_offset(walk, walk->bit / 8, size ?: 1);
}

static enum cond_result refuse_untyped(struct walk *walk)
{
	char *advice = advise_raw(walk->lookup, &walk->definition->base);

	refuse_walk(walk, walk->span, "has no type in the debug information; %s%s",
		    debug_problem(walk->definition->module) ?: "build with -g, not -g1", advice);
	free(advice);
	return COND_BAD;
}

enum cond_result lookup_place(struct lookup *lookup)
{
	const struct variable *variable = lookup->variable;
	struct walk walk = {
		.lookup = lookup, .definition = lookup->definition, .place = &lookup->place,
		.span = variable->name_span, .steps = lookup->first_step,
	};

	lookup->place = walk.definition->base;
	lookup->nr_detours = 0;
	if (!walk.definition->storage)
		return refuse_optimised(&walk);
	if (!get_type(&walk, &walk.definition->die, &walk.type))
		return refuse_untyped(&walk);
	for (; walk.steps < variable->nr_steps; walk.steps++) {
		const struct step *step = &variable->steps[walk.steps];

		if (unwrap_implicit(&walk) ||
		    (step->name ? take_member : take_element)(&walk, step))
			return COND_BAD;
		if (step->is_call) {
			walk.definition->type = walk.type;
			walk.place->type = VARWATCH_U8;
			return set_offset(&walk, walk.bit / 8, 1);
		}
		if (step->kind == STEP_STAR)
			walk.span = variable->span;
		else if (step->name)
			walk.span.end = step->span.end;
		else
			walk.span.end = strchr(step->span.end, ']') + 1;
	}
	if (unwrap_implicit(&walk))
		return COND_BAD;
	unwrap_pointer(&walk);
	for (int depth = 0; depth < MAX_DEPTH && is_library_type(&walk.type) && unwrap_rust(&walk);
	     depth++)
		;
	if (is_aggregate(&walk.type) || dwarf_tag(&walk.type) == DW_TAG_array_type)
		return (lookup->takes_whole ? place_whole : refuse_whole)(&walk);
	return place_number(&walk);
}
