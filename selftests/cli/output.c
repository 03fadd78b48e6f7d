// SPDX-License-Identifier: GPL-2.0
/* What a capture keeps when room is short or things go wrong, and printing that never waits. */
#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/util.h"
#include "record/build.h"
#include "record/capture.h"
#include "record/owner.h"
#include "run/output.h"
#include "tap.h"

#define CAPTURE		"capture"
#define OLD_CAPTURE	"capture.old"
#define DEADLINE_S	120

struct content {
	unsigned int records;	/* triggers */
	uint64_t hits;
	uint64_t own_hits;
	uint64_t last_seq;
	unsigned int marks[MARK_NOT_CLOSED];
	struct summary summary;
};

static struct varwatch_totals totals;
static uint64_t last_seq;

static void put_struct(FILE *f, unsigned int type, const void *body, size_t size, size_t tail)
{
	static uint8_t history[VARWATCH_MAX_HISTORY * sizeof(struct varwatch_sample)];

	/* Half of it does not pack. */
	for (size_t i = 0; i < tail; i++)
		history[i] = i % 16 < 8 ? random() : 0;
	put_section(f, &(struct section){ type, body, size, history, tail });
}

static void fire(struct output *out, unsigned int hits, unsigned int samples)
{
	const struct varwatch_record head = {
		.type = VARWATCH_RECORD_TRIGGER, .head_size = sizeof(head), .seq = ++last_seq,
	};
	const struct varwatch_attr attr = { "depth", .type = VARWATCH_S32, .op = VARWATCH_GT };
	const struct varwatch_system system = { .cpus = 1, .page_size = 4096 };
	const struct varwatch_hit hit = { .id = 1 };
	struct varwatch_record *record;
	struct builder builder;

	begin_record(&builder, &head);
	for (unsigned int i = 0; i < hits; i++) {
		put_struct(builder.f, VARWATCH_SECTION_WATCH, &attr, sizeof(attr), 0);
		put_struct(builder.f, VARWATCH_SECTION_HIT, &hit, sizeof(hit),
			   samples * sizeof(struct varwatch_sample));
	}
	put_struct(builder.f, VARWATCH_SECTION_SYSTEM, &system, sizeof(system), 0);
	record = end_record(&builder);
	EXPECT(!output_record(out, record));
	totals.counts.triggers += hits;
	free(record);
}

static struct content read_capture(const char *path)
{
	int fd = open(path, O_RDONLY);
	struct capture_reader *reader = fd < 0 ? NULL : capture_open(fd, path);
	struct content content = {};
	struct capture_record record;

	while (reader && capture_next(reader, &record) > 0) {
		struct varwatch_record *copy;
		struct event event;

		EXPECT(event_decode(&event, record.bytes, record.size, record.big_endian));
		content.records += !!event.nr_hits;
		content.hits += event.nr_hits;
		copy = copy_saved_record(&record);
		if (get_owner(copy) == OWN_USER)
			content.own_hits += event.nr_hits;
		free(copy);
		if (event.nr_hits)
			content.last_seq = event.head.seq;
		if (event.head.type == RECORD_MARK)
			content.marks[event.mark.kind]++;
		if (event.head.type == RECORD_SUMMARY)
			content.summary = event.summary;
		event_free(&event);
	}
	if (reader)
		capture_close(reader);
	return content;
}

static uint64_t size_of(const char *path)
{
	struct stat st;

	return stat(path, &st) ? 0 : st.st_size;
}

static struct output *append_to_capture(uint64_t max_size, bool rotate)
{
	totals = (struct varwatch_totals){};
	return output_open(&(struct output_options){
		.capture = CAPTURE, .policy = CAPTURE_APPEND, .max_size = max_size,
		.rotate = rotate, .expects_incidents = true,
	});
}

static void remove_captures(void)
{
	unlink(CAPTURE);
	unlink(OLD_CAPTURE);
}

static struct output *begin_capture(uint64_t max_size, bool rotate)
{
	remove_captures();
	return append_to_capture(max_size, rotate);
}

static void finish(struct output *out)
{
	EXPECT(!output_summary(out, &totals, 0));
	EXPECT(!output_close(out));
}

static void end_threads(struct output *out, int count)
{
	while (count--)
		EXPECT(!output_ended(out, 1, 2, VARWATCH_END_THREAD_EXIT));
}

static void fire_at_random(struct output *out)
{
	fire(out, 1 + random() % 20, random() % (1 << random() % 10));
}

