/* lbrstep: a software "last branch record" for Linux x86-64.
 *
 * Single-steps one single-threaded program from its ELF entry point and writes
 * what `perf script --show-mmap-events -F ip,brstack` would have printed.
 *
 *   lbrstep SCRIPT PROGRAM [ARG...]
 *
 * The text has one sample, which holds every taken branch.
 *
 * Address randomisation is turned off, so runs repeat. Threads, children, exec,
 * dlopen'd mappings and signal handlers are not followed; a signal ends the
 * run with an error. Exit status: the program's own, or 125 for a tool error.
 */
#define _GNU_SOURCE
#include <elf.h>
#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <sched.h>
#include <signal.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/personality.h>
#include <sys/ptrace.h>
#include <sys/user.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
	TOOL_ERROR = 125,
	MAX_INSN = 15
};
#define RIP_SLOT ((void *)offsetof(struct user, regs.rip))

enum kind {
	PLAIN,
	CONDITIONAL,
	BRANCH /* a jump, a call or a return */
};
struct insn {
	enum kind kind;
	unsigned length; /* known for CONDITIONAL only */
};
struct pair {
	uint64_t from, to;
};
struct list {
	struct pair *item;
	size_t count, room;
};

static pid_t child;

static _Noreturn void fail(const char *what)
{
	if (errno)
		fprintf(stderr, "lbrstep: %s: %s\n", what, strerror(errno));
	else
		fprintf(stderr, "lbrstep: %s\n", what);
	if (child > 0)
		kill(child, SIGKILL);
	exit(TOOL_ERROR);
}

static void push(struct list *list, uint64_t from, uint64_t to)
{
	if (list->count == list->room) {
		list->room = list->room ? 2 * list->room : 4096;
		list->item = realloc(list->item, list->room * sizeof *list->item);
		if (!list->item)
			fail("realloc");
	}
	list->item[list->count++] = (struct pair){ from, to };
}

static FILE *open_file(const char *path, const char *mode)
{
	FILE *file = fopen(path, mode);
	if (!file)
		fail(path);
	return file;
}

static void close_output(FILE *file)
{
	if (ferror(file) || fclose(file))
		fail("write");
}

/* ---- The traced process ------------------------------------------------ */

static FILE *open_proc(const char *name)
{
	char path[64];
	snprintf(path, sizeof path, "/proc/%d/%s", (int)child, name);
	return open_file(path, "re");
}

static uint64_t peek(enum __ptrace_request request, const void *address)
{
	errno = 0;
	long word = ptrace(request, child, address, NULL);
	if (errno)
		fail("ptrace peek");
	return (uint64_t)word;
}

static void poke(enum __ptrace_request request, void *address, uint64_t word)
{
	if (ptrace(request, child, address, (void *)word))
		fail("ptrace poke");
}

/* Waits for the next trap. Returns false, with *exit_code set, at exit. */
static bool wait_for_trap(int *exit_code)
{
	int status;
	if (waitpid(child, &status, 0) < 0)
		fail("waitpid");
	if (WIFEXITED(status)) {
		*exit_code = WEXITSTATUS(status);
		child = 0;
		return false;
	}
	errno = 0;
	if (!WIFSTOPPED(status))
		child = 0;
	if (!WIFSTOPPED(status) || WSTOPSIG(status) != SIGTRAP)
		fail("the program received a signal");
	return true;
}

static uint64_t entry_point(void)
{
	FILE *auxv = open_proc("auxv");
	Elf64_auxv_t item;
	uint64_t entry = 0;
	while (fread(&item, sizeof item, 1, auxv) == 1)
		if (item.a_type == AT_ENTRY)
			entry = item.a_un.a_val;
	fclose(auxv);
	return entry;
}

/* Starts the program and lets the dynamic loader run at full speed. */
static uint64_t start_at_entry(char **argv)
{
	int code;
	child = fork();
	if (child < 0)
		fail("fork");
	if (child == 0) {
		personality(ADDR_NO_RANDOMIZE);
		if (ptrace(PTRACE_TRACEME, 0, NULL, NULL) == 0)
			execv(argv[0], argv);
		perror(argv[0]);
		_exit(TOOL_ERROR);
	}
	if (!wait_for_trap(&code))
		exit(TOOL_ERROR);
	poke(PTRACE_SETOPTIONS, NULL, PTRACE_O_EXITKILL);

	uint64_t entry = entry_point();
	uint64_t saved = peek(PTRACE_PEEKTEXT, (void *)entry);
	poke(PTRACE_POKETEXT, (void *)entry, (saved & ~UINT64_C(0xff)) | 0xcc);
	poke(PTRACE_CONT, NULL, 0);
	if (!wait_for_trap(&code))
		exit(TOOL_ERROR);
	poke(PTRACE_POKETEXT, (void *)entry, saved);
	poke(PTRACE_POKEUSER, RIP_SLOT, entry);
	return entry;
}

