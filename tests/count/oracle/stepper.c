// Runs a program one instruction at a time under ptrace, as an oracle for the translator.
//
// Usage: stepper TRACE PROGRAM. Before each step, TRACE gets 18 words of 64 bits: rip, the
// flags, and the general registers in the order of their encodings.
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <sys/ptrace.h>
#include <sys/user.h>
#include <sys/wait.h>
#include <unistd.h>

#define STATUS_NO_PTRACE 77

int main(int argc, char **argv)
{
	FILE *trace = argc > 2 ? fopen(argv[1], "we") : NULL;
	if (!trace)
		return 2;
	pid_t child = fork();
	if (child == 0) {
		if (ptrace(PTRACE_TRACEME, 0, 0, 0) != 0)
			_exit(STATUS_NO_PTRACE);
		execv(argv[2], argv + 2);
		_exit(127);
	}

	int status = 0;
	while (waitpid(child, &status, 0) == child && WIFSTOPPED(status) &&
	       WSTOPSIG(status) == SIGTRAP) {
		struct user_regs_struct now;
		ptrace(PTRACE_GETREGS, child, 0, &now);
		uint64_t step[] = { now.rip, now.eflags, now.rax, now.rcx, now.rdx, now.rbx,
				    now.rsp, now.rbp,	 now.rsi, now.rdi, now.r8,  now.r9,
				    now.r10, now.r11,	 now.r12, now.r13, now.r14, now.r15 };
		fwrite(step, sizeof(step), 1, trace);
		ptrace(PTRACE_SINGLESTEP, child, 0, 0);
	}
	if (WIFSTOPPED(status))
		kill(child, SIGKILL);
	return fclose(trace) == 0 && WIFEXITED(status) ? WEXITSTATUS(status) : 3;
}