static void a_capture_holds_or_counts_every_trigger(void)
{
	for (int seed = 0; seed < 100 && !tap_failed; seed++) {
		unsigned int count;
		uint64_t max_size;
		struct content content;
		struct output *out;

		srandom(seed);
		max_size = 4096 + random() % 60000;
		out = begin_capture(max_size, false);
		count = 1 + random() % 8;
		for (unsigned int i = 0; i < count; i++) {
			end_threads(out, random() % 400);
			fire_at_random(out);
		}
		finish(out);
		content = read_capture(CAPTURE);
		EXPECT(content.records > 0);
		EXPECT(content.summary.counts.triggers == totals.counts.triggers);
		EXPECT(content.hits + content.summary.lost_triggers == totals.counts.triggers);
		EXPECT(!content.marks[MARK_FULL] == (content.records == count));
		EXPECT(size_of(CAPTURE) <= max_size);
	}
}

static uint64_t hits_in_both(void)
{
	return read_capture(CAPTURE).hits + read_capture(OLD_CAPTURE).hits;
}

static void only_a_trigger_pushes_out_a_trigger(void)
{
	for (int seed = 0; seed < 50 && !tap_failed; seed++) {
		uint64_t max_size;
		struct output *out;

		srandom(seed);
		max_size = 4096 + random() % 30000;
		out = begin_capture(max_size, true);
		end_threads(out, 500);
		for (int i = 0; i < 8; i++) {
			uint64_t hits;

			fire_at_random(out);
			EXPECT(read_capture(CAPTURE).last_seq == last_seq);
			hits = hits_in_both();
			if (random() % 2) {
				finish(out);
				out = append_to_capture(max_size, true);
			}
			end_threads(out, random() % 500);
			EXPECT(hits_in_both() == hits);
			EXPECT(size_of(CAPTURE) <= max_size && size_of(OLD_CAPTURE) <= max_size);
		}
		finish(out);
	}
}

static void one_user_cannot_push_out_the_triggers_of_another(void)
{
	for (int seed = 0; seed < 40 && !tap_failed; seed++) {
		const bool rotate = seed % 2;
		uint64_t max_size;
		struct output *out;

		srandom(seed);
		max_size = 32768 + random() % 30000;
		out = begin_capture(max_size, rotate);
		for (uint64_t own = 1; own <= 3; own++) {
			output_select_user(out, OWN_USER);
			fire(out, 1, 8);
			finish(out);
			out = append_to_capture(max_size, rotate);
			output_select_user(out, 1000);
			for (int i = 0; i < 20; i++)
				fire_at_random(out);
			EXPECT(read_capture(CAPTURE).own_hits +
			       read_capture(OLD_CAPTURE).own_hits == own);
			EXPECT(!rotate || read_capture(CAPTURE).last_seq == last_seq);
			EXPECT(size_of(CAPTURE) <= max_size && size_of(OLD_CAPTURE) <= max_size);
		}
		finish(out);
	}
}

static void a_capture_that_is_taken_away_is_begun_anew(void)
{
	struct output *out = begin_capture(1 << 20, true);

	fire(out, 1, 1);
	EXPECT(!rename(CAPTURE, OLD_CAPTURE));
	fire(out, 2, 1);
	EXPECT(read_capture(CAPTURE).hits == 2);
	EXPECT(read_capture(OLD_CAPTURE).marks[MARK_CONTINUED] == 1);
	EXPECT(!unlink(CAPTURE));
	fire(out, 3, 1);
	EXPECT(read_capture(CAPTURE).hits == 3);
	EXPECT(!truncate(CAPTURE, 0));
	fire(out, 4, 1);
	EXPECT(is_capture(CAPTURE) && read_capture(CAPTURE).hits == 4);
	finish(out);
}

static void limit_files(rlim_t size)
{
	struct rlimit limit;

	getrlimit(RLIMIT_FSIZE, &limit);
	limit.rlim_cur = size < limit.rlim_max ? size : limit.rlim_max;
	setrlimit(RLIMIT_FSIZE, &limit);
}

static void a_full_disk_costs_only_what_has_no_room(void)
{
	struct output *out = begin_capture(1 << 20, true);
	struct content content;

	fire(out, 1, 1);
	limit_files(size_of(CAPTURE));
	fire(out, 2, 1);
	limit_files(size_of(CAPTURE) + 8192);
	fire(out, 1, VARWATCH_MAX_HISTORY);
	limit_files(RLIM_INFINITY);
	finish(out);
	content = read_capture(CAPTURE);
	EXPECT(content.hits == 2 && content.summary.lost_triggers == 2);
	EXPECT(content.marks[MARK_FULL] == 1);
}