/* ---- Just enough decoding to recognise control transfers ---------------- */

static uint8_t code_byte(uint64_t address)
{
	static uint64_t cached_at = 1, word; /* aligned words never cross a page */
	if ((address & ~UINT64_C(7)) != cached_at) {
		cached_at = address & ~UINT64_C(7);
		word = peek(PTRACE_PEEKTEXT, (void *)cached_at);
	}
	return (uint8_t)(word >> 8 * (address & 7));
}

static bool is_prefix(uint8_t byte)
{
	static const uint8_t legacy[] = { 0x26, 0x2e, 0x36, 0x3e, 0x64, 0x65,
					  0x66, 0x67, 0xf0, 0xf2, 0xf3 };
	return (byte & 0xf0) == 0x40 || memchr(legacy, byte, sizeof legacy);
}

static struct insn classify(uint64_t pc)
{
	unsigned prefixes = 0;
	while (prefixes < MAX_INSN && is_prefix(code_byte(pc + prefixes)))
		prefixes++;
	uint8_t op = code_byte(pc + prefixes);

	if ((op & 0xf0) == 0x70 || (op >= 0xe0 && op <= 0xe3))
		return (struct insn){ CONDITIONAL, prefixes + 2 };
	if (op == 0x0f && (code_byte(pc + prefixes + 1) & 0xf0) == 0x80)
		return (struct insn){ CONDITIONAL, prefixes + 6 };
	unsigned operation = op == 0xff ? code_byte(pc + prefixes + 1) >> 3 & 7 : 0;
	bool is_direct = op == 0xe8 || op == 0xe9 || op == 0xeb,
	     is_return = op == 0xc2 || op == 0xc3;
	bool is_indirect = operation == 2 || operation == 4;
	return (struct insn){ is_direct || is_return || is_indirect ? BRANCH : PLAIN, 0 };
}

/* ---- Output -------------------------------------------------------------- */

/* Prints every executable file mapping. */
static void print_mappings(FILE *out)
{
	FILE *maps = open_proc("maps");
	char line[PATH_MAX + 128], perms[5];
	while (fgets(line, sizeof line, maps)) {
		uint64_t start, end, offset;
		const char *path = strchr(line, '/'); /* ends with the newline */
		if (sscanf(line, "%" SCNx64 "-%" SCNx64 " %4s %" SCNx64, &start, &end, perms,
			   &offset) != 4 ||
		    perms[2] != 'x' || !path)
			continue;
		fprintf(out,
			"PERF_RECORD_MMAP2 1000/1000: [%#" PRIx64 "(%#" PRIx64 ") @ %#" PRIx64
			" 00:00 0 0]: %s %s",
			start, end - start, offset, perms, path);
	}
	fclose(maps);
}

/* Prints the branches as one sample, newest first. */
static void print_sample(FILE *out, const struct list *branches)
{
	if (branches->count == 0)
		return;
	fprintf(out, " %16" PRIx64, branches->item[branches->count - 1].to);
	for (size_t i = branches->count; i-- > 0;)
		fprintf(out, " 0x%" PRIx64 "/0x%" PRIx64 "/P/-/-/0 ", branches->item[i].from,
			branches->item[i].to);
	fputc('\n', out);
}

/* ---- Main ---------------------------------------------------------------- */

/* The two processes take turns, and waking another processor would cost more than a step. */
static void stay_on_this_processor(void)
{
	cpu_set_t set;
	CPU_ZERO(&set);
	CPU_SET(sched_getcpu(), &set);
	sched_setaffinity(0, sizeof set, &set);
}

int main(int argc, char **argv)
{
	if (argc < 3)
		fail("usage: lbrstep SCRIPT PROGRAM [ARG...]");
	stay_on_this_processor();
	FILE *out = open_file(argv[1], "we");
	uint64_t pc = start_at_entry(argv + 2);
	print_mappings(out);
	struct list branches = { 0 };
	int exit_code = 0;

	for (;;) {
		struct insn insn = classify(pc);
		poke(PTRACE_SINGLESTEP, NULL, 0);
		if (!wait_for_trap(&exit_code))
			break;
		uint64_t next = peek(PTRACE_PEEKUSER, RIP_SLOT);
		if (insn.kind == BRANCH || (insn.kind == CONDITIONAL && next != pc + insn.length))
			push(&branches, pc, next);
		pc = next;
	}

	print_sample(out, &branches);
	close_output(out);
	free(branches.item);
	return exit_code;
}
