// SPDX-License-Identifier: GPL-2.0
/*
 * usage: craft WORD... >CAPTURE
 *
 * Writes a capture without the recorder's help, so that it can be one that today's
 * recorder would not write. Each word adds a record or a section, in order, and
 * takes numbers after colons: "trigger hit:151 target:1:0". See words[] below.
 */
#include <elf.h>
#include <endian.h>
#include <sched.h>
#include <string.h>

#include "base/util.h"
#include "record/build.h"
#include "record/capture.h"
#include "record/futex.h"

#define PID		100
#define RECORDER_PID	300
#define NAMED_VALUE	77	/* has an enumerator */
#define X86_64_WRITE	1
#define X86_64_FUTEX	202
#define CODE		0x400000
#define KERNEL		0xffffffff81000000ULL

static struct builder builder;
static bool released;		/* structs have their first sizes */
static size_t trim_size;
static uint64_t now;
static const char *text = "depth";
static uint32_t nr_tasks, nr_hits;
static struct varwatch_event *events;	/* of CPU 0, until the word "cpu" writes them */
static size_t nr_events;
static uint64_t timeline_start;

static void put_block(struct varwatch_record *record)
{
	struct capture_block block = {
		.flags = htole32(HOST_BIG_ENDIAN), .size = htole32(record->size),
		.record_crc = htole32(capture_crc(record, record->size)),
	};

	memcpy(block.sync, CAPTURE_SYNC, sizeof(block.sync));
	block.crc = htole32(capture_crc(&block, offsetof(struct capture_block, crc)));
	fwrite(&block, sizeof(block), 1, stdout);
	fwrite(record, record->size, 1, stdout);
	free(record);
}

static void finish_record(void)
{
	struct varwatch_record *record;

	if (!builder.f)
		return;
	record = end_record(&builder);
	builder.f = NULL;
	put_block(allocated(trim_record(record, trim_size ?: record->size)));
	free(record);
}

static void begin(unsigned int type)
{
	finish_record();
	begin_record(&builder, &(struct varwatch_record){
		.type = type, .head_size = sizeof(struct varwatch_record), .pid = PID,
		.time_ns = timeline_start ? now : 0, .wall_ns = 1700000000 * NSEC_PER_SEC });
	nr_tasks = 0;
	nr_hits = 0;
}

#define ADD(type, first_size, body, tail, tail_size) \
	put_section(builder.f, &(struct section){ type, (const void *)&(body), \
		    released ? (first_size) : sizeof(body), (const void *)(tail), tail_size })