static void write_file(const void *bytes, size_t size)
{
	FILE *file = fopen(CAPTURE, "w");

	EXPECT(fwrite(bytes, 1, size, file) == size && !fclose(file));
}

static size_t read_file(void *bytes, size_t room)
{
	FILE *file = fopen(CAPTURE, "r");
	size_t size = fread(bytes, 1, room, file);

	fclose(file);
	return size;
}

/* The hits that a file of these bytes has after one more, or 0 if it was refused unharmed */
static uint64_t append_to(const void *bytes, size_t size)
{
	static char after[16384];
	struct output *out;

	write_file(bytes, size);
	out = append_to_capture(0, false);
	if (!out) {
		EXPECT(read_file(after, sizeof(after)) == size && !memcmp(after, bytes, size));
		return 0;
	}
	fire(out, 1, 1);
	finish(out);
	return read_capture(CAPTURE).hits;
}

static void a_torn_head_is_appended_to_and_no_other_file(void)
{
	static char whole[4096], bytes[8192];
	size_t size;

	EXPECT(append_to("", 0) == 1);
	size = read_file(whole, sizeof(whole));
	for (size_t kept = 0; kept < sizeof(struct capture_head); kept++) {
		memcpy(bytes, whole, kept);
		EXPECT(append_to(bytes, kept) == 1 && is_capture(CAPTURE));
		EXPECT(append_to(bytes, sizeof(struct capture_head)) == 1 && is_capture(CAPTURE));
		EXPECT(append_to(bytes, 4096) == 1 && is_capture(CAPTURE));
	}
	memcpy(bytes, whole, size);
	memset(bytes, 0, sizeof(struct capture_head));
	EXPECT(append_to(bytes, size) == 2);

	/* A disk image, an archive that holds a capture, and notes */
	memset(bytes, 0, sizeof(bytes));
	EXPECT(!append_to(bytes, sizeof(bytes)));
	memcpy(bytes + 512, whole, size);
	EXPECT(!append_to(bytes, 512 + size));
	EXPECT(!append_to("VARWATCH notes\n", 15));
	EXPECT(!append_to("x", 1));
}

/* Records far more than any queue holds, with @fd as its standard output and error. */
static void print_unread(int fd)
{
	struct content content;
	int status = -1;

	remove_captures();
	if (!fork()) {
		const struct output_options options = {
			.stream = stdout, .json = true, .capture = CAPTURE,
		};
		struct output *out;

		dup2(fd, STDOUT_FILENO);
		dup2(fd, STDERR_FILENO);
		notices_muted = false;
		totals = (struct varwatch_totals){};
		out = output_open(&options);
		for (int i = 0; i < 60; i++)
			fire(out, 1, VARWATCH_MAX_HISTORY);
		finish(out);
		_exit(tap_failed);
	}
	for (int i = 0; i < DEADLINE_S * 10 && !waitpid(-1, &status, WNOHANG); i++)
		usleep(100000);
	content = read_capture(CAPTURE);
	EXPECT(status == 0);
	EXPECT(content.hits == 60 && !content.summary.lost_triggers);
	EXPECT(content.summary.unprinted > 50);
}

static void a_socket_that_nobody_reads_stops_nothing(void)
{
	int ends[2];

	EXPECT(!socketpair(AF_UNIX, SOCK_STREAM, 0, ends));
	print_unread(ends[0]);
	EXPECT(!(fcntl(ends[0], F_GETFL) & O_NONBLOCK));
}

int main(void)
{
	/* In memory, since each of the many records is synced. */
	char directory[] = "/dev/shm/varwatch-XXXXXX";

	if (!mkdtemp(directory) || chdir(directory))
		die(EXIT_FAILURE, "cannot make a directory in /dev/shm");
	notices_muted = true;
	RUN(a_capture_holds_or_counts_every_trigger);
	RUN(only_a_trigger_pushes_out_a_trigger);
	RUN(one_user_cannot_push_out_the_triggers_of_another);
	RUN(a_capture_that_is_taken_away_is_begun_anew);
	RUN(a_full_disk_costs_only_what_has_no_room);
	RUN(a_torn_head_is_appended_to_and_no_other_file);
	RUN(a_socket_that_nobody_reads_stops_nothing);
	remove_captures();
	rmdir(directory);
	return tap_finish();
}
