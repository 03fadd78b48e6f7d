// SPDX-License-Identifier: GPL-2.0
/* Adding to a kernel record what a reader elsewhere, or later, could not find out. */
#include <elf.h>
#include <fcntl.h>
#include <search.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/stat.h>
#include <unistd.h>

#include "annotate.h"
#include "base/scalar.h"
#include "base/util.h"
#include "layout.h"

#define MAX_VDSO	(256 << 10)

/* A watch's LABEL, ENUMERATOR and FIELD sections, ready to be copied */
struct declared {
	uint32_t id;
	int32_t pid;
	bool ended;
	char *sections;
	size_t size;
};

static int compare_ids(const void *a, const void *b)
{
	return compare(*(const uint32_t *)a, *(const uint32_t *)b);
}

static struct declared *find_declared(struct labels *labels, uint32_t id)
{
	struct declared **node = tfind(&id, &labels->tree, compare_ids);

	return node ? *node : NULL;
}

static void free_declared(void *item)
{
	struct declared *declared = item;

	free(declared->sections);
	free(declared);
}

void labels_remove(struct labels *labels, uint32_t id)
{
	struct declared *declared = find_declared(labels, id);

	if (declared) {
		tdelete(&id, &labels->tree, compare_ids);
		free_declared(declared);
	}
}

void labels_clear(struct labels *labels)
{
	tdestroy(labels->tree, free_declared);
	labels->tree = NULL;
	forget_files(&labels->files);
}

void labels_add(struct labels *labels, const struct watch_label *watch)
{
	struct declared *declared = xcalloc(1, sizeof(*declared));
	char *text = xasprintf("%s%c%s", watch->name, 0, watch->condition);
	FILE *f = memory_stream(&declared->sections, &declared->size);
	const struct label_head head = { watch->id, watch->tid, watch->element_size, 0 };

	put_section(f, &(struct section){
		SECTION_LABEL, (const void *)&head, sizeof(head),
		(const void *)text, strlen(watch->name) + strlen(watch->condition) + 2 });
	for (size_t i = 0; WITH_DWARF && i < watch->nr_enumerators; i++) {
		const struct enumerator *item = &watch->enumerators[i];

		put_section(f, &(struct section){
			SECTION_ENUMERATOR, (const void *)&item->value, sizeof(item->value),
			(const void *)item->name, strlen(item->name) + 1 });
	}
	for (const struct item *item = watch->fields; item < watch->fields + watch->nr_fields;
	     item++) {
		const char *name = item->name ?: "";

		if (is_field(item) && item->insn.op < FIELD_VALUE)
			put_section(f, &(struct section){
				SECTION_FIELD, (const void *)&item->insn, sizeof(item->insn),
				(const void *)name, strlen(name) + 1 });
	}
	memory_close(f);
	free(text);

	declared->id = watch->id;
	declared->pid = watch->pid;
	labels_remove(labels, watch->id);
	allocated(tsearch(declared, &labels->tree, compare_ids));
}

static void put_label(FILE *f, const struct declared *declared)
{
	if (declared)
		fwrite(declared->sections, declared->size, 1, f);
}

static void put_state_label(FILE *f, struct declared *declared, const struct event *event)
{
	put_label(f, declared);
	if (declared && event->state.state == VARWATCH_STATE_ENDED)
		declared->ended = true;
}

/* twalk() passes no argument to its callback. */
static FILE *walk_stream;
static const struct event *walk_event;

static void put_walked_label(const void *node, VISIT visit, int depth)
{
	struct declared *declared = *(struct declared *const *)node;

	(void)depth;
	if ((visit == postorder || visit == leaf) && !declared->ended &&
	    (!declared->pid || declared->pid == walk_event->head.pid))
		put_state_label(walk_stream, declared, walk_event);
}

static void annotate_state(FILE *f, struct labels *labels, const struct event *event)
{
	if (event->state.id) {
		put_state_label(f, find_declared(labels, event->state.id), event);
	} else {
		walk_stream = f;
		walk_event = event;
		twalk(labels->tree, put_walked_label);
	}
}

