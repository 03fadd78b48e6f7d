// SPDX-License-Identifier: GPL-2.0
/* From a parsed condition to one resolved condition for each element that it covers. */
#include <inttypes.h>
#include <string.h>

#include "lookup.h"

struct resolver {
	const struct syntax *syntax;
	struct term terms[NR_ROLES];	/* with numbers in place of enumerators */
	struct lookup lookups[NR_ROLES];
	enum role second;		/* the other variable, or LEFT if there is none */
	uint64_t elements;
	struct module *repeated;	/* a library of theirs that is loaded more than once */
};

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

static void set_place(struct cond *cond, int side, const struct resolver *resolver,
		      const struct lookup *lookup, size_t copy)
{
	struct place *place = &cond->places[side];

	*place = lookup->place;
	if (lookup->copied) {
		place->module = lookup->target->modules;
		place->offsets[0] += lookup->copy_shift;
	}
	cond->got[side] = lookup->got;
	if (!module_get(place->module) || !lookup->target->proc)
		return;
	place->module->was_used = true;
	cond->biases[side] = place->module->biases[place->module == resolver->repeated ? copy : 0];
}

static enum cond_result resolve_element(struct resolver *resolver, uint64_t element, size_t copy,
					struct cond *cond)
{
	struct lookup *left = &resolver->lookups[LEFT];
	struct lookup *second = &resolver->lookups[resolver->second];
	enum cond_result result = place_element(left, element) ?: place_element(second, element);

	if (result)
		return result;
	set_place(cond, 0, resolver, left, copy);
	if (second != left)
		set_place(cond, 1, resolver, second, copy);
	format_condition(cond, resolver->syntax, resolver->lookups);
	if (WITH_DWARF && !left->target->proc)
		format_raw(cond, resolver->terms, resolver->lookups);
	return check_condition(resolver->syntax, resolver->terms, cond);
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

	if (!resolver->terms[SUBTRAHEND].kind)
		enumeration = lookup_enumeration(&resolver->lookups[LEFT]);
	for (uint64_t i = 0; !result && i < count_conditions(resolver); i++) {
		struct cond *cond = cond_list_add(resolved);

		cond->enumeration = enumeration;
		if (enumeration)
			enumeration->references++;
		result = resolve_element(resolver, i % elements, i / elements, cond);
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
		return refuse(resolver->syntax, lookup->variable->span,
			      "%s and %s are both loaded more than once, and nothing says which copies go together",
			      resolver->repeated->name, module->name);
	resolver->repeated = module;
	return COND_OK;
}

static enum cond_result find_variables(struct resolver *resolver, const struct cond *parsed,
				       struct program *target)
{
	enum cond_result result = COND_OK;

	*resolver = (struct resolver){ .syntax = parsed->syntax };
	if (target->proc && !target->modules->nr_copies)
		return program_wait(target, "the program is still being loaded");
	memcpy(resolver->terms, parsed->syntax->terms, sizeof(resolver->terms));
	for (int role = 0; !result && role < NR_ROLES; role++) {
		resolver->lookups[role].syntax = parsed->syntax;
		resolver->lookups[role].variable = resolver->terms[role].variable;
		resolver->lookups[role].target = target;
		result = resolve_term(resolver, role);
	}
	result = result ?: find_copies(resolver, &resolver->lookups[LEFT]);
	if (!result && resolver->second)
		result = find_copies(resolver, &resolver->lookups[resolver->second]);
	return result;
}

static void forget_variables(struct resolver *resolver)
{
	for (int role = 0; role < NR_ROLES; role++)
		free(resolver->lookups[role].definition);
}

static enum cond_result check_total(const struct syntax *syntax, uint64_t total)
{
	if (total <= MAX_CONDITIONS)
		return COND_OK;
	return refuse(syntax, syntax->terms[LEFT].span,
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
