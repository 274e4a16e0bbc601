// The program restricts itself, or makes children in unusual ways.
#include "scenario.h"

#include <asm/prctl.h>
#include <cpuid.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sched.h>
#include <sys/sendfile.h>

// Newer than Debian 12's headers.
#define EXECVE_CHECK 0x10000
#define SET_MDWE 65

LEAF(leaf, 5);
static volatile int handled;

static void *call_leaf(void *unused)
{
	REPEAT(5)
		leaf();
	return NULL;
}

SCENARIO(work)
{
	call_leaf(NULL);
	exit(7);
}

static void filter_call(int number, unsigned action)
{
	struct sock_filter steps[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0),
		BPF_JUMP(BPF_JMP | BPF_JEQ, number, 0, 1),
		BPF_STMT(BPF_RET, action),
		BPF_STMT(BPF_RET, SECCOMP_RET_ALLOW),
	};
	CHECK(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0);
	NEEDS(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){ 4, steps }) == 0,
	      "seccomp");
}

static void on_trapped_call(int number, siginfo_t *info, void *context)
{
	CHECK((long)info->si_call_addr == SAVED(context, RIP) && info->si_syscall == SYS_getppid);
	SAVED(context, RAX) = 1234;
}

SCENARIO(trap_a_call)
{
	handle(SIGSYS, on_trapped_call, 0);
	filter_call(SYS_getppid, SECCOMP_RET_TRAP);
	CHECK(getppid() == 1234);
}

SCENARIO(refuse_what_the_translator_needs)
{
	filter_call(SYS_shmat, SECCOMP_RET_KILL_PROCESS);
	filter_call(SYS_madvise, SECCOMP_RET_ERRNO | EPERM);
	CHECK(madvise(map_pages(1, RW), PAGE, MADV_DONTNEED) == -1 && errno == EPERM);
	run_thread(call_leaf);
}

SCENARIO(exec_under_a_filter)
{
	filter_call(SYS_shmat, SECCOMP_RET_KILL_PROCESS);
	exec_scenario(program_path, "work");
}

SCENARIO(exec_without_writable_code)
{
	NEEDS(prctl(SET_MDWE, 1, 0, 0, 0) == 0, "PR_SET_MDWE");
	exec_scenario(program_path, "work");
}

SCENARIO(exec_flags)
{
	char *words[] = { "echo", "it ran", NULL };
	unlink("link");
	CHECK(symlink("/bin/echo", "link") == 0);
	CHECK(execveat(AT_FDCWD, "link", words, environ, AT_SYMLINK_NOFOLLOW) == -1 &&
	      errno == ELOOP);
	NEEDS(execveat(AT_FDCWD, "link", words, environ, EXECVE_CHECK) == 0, "AT_EXECVE_CHECK");
}

SCENARIO(exec_from_memory)
{
	int file = open(program_path, O_RDONLY), copy = memfd_create("copy", MFD_CLOEXEC);
	while (sendfile(copy, file, NULL, 1 << 20) > 0)
		;
	fexecve(copy, (char *[]){ "copy", "work", NULL }, environ);
}

SCENARIO(thread_in_another_ipc_namespace)
{
	NEEDS(unshare(CLONE_NEWUSER | CLONE_NEWIPC) == 0, "namespaces");
	run_thread(call_leaf);
}

SCENARIO(fork_in_another_ipc_namespace)
{
	NEEDS(unshare(CLONE_NEWUSER | CLONE_NEWIPC) == 0, "namespaces");
	pid_t child = fork();
	if (!child)
		work();
	CHECK(exit_code_of(child) == 7);
}

static int be_child(void *unused)
{
	call_leaf(NULL);
	return 3;
}

// Under the test's limit on address space, the children fit only if their slots are taken back.
SCENARIO(children_that_share_memory)
{
	unsigned char *stack = map_pages(16, RW);
	REPEAT(200)
		CHECK(exit_code_of(clone(be_child, stack + 16 * PAGE, CLONE_VM | SIGCHLD, NULL)) ==
		      3);
}

static void on_cpuid(int number, siginfo_t *info, void *context)
{
	handled++;
	SAVED(context, RIP) += 2;
}

SCENARIO(make_cpuid_fault)
{
	NEEDS(syscall(SYS_arch_prctl, ARCH_SET_CPUID, 0) == 0, "cpuid faulting");
	handle(SIGSEGV, on_cpuid, 0);
	unsigned registers[4];
	__cpuid(0, registers[0], registers[1], registers[2], registers[3]);
	CHECK(handled == 1);
}

static int key;

static void note_rights(int number, siginfo_t *info, void *context)
{
	handled = pkey_get(key);
}

SCENARIO(protection_keys_in_a_handler)
{
	NEEDS((key = pkey_alloc(0, PKEY_DISABLE_WRITE)) > 0, "protection keys");
	handle(SIGUSR1, note_rights, 0);
	raise(SIGUSR1);
	CHECK(handled == PKEY_DISABLE_ACCESS && pkey_get(key) == PKEY_DISABLE_WRITE);
}
