// SPDX-License-Identifier: GPL-2.0
/* Pages that the kernel moves, merges, evicts or withholds, and memory that it must refuse. */
#include <linux/mman.h>
#include <linux/userfaultfd.h>
#include <sys/ioctl.h>
#include <sys/swap.h>

#include "cgroup.h"
#include "depth.h"

#define HUGE		(2 * MB)
#define SWAP_DEVICE	"/dev/ram0"
#define PRESENT		(1ULL << 63)
#define SWAPPED		(1ULL << 62)
#define FRAME		((1ULL << 55) - 1)

static struct session *s;

/* Give the variable a value, with a watch that fires on anything but that or the next. */
static int watch(volatile int32_t *var, int32_t value)
{
	int id;

	s = s ?: open_session_with(VARWATCH_S_NO_USER_STACKS, 0, 0);
	*var = value;
	id = add(s, WATCH(*var, OUTSIDE, value, .upper = value + 1, .history = 1));
	AWAIT_VALUE(s, id, value);
	return id;
}

static void check_still_right(int id, volatile int32_t *var)
{
	AWAIT_VALUE(s, id, *var);
	*var += 1;
	AWAIT_VALUE(s, id, *var);
	CHECK_EQ(totals_of(s).counts.triggers, 0);
}

static uint64_t pte_of(volatile void *addr)
{
	int fd = OK(open("/proc/self/pagemap", O_RDONLY));
	uint64_t entry;

	OK(pread(fd, &entry, sizeof(entry), ADDR(addr) / PAGE * sizeof(entry)));
	close(fd);
	return entry;
}

static void start_swap(void)
{
	uint32_t *header = map_private(PAGE);
	int fd;

	swapoff(SWAP_DEVICE);
	fd = OK(open(SWAP_DEVICE, O_WRONLY | O_SYNC));
	header[256] = 1;				/* version */
	header[257] = OK(lseek(fd, 0, SEEK_END)) / PAGE - 1;	/* last page */
	memcpy((char *)header + PAGE - 10, "SWAPSPACE2", 10);
	OK(pwrite(fd, header, PAGE, 0));
	close(fd);
	OK(swapon(SWAP_DEVICE, 0));
}

static void swap_out(volatile int32_t *var)
{
	WAIT_FOR(!madvise((void *)var, PAGE, MADV_PAGEOUT) && (pte_of(var) & SWAPPED));
}

/* Before Linux 6.9, MADV_PAGEOUT spares a page that is kept young. */
static void page_out_watched(volatile int32_t *var)
{
	if (is_linux_since(6, 9)) {
		swap_out(var);
	} else {
		OK(madvise((void *)var, PAGE, MADV_PAGEOUT));
		CHECK(pte_of(var) & PRESENT);
	}
}

TEST(a_watched_page_is_right_after_it_was_told_to_go_to_swap)
{
	volatile int32_t *touched = map_private(PAGE), *left = map_private(PAGE);
	int first = watch(touched, 100), second = watch(left, 200);

	start_swap();
	page_out_watched(touched);
	page_out_watched(left);
	munmap(memset(map_private(4 * MB), 0x55, 4 * MB), 4 * MB);
	check_still_right(first, touched);
	OK(swapoff(SWAP_DEVICE));
	check_still_right(second, left);
}

TEST(a_stalled_counter_fires_after_its_page_was_told_to_go_to_swap)
{
	static volatile int32_t in_data[2 * KB] = { 1 };
	volatile int32_t *vars[] = { map_private(PAGE), (void *)(ADDR(&in_data[KB]) & -PAGE) };

	start_swap();
	pin_to(0);
	for (size_t i = 0; i < ARRAY_SIZE(vars); i++) {
		uint64_t since;
		int id;

		*vars[i] = 100;
		s = open_session_with(VARWATCH_S_NO_USER_STACKS, 0, 0);
		id = add(s, WATCH(*vars[i], UNCHANGED, 0, .duration_ns = 300 * MSEC,
				  .flags = VARWATCH_F_REPEAT, .holdoff_ns = 100 * MSEC));
		page_out_watched(vars[i]);
		for (since = now(); EXPECT_HIT(s, id)->time_ns < since;)
			;
		close_session(s);
	}
	OK(swapoff(SWAP_DEVICE));
}

