// SPDX-License-Identifier: GPL-2.0
/* What a snapshot keeps of user space: registers, stack bytes, mappings and build IDs. */
#include <elf.h>
#include <link.h>
#include <sys/auxv.h>
#include <sys/stat.h>

#include "calls.h"

static volatile int32_t depth;
static char *volatile marker_at;
static const char marker[] = "only in this frame";

static noinline void call_with_marker(void (*fn)(void))
{
	char local[sizeof(marker)];

	memcpy(local, marker, sizeof(marker));
	marker_at = local;
	fn();
	marker_at = NULL;
}

static void sleep_with_marker(void)
{
	call_with_marker(idle);
}

static void spin_with_marker(void)
{
	call_with_marker(spin);
}

static pid_t start_sleeper(void)
{
	pid_t tid = start_named("sleeper", sleep_with_marker);

	WAIT_FOR(marker_at && task_state(tid) == 'S');
	return tid;
}

/* The copy starts at or below the stack pointer, and has the marker in its right place. */
static void check_stack(struct varwatch_record *record, const struct varwatch_task *task)
{
	const struct varwatch_memory *stack = DETAIL(record, task, USER_STACK);
	const struct varwatch_regs *regs = DETAIL(record, task, USER_REGS);

	CHECK(regs && stack);
	CHECK_BETWEEN(ADDR(marker_at) - regs->sp, 0, 2 * KB);
	CHECK_BETWEEN(regs->sp - stack->addr, 0, 512);
	CHECK_LE(ADDR(marker_at) + sizeof(marker) - stack->addr, tail_size(stack));
	CHECK(!memcmp(tail_of(stack) + (ADDR(marker_at) - stack->addr), marker, sizeof(marker)));
}

TEST(a_sleeping_thread_has_its_stack_bytes)
{
	pid_t tid = start_sleeper();
	struct varwatch_record *record = snapshot(open_session(), 0);

	check_stack(record, get_task(record, tid));
}

TEST(the_registers_are_those_of_pt_regs)
{
	static const struct {
		int machine;
		size_t words, pc, sp;
	} layouts[] = {
		{ EM_X86_64, 21, 16, 19 }, { EM_386, 17, 12, 15 }, { EM_AARCH64, 35, 32, 31 },
		{ EM_ARM, 18, 15, 13 }, { EM_PPC, 39, 32, 1 }, { EM_PPC64, 39, 32, 1 },
		{ EM_RISCV, 32, 0, 2 }, { EM_MIPS, 35, 34, 29 },
	};
	pid_t tid = start_sleeper();
	struct varwatch_record *record = snapshot(open_session(), 0);
	const struct varwatch_regs *regs = DETAIL(record, get_task(record, tid), USER_REGS);
	const uint64_t *words;
	size_t i = 0;

	CHECK(regs);
	while (layouts[i].machine != regs->machine)
		if (++i == ARRAY_SIZE(layouts))
			skip("the registers of this machine are not recorded");
	words = tail_of(regs);
	CHECK_EQ(tail_size(regs), layouts[i].words * sizeof(*words));
	CHECK_EQ(words[layouts[i].pc], regs->pc);
	/* A 32-bit task has its stack pointer in x13. */
	if (regs->machine == EM_AARCH64 && regs->flags & VARWATCH_REGS_COMPAT)
		CHECK_EQ(words[13], regs->sp);
	else
		CHECK_EQ(words[layouts[i].sp], regs->sp);
	CHECK(find_mapping(record, getpid(), regs->pc));
	if (regs->machine == EM_X86_64)
		CHECK_EQ(regs->flags, sizeof(long) == 4 ? VARWATCH_REGS_COMPAT : 0);
}

TEST(a_running_thread_has_its_stack_bytes)
{
	struct session *s = open_session();
	pid_t tid = start_named("spinner", spin_with_marker);
	const struct varwatch_task *task;
	struct varwatch_record *record;

	WAIT_FOR(marker_at);
	add(s, WATCH(depth, EQ, 0, .flags = VARWATCH_F_REPEAT, .holdoff_ns = 20 * MSEC));
	do {
		record = skip_to(s, VARWATCH_RECORD_TRIGGER);
		task = get_task(record, tid);
	} while (task->state != VARWATCH_TASK_RUNNING);
	check_stack(record, task);
}

static void sleep_deep(void)
{
	volatile char ballast[80 * KB];

	memset((void *)ballast, 1, sizeof(ballast));
	sleep_with_marker();
	CHECK(ballast[0]);
}

