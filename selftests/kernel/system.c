// SPDX-License-Identifier: GPL-2.0
/*
 * Files, memory, processes and threads for test cases. A case is a short-lived
 * process, so it need not free the strings that it gets here.
 */
#include <grp.h>
#include <semaphore.h>
#include <stdarg.h>

#include "harness.h"

char *format(const char *format, ...)
{
	va_list args;
	char *text;

	va_start(args, format);
	OK(vasprintf(&text, format, args));
	va_end(args);
	return text;
}

char *read_fd(int fd)
{
	size_t len = 0, room = 0;
	char *text = NULL;
	ssize_t got;

	do {
		if (len == room) {
			room = room ? 2 * room : 4 * KB;
			text = realloc(text, room + 1);
			CHECK(text);
		}
		got = OK(read(fd, text + len, room - len));
		len += got;
	} while (got);
	text[len] = 0;
	return text;
}

char *read_text(const char *path)
{
	int fd = open(path, O_RDONLY);
	char *text;

	if (fd < 0)
		FAIL("cannot open %s: %m", path);
	text = read_fd(fd);
	close(fd);
	return text;
}

long long read_number(const char *path)
{
	return atoll(read_text(path));
}

long long number_after(const char *text, const char *label)
{
	CHECK_HAS(text, label);
	return atoll(strstr(text, label) + strlen(label));
}

int count_matches(const char *text, const char *part)
{
	int count = 0;

	for (text = strstr(text, part); text; text = strstr(text + 1, part))
		count++;
	return count;
}

int write_text(const char *path, const char *text)
{
	int fd = open(path, O_WRONLY | O_APPEND);
	ssize_t done;

	if (fd < 0)
		return -1;
	done = write(fd, text, strlen(text));
	close(fd);
	return done < 0 ? -1 : 0;
}

/* Only lines that come after this call are read from the result. */
int open_kernel_log(void)
{
	int log = OK(open("/dev/kmsg", O_RDONLY | O_NONBLOCK));

	OK(lseek(log, 0, SEEK_END));
	return log;
}

/* Consume lines up to the first that contains @part. */
bool kernel_logged(int log, const char *part)
{
	static char line[8 * KB];
	ssize_t len;

	while ((len = read(log, line, sizeof(line) - 1)) > 0) {
		line[len] = 0;
		if (strstr(line, part))
			return true;
	}
	return false;
}

static void *map_anonymous(void *addr, size_t size, int flags)
{
	return (void *)OK(mmap(addr, size, PROT_READ | PROT_WRITE, MAP_ANONYMOUS | flags, -1, 0));
}

void *map_private(size_t size)
{
	return map_anonymous(NULL, size, MAP_PRIVATE);
}

void *map_shared(size_t size)
{
	return map_anonymous(NULL, size, MAP_SHARED);
}

void *map_at(void *addr, size_t size)
{
	return map_anonymous(addr, size, MAP_PRIVATE | MAP_FIXED);
}

int make_file(size_t size)
{
	int fd = OK(open("/tmp", O_TMPFILE | O_RDWR, 0600));

	OK(ftruncate(fd, size));
	return fd;
}

pid_t spawn(void (*fn)(void))
{
	pid_t pid = OK(fork());

	if (!pid) {
		fn();
		_exit(0);
	}
	return pid;
}

int wait_status(pid_t pid)
{
	int status;

	OK(TEMP_FAILURE_RETRY(waitpid(pid, &status, __WALL)));
	return status;
}

void reap(pid_t pid)
{
	CHECK_EQ(wait_status(pid), 0);
}

void run_child(void (*fn)(void))
{
	reap(spawn(fn));
}

void kill_child(pid_t pid)
{
	OK(kill(pid, SIGKILL));
	CHECK_EQ(wait_status(pid), SIGKILL);
}

void idle(void)
{
	for (;;)
		pause();
}

noinline void spin(void)
{
	for (;;)
		;
}

char task_state(pid_t tid)
{
	char *path = format("/proc/%d/task/%d/stat", tid, tid), *text = read_text(path);
	char state = strrchr(text, ')')[2];

	free(path);
	free(text);
	return state;
}

pthread_t start_thread_sized(size_t stack_size, void *(*fn)(void *), void *arg)
{
	pthread_attr_t attr;
	pthread_t thread;

	pthread_attr_init(&attr);
	CHECK_EQ(pthread_attr_setstacksize(&attr, stack_size), 0);
	CHECK_EQ(pthread_create(&thread, &attr, fn, arg), 0);
	return thread;
}

pthread_t start_thread(void *(*fn)(void *), void *arg)
{
	return start_thread_sized(128 * KB, fn, arg);
}

void *do_nothing(void *unused)
{
	return NULL;
}

void *join(pthread_t thread)
{
	void *result;

	CHECK_EQ(pthread_join(thread, &result), 0);
	return result;
}

struct named {
	const char *name;
	void (*fn)(void);
	pid_t tid;
	sem_t started;
};

static void *run_named(void *arg)
{
	struct named *named = arg;
	void (*fn)(void) = named->fn;

	OK(prctl(PR_SET_NAME, named->name));
	named->tid = gettid();
	sem_post(&named->started);
	fn();
	return NULL;
}

pid_t start_named(const char *name, void (*fn)(void))
{
	struct named named = { .name = name, .fn = fn };

	sem_init(&named.started, 0, 0);
	pthread_detach(start_thread(run_named, &named));
	OK(TEMP_FAILURE_RETRY(sem_wait(&named.started)));
	return named.tid;
}

void become(uid_t uid)
{
	OK(setgroups(0, NULL));
	OK(setresgid(uid, uid, uid));
	OK(setresuid(uid, uid, uid));
	/* As a program that the user had started would be. */
	OK(prctl(PR_SET_DUMPABLE, 1));
}

pid_t spawn_as(int nth, void (*fn)(void))
{
	volatile bool *changed = map_shared(PAGE);
	pid_t pid = OK(fork());

	if (!pid) {
		become(test_user(nth));
		*changed = true;
		fn();
		_exit(0);
	}
	WAIT_FOR(*changed);
	return pid;
}

bool is_linux_since(int major, int minor)
{
	const char *release = read_text("/proc/sys/kernel/osrelease");
	int its_major, its_minor;

	CHECK(sscanf(release, "%d.%d", &its_major, &its_minor) == 2);
	return its_major * 100 + its_minor >= major * 100 + minor;
}

int nr_cpus(void)
{
	return sysconf(_SC_NPROCESSORS_CONF);
}

void need_cpus(int cpus)
{
	if (nr_cpus() < cpus)
		skip(format("needs %d CPUs", cpus));
}

void pin_task(pid_t tid, int cpu)
{
	cpu_set_t cpus;

	CPU_ZERO(&cpus);
	CPU_SET(cpu, &cpus);
	OK(sched_setaffinity(tid, sizeof(cpus), &cpus));
}

void unpin_task(pid_t tid)
{
	cpu_set_t all;

	memset(&all, 0xff, sizeof(all));
	OK(sched_setaffinity(tid, sizeof(all), &all));
}

void pin_to(int cpu)
{
	pin_task(0, cpu);
}

void set_fifo(int priority)
{
	struct sched_param param = { .sched_priority = priority };

	CHECK_EQ(pthread_setschedparam(pthread_self(), SCHED_FIFO, &param), 0);
}