TEST(a_stall_in_a_file_fires_after_its_page_was_unmapped)
{
	int fd = OK(open("/proc/self/exe", O_RDONLY)), id;
	int32_t *var = (void *)OK(mmap(NULL, PAGE, PROT_READ, MAP_PRIVATE, fd, 0));

	s = open_session();
	id = add(s, WATCH(*var, UNCHANGED, 0, .duration_ns = 300 * MSEC,
			  .flags = VARWATCH_F_REPEAT, .holdoff_ns = 100 * MSEC));
	OK(madvise(var, PAGE, MADV_DONTNEED));
	for (uint64_t since = now(); EXPECT_HIT(s, id)->time_ns < since;)
		;
}

static char *volatile sleepers_frame;

static void sleep_below_ballast(void)
{
	volatile char ballast[3 * 4096];

	memset((void *)ballast, 1, sizeof(ballast));
	sleepers_frame = (char *)ballast;
	idle();
}

TEST(a_stack_is_copied_up_to_a_page_in_swap_and_says_so)
{
	const struct varwatch_memory *stack;
	struct varwatch_record *record;
	uintptr_t page;
	pid_t tid;

	start_swap();
	/* MADV_PAGEOUT finds only the pages that its own CPU has added lately. */
	pin_to(0);
	tid = start_named("sleeper", sleep_below_ballast);
	WAIT_FOR(sleepers_frame && task_state(tid) == 'S');
	page = (ADDR(sleepers_frame) & -PAGE) + PAGE;
	swap_out((void *)page);
	record = snapshot(open_session(), 0);
	stack = DETAIL(record, get_task(record, tid), USER_STACK);
	CHECK_EQ(stack->cut, VARWATCH_CUT_SWAP);
	CHECK_EQ(stack->addr + tail_size(stack), page);
	CHECK_GE(((const struct varwatch_system *)GET(record, SYSTEM))->omitted_details, 1);
	OK(swapoff(SWAP_DEVICE));
}

TEST(a_watch_is_set_on_a_page_that_is_in_swap)
{
	volatile int32_t *var = map_private(PAGE);

	start_swap();
	*var = 77;
	swap_out(var);
	s = open_session();
	EXPECT_HIT(s, add(s, WATCH(*var, EQ, 77)));
	OK(swapoff(SWAP_DEVICE));
}

TEST(reclaim_takes_an_idle_page_and_leaves_the_watched_one_beside_it)
{
	volatile int32_t *stalled, *unwatched;
	char *churn;
	int id;

	start_swap();
	enter_cgroup(getpid());
	stalled = map_private(PAGE);
	unwatched = map_private(PAGE);
	churn = map_private(8 * MB);
	id = watch(stalled, 300);
	tune(CGROUP("memory.high"), "4M");
	/* Setting the watch has touched its page, which spares it for one round. */
	for (int round = 0; round < 3; round++) {
		*unwatched = 1;
		for (size_t at = 0; pte_of(unwatched) & PRESENT; at = (at + 128 * KB) % (8 * MB)) {
			memset(churn + at, 1, 128 * KB);
			await_samples(s, id, 10);
		}
	}
	AWAIT_VALUE(s, id, 300);
	OK(write_text(CGROUP("memory.high"), "max"));
	OK(swapoff(SWAP_DEVICE));
}

TEST(ksm_merges_a_watched_page_and_a_write_parts_it_again)
{
	volatile int32_t *a = map_private(2 * PAGE), *b = (void *)a + PAGE;
	int first = watch(a, 400), second = watch(b, 400);

	OK(madvise((void *)a, 2 * PAGE, MADV_MERGEABLE));
	tune("/sys/kernel/mm/ksm/run", "1");
	WAIT_FOR((pte_of(a) & FRAME) == (pte_of(b) & FRAME));
	check_still_right(first, a);
	await_samples(s, second, 1);
	AWAIT_VALUE(s, second, 400);
	check_still_right(second, b);
}