TEST(as_much_stack_is_copied_as_the_session_asks_for)
{
	static const uint32_t sizes[][2] = {
		{ 0, 16 * KB }, { 2 * KB, 2 * KB }, { 64 * KB, 64 * KB },
	};
	pid_t tid = start_named("deep", sleep_deep);

	WAIT_FOR(marker_at && task_state(tid) == 'S');
	for (size_t i = 0; i < ARRAY_SIZE(sizes); i++) {
		struct varwatch_record *record = snapshot(open_session_with(0, 0, sizes[i][0]), 0);
		const struct varwatch_task *task = get_task(record, tid);

		check_stack(record, task);
		CHECK_BETWEEN(tail_size(DETAIL(record, task, USER_STACK)), sizes[i][1] - 512,
			      sizes[i][1] + 512);
		CHECK_EQ(((const struct varwatch_memory *)DETAIL(record, task, USER_STACK))->cut,
			 VARWATCH_CUT_SIZE);
	}
}

static void *sleep_as_thread(void *tid)
{
	volatile char ballast[PAGE + 4 * KB];

	memset((void *)ballast, 1, sizeof(ballast));
	*(volatile pid_t *)tid = gettid();
	sleep_with_marker();
	CHECK(ballast[0]);
	return NULL;
}

/* Returns the copy of the stack of a thread that runs below @end. */
static const struct varwatch_memory *copy_of_stack_below(char *end, void (*then)(char *end))
{
	struct varwatch_record *record;
	pthread_attr_t attr;
	pthread_t thread;
	pid_t tid;

	pthread_attr_init(&attr);
	CHECK_EQ(pthread_attr_setstack(&attr, end - 128 * KB, 128 * KB), 0);
	CHECK_EQ(pthread_create(&thread, &attr, sleep_as_thread, &tid), 0);
	WAIT_FOR(marker_at && task_state(tid) == 'S');
	then(end);

	record = snapshot(open_session_with(0, 0, 128 * KB), 0);
	check_stack(record, get_task(record, tid));
	return DETAIL(record, get_task(record, tid), USER_STACK);
}

static void map_a_neighbour(char *end)
{
	memset((void *)OK(mmap(end, 128 * KB, PROT_READ | PROT_WRITE,
			       MAP_SHARED | MAP_ANONYMOUS | MAP_FIXED, -1, 0)), 1, 128 * KB);
}

static void split_at_the_top(char *end)
{
	map_a_neighbour(end);
	OK(madvise(end - PAGE, PAGE, MADV_DONTDUMP));
}

TEST(the_copy_of_a_stack_ends_with_its_mapping)
{
	char *end = map_private(256 * KB) + 128 * KB;
	const struct varwatch_memory *stack = copy_of_stack_below(end, map_a_neighbour);

	CHECK_EQ(stack->addr + tail_size(stack), ADDR(end));
	CHECK_EQ(stack->cut, VARWATCH_CUT_NONE);
}

TEST(the_copy_of_a_stack_goes_on_where_its_mapping_was_split)
{
	char *end = map_private(256 * KB) + 128 * KB;
	const struct varwatch_memory *stack = copy_of_stack_below(end, split_at_the_top);

	CHECK_LE(stack->addr, ADDR(end) - PAGE - 1);
	CHECK_EQ(stack->addr + tail_size(stack), ADDR(end));
}

TEST(a_stack_that_does_not_fit_into_the_record_says_so)
{
	pid_t tid = start_named("deep", sleep_deep);
	const struct varwatch_memory *stack;
	struct varwatch_record *record;

	WAIT_FOR(marker_at && task_state(tid) == 'S');
	record = snapshot(open_session_with(0, 64 * KB, 64 * KB), 0);
	stack = DETAIL(record, get_task(record, tid), USER_STACK);
	CHECK_EQ(stack->cut, VARWATCH_CUT_ROOM);
}

static char *path_of_code_in(const char *root)
{
	char *directory = format("/tmp/root%d", getpid()), *path = format("%s/code", directory);
	struct varwatch_record *record;
	const struct varwatch_mapping *mapping;
	struct stat status;
	void *code;
	int fd;

	OK(mkdir(directory, 0700));
	OK(mkdir(format("%s/cell", directory), 0700));
	fd = OK(open(path, O_CREAT | O_RDWR, 0700));
	OK(ftruncate(fd, 100));
	OK(fstat(fd, &status));
	code = (void *)OK(mmap(NULL, PAGE, PROT_READ | PROT_EXEC, MAP_PRIVATE, fd, 0));
	OK(unlink(path));
	OK(chroot(format("%s%s", directory, root)));

	record = snapshot(open_session(), 0);
	mapping = find_mapping(record, getpid(), ADDR(code));
	CHECK(mapping);
	CHECK_EQ(mapping->inode, status.st_ino);
	CHECK_EQ(mapping->file_size, 100);
	return (char *)tail_of(mapping);
}

