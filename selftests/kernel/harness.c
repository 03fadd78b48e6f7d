// SPDX-License-Identifier: GPL-2.0
/* Runs the cases of a test program; see harness.h. */
#include <poll.h>
#include <stdarg.h>

#include "harness.h"

#define FAILED	'F'
#define SKIPPED	'S'

/* What a case leaves for the runner, in memory that they share. */
static struct {
	uint64_t end;
	unsigned int streams;
	unsigned int nr_undo;
	struct {
		char path[128];
		char text[64];
	} undo[32];
} *notes;

static struct test *tests, **last_test = &tests;
static int verdict_fd = -1;
static uid_t first_user;
static uint64_t seed = 1;
static __thread uint64_t random_state;

void add_test(struct test *test)
{
	*last_test = test;
	last_test = &test->next;
}

static void print_comment(const char *text)
{
	while (*text) {
		int len = strcspn(text, "\n");

		dprintf(STDOUT_FILENO, "# %.*s\n", len, text);
		text += len + !!text[len];
	}
}

void note(const char *format, ...)
{
	char text[1024];
	va_list args;

	va_start(args, format);
	vsnprintf(text, sizeof(text), format, args);
	va_end(args);
	print_comment(text);
}

static void noreturn end_case(char verdict, const char *text)
{
	/* A role has no pipe to the runner; its parent sees the exit status. */
	if (verdict_fd < 0)
		print_comment(text);
	else
		dprintf(verdict_fd, "%c%s", verdict, text);
	_exit(1);
}

void fail_at(const char *file, int line, const char *format, ...)
{
	char text[3072];
	va_list args;
	int len;

	len = snprintf(text, sizeof(text), "%s:%d: ", file, line);
	va_start(args, format);
	vsnprintf(text + len, sizeof(text) - len - 1, format, args);
	va_end(args);
	end_case(FAILED, strcat(text, "\n"));
}

void skip(const char *reason)
{
	end_case(SKIPPED, reason);
}

void check_text(const char *file, int line, const char *text, const char *part, bool whole)
{
	if (!text || (whole ? strcmp(text, part) : !strstr(text, part)))
		fail_at(file, line, "expected '%s', and found:\n%s", part, text ?: "nothing");
}

void check_errno(const char *file, int line, const char *call, long result, int expected)
{
	if (result != -1)
		fail_at(file, line, "%s gave %ld, not '%s'", call, result, strerror(expected));
	if (errno != expected)
		fail_at(file, line, "%s gave '%m', not '%s'", call, strerror(expected));
}

uint64_t clock_ns(clockid_t clock)
{
	struct timespec time;

	OK(clock_gettime(clock, &time));
	return time.tv_sec * SEC + time.tv_nsec;
}

uint64_t now(void)
{
	return clock_ns(CLOCK_MONOTONIC);
}

uint64_t deadline(void)
{
	return atoi(getenv("DEADLINE") ?: "120") * SEC;
}

void allow_time(uint64_t ns)
{
	notes->end += ns;
}

void with_enough_time(bool (*attempt)(uint64_t ns))
{
	for (uint64_t ns = 250 * MSEC; !attempt(ns); ns *= 2)
		CHECK_LE(ns, deadline());
}

static void forget_random_state(void)
{
	random_state = 0;
}

/* SplitMix64. Each thread of a case gets its own stream, in the order of first calls. */
uint64_t random64(void)
{
	uint64_t z;

	if (!random_state)
		random_state = (seed << 32) + __sync_add_and_fetch(&notes->streams, 1);
	random_state += 0x9e3779b97f4a7c15;
	z = random_state;
	z = (z ^ z >> 30) * 0xbf58476d1ce4e5b9;
	z = (z ^ z >> 27) * 0x94d049bb133111eb;
	return z ^ z >> 31;
}

unsigned int random_below(unsigned int limit)
{
	return random64() % limit;
}

uid_t test_user(int nth)
{
	return first_user + nth;
}

void write_afterwards(const char *path, const char *text)
{
	unsigned int i = notes->nr_undo;

	CHECK(i < ARRAY_SIZE(notes->undo));
	snprintf(notes->undo[i].path, sizeof(notes->undo[i].path), "%s", path);
	snprintf(notes->undo[i].text, sizeof(notes->undo[i].text), "%s", text);
	notes->nr_undo++;
}

void tune(const char *path, const char *format, ...)
{
	char *old = read_text(path), text[64];
	va_list args;

	va_start(args, format);
	vsnprintf(text, sizeof(text), format, args);
	va_end(args);
	write_afterwards(path, strsep(&old, " \t\n"));
	if (write_text(path, text))
		FAIL("cannot write '%s' to %s: %m", text, path);
}

