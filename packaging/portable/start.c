// The entry point of the archive's programs, which run with the archive's own C library.
//
// The kernel finds a program's loader only by a fixed path. These programs name none, and map the
// one in BUNDLE, a folder relative to their own, as the kernel would have. A wrapper script could
// not do that: /proc/self/exe would be the loader, and a bare root has no shell.
//
// Nothing is relocated yet, so this file calls no other and keeps no address in its data.
#include "channel/session.h"
#include "runtime/syscall.h"

#include <elf.h>
#include <fcntl.h>
#include <limits.h>
#include <sys/mman.h>

#define LOADER BUNDLE "/ld-linux-x86-64.so.2"
#define PAGE 4096ul
#define MOST_HEADERS 32
#define HIDDEN __attribute__((visibility("hidden")))

extern const Elf64_Ehdr __ehdr_start HIDDEN;
extern const char portable_resume[] HIDDEN;

static char loader_path[PATH_MAX + sizeof(LOADER)];
static Elf64_Phdr own_headers[MOST_HEADERS];

static size_t length_of(const char *text)
{
	size_t length = 0;
	while (text[length])
		length++;
	return length;
}

static _Noreturn void fail(const char *problem, const char *path)
{
	SYSCALL(write, 2, problem, length_of(problem));
	SYSCALL(write, 2, path, length_of(path));
	SYSCALL(write, 2, "\n", 1);
	for (;;)
		SYSCALL(exit_group, STATUS_OWN_FAILURE);
}

static long while_loading(long result)
{
	if (syscall_failed(result))
		fail("everycall: cannot load its own file ", loader_path);
	return result;
}

static void find_loader(void)
{
	long length = SYSCALL(readlink, "/proc/self/exe", loader_path, PATH_MAX);
	if (length < 0)
		fail("everycall: /proc must be mounted; cannot read ", "/proc/self/exe");
	while (length && loader_path[length - 1] != '/')
		length--;
	for (size_t i = 0; i < sizeof(LOADER); i++)
		loader_path[length + i] = LOADER[i];
}

static uint64_t page_end(uint64_t address)
{
	return (address + PAGE - 1) & -PAGE;
}

static void map_segment(long fd, char *base, const Elf64_Phdr *segment)
{
	int protection = (segment->p_flags & PF_R ? PROT_READ : 0) |
			 (segment->p_flags & PF_W ? PROT_WRITE : 0) |
			 (segment->p_flags & PF_X ? PROT_EXEC : 0);
	uint64_t start = segment->p_vaddr & -PAGE, end = segment->p_vaddr + segment->p_filesz;
	while_loading(SYSCALL(mmap, base + start, end - start, protection, MAP_PRIVATE | MAP_FIXED,
			      fd, segment->p_offset & -PAGE));
	for (uint64_t i = end; segment->p_memsz > segment->p_filesz && i < page_end(end); i++)
		base[i] = 0;
}

// The segments are laid over zeroed memory, which is what remains for their uninitialized data.
static const Elf64_Ehdr *map_loader(void)
{
	long fd = while_loading(SYSCALL(open, loader_path, O_RDONLY | O_CLOEXEC));
	const Elf64_Ehdr *file =
		(void *)while_loading(SYSCALL(mmap, 0, PAGE, PROT_READ, MAP_PRIVATE, fd, 0));
	const Elf64_Phdr *headers = (const void *)((const char *)file + file->e_phoff);
	uint64_t size = 0;
	for (unsigned i = 0; i < file->e_phnum; i++)
		if (headers[i].p_type == PT_LOAD)
			size = headers[i].p_vaddr + headers[i].p_memsz;
	char *base = (char *)while_loading(
		SYSCALL(mmap, 0, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
	for (unsigned i = 0; i < file->e_phnum; i++)
		if (headers[i].p_type == PT_LOAD)
			map_segment(fd, base, &headers[i]);
	SYSCALL(munmap, file, PAGE);
	SYSCALL(close, fd);
	return (const Elf64_Ehdr *)base;
}

// Run-time address minus link-time address. The first segment starts with the file's header.
static uint64_t own_bias(const Elf64_Phdr *headers)
{
	while (headers->p_type != PT_LOAD)
		headers++;
	return (uint64_t)&__ehdr_start - headers->p_vaddr;
}

// The loader insists on a PT_INTERP, and finds the program's address by its PT_PHDR.
static unsigned complete_own_headers(void)
{
	const Elf64_Phdr *linked =
		(const void *)((const char *)&__ehdr_start + __ehdr_start.e_phoff);
	own_headers[0].p_type = PT_PHDR;
	own_headers[0].p_vaddr = (uint64_t)own_headers - own_bias(linked);
	own_headers[1].p_type = PT_INTERP;
	own_headers[1].p_vaddr = (uint64_t)loader_path - own_bias(linked);
	unsigned count = 2;
	for (unsigned i = 0; i < __ehdr_start.e_phnum && count < MOST_HEADERS; i++)
		if (linked[i].p_type != PT_PHDR)
			own_headers[count++] = linked[i];
	return count;
}

// LD_PRELOAD and the like are for the user's program, and may name libraries of another C library.
// They begin with '=' while our loader runs. Returns the auxiliary vector.
static Elf64_auxv_t *respell_loader_variables(uint64_t *stack, char from, char to)
{
	char **variable = (char **)(stack + 1 + stack[0] + 1);
	for (; *variable; variable++)
		if ((*variable)[0] == from && (*variable)[1] == 'D' && (*variable)[2] == '_')
			**variable = to;
	return (Elf64_auxv_t *)(variable + 1);
}

// Returns the loader's entry point.
__attribute__((used)) static uint64_t before_loader(uint64_t *stack)
{
	find_loader();
	const Elf64_Ehdr *loader = map_loader();
	for (Elf64_auxv_t *entry = respell_loader_variables(stack, 'L', '='); entry->a_type;
	     entry++) {
		if (entry->a_type == AT_BASE)
			entry->a_un.a_val = (uint64_t)loader;
		else if (entry->a_type == AT_PHDR)
			entry->a_un.a_val = (uint64_t)own_headers;
		else if (entry->a_type == AT_PHNUM)
			entry->a_un.a_val = complete_own_headers();
		else if (entry->a_type == AT_ENTRY)
			entry->a_un.a_val = (uint64_t)portable_resume;
	}
	return (uint64_t)loader + loader->e_entry;
}

__attribute__((used)) static void after_loader(uint64_t *stack)
{
	respell_loader_variables(stack, '=', 'L');
}

__asm__(".pushsection .text\n"
	".globl portable_start, portable_resume\n"
	"portable_start:\n"
	"	mov %rsp, %rdi\n"
	"	call before_loader\n"
	"	jmp *%rax\n"
	"portable_resume:\n"
	"	mov %rdx, %rbx\n" // The loader's function for atexit().
	"	mov %rsp, %rdi\n"
	"	call after_loader\n"
	"	mov %rbx, %rdx\n"
	"	jmp _start\n"
	".popsection");
