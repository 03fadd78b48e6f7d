// SPDX-License-Identifier: GPL-2.0
/* From a parsed condition to one resolved condition for each element that it covers. */
#include <inttypes.h>
#include <string.h>

#include "resolver.h"

static enum cond_result check_place(const struct lookup *lookup)
{
	const struct place *place = &lookup->place;
	unsigned int size = place->nr_pointers ? lookup->target->modules->image.word :
			    type_size(place->type);

	if (place->thread_local && !tls_supported(place->module))
		return refuse(lookup->syntax, lookup->variable->span,
			      "thread-local variables cannot be found on this processor");
	/* What lies behind the first pointer depends on that pointer. */
	if (place->offsets[0] % size)
		return refuse(lookup->syntax, lookup->variable->span,
			      "the %s is misaligned: to be read whole, its address must be a multiple of %u",
			      place->nr_pointers ? "pointer" : "variable", size);
	return COND_OK;
}

/*
 * A library's code may use another module's variable in place of its own. Only a
 * process shows which, so a raw form that has a GOT entry keeps the library's address.
 */
static void find_copy_in_use(struct lookup *lookup)
{
	const struct place *place = &lookup->place;
	uint64_t offset = place->offsets[0];

	if (!place->module || module_is_program(place->module) || place->thread_local)
		return;
	lookup->got = got_find(place->module, offset);
	lookup->copied = !lookup->got.address && got_program_copy(place->module, &offset);
	lookup->copy_shift = offset - place->offsets[0];
}

static enum cond_result find_variable(struct lookup *lookup)
{
	const struct variable *variable = lookup->variable;
	enum cond_result result = COND_OK;

	if (variable->module)
		result = lookup_module(lookup, variable->module);
	if (result)
		return result;
	if (!WITH_DWARF || variable->is_raw)
		return lookup_raw(lookup);
	return lookup_name(lookup) ?: lookup_place(lookup);
}

/* How many elements the variable's [*] cover, or 0 if it has none. */
static uint64_t count_elements(const struct lookup *lookup)
{
	uint64_t count = 0;

	for (unsigned int i = 0; i < lookup->variable->nr_steps; i++)
		if (lookup->lengths[i] &&
		    __builtin_mul_overflow(count ?: 1, lookup->lengths[i], &count))
			return UINT64_MAX;
	return count;
}

static enum cond_result add_elements(struct resolver *resolver, const struct lookup *lookup)
{
	uint64_t count = WITH_DWARF ? count_elements(lookup) : 0;

	if (count > MAX_CONDITIONS)
		return refuse(lookup->syntax, lookup->variable->span,
			      "[*] can cover at most %d elements, and this has %" PRIu64,
			      MAX_CONDITIONS, count);
	if (count && resolver->elements && count != resolver->elements)
		return refuse(lookup->syntax, lookup->variable->span,
			      "two variables with [*] go in pairs, but these have %u and %u elements",
			      (unsigned int)resolver->elements, (unsigned int)count);
	resolver->elements = count ?: resolver->elements;
	return COND_OK;
}

static enum cond_result resolve_term(struct resolver *resolver, enum role role)
{
	struct lookup *lookup = &resolver->lookups[role];
	struct term *term = &resolver->syntax.terms[role];

	if (WITH_DWARF && term->kind && role > SUBTRAHEND && !term->is_computed &&
	    lookup_enumerator(&resolver->lookups[LEFT], term)) {
		term->kind = TERM_INTEGER;
		term->is_computed = true;
	}
	if (term->kind != TERM_VARIABLE)
		return COND_OK;
	if (role > SUBTRAHEND &&
	    (role != THRESHOLD || resolver->syntax.op > VARWATCH_NE || resolver->second))
		return refuse(&resolver->syntax, term->span,
			      "this must be a number; for an expression, run 'varwatch resolve' on the host");
	resolver->second = role;
	lookup->syntax = &resolver->syntax;
	lookup->variable = term->variable;
	lookup->target = resolver->target;
	return find_variable(lookup) ?: add_elements(resolver, lookup);
}

enum cond_result resolve_terms(struct resolver *resolver)
{
	enum cond_result result = COND_OK;

	for (int role = 0; !result && role < NR_ROLES; role++)
		result = resolve_term(resolver, role);
	return result;
}

enum cond_result resolve_variable(struct resolver *resolver, struct lookup wanted)
{
	struct lookup *lookup = &resolver->lookups[resolver->nr_lookups];

	if (resolver->nr_lookups == NR_ROLES + MAX_LOOKUPS)
		return refuse(wanted.syntax, wanted.variable->span, "this has too many variables");
	resolver->nr_lookups++;
	*lookup = wanted;
	lookup->target = resolver->target;
	return find_variable(lookup) ?: add_elements(resolver, lookup);
}