/* The vdso is in no file. Ours is the same one, and outlives the target. */
static void add_vdso(FILE *f, const struct varwatch_mapping *mapping, const struct task *task)
{
	const struct arch *arch = task->user_regs->arch;
	const bool ours = arch && arch->word_size == sizeof(long);
	const uint64_t size = mapping->end - mapping->start;
	char path[32];
	uint8_t *image;
	int fd;

	snprintf(path, sizeof(path), ours ? "/proc/self/mem" : "/proc/%d/mem", mapping->pid);
	fd = size <= MAX_VDSO ? open(path, O_RDONLY | O_CLOEXEC) : -1;
	if (fd < 0)
		return;
	image = xmalloc(size);
	if (pread(fd, image, size, ours ? getauxval(AT_SYSINFO_EHDR) : mapping->start) ==
	    (ssize_t)size && size > SELFMAG && !memcmp(image, ELFMAG, SELFMAG))
		put_section(f, &(struct section){ SECTION_IMAGE, NULL, 0, image, size });
	free(image);
	close(fd);
}

/* A task that is in @mapping, or whose stack holds an address in it */
static const struct task *find_user(const struct event *event,
				    const struct varwatch_mapping *mapping)
{
	for (size_t i = 0; i < event->nr_tasks; i++) {
		const struct task *task = &event->tasks[i];
		uint64_t word;

		if (task->head.pid != mapping->pid)
			continue;
		/* Its PC, a call from the vdso, or a signal's return; not the auxv's entry. */
		for (size_t at = 0; next_task_word(event, task, &at, &word);)
			if (word > mapping->start && word < mapping->end)
				return task;
	}
	return NULL;
}

static void annotate_mapping(FILE *f, struct labels *labels, const struct event *event,
			     const struct section *section)
{
	const char *path = (const char *)section->tail;
	struct varwatch_mapping mapping;
	struct section copy = *section;
	const struct task *task;
	struct digest digest;

	unpack_mapping(&mapping, body_of(section));
	if (!mapping.build_id_len && *path == '/') {
		identify_file(&labels->files, &mapping, path, &digest);
		copy.body = (const void *)&mapping;
		copy.body_size = sizeof(mapping);
	}
	put_section(f, &copy);
	if (!mapping.build_id_len && *path == '/')
		put_section(f, &(struct section){
			SECTION_DIGEST, (const void *)&digest, sizeof(digest), NULL, 0 });
	task = strcmp(path, "[vdso]") ? NULL : find_user(event, &mapping);
	if (task)
		add_vdso(f, &mapping, task);
}

static bool runs_this_program(int32_t pid)
{
	struct stat ours, theirs;
	char path[32];

	snprintf(path, sizeof(path), "/proc/%d/exe", pid);
	return !stat(path, &theirs) && !stat("/proc/self/exe", &ours) &&
	       ours.st_dev == theirs.st_dev && ours.st_ino == theirs.st_ino;
}

/* This process, and the other recorders that the snapshot caught at work */
static void add_recorders(FILE *f, const struct event *event)
{
	struct recorder recorder = { .pid = getpid() };
	const struct section section = {
		SECTION_RECORDER, (const void *)&recorder, sizeof(recorder), NULL, 0
	};

	put_section(f, &section);
	for (size_t i = 0, count = 1; i < event->nr_tasks && count < MAX_RECORDERS; i++) {
		recorder.pid = event->tasks[i].head.pid;
		if (recorder.pid != getpid() && recorder.pid != event->head.pid &&
		    !strcmp(event->tasks[i].comm, "varwatch") && runs_this_program(recorder.pid)) {
			put_section(f, &section);
			count++;
		}
	}
}

static struct varwatch_record *rebuild(struct labels *labels, const struct event *event,
				       const struct varwatch_record *record)
{
	struct section_walk walk = walk_of(record);
	const struct hit *hit = event->hits;
	struct builder builder;
	struct section section;

	begin_record(&builder, record);
	while (next_section(&walk, &section) > 0) {
		if (section.type == VARWATCH_SECTION_WATCH)
			put_label(builder.f, find_declared(labels, hit++->head.id));
		else if (section.type == VARWATCH_SECTION_STATE)
			annotate_state(builder.f, labels, event);

		if (section.type == VARWATCH_SECTION_MAPPING)
			annotate_mapping(builder.f, labels, event, &section);
		else
			put_section(builder.f, &section);
	}
	if (event_has_snapshot(event)) {
		add_recorders(builder.f, event);
		add_jit_names(builder.f, event);
	}
	return end_record(&builder);
}

struct varwatch_record *annotate(struct labels *labels, const struct varwatch_record *record)
{
	struct varwatch_record *result = NULL;
	struct event event;

	if (event_decode(&event, record, record->size, HOST_BIG_ENDIAN))
		result = rebuild(labels, &event, record);
	event_free(&event);
	return result;
}
