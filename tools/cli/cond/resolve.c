// SPDX-License-Identifier: GPL-2.0
/* From a parsed condition to one resolved condition for each element that it covers. */
#include <inttypes.h>
#include <string.h>

#include "place.h"

struct resolver {
	const struct syntax *syntax;
	struct term terms[NR_ROLES];	/* with numbers in place of enumerators */
	struct lookup lookups[NR_ROLES];
	enum role second;		/* the other variable, or LEFT if there is none */
	uint64_t elements;
};

static enum cond_result check_place(const struct lookup *lookup)
{
	const struct place *place = &lookup->place;
	unsigned int size = type_size(place->type);

	if (place->thread_local && !tls_supported(place->module))
		return refuse(lookup->syntax, lookup->variable->span,
			      "thread-local variables cannot be found on this processor");
	/* Behind a pointer, that depends on the pointer. */
	if (!place->nr_pointers && place->offsets[0] % size)
		return refuse(lookup->syntax, lookup->variable->span,
			      "the variable is misaligned: to be read whole, its address must be a multiple of %u",
			      size);
	return COND_OK;
}

static enum cond_result find_variable(struct lookup *lookup)
{
	const struct variable *variable = lookup->variable;
	enum cond_result result = COND_OK;

	if (variable->module)
		result = lookup_module(lookup, variable->module);
	if (result)
		return result;
	if (variable->is_raw)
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
	uint64_t count = count_elements(lookup);

	if (count > MAX_CONDITIONS)
		return refuse(resolver->syntax, lookup->variable->span,
			      "[*] can cover at most %d elements, and this has %" PRIu64,
			      MAX_CONDITIONS, count);
	if (count && resolver->elements && count != resolver->elements)
		return refuse(resolver->syntax, lookup->variable->span,
			      "two variables with [*] go in pairs, but these have %u and %u elements",
			      (unsigned int)resolver->elements, (unsigned int)count);
	resolver->elements = count ?: resolver->elements;
	return COND_OK;
}

/* Why a variable cannot stand in @role, or NULL. */
static const char *why_no_variable(const struct resolver *resolver, enum role role)
{
	if (role <= SUBTRAHEND)
		return NULL;
	if (role != THRESHOLD || resolver->syntax->op > VARWATCH_NE)
		return "this must be a number or an enumerator, and no enumerator has this name";
	if (resolver->second)
		return "a condition has at most two variables, so this must be a number";
	return NULL;
}

static enum cond_result resolve_term(struct resolver *resolver, enum role role)
{
	struct lookup *lookup = &resolver->lookups[role];
	struct term *term = &resolver->terms[role];
	const char *problem = why_no_variable(resolver, role);

	if (term->kind && role > SUBTRAHEND && lookup_enumerator(&resolver->lookups[LEFT], term)) {
		term->kind = TERM_INTEGER;
		term->is_enumerator = true;
	}
	if (term->kind != TERM_VARIABLE)
		return COND_OK;
	if (problem)
		return refuse(resolver->syntax, term->span, "%s", problem);
	resolver->second = role;
	lookup->compared = role == THRESHOLD ? &resolver->lookups[LEFT] : NULL;
	return find_variable(lookup) ?: add_elements(resolver, lookup);
}

static enum cond_result place_element(struct lookup *lookup, uint64_t element)
{
	enum cond_result result = COND_OK;

	if (count_elements(lookup)) {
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

static enum cond_result resolve_element(struct resolver *resolver, uint64_t element,
					struct cond *cond)
{
	struct lookup *left = &resolver->lookups[LEFT];
	struct lookup *second = &resolver->lookups[resolver->second];
	enum cond_result result = place_element(left, element) ?: place_element(second, element);

	if (result)
		return result;
	cond->places[0] = left->place;
	cond->pointers[0] = format_pointers(left);
	if (second != left) {
		cond->places[1] = second->place;
		cond->pointers[1] = format_pointers(second);
	}
	format_condition(cond, resolver->syntax, resolver->lookups);
	if (WITH_DWARF && !left->target->proc)
		format_raw(cond, resolver->terms, resolver->lookups);
	return check_condition(resolver->syntax, resolver->terms, cond);
}

static enum cond_result resolve_elements(struct resolver *resolver, struct cond_list *resolved)
{
	struct enumeration *enumeration = NULL;
	enum cond_result result = COND_OK;

	if (!resolver->terms[SUBTRAHEND].kind)
		enumeration = lookup_enumeration(&resolver->lookups[LEFT]);
	for (uint64_t i = 0; !result && i < (resolver->elements ?: 1); i++) {
		struct cond *cond = cond_list_add(resolved);

		cond->enumeration = enumeration;
		if (enumeration)
			enumeration->references++;
		result = resolve_element(resolver, i, cond);
	}
	return result;
}

enum cond_result cond_resolve(const struct cond *parsed, struct cond_target *target,
			      struct cond_list *resolved)
{
	struct resolver resolver = { .syntax = parsed->syntax };
	enum cond_result result = COND_OK;
	size_t before = resolved->count;

	memcpy(resolver.terms, parsed->syntax->terms, sizeof(resolver.terms));
	for (int role = 0; !result && role < NR_ROLES; role++) {
		resolver.lookups[role].syntax = parsed->syntax;
		resolver.lookups[role].variable = resolver.terms[role].variable;
		resolver.lookups[role].target = target;
		result = resolve_term(&resolver, role);
	}
	result = result ?: resolve_elements(&resolver, resolved);
	if (result)
		cond_list_truncate(resolved, before);
	for (int role = 0; role < NR_ROLES; role++)
		free(resolver.lookups[role].definition);
	return result;
}

enum cond_result cond_check_program(const struct cond_list *parsed, const char *program)
{
	enum cond_result result = COND_OK;
	struct cond_target *target;

	/* If it cannot be run either, the launcher will say so. */
	if (program_open(program, "", &target))
		return COND_OK;
	target->lenient = true;
	for (size_t i = 0; result <= COND_OK && i < parsed->count; i++) {
		struct cond_list resolved = {};

		result = cond_resolve(parsed->items[i], target, &resolved);
		cond_list_free(&resolved);
	}
	cond_target_close(target);
	return result == COND_WAIT ? COND_OK : result;
}