void forget_lookups(struct resolver *resolver, size_t first)
{
	for (size_t i = first; i < resolver->nr_lookups; i++) {
		free(resolver->lookups[i].definition);
		memset(&resolver->lookups[i], 0, sizeof(*resolver->lookups));
	}
	resolver->nr_lookups = first ?: NR_ROLES;
	if (!first) {
		resolver->second = LEFT;
		resolver->elements = 0;
	}
}

static enum cond_result place_element(struct lookup *lookup, uint64_t element)
{
	enum cond_result result = COND_OK;

	if (WITH_DWARF && count_elements(lookup)) {
		for (unsigned int i = lookup->variable->nr_steps; i--;) {
			if (!lookup->lengths[i])
				continue;
			lookup->indexes[i] = element % lookup->lengths[i];
			element /= lookup->lengths[i];
		}
		result = lookup_place(lookup);
	}
	return result ?: check_place(lookup);
}

/* With no variable in @lookup, it has no type. */
static void add_binding(const struct resolver *resolver, struct cond *cond,
			const struct lookup *lookup)
{
	struct binding binding = { lookup->place, .got = lookup->got };
	struct place *place = &binding.place;

	if (lookup->copied) {
		place->module = resolver->target->modules;
		place->offsets[0] += lookup->copy_shift;
	}
	if (module_get(place->module) && resolver->target->proc) {
		place->module->was_used = true;
		binding.bias = place->module->biases[place->module == resolver->repeated ?
						     resolver->copy : 0];
	}
	xpush(cond->bindings, cond->nr_bindings, binding);
}

void add_item(const struct resolver *resolver, struct cond *cond, struct item item,
	      const struct lookup *lookup)
{
	if (!is_field(&item)) {
		item.insn.type = item.insn.type ?: pointer_type(resolver->target);
		cond->nr_insns[is_shown(&item)]++;
	} else if (item.insn.op == FIELD_VALUE && !is_shown(&item)) {
		cond->attr.op = VARWATCH_PROGRAM;
		cond->attr.type = item.insn.type;
		cond->attr.value_insn = item.insn.a - 1;
		free(cond->name);
		cond->name = xstrdup(item.name);
	}
	if (takes_place(&item))
		add_binding(resolver, cond, lookup);
	xpush(cond->items, cond->nr_items, item);
}

/* The items of what is shown count from its own first instruction. */
static enum cond_result add_code(const struct resolver *resolver, struct cond *cond,
				 const struct syntax *syntax, const struct lookup **lookup)
{
	const bool shown = syntax != &resolver->syntax;
	const unsigned int first = cond->nr_insns[shown];

	for (size_t i = 0; i < syntax->nr_items; i++) {
		struct item item = syntax->items[i].item;
		const unsigned int known = cond->nr_insns[shown] - first;

		if (item.insn.a > known || item.insn.b > known ||
		    first + known + !is_field(&item) > VARWATCH_MAX_INSNS)
			return fail_with(COND_BAD, "%sthe raw form is damaged, or too long",
					 syntax->origin);
		item.insn.a += item.insn.a ? first : 0;
		item.insn.b += item.insn.b ? first : 0;
		item.insn.flags |= shown ? ITEM_SHOWN : 0;
		item.name = xstrdup(item.name ?: "");
		while (takes_place(&item) && (*lookup)->variable != syntax->items[i].variable)
			++*lookup;
		add_item(resolver, cond, item, *lookup);
	}
	return COND_OK;
}

static enum cond_result resolve_element(struct resolver *resolver, uint64_t element,
					struct cond *cond)
{
	const struct syntax *syntax = &resolver->syntax;
	const struct lookup *lookup = resolver->lookups;
	enum cond_result result = COND_OK;

	for (size_t i = 0; !result && i < resolver->nr_lookups; i++)
		if (resolver->lookups[i].variable)
			result = place_element(&resolver->lookups[i], element);
	if (result)
		return result;
	add_binding(resolver, cond, &resolver->lookups[LEFT]);
	add_binding(resolver, cond, &resolver->lookups[resolver->second ?: UPPER]);
	format_condition(cond, syntax, resolver->lookups);
	if (syntax->op)
		result = check_condition(syntax, cond);
	for (const struct syntax *part = syntax; part && !result; part = part->next)
		result = add_code(resolver, cond, part, &lookup);
	if (WITH_DWARF && !result && resolver->expression)
		result = emit_expression(resolver, cond);
	if (WITH_DWARF && !result && !resolver->target->proc)
		result = format_raw(cond, syntax, resolver->lookups);
	return result;
}

static uint64_t count_conditions(const struct resolver *resolver)
{
	return (resolver->elements ?: 1) * (resolver->repeated ? resolver->repeated->nr_copies : 1);
}

static enum cond_result resolve_elements(struct resolver *resolver, struct cond_list *resolved)
{
	uint64_t elements = resolver->elements ?: 1;
	struct enumeration *enumeration = NULL;
	enum cond_result result = COND_OK;

