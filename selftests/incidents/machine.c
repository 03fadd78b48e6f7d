// SPDX-License-Identifier: GPL-2.0
/* Incidents with CPUs, memory, disks, cgroups and signals. Most need root. */
#include <signal.h>
#include <sys/ioctl.h>
#include <sys/ptrace.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include <linux/userfaultfd.h>

#include "stage.h"

static volatile int go;
static pthread_mutex_t bus = PTHREAD_MUTEX_INITIALIZER;
static pid_t victim_tid;

static volatile int *shared_go = &go;

static void hog_when_told(void)
{
	schedule_as(50);
	ready();
	while (!*shared_go)
		usleep(1000);
	spin();
}

INCIDENT(cpu_hog)
{
	shared_go = shared_memory();
	start_process("culprit", hog_when_told);
	schedule_as(10);
	*shared_go = 1;
	work(100000);
}

static void hold_and_compute(void)
{
	schedule_as(5);
	pthread_mutex_lock(&bus);
	ready();
	for (;;)
		usleep(1000);
}

INCIDENT(priority_inversion)
{
	schedule_as(80);
	start_thread("middle", hold_and_compute);
	start_thread("culprit", hog_when_told);
	go = 1;
	beat();
	pthread_mutex_lock(&bus);
}

static void join_cgroup(void)
{
	write_file(CGROUP "cgroup.procs", "0");
	work(100);
}

INCIDENT(throttled)
{
	join_cgroup();
	write_file(CGROUP "cpu.max", "1000 1000000");
	for (;;)
		beat();
}

INCIDENT(frozen)
{
	join_cgroup();
	write_file(CGROUP "cgroup.freeze", "1");
}

INCIDENT(stopped)
{
	beat();
	kill(getpid(), SIGSTOP);
}

static void debug_when_told(void)
{
	ready();
	while (!*shared_go)
		usleep(1000);
	CHECK(!ptrace(PTRACE_SEIZE, victim_tid, 0, 0));
	CHECK(!ptrace(PTRACE_INTERRUPT, victim_tid, 0, 0));
	linger();
}

INCIDENT(debugger)
{
	victim_tid = syscall(SYS_gettid);
	shared_go = shared_memory();
	start_process("culprit", debug_when_told);
	*shared_go = 1;
	work(100000);
}

static int open_slow_disk(void)
{
	int fd = open("/dev/ram0", O_RDONLY);

	CHECK(fd >= 0);
	join_cgroup();
	write_file(CGROUP "io.max", "1:0 rbps=100");
	beat();
	return fd;
}

INCIDENT(slow_read)
{
	static char block[1 << 16];

	CHECK(read(open_slow_disk(), block, sizeof(block)) < 0);
}

INCIDENT(slow_page_fault)
{
	volatile char *disk = mmap(NULL, 1 << 24, PROT_READ, MAP_SHARED, open_slow_disk(), 0);

	CHECK(disk != MAP_FAILED);
	for (volatile size_t at = 1 << 20; !disk[at]; at += 1 << 20)
		beat();
}

INCIDENT(unserved_page_fault)
{
	char *page = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	struct uffdio_register range = { { (size_t)page, 4096 }, UFFDIO_REGISTER_MODE_MISSING, 0 };
	struct uffdio_api api = { .api = UFFD_API };
	int fd = syscall(SYS_userfaultfd, 0);

	CHECK(!ioctl(fd, UFFDIO_API, &api) && !ioctl(fd, UFFDIO_REGISTER, &range));
	beat();
	*(volatile char *)page = 1;
}

INCIDENT(memory_limit)
{
	join_cgroup();
	write_file(CGROUP "memory.high", "1M");
	for (;;) {
		char *volatile block = malloc(1 << 18);

		memset(block, 1, 1 << 18);
		beat();
	}
}
