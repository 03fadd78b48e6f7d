// SPDX-License-Identifier: GPL-2.0
/* Adding instructions and fields to a condition, within the kernel's limits. */
#include <inttypes.h>
#include <string.h>

#include "expression.h"

#define MAX_FIELDS	512

static bool is_own_insn(const struct emitter *emitter, const struct item *item)
{
	return !is_field(item) && is_shown(item) == emitter->is_shown;
}

struct varwatch_insn *emitted(const struct emitter *emitter, uint8_t at)
{
	struct item *item = emitter->cond->items;

	while (!is_own_insn(emitter, item) || --at)
		item++;
	return &item->insn;
}

static bool is_same_place(const struct binding *binding, const struct lookup *lookup)
{
	const struct place *place = &lookup->place;

	return binding->place.module ==
	       (lookup->copied ? lookup->target->modules : place->module) &&
	       binding->place.thread_local == place->thread_local &&
	       binding->place.offsets[0] == place->offsets[0] + lookup->copy_shift;
}

/* The same instruction is there only once, so a variable is read only once. */
uint8_t emit(struct emitter *emitter, struct varwatch_insn insn, const struct lookup *lookup)
{
	const struct cond *cond = emitter->cond;
	const struct binding *binding = cond->bindings + NR_SIDES;
	uint8_t at = 0;

	if (emitter->result)
		return 0;
	for (const struct item *item = cond->items; item < cond->items + cond->nr_items; item++) {
		at += is_own_insn(emitter, item);
		insn.flags = item->insn.flags;
		if (is_own_insn(emitter, item) && !memcmp(&insn, &item->insn, sizeof(insn)) &&
		    (!lookup || is_same_place(binding, lookup)))
			return at;
		binding += takes_place(item);
	}
	if (at >= VARWATCH_MAX_INSNS)
		return stop_emitting(emitter, emitter->root,
				     "this is too long: the kernel takes at most %d operations for a condition, and as many for all that it shows",
				     VARWATCH_MAX_INSNS);
	insn.flags = emitter->is_shown ? ITEM_SHOWN : 0;
	add_item(emitter->resolver, emitter->cond, (struct item){ insn, NULL }, lookup);
	return at + 1;
}

uint8_t emit_integer(struct emitter *emitter, uint8_t type, uint64_t value)
{
	return emit(emitter, (struct varwatch_insn){ VARWATCH_I_CONST, type, .arg = value }, NULL);
}

void add_field(struct emitter *emitter, struct varwatch_insn field, char *name)
{
	field.flags = emitter->is_shown ? ITEM_SHOWN : 0;
	add_item(emitter->resolver, emitter->cond, (struct item){ field, name }, NULL);
}

static bool has_operand(const struct cond *cond, const char *name)
{
	for (const struct item *item = cond->items; item < cond->items + cond->nr_items; item++)
		if (item->insn.op == FIELD_NUMBER && !is_shown(item) && !strcmp(item->name, name))
			return true;
	return false;
}

void add_number_field(struct emitter *emitter, const struct node *node, uint8_t at)
{
	char *name = node_text(emitter->resolver, node);
	struct enumeration *names;

	if (!at || (!emitter->is_shown && has_operand(emitter->cond, name))) {
		free(name);
		return;
	}
	emitted(emitter, at)->flags |= VARWATCH_INSN_REPORT;
	add_field(emitter, (struct varwatch_insn){ FIELD_NUMBER, .a = at }, name);

	names = is_variable(node) ? lookup_enumeration(node->lookup) : NULL;
	for (size_t i = 0; names && i < names->count; i++)
		add_field(emitter,
			  (struct varwatch_insn){ FIELD_ENUMERATOR, .arg = names->items[i].value },
			  (char *)names->items[i].name);
	if (names)
		free(names->items);
	free(names);
}

/* The index that the [*] at @star stands for now, or NULL if that is no [*] */
static const uint64_t *find_index(const struct resolver *resolver, const char *star)
{
	for (size_t i = 0; i < resolver->nr_lookups; i++) {
		const struct lookup *lookup = &resolver->lookups[i];

		for (unsigned int j = 0; lookup->variable && j < lookup->variable->nr_steps; j++)
			if (lookup->variable->steps[j].kind == STEP_EVERY &&
			    lookup->variable->steps[j].span.start == star)
				return &lookup->indexes[j];
	}
	return NULL;
}

char *node_text(const struct resolver *resolver, const struct node *node)
{
	const struct variable *variable = node->variable;
	char *text;

	if (variable && (variable->label || variable->is_raw))
		return reported_name(variable, NULL);
	text = xstrdup("");
	for (const char *at = node->span.start; at < node->span.end; at++) {
		const uint64_t *index = *at == '*' ? find_index(resolver, at) : NULL;

		if (index)
			append(&text, "%" PRIu64, *index);
		else
			append(&text, "%c", *at);
	}
	return text;
}

enum cond_result check_limits(const struct emitter *emitter)
{
	enum { READS, VALUES, TIMERS, RATES, BYTES, FIELDS, NR_LIMITS };
	static const struct {
		unsigned int most;
		const char *what;
	} limits[NR_LIMITS] = {
		{ VARWATCH_MAX_READS, "variables and pointers" },
		{ VARWATCH_MAX_VALUES, "values to report" },
		{ VARWATCH_MAX_TIMERS, "tests of time" },
		{ VARWATCH_MAX_RATES, "rates" },
		{ VARWATCH_MAX_BYTES, "bytes of strings, structs and arrays" },
		{ MAX_FIELDS, "members and elements" },
	};
	const struct cond *cond = emitter->cond;
	unsigned int counts[NR_LIMITS] = {};

	for (const struct item *item = cond->items; item < cond->items + cond->nr_items; item++) {
		const uint8_t op = item->insn.op;
		const bool reads = op >= VARWATCH_I_VARIABLE && op <= VARWATCH_I_BYTES;

		if (is_shown(item) != emitter->is_shown)
			continue;
		counts[READS] += reads;
		counts[VALUES] += reads || item->insn.flags & VARWATCH_INSN_REPORT;
		counts[TIMERS] += op == VARWATCH_I_FOR ||
				  (op >= VARWATCH_CHANGED && op <= VARWATCH_DECREASED);
		counts[RATES] += op == VARWATCH_INCREASED || op == VARWATCH_DECREASED;
		counts[BYTES] += op == VARWATCH_I_BYTES ? item->insn.size : 0;
		counts[FIELDS] += is_field(item) && op != FIELD_ENUMERATOR;
	}
	for (int i = 0; i < NR_LIMITS; i++)
		if (counts[i] > limits[i].most)
			return refuse_node(emitter->root,
					   "a watch can %s at most %u %s, and this makes %u",
					   emitter->is_shown ? "show" : "have", limits[i].most,
					   limits[i].what, counts[i]);
	return COND_OK;
}