	if (WITH_DWARF && resolver->second != SUBTRAHEND)
		enumeration = lookup_enumeration(&resolver->lookups[LEFT]);
	for (uint64_t i = 0; !result && i < count_conditions(resolver); i++) {
		struct cond *cond = cond_list_add(resolved);

		cond->enumeration = enumeration;
		if (enumeration)
			enumeration->references++;
		resolver->copy = i / elements;
		result = resolve_element(resolver, i % elements, cond);
	}
	return result;
}

/* Each copy of a library has its own variables, and so gets its own conditions. */
static enum cond_result find_copies(struct resolver *resolver, struct lookup *lookup)
{
	struct module *module = lookup->place.module;

	find_copy_in_use(lookup);
	if (!lookup->target->proc || !module || lookup->copied || module_copies(module) == 1)
		return COND_OK;
	if (resolver->repeated && resolver->repeated != module)
		return refuse(lookup->syntax, lookup->variable->span,
			      "%s and %s are both loaded more than once, and nothing says which copies go together",
			      resolver->repeated->name, module->name);
	resolver->repeated = module;
	return COND_OK;
}

static enum cond_result resolve_part(struct resolver *resolver, const struct syntax *part)
{
	enum cond_result result = COND_OK;

	if (WITH_DWARF && part->form != FORM_CODE && part->form != FORM_NONE)
		return part == &resolver->syntax ? prepare_condition(resolver) :
						   prepare_shown(resolver, part);
	if (part->form == FORM_PLAIN)
		return resolve_terms(resolver);
	for (size_t i = 0; !result && i < part->nr_items; i++)
		if (part->items[i].variable)
			result = resolve_variable(resolver, (struct lookup){
				part, .variable = part->items[i].variable });
	return result;
}

static enum cond_result find_variables(struct resolver *resolver, const struct cond *parsed,
				       struct program *target)
{
	enum cond_result result = COND_OK;

	*resolver = (struct resolver){ *parsed->syntax, target, .nr_lookups = NR_ROLES };
	resolver->lookups = xmalloc((NR_ROLES + MAX_LOOKUPS) * sizeof(*resolver->lookups));
	memset(resolver->lookups, 0, NR_ROLES * sizeof(*resolver->lookups));
	if (target->proc && !target->modules->nr_copies)
		return program_wait(target, "the program is still being loaded");
	for (const struct syntax *part = &resolver->syntax; part && !result; part = part->next)
		result = resolve_part(resolver, part);
	for (size_t i = 0; !result && i < resolver->nr_lookups; i++)
		if (resolver->lookups[i].variable)
			result = find_copies(resolver, &resolver->lookups[i]);
	return result;
}

static void forget_variables(struct resolver *resolver)
{
	forget_lookups(resolver, 0);
	free(resolver->lookups);
	if (WITH_DWARF)
		expression_free(resolver->expression);
}

static enum cond_result check_total(const struct syntax *syntax, uint64_t total)
{
	if (total <= MAX_CONDITIONS)
		return COND_OK;
	return refuse(syntax, (struct span){ syntax->source, syntax->source },
		      "there can be at most %d conditions, and with each element of a [*] this makes %llu",
		      MAX_CONDITIONS, (unsigned long long)total);
}

enum cond_result cond_resolve(const struct cond *parsed, struct program *target,
			      struct cond_list *resolved)
{
	size_t before = resolved->count;
	struct resolver resolver;
	enum cond_result result = find_variables(&resolver, parsed, target);

	result = result ?: check_total(parsed->syntax, before + count_conditions(&resolver));
	result = result ?: resolve_elements(&resolver, resolved);
	if (result)
		cond_list_truncate(resolved, before);
	forget_variables(&resolver);
	return result;
}

enum cond_result cond_count(const struct cond_list *parsed, struct program *target,
			    size_t *count)
{
	enum cond_result result = COND_OK;
	bool was_quiet = errors_are_quiet();

	*count = 0;
	for (size_t i = 0; !result && i < parsed->count; i++) {
		struct resolver resolver;

		cond_set_quiet(true);
		*count += find_variables(&resolver, parsed->items[i], target) ? 1 :
			  count_conditions(&resolver);
		forget_variables(&resolver);
		cond_set_quiet(was_quiet);
		result = check_total(parsed->items[i]->syntax, *count);
	}
	return result;
}

enum cond_result cond_check_program(const struct cond_list *parsed, const char *program)
{
	struct program *target;
	enum cond_result result;
	size_t count;

	/* If it cannot be run either, the launcher will say so. */
	if (program_open_file(program, "", &target))
		return COND_OK;
	/* A loader's arguments say which program it runs. */
	if (image_is_loader(&target->modules->image)) {
		program_close(target);
		return COND_OK;
	}
	target->lenient = true;
	result = cond_count(parsed, target, &count);
	for (size_t i = 0; result <= COND_OK && i < parsed->count; i++) {
		struct cond_list resolved = {};

		result = cond_resolve(parsed->items[i], target, &resolved);
		cond_list_free(&resolved);
	}
	program_close(target);
	return result == COND_WAIT ? COND_OK : result;
}
