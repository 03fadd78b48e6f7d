// SPDX-License-Identifier: GPL-2.0
/* What a spool keeps, and when the command of --exec runs. */
#include <fcntl.h>
#include <glob.h>
#include <signal.h>
#include <string.h>
#include <sys/file.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "../cli/tap.h"
#include "record/build.h"
#include "record/capture.h"
#include "run/exec.h"
#include "run/output.h"

#define KINDS		5
#define MAX_SAVED	1024
#define DEADLINE_MS	120000

static const char *const conditions[KINDS] = {
	"flap > 1", "stuck > 2", "depth > 3", "late > 4", "`touch pwned` > 5"
};

static const char *comm = "server";
static uint64_t last_seq;

static void declare(struct output *out, uint32_t id, const char *condition)
{
	output_declare(out, &(struct watch_label){ id, .name = "name", .condition = condition });
}

static struct output *open_spool(uint64_t max_size, const char *exec)
{
	struct output *out = output_open(&(struct output_options){
		.spool = "spool", .max_size = max_size, .exec = exec, .expects_incidents = true,
	});

	for (uint32_t i = 0; out && i < KINDS; i++)
		declare(out, i + 1, conditions[i]);
	return out;
}

/* Its history has that many bytes, which do not pack. */
static uint64_t fire(struct output *out, unsigned int kind, size_t bytes)
{
	static uint8_t history[VARWATCH_MAX_HISTORY * sizeof(struct varwatch_sample)];
	const struct varwatch_record head = {
		.type = VARWATCH_RECORD_TRIGGER, .head_size = sizeof(head), .pid = 77,
		.seq = ++last_seq, .wall_ns = random() * NSEC_PER_SEC,
	};
	const struct varwatch_attr attr = { "name", .type = VARWATCH_S32, .op = VARWATCH_GT };
	const struct varwatch_system system = { .cpus = 1, .page_size = 4096 };
	const struct varwatch_hit hit = { .id = kind + 1 };
	struct varwatch_task task = { .pid = 77, .tid = 77, .flags = VARWATCH_TASK_TARGET };
	const struct section sections[] = {
		{ VARWATCH_SECTION_WATCH, (const void *)&attr, sizeof(attr), NULL, 0 },
		{ VARWATCH_SECTION_HIT, (const void *)&hit, sizeof(hit), history, bytes & ~15 },
		{ VARWATCH_SECTION_SYSTEM, (const void *)&system, sizeof(system), NULL, 0 },
		{ VARWATCH_SECTION_TASK, (const void *)&task, sizeof(task), NULL, 0 },
	};
	struct varwatch_record *record;
	struct builder builder;

	memcpy(task.comm, comm, strlen(comm));
	for (size_t i = 0; i < bytes; i++)
		history[i] = random();
	begin_record(&builder, &head);
	for (size_t i = 0; i < ARRAY_SIZE(sections); i++)
		put_section(builder.f, &sections[i]);
	record = end_record(&builder);
	EXPECT(!output_record(out, record));
	free(record);
	return last_seq;
}

struct content {
	uint64_t seqs[MAX_SAVED];	/* in the order of the files' names */
	size_t count;
	uint64_t bytes;
};

/* Each capture must be private, and have its host and one trigger. */
static uint64_t read_capture(const char *path, struct content *content)
{
	struct capture_reader *reader = capture_open(open(path, O_RDONLY), path);
	struct varwatch_record head = {};
	struct capture_record record;
	struct stat st;
	int count = 0;

	for (; reader && capture_next(reader, &record) > 0; count++) {
		memcpy(&head, record.bytes, sizeof(head));
		EXPECT(head.type == (count ? VARWATCH_RECORD_TRIGGER : RECORD_HOST));
	}
	if (reader)
		capture_close(reader);
	EXPECT(count == 2 && !stat(path, &st) && (st.st_mode & 0777) == 0600);
	content->bytes += st.st_blocks * 512;
	return head.seq;
}

static const struct content *read_spool(void)
{
	static struct content content;
	glob_t files;

	content.bytes = 0;
	glob("spool/0*", 0, NULL, &files);
	for (content.count = 0; content.count < files.gl_pathc; content.count++)
		content.seqs[content.count] = read_capture(files.gl_pathv[content.count], &content);
	globfree(&files);
	return &content;
}

static bool holds(const struct content *content, uint64_t seq)
{
	for (size_t i = 0; i < content->count; i++)
		if (content->seqs[i] == seq)
			return true;
	return false;
}

static void shell(const char *command)
{
	if (!EXPECT(!system(command)))
		printf("# %s\n", command);
}

static void the_first_and_newest_of_each_kind_stay_through_restarts(void)
{
	for (int seed = 0; seed < 12 && !tap_failed; seed++) {
		uint64_t first[KINDS] = {}, newest[KINDS] = {}, max_size;
		struct output *out;

		srandom(seed);
		max_size = 130000 + random() % 100000;
		shell("rm -rf spool");
		out = open_spool(max_size, NULL);
		for (int i = 0; i < 150 && !tap_failed; i++) {
			const unsigned int kind = random() % 8 ? 0 : random() % KINDS;
			const struct content *content;

			newest[kind] = fire(out, kind, random() % 11000);
			first[kind] = first[kind] ?: newest[kind];
			content = read_spool();
			EXPECT(content->bytes <= max_size);
			EXPECT(content->seqs[content->count - 1] == last_seq);
			for (int k = 0; k < KINDS; k++)
				EXPECT(!first[k] ||
				       (holds(content, first[k]) && holds(content, newest[k])));
			if (random() % 20 == 0) {
				output_close(out);
				out = open_spool(max_size, NULL);
			}
		}
		EXPECT(read_spool()->bytes > max_size * 3 / 4);
		output_close(out);
	}
}

