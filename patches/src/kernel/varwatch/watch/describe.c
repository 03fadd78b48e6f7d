// SPDX-License-Identifier: GPL-2.0
/* varwatch: a watch and its trigger, in the terms of the UAPI. */
#include "history.h"
#include "program.h"

/* Here, below all that use it. service.c fills it in. */
struct varwatch_service varwatch_watch_service __ro_after_init;

static u8 describe_path(const struct varwatch_path *path, struct varwatch_attr *attr, s64 *offsets)
{
	int i;

	if (!path)
		return 0;

	attr->pointer_size = varwatch_type_size(path->pointer_type);
	for (i = 0; i < path->nr_steps; i++)
		offsets[i] = path->steps[i].offset;
	return path->nr_steps;
}

/* Fills a zeroed @attr with what was asked for, defaults spelt out. */
void varwatch_watch_describe(struct varwatch_watch *watch, struct varwatch_attr *attr)
{
	struct pid_namespace *ns = watch->link->session->ns;
	struct varwatch_extra *extra = varwatch_extra(watch);

	strscpy(attr->name, watch->name, sizeof(attr->name));
	attr->addr = watch->page->addr + watch->offset;
	attr->interval_ns = watch->interval;
	attr->holdoff_ns = watch->holdoff;
	attr->flags = watch->flags;
	attr->pid = pid_nr_ns(watch->link->target->pid, ns);
	attr->signal = watch->signal;
	attr->history = varwatch_history_len(watch);
	varwatch_cond_describe(&watch->cond, attr);
	if (!extra)
		return;

	if (extra->thread)
		attr->tid = task_pid_nr_ns(extra->thread, ns);
	if (extra->page2)
		attr->addr2 = extra->page2->addr + extra->offset2;
	if (extra->anchors && extra->anchors[0].page)
		attr->anchor = extra->anchors[0].page->addr;
	if (extra->anchors && extra->anchors[1].page)
		attr->anchor2 = extra->anchors[1].page->addr;
	attr->nr_pointers = describe_path(varwatch_path_of(extra, 0), attr, attr->offsets);
	attr->nr_pointers2 = describe_path(varwatch_path_of(extra, 1), attr, attr->offsets2);
	if (varwatch_is_program(watch)) {
		attr->nr_insns = varwatch_test_of(watch)->code.nr_insns;
		attr->value_insn = varwatch_test_of(watch)->value;
	}
	if (varwatch_show_of(watch))
		attr->nr_show = varwatch_show_of(watch)->code.nr_insns;
}

/* Fills @hit from the latest trigger. Under varwatch_lock, or while VARWATCH_W_FIRED. */
void varwatch_trigger_describe(struct varwatch_watch *watch, struct varwatch_hit *hit)
{
	struct varwatch_extra *extra = varwatch_extra(watch);

	*hit = (struct varwatch_hit) {
		.id = watch->id,
		.time_ns = watch->fired_at,
		.value = watch->fired_value,
		.number = watch->counts.triggers,
		.sample_size = sizeof(struct varwatch_sample),
	};
	if (!extra)
		return;

	hit->other = extra->fired_other;
	hit->old_value = extra->fired_old;
	hit->since_ns = extra->fired_since;
	hit->source = extra->fired_source;
	hit->flags = extra->fired_flags;
	hit->addr = extra->paths[0] ? extra->paths[0]->fired_addr : 0;
	hit->addr2 = extra->paths[1] ? extra->paths[1]->fired_addr : 0;
}

/* Adds a WATCH and a HIT with room for @history samples and its VALUEs, or returns NULL. */
struct varwatch_hit *varwatch_add_hit(struct varwatch_draft *draft, struct varwatch_watch *watch,
				      u32 history)
{
	struct varwatch_attr *attr = varwatch_add(draft, WATCH, varwatch_attr, 0);
	struct varwatch_hit *hit;

	if (!attr)
		return NULL;

	hit = varwatch_add(draft, HIT, varwatch_hit, history * sizeof(struct varwatch_sample));
	if (!hit || draft->record->size + varwatch_values_room(watch) > draft->size) {
		varwatch_section_drop(draft, attr);
		return NULL;
	}

	varwatch_watch_describe(watch, attr);
	return hit;
}
