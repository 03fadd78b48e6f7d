// SPDX-License-Identifier: GPL-2.0
/* Making records. */
#include <string.h>
#include <sys/utsname.h>
#include <time.h>

#include "base/path.h"
#include "base/util.h"
#include "build.h"

void put_section(FILE *f, const struct section *section)
{
	static const char padding[8];
	struct varwatch_section head = {
		.size = sizeof(head) + section->body_size + section->tail_size,
		.type = section->type,
		.struct_size = section->body_size,
	};

	fwrite(&head, sizeof(head), 1, f);
	fwrite(section->body ?: (const void *)padding, section->body_size, 1, f);
	fwrite(section->tail ?: (const void *)padding, section->tail_size, 1, f);
	fwrite(padding, -head.size % 8, 1, f);
}

void begin_record(struct builder *builder, const struct varwatch_record *head)
{
	builder->f = memory_stream(&builder->bytes, &builder->size);
	fwrite(head, head->head_size, 1, builder->f);
}

struct varwatch_record *end_record(struct builder *builder)
{
	struct varwatch_record *record;

	memory_close(builder->f);
	record = (void *)builder->bytes;
	record->size = builder->size;
	return record;
}

struct varwatch_record *make_record(unsigned int type, int32_t pid, const struct section *section)
{
	struct varwatch_record head = {
		.type = type, .head_size = sizeof(head), .pid = pid, .time_ns = monotonic_ns(),
	};
	struct builder builder;
	struct timespec now;

	clock_gettime(CLOCK_REALTIME, &now);
	head.wall_ns = now.tv_sec * NSEC_PER_SEC + now.tv_nsec;
	begin_record(&builder, &head);
	put_section(builder.f, section);
	return end_record(&builder);
}

uint32_t this_boot(void)
{
	char id[16];

	read_small_file("/proc/sys/kernel/random/boot_id", id, sizeof(id));
	return strtoull(id, NULL, 16);
}

struct varwatch_record *make_host_record(uint32_t flags)
{
	const struct host host = { flags, this_boot() };
	struct varwatch_record *record;
	struct utsname name;
	char *text;

	uname(&name);
	text = xasprintf("%s %s %s", name.nodename, name.release, name.machine);
	record = make_record(RECORD_HOST, 0, &(struct section){
		SECTION_HOST, (const void *)&host, sizeof(host), (void *)text, strlen(text) + 1 });
	free(text);
	return record;
}

struct varwatch_record *make_mark(enum mark_kind kind)
{
	const struct mark mark = { .kind = kind };

	return make_record(RECORD_MARK, 0, &(struct section){
		SECTION_MARK, (const void *)&mark, sizeof(mark), NULL, 0 });
}

struct varwatch_record *make_summary(const struct summary *summary)
{
	return make_record(RECORD_SUMMARY, 0, &(struct section){
		SECTION_SUMMARY, (const void *)summary, sizeof(*summary), NULL, 0 });
}
