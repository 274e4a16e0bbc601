// The kernel changes, removes or supplies code that the translator has to follow.
#include "scenario.h"

#include <linux/perf_event.h>
#include <linux/userfaultfd.h>
#include <setjmp.h>
#include <sys/ioctl.h>
#include <sys/personality.h>
#include <sys/shm.h>
#include <sys/socket.h>

// Newer than Debian 12's headers.
#define DONTNEED_LOCKED 24
#define GUARD_INSTALL 102
#define MSEAL 462

static sigjmp_buf escape;

static void on_fault(int number, siginfo_t *info, void *context)
{
	siglongjmp(escape, 1);
}

// Zeroed code faults too: it adds to the byte that rax points to, and rax is 0.
static int result_or_fault(unsigned char *code)
{
	handle(SIGSEGV, on_fault, 0);
	return sigsetjmp(escape, 1) ? -1 : ((int (*)(int, ...))code)(0);
}

static unsigned char *run_at(unsigned char *code)
{
	emit_return(code, 42);
	CHECK(CALL(code) == 42);
	return code;
}

static unsigned char *fixed_code(void)
{
	unsigned char *code = map_pages(1, RW);
	emit_return(code, 42);
	CHECK(mprotect(code, PAGE, RX) == 0 && CALL(code) == 42);
	return code;
}

static void check_gone_in_child(int advice)
{
	unsigned char *code = fixed_code();
	CHECK(madvise(code, PAGE, advice) == 0);
	pid_t child = fork();
	if (!child)
		_exit(result_or_fault(code) != -1);
	CHECK(exit_code_of(child) == 0 && CALL(code) == 42);
}

SCENARIO(discarded_though_locked)
{
	unsigned char *code = fixed_code();
	NEEDS(madvise(code, PAGE, DONTNEED_LOCKED) == 0, "MADV_DONTNEED_LOCKED");
	CHECK(result_or_fault(code) == -1);
}

SCENARIO(discarded_by_pidfd)
{
	unsigned char *code = fixed_code();
	NEEDS(syscall(SYS_process_madvise, (int)syscall(SYS_pidfd_open, getpid(), 0),
		      &(struct iovec){ code, PAGE }, 1, MADV_DONTNEED, 0) == PAGE,
	      "process_madvise with MADV_DONTNEED");
	CHECK(result_or_fault(code) == -1);
}

SCENARIO(made_a_guard)
{
	unsigned char *code = fixed_code();
	NEEDS(madvise(code, PAGE, GUARD_INSTALL) == 0, "MADV_GUARD_INSTALL");
	CHECK(result_or_fault(code) == -1);
}

SCENARIO(kept_from_a_child)
{
	check_gone_in_child(MADV_WIPEONFORK);
	check_gone_in_child(MADV_DONTFORK);
}

SCENARIO(protected_up_to_a_hole)
{
	unsigned char *code = map_pages(3, RW);
	emit_return(code, 3);
	CHECK(munmap(code + PAGE, PAGE) == 0);
	CHECK(mprotect(code, 3 * PAGE, RX) == -1 && errno == ENOMEM);
	CHECK(CALL(code) == 3 && result_or_fault(code + 2 * PAGE) == -1);
}

// Some kernels remove the target, which is the source here, and only then fail.
SCENARIO(remapped_onto_itself)
{
	unsigned char *code = fixed_code();
	CHECK(mremap(code, 0, PAGE, MREMAP_MAYMOVE | MREMAP_FIXED, code) == MAP_FAILED);
	printf("%d\n", result_or_fault(code));
}

SCENARIO(sealed_while_writable)
{
	unsigned char *code = run_at(map_pages(1, RWX));
	NEEDS(syscall(MSEAL, code, PAGE, 0) == 0, "mseal");
	for (int value = 0; value < 3; value++) {
		emit_return(code, value);
		CHECK(CALL(code) == value);
	}
}

