// SPDX-License-Identifier: GPL-2.0
/*
 * usage: forge [-j] [-q] [-a | -f] [-r] [-t] [-o CAPTURE] [-s MAX_SIZE] [-n COUNT] STORY
 *
 * Builds records by hand and passes them to the command's output code, for the
 * cases that a kernel cannot be made to produce at will.
 * The flags: JSON, quiet, append, overwrite, rotate, tiny.
 */
#include <elf.h>
#include <math.h>
#include <sched.h>
#include <string.h>
#include <unistd.h>

#include "base/units.h"
#include "base/util.h"
#include "run/output.h"

#define PID		100
#define TARGET		VARWATCH_TASK_TARGET
#define START_NS	5000000000ULL
#define MS		1000000ULL
#define CODE		0x400000
#define KERNEL		0xffffffff81000000ULL

static struct output *out;
static unsigned int growth;	/* bytes that a later kernel has added to each struct */
static uint64_t now = START_NS;
static bool tiny;		/* two samples and one writer, to seed the fuzzer */

static union {
	struct varwatch_record head;
	char bytes[1 << 20];
} record;

static void begin(unsigned int type)
{
	static uint64_t seq;

	now += 40 * MS;
	memset(&record, 0, sizeof(record.head) + growth);
	record.head = (struct varwatch_record){
		.size = sizeof(record.head) + growth, .head_size = sizeof(record.head) + growth,
		.type = type, .pid = PID, .seq = ++seq, .time_ns = now,
		.wall_ns = 1700000000 * NSEC_PER_SEC + now,
	};
}

static void add(unsigned int type, const void *body, size_t size, const void *tail, size_t more)
{
	const struct varwatch_section head = {
		sizeof(head) + size + growth + more, type, size + growth
	};
	char *at = memset(record.bytes + record.head.size, 0, head.size + 8);

	at = mempcpy(mempcpy(at, &head, sizeof(head)), body, size);
	memcpy(memset(at, 0xee, growth) + growth, tail, more);
	record.head.size += (head.size + 7) & ~7;
}

static void end(void)
{
	if (growth)
		add(0x7777, "", 0, "a section of the future", 23);
	if (output_record(out, &record.head)) {
		output_close(out);
		exit(EXIT_FAILURE);
	}
}

static void simple(unsigned int type, unsigned int section, const void *body, size_t size)
{
	begin(type);
	add(section, body, size, "", 0);
	end();
}

/* Its history is 64 samples that climb by @step to @value. */
static void hit(uint32_t id, unsigned int type, uint64_t value, uint64_t step)
{
	const struct varwatch_attr attr = {
		.name = "short", .addr = 0x601000, .type = type, .op = VARWATCH_GT,
		.threshold = 150,
	};
	const struct varwatch_hit head = { .id = id, .time_ns = now, .value = value };
	struct varwatch_sample history[64];

	for (uint64_t i = 0; i < ARRAY_SIZE(history); i++)
		history[63 - i] = (struct varwatch_sample){ now - i * MS, value - i * step };
	add(VARWATCH_SECTION_WATCH, &attr, sizeof(attr), "", 0);
	add(VARWATCH_SECTION_HIT, &head, sizeof(head), history,
	    tiny ? 2 * sizeof(*history) : sizeof(history));
}

static void task(struct varwatch_task head, const char *comm, uint64_t pc)
{
	static const char stack[64];
	const struct varwatch_regs regs = { .pc = pc, .sp = 0x7000, .machine = EM_X86_64 };
	const uint64_t words[21] = { [10] = 0xabc, [16] = pc, [19] = regs.sp };
	const struct varwatch_memory memory = { .addr = regs.sp };
	const uint64_t frames[] = { KERNEL, KERNEL + 1, KERNEL + 2 };

	head.time_ns = now;
	memcpy(head.comm, comm, strnlen(comm, sizeof(head.comm)));
	add(VARWATCH_SECTION_TASK, &head, sizeof(head), "", 0);
	if (head.state == VARWATCH_TASK_BLOCKED)
		add(VARWATCH_SECTION_KERNEL_STACK, "", 0, frames, sizeof(frames));
	add(VARWATCH_SECTION_USER_REGS, &regs, sizeof(regs), words, sizeof(words));
	add(VARWATCH_SECTION_USER_STACK, &memory, sizeof(memory), stack, sizeof(stack));
}

static void symbol(uint64_t address, const char *name)
{
	add(VARWATCH_SECTION_SYMBOL, &address, sizeof(address), name, strlen(name) + 1);
}