#define ADD_KERNEL(type, body, tail, tail_size) \
	ADD(VARWATCH_SECTION_##type, VARWATCH_##type##_SIZE_VER0, body, tail, tail_size)

static void set_released(const uint64_t *arg)
{
	(void)arg;
	released = true;
}

static void set_trim(const uint64_t *arg)
{
	trim_size = arg[0];
}

/* microseconds, before the next task is looked at */
static void later(const uint64_t *arg)
{
	now += arg[0] * NSEC_PER_USEC;
}

static void host(const uint64_t *arg)
{
	const struct host body = { .flags = HOST_WILL_CLOSE };

	(void)arg;
	begin(RECORD_HOST);
	ADD(SECTION_HOST, HOST_SIZE_VER0, body, text, strlen(text) + 1);
}

/* lost triggers, unprinted */
static void summary(const uint64_t *arg)
{
	const struct summary body = { { 90, 0, 0, 9, 0 }, 2, 0, arg[0], arg[1] };

	begin(RECORD_SUMMARY);
	ADD(SECTION_SUMMARY, SUMMARY_SIZE_VER0, body, NULL, 0);
}

/* records, triggers */
static void lost(const uint64_t *arg)
{
	const struct varwatch_lost body = { arg[0], arg[1] };

	begin(VARWATCH_RECORD_LOST);
	ADD_KERNEL(LOST, body, NULL, 0);
}

/* enum mark_kind */
static void mark(const uint64_t *arg)
{
	finish_record();
	put_block(make_mark(arg[0]));
}

static void add_label(uint32_t id, uint32_t element_size)
{
	const struct label_head head = { .id = id, .element_size = element_size };
	char *tail = xasprintf("%s%c%s > 150", text, 0, text);

	ADD(SECTION_LABEL, LABEL_SIZE_VER0, head, tail, 2 * strlen(text) + 8);
	ADD(SECTION_ENUMERATOR, ENUMERATOR_SIZE_VER0, (struct enumerator_head){ NAMED_VALUE }, text,
	    strlen(text) + 1);
	free(tail);
}

/* state, reason */
static void state(const uint64_t *arg)
{
	const struct varwatch_state body = { 1, arg[0], arg[1] };

	begin(VARWATCH_RECORD_WATCH_STATE);
	add_label(1, 0);
	ADD_KERNEL(STATE, body, NULL, 0);
}

/* whether only the target is seen */
static void trigger(const uint64_t *arg)
{
	const struct varwatch_system system = {
		.cpus = 2, .flags = arg[0] ? 0 : VARWATCH_SYSTEM_ALL_TASKS, .page_size = 4096,
	};
	const struct recorder recorder = { .pid = RECORDER_PID };

	begin(VARWATCH_RECORD_TRIGGER);
	ADD_KERNEL(SYSTEM, system, NULL, 0);
	if (!released)
		ADD(SECTION_RECORDER, 0, recorder, NULL, 0);
}

/* signal, VARWATCH_CRASH_*, fault address, sender */
static void crash(const uint64_t *arg)
{
	const struct varwatch_system system = { .cpus = 2, .page_size = 4096 };
	const bool is_killed = arg[1] & VARWATCH_CRASH_KILLED;
	struct varwatch_crash body = {
		.signal = arg[0], .flags = arg[1], .fault_addr = arg[2], .sender = arg[3],
		.tid = is_killed ? 0 : PID, .code = !!(arg[1] & VARWATCH_CRASH_FAULT),
	};

	memcpy(body.comm, text, strnlen(text, sizeof(body.comm) - 1));
	begin(VARWATCH_RECORD_CRASH);
	ADD_KERNEL(CRASH, body, NULL, 0);
	if (!is_killed)
		ADD_KERNEL(SYSTEM, system, NULL, 0);
}

/* Its history is half the value and then the value, with @padding words after each. */
static void add_hit(struct varwatch_attr attr, struct varwatch_hit head, uint32_t element_size,
		    size_t padding)
{
	uint64_t history[16];

	memset(history, 0xee, sizeof(history));
	history[0] = 0;
	history[1] = (int64_t)head.value / 2;
	history[2 + padding] = 0;
	history[3 + padding] = head.value;
	attr.type = VARWATCH_S32;
	attr.op = VARWATCH_GT;
	attr.addr = 0x601000;
	attr.threshold = 150 * (element_size ?: 1);
	head.id = ++nr_hits;
	if (timeline_start) {
		head.time_ns = now;
		history[0] = now - NSEC_PER_MSEC;
		history[2 + padding] = now;
	}
	head.sample_size = 8 * (2 + padding);
	add_label(head.id, element_size);
	ADD(VARWATCH_SECTION_WATCH, VARWATCH_ATTR_SIZE_VER0, attr, NULL, 0);
	ADD_KERNEL(HIT, head, history, 2 * head.sample_size);
}

/* value, element size, words that a later kernel adds to a sample */
static void hit(const uint64_t *arg)
{
	add_hit((struct varwatch_attr){}, (struct varwatch_hit){ .value = arg[0] }, arg[1], arg[2]);
}

/* value, where the pointer led */
static void followed(const uint64_t *arg)
{
	add_hit((struct varwatch_attr){ .nr_pointers = 1, .offsets = { 8 } },
		(struct varwatch_hit){ .value = arg[0], .addr = arg[1] }, 0, 0);
}

/* source, writer, system call */
static void exact(const uint64_t *arg)
{
	add_hit((struct varwatch_attr){ .flags = VARWATCH_F_EXACT }, (struct varwatch_hit){
		.value = 151, .old_value = 10, .source = arg[0], .writer_tid = arg[1],
		.syscall = arg[2] }, 0, 0);
}

static void add_task(const uint64_t *arg, int32_t pid, uint32_t flags)
{
	struct varwatch_task head = {
		.pid = pid, .tid = pid == PID ? PID + (int)nr_tasks++ : pid + pid % 2, .cpu = 1,
		.time_ns = now,
		.state = arg[0], .flags = arg[1] | flags, .rt_priority = arg[2],
		.policy = arg[2] ? SCHED_FIFO : SCHED_OTHER,
	};

	memcpy(head.comm, text, strnlen(text, sizeof(head.comm)));
	ADD_KERNEL(TASK, head, NULL, 0);
}

/* state, flags, priority */
static void target(const uint64_t *arg)
{
	add_task(arg, PID, VARWATCH_TASK_TARGET);
}

/* state, flags, priority, pid: if that is odd, the task is not its main thread */
static void other(const uint64_t *arg)
{
	add_task(arg, arg[3] ?: 200, 0);
}

/* VARWATCH_CUT_*, VARWATCH_REGS_*, calls: a thread in the C library, which calls itself */
static void user(const uint64_t *arg)
{
	char *path = xasprintf("/%s/libc.so.6%s", text, text);
	const struct varwatch_regs regs = { CODE + 16, 0x7000, EM_X86_64, .flags = arg[1] };
	const struct varwatch_memory memory = { regs.sp, .cut = arg[0] };
	const struct varwatch_mapping mapping = { CODE, CODE + 0x1000, .pid = PID };
	const uint64_t words[5] = { [4] = regs.sp };	/* up to the frame pointer */
	uint64_t *frames = xcalloc(arg[2], 16);

	for (size_t i = 0; i < arg[2]; i++) {
		frames[2 * i] = regs.sp + 16 * (i + 1);
		frames[2 * i + 1] = regs.pc;
	}
	ADD(VARWATCH_SECTION_USER_REGS, VARWATCH_REGS_SIZE_VER0, regs, words, sizeof(words));
	ADD(VARWATCH_SECTION_USER_STACK, VARWATCH_MEMORY_SIZE_VER0, memory, frames, 16 * arg[2]);
	ADD_KERNEL(MAPPING, mapping, path, strlen(path) + 1);
	free(frames);
	free(path);
}

/* owner, milliseconds: the task waits for a priority-inheriting futex */
static void futex(const uint64_t *arg)
{
	const struct varwatch_wait body = {
		.since_ns = now - arg[1] * NSEC_PER_MSEC, .args = { 0x5000, FUTEX_LOCK_PI },
		.start_ns = 1, .syscall = X86_64_FUTEX, .flags = VARWATCH_WAIT_WORDS,
		.words[VARWATCH_WAIT_OWN_WORD] = arg[0],
	};

	ADD_KERNEL(WAIT, body, NULL, 0);
}

/* reader, milliseconds: the task waits to write to a pipe; both have the latest text for a name */
static void full_pipe(const uint64_t *arg)
{
	const struct varwatch_wait body = {
		.since_ns = now - arg[1] * NSEC_PER_MSEC, .start_ns = 1, .syscall = X86_64_WRITE,
	};
	struct peer peer = { .pid = arg[0], .object = OBJECT_PIPE, .flags = PEER_WRITING };

	memcpy(peer.comm, text, strnlen(text, sizeof(peer.comm)));
	ADD_KERNEL(WAIT, body, NULL, 0);
	ADD(SECTION_PEER, PEER_SIZE_VER0, peer, text, strlen(text) + 1);
}

/* milliseconds, or -1 if not known; VARWATCH_WAIT_*; system call, or 0 for none; fault address */
static void waited(const uint64_t *arg)
{
	const struct varwatch_wait body = {
		.since_ns = (int64_t)arg[0] < 0 ? 0 : now - arg[0] * NSEC_PER_MSEC, .start_ns = 1,
		.flags = arg[1], .syscall = arg[2] ? (int)arg[2] : -1, .fault_addr = arg[3],
	};

	ADD_KERNEL(WAIT, body, NULL, 0);
}

static void begin_timeline(const uint64_t *arg)
{
	(void)arg;
	timeline_start = now;
}

static void add_event(unsigned int type, const uint64_t *arg)
{
	xpush(events, nr_events, (struct varwatch_event){
		.time_ns = now, .type = type, .tid = arg[0], .other = arg[1], .flags = arg[2],
		.priority = arg[1] == PID ? 121 : 60 });
}

/* from, to, the state that it leaves in */
static void context_switch(const uint64_t *arg)
{
	add_event(VARWATCH_EVENT_SWITCH, arg);
}

/* task, waker, VARWATCH_EVENT_* */
static void wake(const uint64_t *arg)
{
	add_event(VARWATCH_EVENT_WAKE, arg);
}

/* task, how many, and in microseconds how long it works and how long a timer lets it sleep */
static void rounds(const uint64_t *arg)
{
	for (uint64_t i = 0; i < arg[1]; i++) {
		wake((uint64_t[]){ arg[0], 0, VARWATCH_EVENT_HARD });
		context_switch((uint64_t[]){ 0, arg[0], VARWATCH_TASK_RUNNABLE });
		later(&arg[2]);
		context_switch((uint64_t[]){ arg[0], 0, VARWATCH_TASK_SLEEPING });
		later(&arg[3]);
	}
}

static void cpu(const uint64_t *arg)
{
	const struct varwatch_cpu_timeline body = {
		.start_ns = timeline_start, .end_ns = now, .nr_events = nr_events,
		.event_size = sizeof(*events),
	};

	(void)arg;
	ADD(VARWATCH_SECTION_TIMELINE, 0, body, events, nr_events * sizeof(*events));
	nr_events = 0;
}

/* task, state, priority, flags */
static void name(const uint64_t *arg)
{
	struct varwatch_task body = {
		.pid = arg[0], .tid = arg[0], .state = arg[1], .rt_priority = arg[2],
		.policy = arg[2] ? SCHED_FIFO : SCHED_OTHER,
		.flags = arg[3] | (arg[0] == PID ? VARWATCH_TASK_TARGET : 0),
	};

	memcpy(body.comm, text, strnlen(text, sizeof(body.comm)));
	ADD(VARWATCH_SECTION_NAME, 0, body, NULL, 0);
}

/* A kernel stack of one frame, which has the name of the latest text */
static void kernel(const uint64_t *arg)
{
	const struct varwatch_symbol symbol = { KERNEL + capture_crc(text, strlen(text)) % 4096 };

	(void)arg;
	put_section(builder.f, &(struct section){
		VARWATCH_SECTION_KERNEL_STACK, NULL, 0, (const void *)&symbol, sizeof(symbol) });
	ADD_KERNEL(SYMBOL, symbol, text, strlen(text) + 1);
}

static void thread(const uint64_t *arg)
{
	struct varwatch_thread body = { .tid = PID };

	(void)arg;
	memcpy(body.comm, text, strnlen(text, sizeof(body.comm)));
	begin(VARWATCH_RECORD_THREAD_START);
	ADD_KERNEL(THREAD, body, NULL, 0);
}

/* whether it has reached its limit, and a snapshot follows */
static void stack(const uint64_t *arg)
{
	struct varwatch_stack body = { .tid = PID, .pid = PID };

	memcpy(body.comm, text, strnlen(text, sizeof(body.comm)));
	begin(arg[0] ? VARWATCH_RECORD_STACK_LIMIT : VARWATCH_RECORD_STACK);
	ADD_KERNEL(STACK, body, NULL, 0);
}

static const struct {
	const char *name;
	void (*add)(const uint64_t *arg);
} words[] = {
	{ "released", set_released }, { "trim", set_trim }, { "host", host },
	{ "summary", summary }, { "lost", lost }, { "mark", mark }, { "state", state },
	{ "trigger", trigger }, { "hit", hit }, { "followed", followed }, { "exact", exact },
	{ "target", target }, { "other", other }, { "user", user }, { "kernel", kernel },
	{ "thread", thread }, { "stack", stack }, { "later", later }, { "futex", futex },
	{ "pipe", full_pipe }, { "waited", waited }, { "begin", begin_timeline },
	{ "switch", context_switch }, { "wake", wake }, { "rounds", rounds }, { "cpu", cpu },
	{ "name", name }, { "crash", crash },
};

/* "=TEXT" names the watches, tasks and hosts that follow. */
static void take_word(char *word)
{
	const size_t len = strcspn(word, ":");
	uint64_t arg[4] = {};
	char *at = word + len;

	if (*word == '=') {
		text = word + 1;
		return;
	}
	for (size_t i = 0; i < ARRAY_SIZE(arg) && *at; i++)
		arg[i] = strtoll(at + 1, &at, 0);
	for (size_t i = 0; i < ARRAY_SIZE(words) && !*at; i++) {
		if (strlen(words[i].name) == len && !strncmp(words[i].name, word, len)) {
			words[i].add(arg);
			return;
		}
	}
	die(EXIT_USAGE, "no such word: %s", word);
}

int main(int argc, char **argv)
{
	struct capture_head head = { .version = htole32(CAPTURE_VERSION) };

	memcpy(head.magic, CAPTURE_MAGIC, sizeof(head.magic));
	head.crc = htole32(capture_crc(&head, offsetof(struct capture_head, crc)));
	fwrite(&head, sizeof(head), 1, stdout);
	for (int i = 1; i < argc; i++)
		take_word(argv[i]);
	finish_record();
	return fclose(stdout) ? EXIT_FAILURE : EXIT_SUCCESS;
}