TEST(compaction_migrates_watched_pages)
{
	/* Pages move only into partly used blocks, and the per-CPU lists hide some holes. */
	enum { PAGES = 16384, WATCHED = 16 };
	volatile int32_t *vars[WATCHED];
	uint64_t frames[WATCHED];
	int ids[WATCHED], moved = 0;

	for (int round = 0; !moved; round++) {
		char *area = memset(map_private(PAGES * PAGE), 1, PAGES * PAGE);

		CHECK_LE(round, 20);
		for (int i = 0; i < WATCHED; i++) {
			vars[i] = (void *)area + i * (PAGES / WATCHED) * PAGE;
			ids[i] = watch(vars[i], 1000 + 10 * i);
			frames[i] = pte_of(vars[i]) & FRAME;
			OK(madvise((void *)vars[i] + PAGE, (PAGES / WATCHED - 1) * PAGE,
				   MADV_DONTNEED));
		}
		OK(write_text("/proc/sys/vm/compact_memory", "1"));
		for (int i = 0; i < WATCHED; i++) {
			moved += frames[i] != (pte_of(vars[i]) & FRAME);
			check_still_right(ids[i], vars[i]);
		}
	}
}

static long long huge_kb(void)
{
	return number_after(read_text("/proc/self/smaps_rollup"), "AnonHugePages:");
}

static char *map_aligned(void)
{
	return (void *)(ADDR(map_private(2 * HUGE) + HUGE) & ~(HUGE - 1));
}

TEST(a_watched_huge_page_can_be_split)
{
	char *area = map_aligned();
	volatile int32_t *var = (void *)area + 300 * PAGE + 64;
	int id;

	need_huge_pages();
	OK(madvise(area, HUGE, MADV_HUGEPAGE));
	id = watch(var, 500);
	CHECK_EQ(huge_kb(), HUGE / KB);
	OK(write_text("/sys/kernel/debug/split_huge_pages", "1"));
	CHECK_EQ(huge_kb(), 0);
	check_still_right(id, var);
}

TEST(watched_pages_can_be_collapsed_into_a_huge_one)
{
	char *area = map_aligned();
	volatile int32_t *var = (void *)area + 300 * PAGE + 64;
	int id = watch(var, 600);

	need_huge_pages();
	CHECK_EQ(huge_kb(), 0);
	/* Before Linux 6.1, only khugepaged can do it. */
	if (madvise(area, 0, MADV_COLLAPSE)) {
		tune("/sys/kernel/mm/transparent_hugepage/khugepaged/scan_sleep_millisecs", "10");
		OK(madvise(area, HUGE, MADV_HUGEPAGE));
		WAIT_FOR(huge_kb());
	} else {
		WAIT_FOR(!madvise(area, HUGE, MADV_COLLAPSE));
	}
	CHECK_EQ(huge_kb(), HUGE / KB);
	check_still_right(id, var);
}

TEST(a_punched_hugetlb_page_is_unreadable_and_is_not_brought_back)
{
	int fd = OK(memfd_create("huge", MFD_HUGETLB)), id;
	volatile int32_t *var;

	tune("/proc/sys/vm/nr_hugepages", "2");
	OK(ftruncate(fd, HUGE));
	var = (void *)OK(mmap(NULL, HUGE, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0)) + 77 * PAGE;
	id = watch(var, 700);
	check_still_right(id, var);
	OK(fallocate(fd, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, 0, HUGE));
	WAIT_FOR(counts_of(s, id).unreadable > 200);
	CHECK_EQ(number_after(read_text("/proc/meminfo"), "HugePages_Free:"), 2);
	CHECK_EQ(counts_of(s, id).triggers, 0);
	*var = 701;
	AWAIT_VALUE(s, id, 701);
}

TEST(a_private_hugetlb_page_is_followed_through_fork)
{
	volatile int32_t *var;
	int id;

	tune("/proc/sys/vm/nr_hugepages", "2");
	var = (void *)OK(mmap(NULL, HUGE, PROT_READ | PROT_WRITE,
			      MAP_PRIVATE | MAP_ANONYMOUS | MAP_HUGETLB, -1, 0)) + 99 * PAGE;
	id = watch(var, 750);
	spawn(idle);
	check_still_right(id, var);
}

