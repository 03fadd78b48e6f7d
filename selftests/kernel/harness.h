/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Test cases that print TAP.
 *
 * usage: PROGRAM [--list] [NAME...]
 *
 * Runs every case, or those whose name contains a NAME. Each runs in a process
 * group of its own, which is killed when the case ends; a check may fail in any
 * thread or process of it. DEADLINE in the environment gives the seconds to wait
 * for one event, and SEED repeats or varies the random choices.
 */
#ifndef HARNESS_H
#define HARNESS_H

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#ifndef TEMP_FAILURE_RETRY	/* musl */
#define TEMP_FAILURE_RETRY(call) ({				\
	long result_;						\
								\
	while ((result_ = (call)) == -1 && errno == EINTR)	\
		;						\
	result_;						\
})
#endif

#define ARRAY_SIZE(array)	(sizeof(array) / sizeof((array)[0]))
#define noinline		__attribute__((__noipa__))
#define noreturn		__attribute__((__noreturn__))
#define __maybe_unused		__attribute__((__unused__))
#define __printf(a, b)		__attribute__((__format__(printf, a, b)))

#define USEC	1000ULL
#define MSEC	(1000 * USEC)
#define SEC	(1000 * MSEC)
#define KB	1024UL
#define MB	(1024 * KB)
#define PAGE	((size_t)getpagesize())

struct test {
	const char *name;
	void (*run)(void);
	bool is_role;
	struct test *next;
};

void add_test(struct test *test);

#define DEFINE_TEST(fn, role)						\
	static void fn##_body(void);					\
	static void __attribute__((__constructor__)) fn##_add(void)	\
	{								\
		static struct test test = { #fn, fn##_body, role };	\
									\
		add_test(&test);					\
	}								\
	static void fn##_body(void)

#define TEST(name)	DEFINE_TEST(name, false)
/* What this program does when exec_role() starts it afresh. */
#define ROLE(name)	DEFINE_TEST(name, true)

void noreturn __printf(3, 4) fail_at(const char *file, int line, const char *format, ...);
void noreturn skip(const char *reason);
void __printf(1, 2) note(const char *format, ...);

#define FAIL(...)	fail_at(__FILE__, __LINE__, __VA_ARGS__)
#define CHECK(cond)	((cond) ? (void)0 : FAIL("not true: %s", #cond))

#define CHECK_OP(a, op, b) ({							\
	long long a_ = (a), b_ = (b);						\
										\
	if (!(a_ op b_))							\
		FAIL("not true: %s %s %s (%lld, %lld)", #a, #op, #b, a_, b_);	\
})

#define CHECK_EQ(a, b)	CHECK_OP(a, ==, b)
#define CHECK_NE(a, b)	CHECK_OP(a, !=, b)
#define CHECK_GE(a, b)	CHECK_OP(a, >=, b)
#define CHECK_LE(a, b)	CHECK_OP(a, <=, b)

#define CHECK_BETWEEN(value, low, high) ({					\
	long long v_ = (value), l_ = (low), h_ = (high);			\
										\
	if (v_ < l_ || v_ > h_)							\
		FAIL("%s is %lld, outside %lld..%lld", #value, v_, l_, h_);	\
})

#define CHECK_STR(a, b)		check_text(__FILE__, __LINE__, a, b, true)
#define CHECK_HAS(text, part)	check_text(__FILE__, __LINE__, text, part, false)
void check_text(const char *file, int line, const char *text, const char *part, bool whole);

/* The result of a call that must not return -1. */
#define OK(call) ({								\
	long ok_ = (long)(call);						\
										\
	if (ok_ == -1)								\
		FAIL("%s: %m", #call);						\
	ok_;									\
})

#define CHECK_ERRNO(call, expected)	check_errno(__FILE__, __LINE__, #call, call, expected)
void check_errno(const char *file, int line, const char *call, long result, int expected);

#define WAIT_FOR(cond) ({							\
	uint64_t end_ = now() + deadline();					\
										\
	while (!(cond)) {							\
		if (now() > end_)						\
			FAIL("timed out waiting for: %s", #cond);		\
		usleep(1000);							\
	}									\
})

uint64_t clock_ns(clockid_t clock);
uint64_t now(void);
uint64_t deadline(void);
/* Give the current case this much longer than the usual limit. */
void allow_time(uint64_t ns);
/* Repeat @attempt with a doubling time, until the machine keeps up and it returns true. */
void with_enough_time(bool (*attempt)(uint64_t ns));
uint64_t random64(void);
unsigned int random_below(unsigned int limit);

/* Write to a file in /proc or /sys. Its first word is put back after the case. */
void __printf(2, 3) tune(const char *path, const char *format, ...);
/* Write this to the file after the case, however it ends. */
void write_afterwards(const char *path, const char *text);

void noreturn exec_role(const char *program, const char *role);

/* system.c */
__printf(1, 2) char *format(const char *format, ...);
char *read_fd(int fd);
char *read_text(const char *path);
long long read_number(const char *path);
long long number_after(const char *text, const char *label);
int count_matches(const char *text, const char *part);
int write_text(const char *path, const char *text);
int open_kernel_log(void);
bool kernel_logged(int log, const char *part);

/* What the kernel's usual rate limit, ten in five seconds, can let through in @ns */
static inline int most_log_entries(uint64_t ns)
{
	return 10 * (ns / (5 * SEC) + 2);
}

void *map_private(size_t size);
void *map_shared(size_t size);
void *map_at(void *addr, size_t size);
int make_file(size_t size);

/* Run @fn in a child that then exits with 0. */
pid_t spawn(void (*fn)(void));
int wait_status(pid_t pid);
void reap(pid_t pid);
void run_child(void (*fn)(void));
void kill_child(pid_t pid);
void noreturn idle(void);
void noreturn spin(void);
char task_state(pid_t tid);
pthread_t start_thread_sized(size_t stack_size, void *(*fn)(void *), void *arg);
pthread_t start_thread(void *(*fn)(void *), void *arg);
void *do_nothing(void *unused);
void *join(pthread_t thread);
/* Run @fn in a thread called @name, and return its id once it has started. */
pid_t start_named(const char *name, void (*fn)(void));

/* A user that no other case has, or with @nth > 0 a further one. */
uid_t test_user(int nth);
void become(uid_t uid);
/* Run @fn in a child that is test_user(@nth). */
pid_t spawn_as(int nth, void (*fn)(void));
bool is_linux_since(int major, int minor);
int nr_cpus(void);
void need_cpus(int cpus);

static inline void need_huge_pages(void)
{
	if (access("/sys/kernel/mm/transparent_hugepage", F_OK))
		skip("no transparent huge pages, as with PREEMPT_RT");
}

void pin_task(pid_t tid, int cpu);
/* A kernel thread may outlive a case, and must be given its CPUs back. */
void unpin_task(pid_t tid);
void pin_to(int cpu);
void set_fifo(int priority);

/* Where pause() sleeps. Newer architectures have no such system call. */
#ifdef SYS_pause
#define PAUSE_FUNCTION	"pause"
#else
#define PAUSE_FUNCTION	"ppoll"
#endif

#endif