TEST(a_path_starts_at_the_readers_root)
{
	CHECK_STR(path_of_code_in(""), "/code (deleted)");
}

TEST(a_file_outside_the_readers_root_is_not_named)
{
	CHECK_STR(path_of_code_in("/cell"), "[unreachable]");
}

TEST(a_session_can_do_without_user_stacks)
{
	pid_t tid = start_sleeper();
	struct session *s = open_session_with(VARWATCH_S_NO_USER_STACKS, 0, 0);
	struct varwatch_record *record = snapshot(s, 0);

	CHECK(DETAIL(record, get_task(record, tid), KERNEL_STACK));
	CHECK(!FIND(record, USER_STACK));
	CHECK(!FIND(record, MAPPING));
}

TEST(stacks_are_dropped_before_tasks_are)
{
	const struct varwatch_system *system;
	struct varwatch_record *record;
	pid_t tids[8];

	for (size_t i = 0; i < ARRAY_SIZE(tids); i++) {
		marker_at = NULL;
		tids[i] = start_named("deep", sleep_deep);
		WAIT_FOR(marker_at);
	}
	record = snapshot(open_session_with(0, 64 * KB, 0), 0);
	system = GET(record, SYSTEM);
	CHECK_EQ(system->omitted_tasks, 0);
	CHECK_GE(system->omitted_details, 1);
	for (size_t i = 0; i < ARRAY_SIZE(tids); i++)
		get_task(record, tids[i]);
}

static int find_build_id(struct dl_phdr_info *info, size_t size, void *result)
{
	for (int i = 0; i < info->dlpi_phnum; i++) {
		const char *at = (void *)(info->dlpi_addr + info->dlpi_phdr[i].p_vaddr);
		const char *end = at + info->dlpi_phdr[i].p_memsz;

		while (info->dlpi_phdr[i].p_type == PT_NOTE && at < end) {
			const Elf32_Nhdr *note = (const void *)at;

			if (note->n_type == NT_GNU_BUILD_ID)
				*(const Elf32_Nhdr **)result = note;
			at += sizeof(*note) + (note->n_namesz + 3) / 4 * 4 +
			      (note->n_descsz + 3) / 4 * 4;
		}
	}
	return 1;
}

static void check_own_program(struct varwatch_record *record, pid_t pid)
{
	const struct varwatch_mapping *mapping = find_mapping(record, pid, ADDR(spin));
	const Elf32_Nhdr *note = NULL;

	dl_iterate_phdr(find_build_id, &note);
	CHECK(note && mapping);
	CHECK_STR(tail_of(mapping), realpath("/proc/self/exe", NULL));
	CHECK_EQ(mapping->build_id_len, note->n_descsz);
	CHECK(!memcmp(mapping->build_id, (const char *)(note + 1) + sizeof("GNU"), note->n_descsz));
}

TEST(the_program_is_named_with_its_build_id)
{
	check_own_program(snapshot(open_session(), 0), getpid());
}