static struct varwatch_stack measured;

static void *dig_and_swap_out(void *unused)
{
	dig(200 * KB, NULL);
	for (uintptr_t page = dig_bottom & -PAGE; page < dig_bottom + 32 * KB; page += PAGE)
		swap_out((void *)page);
	measured = stack_of(0);
	return NULL;
}

TEST(the_peak_of_a_stack_is_still_known_when_its_end_is_in_swap)
{
	start_swap();
	join(start_thread_sized(512 * KB, dig_and_swap_out, NULL));
	CHECK_NEAR(measured.peak_bytes, true_depth(&measured));
	CHECK_LE(measured.resident_bytes, 184 * KB);
	OK(swapoff(SWAP_DEVICE));
}

static volatile int32_t *withheld;
static volatile int late_id;

static void touch_withheld(void)
{
	CHECK_EQ(*withheld, 800);
}

static void watch_withheld(void)
{
	late_id = add(s, WATCH(*withheld, LT, 0));
}

TEST(a_target_that_is_stalled_in_userfaultfd_delays_no_other_watch)
{
	int uffd = OK(syscall(SYS_userfaultfd, 0)), blind, other;
	volatile int32_t *var = map_private(PAGE), *content = map_private(PAGE);
	struct uffd_msg message;

	withheld = map_private(PAGE);
	blind = watch(withheld, 800);
	OK(ioctl(uffd, UFFDIO_API, &(struct uffdio_api) { .api = UFFD_API }));
	OK(ioctl(uffd, UFFDIO_REGISTER, (&(struct uffdio_register) {
		.range = { ADDR(withheld), PAGE }, .mode = UFFDIO_REGISTER_MODE_MISSING })));
	OK(madvise((void *)withheld, PAGE, MADV_DONTNEED));
	start_named("toucher", touch_withheld);
	start_named("adder", watch_withheld);
	for (int i = 0; i < 2; i++)
		OK(read(uffd, &message, sizeof(message)));

	/* The same session and target: a new watch, a page to find again, and a snapshot. */
	other = watch(var, 900);
	OK(mprotect((void *)var, PAGE, PROT_NONE));
	await_unreadable(s, other);
	OK(mprotect((void *)var, PAGE, PROT_READ | PROT_WRITE));
	check_still_right(other, var);
	OK(try_snapshot(open_session(), 0));
	await_unreadable(s, blind);
	CHECK_EQ(late_id, 0);

	*content = 800;
	OK(ioctl(uffd, UFFDIO_COPY, (&(struct uffdio_copy) {
		.dst = ADDR(withheld), .src = ADDR(content), .len = PAGE })));
	WAIT_FOR(late_id);
	AWAIT_VALUE(s, late_id, 800);
	AWAIT_VALUE(s, blind, 800);
}

/* Refused at once, and not read when it is mapped under a watch either. */
static void check_refused(int fd, off_t offset, int prot)
{
	volatile int32_t *var = map_private(PAGE);
	int id = watch(var, 5);

	OK(mmap((void *)var, PAGE, prot, MAP_SHARED | MAP_FIXED, fd, offset));
	if (prot & PROT_WRITE)
		*var = 99;
	CHECK_ERRNO(try_add(s, WATCH(*var, GT, 0)), ENODEV);
	WAIT_FOR(counts_of(s, id).unreadable > 200);
	CHECK_EQ(status_of(s, id).flags & VARWATCH_STATUS_READABLE, 0);
	CHECK_EQ(counts_of(s, id).triggers, 0);
}

TEST(device_memory_is_refused)
{
	/* The PC's video memory */
	check_refused(OK(open("/dev/mem", O_RDONLY)), 0xa0000, PROT_READ);
}

TEST(secret_memory_is_refused)
{
	int fd = syscall(SYS_memfd_secret, 0);

	if (fd < 0 && errno == ENOSYS)
		skip("no secret memory, as before Linux 5.14");
	OK(ftruncate(OK(fd), PAGE));
	check_refused(fd, 0, PROT_READ | PROT_WRITE);
}