// Each of these calls consumes something, so it cannot be made again after EFAULT.
SCENARIO(beside_the_output_of_a_system_call)
{
	int ends[2], *status = (int *)(run_at(map_pages(1, RWX)) + 2048);
	if (!fork())
		_exit(3);
	CHECK(wait(status) > 0 && WEXITSTATUS(*status) == 3);

	CHECK(socketpair(AF_UNIX, SOCK_DGRAM | SOCK_NONBLOCK, 0, ends) == 0);
	CHECK(write(ends[1], "first", 5) == 5 && write(ends[1], "second", 6) == 6);
	struct iovec buffer = { run_at(map_pages(1, RWX)) + 2048, 8 };
	CHECK(readv(ends[0], &buffer, 1) == 5);
	buffer.iov_base = run_at(map_pages(1, RWX)) + 2048;
	CHECK(recvmsg(ends[0], &(struct msghdr){ .msg_iov = &buffer, .msg_iovlen = 1 }, 0) == 6);

	buffer = (struct iovec){ map_pages(2, RWX), 2 * PAGE };
	unsigned char *code = run_at((unsigned char *)buffer.iov_base + PAGE);
	CHECK(readv(open("/dev/zero", O_RDONLY), &buffer, 1) == 2 * PAGE);
	CHECK(result_or_fault(code) == -1);
}

SCENARIO(readable_under_read_implies_exec)
{
	NEEDS(personality(READ_IMPLIES_EXEC) != -1, "READ_IMPLIES_EXEC");
	run_at(map_pages(1, RW));
}

SCENARIO(in_a_split_segment)
{
	int id = shmget(IPC_PRIVATE, 2 * PAGE, 0600);
	unsigned char *segment = shmat(id, NULL, 0);
	CHECK(shmctl(id, IPC_RMID, NULL) == 0);
	emit_return(segment + PAGE, 3);
	CHECK(mprotect(segment + PAGE, PAGE, RX) == 0 && CALL(segment + PAGE) == 3);
	CHECK(shmdt(segment) == 0 && result_or_fault(segment + PAGE) == -1);
}

static int faults;

static void *supply_page(void *unused)
{
	struct uffd_msg message;
	unsigned char *source = map_pages(1, RW);
	emit_return(source, 9);
	CHECK(read(faults, &message, sizeof(message)) == sizeof(message));
	struct uffdio_copy copy = { message.arg.pagefault.address, (long)source, PAGE };
	CHECK(ioctl(faults, UFFDIO_COPY, &copy) == 0);
	return NULL;
}

SCENARIO(supplied_by_another_thread)
{
	unsigned char *code = map_pages(1, RX);
	faults = (int)syscall(SYS_userfaultfd, UFFD_USER_MODE_ONLY);
	struct uffdio_register range = { { (long)code, PAGE }, UFFDIO_REGISTER_MODE_MISSING };
	NEEDS(ioctl(faults, UFFDIO_API, &(struct uffdio_api){ UFFD_API }) == 0 &&
		      ioctl(faults, UFFDIO_REGISTER, &range) == 0,
	      "userfaultfd");
	pthread_t thread;
	CHECK(pthread_create(&thread, NULL, supply_page, NULL) == 0);
	CHECK(CALL(code) == 9 && pthread_join(thread, NULL) == 0);
}

SCENARIO(in_the_vsyscall_page)
{
	NEEDS(system("grep -q vsyscall /proc/self/maps") == 0, "the vsyscall page");
	long stored, now = ((long (*)(long *))0xffffffffff600400)(&stored);
	CHECK(now > 0 && now == stored);
}

extern char __executable_start;
LEAF(probed, 5);

SCENARIO(under_a_uprobe)
{
	struct perf_event_attr probe = { .size = sizeof(probe),
					 .uprobe_path = (long)program_path,
					 .probe_offset = (char *)probed - &__executable_start };
	FILE *type = fopen("/sys/bus/event_source/devices/uprobe/type", "r");
	NEEDS(type && fscanf(type, "%u", &probe.type) == 1 &&
		      syscall(SYS_perf_event_open, &probe, 0, -1, -1, 0) >= 0,
	      "the right to place uprobes");
	REPEAT(10)
		probed();
}