TEST(the_mappings_are_the_executable_ones_of_proc_maps)
{
	struct session *s = open_session();
	const struct varwatch_mapping *mapping;
	char *maps, *line;
	struct varwatch_record *record;
	int count = 0;

	/* After the target is known, as a library that is loaded late. */
	add(s, WATCH(depth, GT, 0));
	OK(mmap(NULL, PAGE, PROT_READ | PROT_EXEC, MAP_PRIVATE, make_file(3 * PAGE), 2 * PAGE));
	OK(mmap(NULL, PAGE, PROT_READ | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
	depth = 1;
	record = EXPECT(s, TRIGGER);

	maps = read_text("/proc/self/maps");
	while ((line = strsep(&maps, "\n")) && *line) {
		unsigned long long start, end, offset;
		char perms[5];
		int path;

		CHECK(sscanf(line, "%llx-%llx %4s %llx %*s %*s %n", &start, &end, perms, &offset,
			     &path) == 4);
		if (perms[2] != 'x')
			continue;
		mapping = find_mapping(record, getpid(), start);
		/* These two may be the kernel's own pages, the same in every process. */
		if (!mapping && (strstr(line, "[vsyscall]") || strstr(line, "[vectors]")))
			continue;
		if (!mapping)
			FAIL("not recorded: %s", line);
		CHECK_EQ(mapping->start, start);
		CHECK_EQ(mapping->end, end);
		CHECK_EQ(mapping->offset, offset);
		/* Some C libraries, as for MIPS, make the stack executable. It has no file. */
		CHECK_STR(tail_of(mapping), strcmp(line + path, "[stack]") ? line + path : "");
		count++;
	}
	for_each_section(mapping, record, MAPPING)
		count -= mapping->pid == getpid();
	CHECK_EQ(count, 0);
}

TEST(a_damaged_elf_header_gives_no_build_id)
{
	char *image = map_private(PAGE);
	struct session *s = open_session();
	int fd = make_file(PAGE), self = OK(open("/proc/self/exe", O_RDONLY));
	char *code = (void *)OK(mmap(NULL, PAGE, PROT_READ | PROT_EXEC, MAP_SHARED, fd, 0));

	for (int i = 0; i < 30; i++) {
		const struct varwatch_mapping *mapping;

		OK(pread(self, image, PAGE, 0));
		for (int j = 0; j < 8 * i; j++)
			image[SELFMAG + random_below(KB)] = random_below(2) ? 0xff : random64();
		if (i == 29)
			memset(image + SELFMAG, 0xff, PAGE - SELFMAG);
		OK(pwrite(fd, image, PAGE, 0));
		CHECK_EQ(*(volatile char *)code, ELFMAG0);
		mapping = find_mapping(snapshot(s, 0), getpid(), ADDR(code));
		CHECK(mapping);
		if (i == 0 || i == 29)
			CHECK_EQ(!mapping->build_id_len, i == 29);
	}
}

TEST(the_auxiliary_vector_is_the_targets)
{
	const unsigned long *auxv = GET(snapshot(open_session(), 0), AUXV);
	const unsigned long *end = (const void *)auxv + tail_size(auxv);

	for (; auxv[0] != AT_ENTRY; auxv += 2)
		CHECK(auxv + 2 < end);
	CHECK_EQ(auxv[1], getauxval(AT_ENTRY));
}

static struct session *session;
static volatile int32_t *leave;

static void exit_on_trigger(void)
{
	WAIT_FOR(*leave);
	depth = 1;
	while (!totals_of(session).counts.triggers)
		;
	if (*leave == 2)
		exec_role(NULL, "quitter");
	_exit(0);
}

static void leave_with_marker(void)
{
	call_with_marker(exit_on_trigger);
}

static void check_leaving_at_once(int how, int reason)
{
	struct varwatch_record *record;
	pid_t pid;

	session = open_session();
	leave = map_shared(PAGE);
	pid = spawn(leave_with_marker);
	add(session, WATCH(depth, GT, 0, .pid = pid));
	*leave = how;
	reap(pid);

	record = EXPECT(session, TRIGGER);
	CHECK(user_stack_holds(record, get_task(record, pid), marker, sizeof(marker)));
	CHECK(find_mapping(record, pid, ADDR(spin)));
	expect_end_at(__FILE__, __LINE__, session, 0, reason);
	close_session(session);
}

TEST(a_target_that_exits_at_once_is_captured_whole)
{
	for (int i = 0; i < 10; i++)
		check_leaving_at_once(1, VARWATCH_END_EXIT);
}

TEST(a_target_that_execs_at_once_is_captured_whole)
{
	for (int i = 0; i < 3; i++)
		check_leaving_at_once(2, VARWATCH_END_EXEC);
}

static void keep_mmap_lock_busy(void)
{
	char *area = memset(map_private(4 * MB), 1, 4 * MB);

	for (int prot = PROT_READ;; prot ^= PROT_WRITE)
		OK(mprotect(area, 4 * MB, prot));
}

TEST(a_target_that_keeps_changing_its_mappings_is_captured_or_the_gap_is_counted)
{
	struct session *s = open_session();
	pid_t tid = start_sleeper();
	int whole = 0;

	start_named("mapper", keep_mmap_lock_busy);
	while (whole < 5) {
		struct varwatch_record *record = snapshot(s, 0);
		const struct varwatch_system *system = GET(record, SYSTEM);

		if (DETAIL(record, get_task(record, tid), USER_STACK) &&
		    find_mapping(record, getpid(), ADDR(spin)))
			whole++;
		else
			CHECK_GE(system->omitted_details, 1);
	}
}

TEST(a_snapshot_goes_without_the_mappings_of_a_target_that_keeps_them_locked)
{
	const struct varwatch_system *system;
	struct session *s = open_session();
	pid_t pid = spawn(keep_mmap_lock_busy);
	struct varwatch_record *record;

	/* One that waited for the lock would have them every time. */
	WAIT_FOR(!find_mapping(record = snapshot(s, pid), pid, ADDR(spin)));
	get_task(record, pid);
	system = GET(record, SYSTEM);
	CHECK_GE(system->omitted_details, 1);
}

TEST(a_forked_target_has_build_ids_too)
{
	pid_t pid = spawn(idle);

	/* fork() does not copy the page tables of a program's text. */
	check_own_program(snapshot(open_session(), pid), pid);
}
