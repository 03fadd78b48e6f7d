// SPDX-License-Identifier: GPL-2.0
/* The peers that a perf timer drives: one that does nothing, bpftrace and a BPF program. */
#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <sys/ioctl.h>
#include <sys/wait.h>

#include "bench.h"

/* bpftrace 0.17 cannot compile many more tests than this without a loop. */
#define MAX_UNROLLED	64

static int timer;

/* It excludes every mode, so its callback takes no sample. */
static void start_timer(struct load load __attribute__((unused)))
{
	timer = open_timer((struct perf_event_attr){ .exclude_user = 1, .exclude_kernel = 1 },
			   INTERVAL_NS);
}

static uint64_t timer_ticks(void)
{
	uint64_t elapsed;

	must(read(timer, &elapsed, sizeof(elapsed)));
	return elapsed / INTERVAL_NS;
}

static void stop_timer(void)
{
	close(timer);
}

const struct sampler timer_sampler = { "timer", start_timer, timer_ticks, NULL, NULL, stop_timer };

static void count_runs(bool on)
{
	set_sysctl("bpf_stats_enabled", on);
}

static uint64_t runs(void)
{
	uint64_t total = 0;
	__u32 id = 0;

	while (!bpf_prog_get_next_id(id, &id)) {
		struct bpf_prog_info info = {};
		__u32 size = sizeof(info);
		int fd = bpf_prog_get_fd_by_id(id);

		/* bpftrace loads and drops programs to see what the kernel can do. */
		if (fd < 0)
			continue;
		must(bpf_obj_get_info_by_fd(fd, &info, &size));
		total += info.run_cnt;
		close(fd);
	}
	return total;
}

static pid_t bpftrace;

static bool bpftrace_has_exited(void)
{
	int status;

	if (bpftrace && must(waitpid(bpftrace, &status, WNOHANG))) {
		if (status)
			errx(1, "bpftrace failed");
		bpftrace = 0;
	}
	return !bpftrace;
}

static void write_script(const char *path, int count)
{
	uintptr_t first = (uintptr_t)variable(0), end = (uintptr_t)variable(count), addr;
	FILE *file = fopen(path, "w");

	if (!file)
		err(1, "%s", path);
	fprintf(file, "profile:us:%d /pid == %d/ {\n", INTERVAL_NS / 1000, getpid());
	if (count > MAX_UNROLLED)
		fprintf(file, "$at = %#lx; while ($at < %#lx) { %s%d%s $at += %d; }\n", first, end,
			"if (*uptr((int32 *)$at) > ", THRESHOLD, ") { exit(); }", SPACING);
	else
		for (addr = first; addr < end; addr += SPACING)
			fprintf(file, "if (*uptr((int32 *)%#lx) > %d) { exit(); }\n", addr,
				THRESHOLD);
	fputs("}\n", file);
	must(fclose(file));
}

static void start_bpftrace(struct load load)
{
	const char *script = "/tmp/sample.bt";

	write_script(script, load.count);
	count_runs(true);
	bpftrace = must(vfork());
	if (!bpftrace) {
		dup2(STDERR_FILENO, STDOUT_FILENO);
		execlp("bpftrace", "bpftrace", "-q", script, NULL);
		_exit(127);
	}
	while (runs() < 10) {
		if (bpftrace_has_exited())
			errx(1, "bpftrace ended before it took a sample");
		usleep(100000);
	}
	count_runs(false);
}

/* It has ended by itself, on noticing. */
static void stop_bpftrace(void)
{
}

const struct sampler bpftrace_sampler = {
	"bpftrace", start_bpftrace, runs, count_runs, bpftrace_has_exited, stop_bpftrace
};

static struct bpf_object *programs;
static struct bpf_map *globals;

static void start_libbpf(struct load load)
{
	struct bpf_job job = { .first = (uintptr_t)variable(0), .pid = getpid() };
	struct bpf_program *program, *other;
	char name[32];

	snprintf(name, sizeof(name), "%s_%d", load_name(load), load.count);
	programs = bpf_object__open("sample.bpf.o");
	program = programs ? bpf_object__find_program_by_name(programs, name) : NULL;
	if (!program)
		err(1, "%s in sample.bpf.o", name);
	bpf_object__for_each_program(other, programs)
		bpf_program__set_autoload(other, other == program);
	globals = bpf_object__next_map(programs, NULL);
	must(bpf_map__set_initial_value(globals, &job, sizeof(job)));
	must(bpf_object__load(programs));

	timer = open_timer((struct perf_event_attr){}, INTERVAL_NS);
	must(ioctl(timer, PERF_EVENT_IOC_SET_BPF, bpf_program__fd(program)));
}

static bool libbpf_has_noticed(void)
{
	struct bpf_job job;
	int key = 0;

	must(bpf_map_lookup_elem(bpf_map__fd(globals), &key, &job));
	return job.hits;
}

static void stop_libbpf(void)
{
	close(timer);
	bpf_object__close(programs);
}

const struct sampler libbpf_sampler = {
	"libbpf", start_libbpf, runs, count_runs, libbpf_has_noticed, stop_libbpf
};