/* A real-time hog keeps the consumer from CPU 1, and 14 writers wait for the disk. */
static void snapshot(const char *comm, const char *path, const char *function)
{
	const struct varwatch_system system = {
		{ 52, 31, 105 }, 2, 14, 2, 7, 0, VARWATCH_SYSTEM_ALL_TASKS, 4096
	};
	const struct varwatch_mapping mapping = {
		CODE, CODE + 0x1000, 0x2000, PID, 4, .build_id = { 0xde, 0xad, 0xbe, 0xef }
	};
	const struct varwatch_task consumer = {
		.pid = PID, .tid = PID, .cpu = 1, .flags = TARGET, .state = VARWATCH_TASK_RUNNABLE,
	}, hog = {
		.pid = 200, .tid = 200, .cpu = 1, .state = VARWATCH_TASK_RUNNING,
		.policy = SCHED_FIFO, .rt_priority = 50,
	};
	struct varwatch_task writer = {
		.pid = PID, .tid = PID + 1, .flags = TARGET, .state = VARWATCH_TASK_BLOCKED,
	};

	add(VARWATCH_SECTION_SYSTEM, &system, sizeof(system), "", 0);
	for (; writer.tid <= PID + (tiny ? 1 : 14); writer.tid++)
		task(writer, "writer", CODE + 0x20);
	task(consumer, comm, CODE + 0x10);
	task(hog, "hog", 0x99);
	add(VARWATCH_SECTION_MAPPING, &mapping, sizeof(mapping), path, strlen(path) + 1);
	symbol(KERNEL + 2, "__x64_sys_fsync+0x10/0x20");
	symbol(KERNEL, "io_schedule+0x12/0x40");
	symbol(KERNEL + 1, function);
}

static void trigger(void)
{
	begin(VARWATCH_RECORD_TRIGGER);
	hit(1, VARWATCH_S32, 151, 3);
	snapshot("consumer", "/no/such/server", "wait_on_page+0x1/0x2 [ext4]");
	end();
}

static void declare(uint32_t id, const char *name, const char *condition)
{
	output_declare(out, &(struct watch_label){ id, .name = name, .condition = condition });
}

static void state(uint32_t id, unsigned int what, unsigned int reason)
{
	const struct varwatch_state news = { id, what, reason };

	simple(VARWATCH_RECORD_WATCH_STATE, VARWATCH_SECTION_STATE, &news, sizeof(news));
}

static void thread_and_stack(const char *comm)
{
	const struct varwatch_regs regs = { .pc = 0x1234, .sp = 0x7000, .machine = EM_X86_64 };
	struct varwatch_thread thread = { .tid = 150, .wait_status = 3 << 8 };
	struct varwatch_stack stack = {
		.tid = 150, .pid = PID, .flags = VARWATCH_STACK_EXITED, .size_bytes = 128 << 10,
		.current_bytes = 512, .peak_bytes = 96 << 10, .resident_bytes = 100 << 10,
	};

	memcpy(thread.comm, comm, strnlen(comm, sizeof(thread.comm)));
	memcpy(stack.comm, thread.comm, sizeof(stack.comm));
	begin(VARWATCH_RECORD_THREAD_START);
	add(VARWATCH_SECTION_THREAD, &thread, sizeof(thread), "", 0);
	add(VARWATCH_SECTION_USER_REGS, &regs, sizeof(regs), "", 0);
	end();
	simple(VARWATCH_RECORD_STACK, VARWATCH_SECTION_STACK, &stack, sizeof(stack));
	simple(VARWATCH_RECORD_THREAD_EXIT, VARWATCH_SECTION_THREAD, &thread, sizeof(thread));
}

static void story_everything(void)
{
	const struct varwatch_stack stack = {
		.tid = PID, .pid = PID, .size_bytes = 1 << 20, .peak_bytes = 100 << 10,
		.limit_bytes = 96 << 10, .comm = "consumer",
	};
	const struct varwatch_lost lost = { .records = 5, .triggers = 6 };

	declare(2, "other", "other changed");
	declare(3, "once", "once == 1");
	trigger();
	state(2, VARWATCH_STATE_BLIND, 0);
	state(2, VARWATCH_STATE_READABLE, 0);
	state(3, VARWATCH_STATE_ENDED, VARWATCH_END_ONESHOT);
	thread_and_stack("worker");
	simple(VARWATCH_RECORD_LOST, VARWATCH_SECTION_LOST, &lost, sizeof(lost));
	begin(VARWATCH_RECORD_SNAPSHOT);
	snapshot("consumer", "/no/such/server", "wait_on_page+0x1/0x2 [ext4]");
	end();
	begin(VARWATCH_RECORD_STACK_LIMIT);
	add(VARWATCH_SECTION_STACK, &stack, sizeof(stack), "", 0);
	snapshot("consumer", "/no/such/server", "wait_on_page+0x1/0x2 [ext4]");
	end();
	state(0, VARWATCH_STATE_ENDED, VARWATCH_END_EXIT);
}