void exec_role(const char *program, const char *role)
{
	execl(program ?: "/proc/self/exe", role, "--role", role, NULL);
	FAIL("cannot exec for %s: %m", role);
}

/* Wait until the case exits or gives a verdict. Returns false at its time limit. */
static bool await_case(pid_t pid, int verdicts)
{
	struct pollfd fds[] = {
		{ .fd = verdicts, .events = POLLIN },
		{ .fd = OK(syscall(SYS_pidfd_open, pid, 0)), .events = POLLIN },
	};
	bool ended = false;

	while (!ended && now() < notes->end)
		ended = poll(fds, ARRAY_SIZE(fds), 1000) > 0;
	close(fds[1].fd);
	return ended;
}

static bool undo_tuning(void)
{
	bool ok = true;

	while (notes->nr_undo) {
		unsigned int i = --notes->nr_undo;

		if (write_text(notes->undo[i].path, notes->undo[i].text)) {
			note("cannot restore %s: %m", notes->undo[i].path);
			ok = false;
		}
	}
	return ok;
}

static bool run_case(const struct test *test, int number)
{
	char verdict[4096] = "";
	uint64_t start = now();
	int fds[2], status;
	bool ended, ok;
	pid_t pid;

	notes->end = start + 3 * deadline();
	notes->streams = 0;
	OK(pipe2(fds, O_CLOEXEC | O_NONBLOCK));
	pid = OK(fork());
	setpgid(pid, pid);
	if (!pid) {
		verdict_fd = fds[1];
		first_user = 100000 + 8 * getpid();
		test->run();
		_exit(0);
	}

	ended = await_case(pid, fds[0]);
	if (read(fds[0], verdict, sizeof(verdict) - 1) < 0)
		verdict[0] = 0;
	kill(-pid, SIGKILL);
	OK(waitpid(pid, &status, 0));
	while (waitpid(-pid, NULL, __WALL) > 0)
		;
	close(fds[0]);
	close(fds[1]);

	if (verdict[0] == FAILED)
		print_comment(verdict + 1);
	else if (!ended)
		note("timed out");
	else if (!verdict[0] && status)
		note("ended with wait status %#x", status);
	ok = undo_tuning() && (verdict[0] ? verdict[0] == SKIPPED : !status);
	if (!ok && getenv("SEED"))
		note("SEED=%s", getenv("SEED"));
	if (now() - start > 5 * SEC)
		note("took %llu s", (now() - start) / SEC);
	dprintf(STDOUT_FILENO, "%sok %d %s%s%s\n", ok ? "" : "not ", number, test->name,
		verdict[0] == SKIPPED ? " # SKIP " : "", verdict[0] == SKIPPED ? verdict + 1 : "");
	return ok;
}

static bool selected(const struct test *test, char **names)
{
	if (test->is_role)
		return false;
	for (char **name = names; *name; name++)
		if (strstr(test->name, *name))
			return true;
	return !*names;
}

static int run_role(const char *name)
{
	for (const struct test *test = tests; test; test = test->next) {
		if (test->is_role && !strcmp(test->name, name)) {
			test->run();
			return 0;
		}
	}
	FAIL("no role '%s'", name);
}

int main(int argc, char **argv)
{
	bool list = argc > 1 && !strcmp(argv[1], "--list"), ok = true;
	char **names = argv + 1 + list;
	const struct test *test;
	int count = 0;

	if (argc == 3 && !strcmp(argv[1], "--role"))
		return run_role(argv[2]);

	for (test = tests; test; test = test->next) {
		count += selected(test, names);
		if (list && selected(test, names))
			puts(test->name);
	}
	if (!count) {
		fprintf(stderr, "%s: no such case; --list shows them\n", argv[0]);
		return 2;
	}
	if (list)
		return 0;

	/* Cases change the system's settings, which no ordinary machine should suffer. */
	if (strncmp(program_invocation_short_name, "host-", 5) &&
	    access("/proc/varwatch", F_OK)) {
		puts("Bail out! This kernel has no varwatch; use tools/vm/run.");
		return 1;
	}

	seed = strtoull(getenv("SEED") ?: "1", NULL, 0);
	notes = map_shared(sizeof(*notes));
	pthread_atfork(NULL, NULL, forget_random_state);
	OK(prctl(PR_SET_CHILD_SUBREAPER, 1));
	dprintf(STDOUT_FILENO, "TAP version 13\n1..%d\n", count);
	count = 0;
	for (test = tests; test; test = test->next)
		if (selected(test, names))
			ok &= run_case(test, ++count);
	return !ok;
}

ROLE(sleeper)
{
	idle();
}

ROLE(quitter)
{
}