static void a_new_kind_finds_room_in_any_spool(void)
{
	for (uint64_t max_size = 4096; max_size < 70000 && !tap_failed; max_size += 3000) {
		struct output *out;

		shell("rm -rf spool");
		out = open_spool(max_size, NULL);
		for (int kind = 0; kind < KINDS; kind++) {
			const uint64_t first = fire(out, kind, 60000);

			for (int i = 0; i < 3; i++)
				fire(out, kind, 60000);
			EXPECT(holds(read_spool(), first) && read_spool()->bytes <= max_size);
		}
		output_close(out);
	}
}

static void one_user_cannot_push_out_the_only_capture_of_another(void)
{
	struct output *out;
	uint64_t own;

	shell("rm -rf spool");
	out = open_spool(32768, NULL);
	own = fire(out, 0, 6000);
	output_select_user(out, 1000);
	for (uint32_t i = 0; i < 40; i++) {
		char *condition = xasprintf("x > %u", i);

		declare(out, 1, condition);
		fire(out, 0, 6000);
		free(condition);
	}
	EXPECT(holds(read_spool(), own) && holds(read_spool(), last_seq));
	output_close(out);
}

static void files_may_come_and_go_and_others_are_left_alone(void)
{
	struct output *out;
	uint64_t first;

	shell("rm -rf spool && mkdir spool && echo x >spool/.new && echo x >spool/notes.vw");
	out = open_spool(32768, NULL);
	EXPECT(!open_spool(32768, NULL));
	first = fire(out, 0, 100);
	shell("gzip spool/0*");
	for (int i = 0; i < 30; i++)
		fire(out, 0, 100);
	EXPECT(holds(read_spool(), first) && read_spool()->bytes <= 32768);
	shell("test -e spool/notes.vw && test ! -e spool/.new && rm -r spool");
	for (int i = 0; i < 8; i++)
		fire(out, 0, 100);
	EXPECT(read_spool()->count == 8);
	output_close(out);
}

static void a_write_that_fails_leaves_no_part_behind(void)
{
	struct rlimit old, small;
	struct output *out;

	shell("rm -rf spool");
	out = open_spool(0, NULL);
	getrlimit(RLIMIT_FSIZE, &old);
	small = (struct rlimit){ 2000, old.rlim_max };
	setrlimit(RLIMIT_FSIZE, &small);
	fire(out, 0, 8000);
	setrlimit(RLIMIT_FSIZE, &old);
	shell("test -z \"$(ls -A spool)\"");
	fire(out, 0, 8000);
	EXPECT(read_spool()->count == 1);
	output_close(out);
}

/* As the command's loop does, until no command is left */
static void await_commands(void)
{
	struct pollfd fds[EXEC_FDS];

	for (;;) {
		bool any = false;

		exec_poll_fds(fds);
		for (int i = 0; i < EXEC_FDS; i++)
			any |= fds[i].fd >= 0;
		if (!any || !EXPECT(poll(fds, EXEC_FDS, DEADLINE_MS) > 0))
			return;
		exec_continue();
	}
}

static void the_command_gets_a_whole_capture_and_names_as_text(void)
{
	struct output *out;

	shell("rm -rf spool");
	out = open_spool(0, "cp \"$VARWATCH_CAPTURE\" copy; env | grep ^VARWATCH_ >env");
	comm = "$(touch pwned)'";
	fire(out, 4, 100);
	comm = "server";
	await_commands();
	output_close(out);
	shell("cmp copy spool/0* && test ! -e pwned");
	shell("grep -qx VARWATCH_EVENT=trigger env && grep -qx VARWATCH_PID=77 env");
	shell("grep -qxF 'VARWATCH_NAME=$(touch pwned)'\\' env");
	shell("grep -qxF 'VARWATCH_CONDITION=`touch pwned` > 5' env");
}

static void stuck_commands_hold_up_neither_the_recording_nor_a_rare_kind(void)
{
	const int gate = open("gate", O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
	struct output *out;

	shell("rm -rf spool");
	flock(gate, LOCK_EX);
	out = open_spool(0, "echo \"$VARWATCH_CONDITION\" >>log; flock -s gate true");
	for (int i = 0; i < 600; i++)
		fire(out, i == 100, 100);
	EXPECT(read_spool()->count == 600);
	shell("timeout 120 sh -c 'until test \"$(cat log | wc -l)\" = 4; do sleep .1; done' 2>&-");
	close(gate);
	await_commands();
	output_close(out);
	shell("test $(wc -l <log) = 260 && test $(grep -n stuck log | cut -d: -f1) -lt 130");
}

int main(void)
{
	/* In memory, since each of the many captures is synced. */
	char directory[] = "/dev/shm/varwatch-XXXXXX";

	if (!mkdtemp(directory) || chdir(directory))
		die(EXIT_FAILURE, "cannot make a directory in /dev/shm");
	notices_muted = true;
	signal(SIGXFSZ, SIG_IGN);
	RUN(the_first_and_newest_of_each_kind_stay_through_restarts);
	RUN(a_new_kind_finds_room_in_any_spool);
	RUN(one_user_cannot_push_out_the_only_capture_of_another);
	RUN(files_may_come_and_go_and_others_are_left_alone);
	RUN(a_write_that_fails_leaves_no_part_behind);
	RUN(the_command_gets_a_whole_capture_and_names_as_text);
	RUN(stuck_commands_hold_up_neither_the_recording_nor_a_rare_kind);
	shell(xasprintf("rm -r %s", directory));
	return tap_finish();
}