static void story_future(void)
{
	growth = 16;
	story_everything();
	simple(0x7777, 0x7777, "", 0);
}

static uint64_t f64(double number)
{
	union { double number; uint64_t bits; } value = { number };

	return value.bits;
}

static uint64_t f32(float number)
{
	union { float number; uint32_t bits; } value = { number };

	return value.bits;
}

static void story_values(void)
{
	static const struct enumerator modes[] = { { "IDLE", 0 }, { "BROKEN", -2 } };

	output_declare(out, &(struct watch_label){
		9, 77, "mode", "mode changed", modes, .nr_enumerators = 2 });
	begin(VARWATCH_RECORD_TRIGGER);
	hit(1, VARWATCH_U64, UINT64_MAX, 1);
	hit(1, VARWATCH_S64, INT64_MIN, 0);
	hit(1, VARWATCH_F32, f32(1.1f), 0);
	hit(1, VARWATCH_F64, f64(0.1 + 0.2), 1);
	hit(1, VARWATCH_F64, f64(NAN), 0);
	hit(1, VARWATCH_F32, f32(-INFINITY), 0);
	hit(1, VARWATCH_F64, f64(INFINITY), 1ULL << 58);
	hit(9, VARWATCH_S8, -2, 0);
	snapshot("consumer", "", "");
	end();
}

static void story_hostile(void)
{
	const char *name =
		"=cmd|\"a,b\";</script><script>document.title='pwned'</script>&lt;\\\x1b[2J\n"
		"\xff\xc2\x9b \xc3\xa9";
	const char *comm = "<b>\n\x1b\";x\xff,=0123456789";
	char *path = xasprintf("/%s", name);

	declare(1, name, name);
	begin(VARWATCH_RECORD_TRIGGER);
	hit(1, VARWATCH_S32, 151, 3);
	snapshot(comm, path, name);
	end();
	thread_and_stack(comm);
	state(1, VARWATCH_STATE_BLIND, 0);
	free(path);
}

/* The kernel could not read the build ID of a file, which is this program. */
static void story_no_id(void)
{
	const struct varwatch_mapping mapping = { CODE, CODE + 0x1000, .pid = getpid() };
	char *path = realpath("/proc/self/exe", NULL);

	begin(VARWATCH_RECORD_SNAPSHOT);
	add(VARWATCH_SECTION_MAPPING, &mapping, sizeof(mapping), path, strlen(path) + 1);
	end();
	free(path);
}

static void story_malformed(void)
{
	begin(VARWATCH_RECORD_SNAPSHOT);
	add(VARWATCH_SECTION_TASK, "too short", 8, "", 0);
	end();
}

static const struct {
	const char *name;
	void (*tell)(void);
} stories[] = {
	{ "trigger", trigger }, { "everything", story_everything }, { "future", story_future },
	{ "values", story_values }, { "hostile", story_hostile }, { "no-id", story_no_id },
	{ "malformed", story_malformed },
};

int main(int argc, char **argv)
{
	const struct varwatch_totals totals = { { 1000, 2, 3, 1, 4 }, 5, .lost_triggers = 6 };
	struct output_options options = { .stream = stdout };
	uint64_t count = 1;
	size_t story = 0;
	int c;

	while ((c = getopt(argc, argv, ":jqafrto:s:n:")) != -1) {
		options.json |= c == 'j';
		options.rotate |= c == 'r';
		tiny |= c == 't';
		if (c == 'q')
			options.stream = NULL;
		else if (c == 'a' || c == 'f')
			options.policy = c == 'a' ? CAPTURE_APPEND : CAPTURE_OVERWRITE;
		else if (c == 'o')
			options.capture = optarg;
		else if (c == 's')
			options.max_size = size_option("-s", optarg);
		else if (c == 'n')
			count = number_option("-n", optarg, 0, UINT32_MAX);
		else if (!strchr("jrt", c))
			die_bad_option(c, argv);
	}
	while (strcmp(stories[story].name, argv[optind] ?: ""))
		if (++story == ARRAY_SIZE(stories))
			die(EXIT_USAGE, "no such story");

	out = output_open(&options);
	if (!out)
		return EXIT_FAILURE;
	declare(1, "queue.depth", "queue.depth > 150");
	while (count--)
		stories[story].tell();
	return output_summary(out, &totals, UINT64_MAX) || output_close(out);
}
