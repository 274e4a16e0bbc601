// Usage: random-mappings SEED STEPS. Maps, protects, moves and discards pages at random, writes
// code in them and runs it, and prints what each step gives.
#include "case.h"

#include <fcntl.h>
#include <setjmp.h>

#define PAGES 16
#define ARENA ((unsigned char *)0x200000000000)
#define PICK(...) \
	((const int[]){ __VA_ARGS__ })[below(sizeof((int[]){ __VA_ARGS__ }) / sizeof(int))]

static sigjmp_buf escape;
static int files[2]; // One for shared mappings, and one that never changes for private ones.

static long below(long limit)
{
	return random() % limit;
}

static void on_fault(int number, siginfo_t *info, void *context)
{
	printf("signal %d, code %d, at %p, pc %#llx\n", number, info->si_code, info->si_addr,
	       SAVED(context, RIP) >> 44 == 2 ? SAVED(context, RIP) : 0);
	siglongjmp(escape, 1);
}

// Now and then it is one that the kernel refuses.
static unsigned char *some_page(void)
{
	return ARENA + below(PAGES) * PAGE + !below(30);
}

static size_t some_size(void)
{
	return PICK(0, 1, PAGE, PAGE, 2 * PAGE, 2 * PAGE, 3 * PAGE, 5 * PAGE - 1, 8 * PAGE);
}

static int some_protection(void)
{
	const int read = PROT_READ, write = PROT_WRITE, run = PROT_EXEC;
	return PICK(PROT_NONE, read, read | write, read | run, read | run, read | write | run,
		    read | write | run, read | write | run);
}

// The last place of a page straddles the next.
static unsigned char *some_place(void)
{
	return ARENA + below(PAGES) * PAGE + PICK(0, 64, PAGE - 3);
}

static long map(void)
{
	int kind = PICK(MAP_PRIVATE | MAP_ANONYMOUS, MAP_PRIVATE | MAP_ANONYMOUS, MAP_PRIVATE,
			MAP_SHARED);
	int fd = below(20) ? files[kind != MAP_SHARED] : -1;
	return (long)mmap(some_page(), some_size(), some_protection(),
			  kind | PICK(MAP_FIXED, MAP_FIXED, MAP_FIXED_NOREPLACE), fd,
			  below(4) * PAGE);
}

static long remap(void)
{
	const int move = MREMAP_MAYMOVE | MREMAP_FIXED;
	size_t size = some_size();
	return (long)mremap(some_page(), size, below(2) ? size : some_size(),
			    PICK(0, move, move, move | MREMAP_DONTUNMAP, MREMAP_FIXED),
			    some_page());
}

// Pages move apart, so any byte of the constant may come to run: each is a harmless instruction.
static void emit_some_return(unsigned char *code)
{
	unsigned value = 0;
	REPEAT(4)
		value = value << 8 | PICK(0x90, 0x99, 0xf5, 0xf8, 0xf9);
	emit_return(code, (int)value);
}

// It stores byte by byte, so that a fault leaves the same bytes everywhere.
static long write_code(void)
{
	unsigned char code[6];
	volatile unsigned char *place = some_place();
	emit_some_return(code);
	for (size_t i = 0; i < sizeof(code); i++)
		place[i] = code[i];
	return 0;
}

// With rax at 0, zeroed code faults at once.
static long run_code(void)
{
	return ((int (*)(int, ...))some_place())(0);
}

static long read_code(void)
{
	return pread(files[1], some_place(), 6, below(4) * PAGE);
}

static long take_step(int kind)
{
	switch (kind) {
	case 'm':
		return map();
	case 'u':
		return munmap(some_page(), some_size());
	case 'p':
		return mprotect(some_page(), some_size(), some_protection());
	case 'r':
		return remap();
	case 'a':
		return madvise(some_page(), some_size(),
			       PICK(MADV_DONTNEED, MADV_DONTNEED, MADV_REMOVE, MADV_WILLNEED, -1));
	case 'w':
		return write_code();
	case 'k':
		return read_code();
	default:
		return run_code();
	}
}

static int make_file(void)
{
	int fd = memfd_create("code", 0);
	for (int page = 0; page < 4 * PAGES; page++) {
		unsigned char bytes[PAGE] = { 0 };
		emit_some_return(bytes);
		CHECK(write(fd, bytes, PAGE) == PAGE);
	}
	return fd;
}

int main(int argc, char **argv)
{
	static const char kinds[] = "mmmuppprrawwwwwwkxxxxxxxxxxxx";
	CHECK(argc == 3);
	srandom(atoi(argv[1]));
	files[0] = make_file();
	files[1] = make_file();
	handle(SIGSEGV, on_fault, 0);
	handle(SIGBUS, on_fault, 0);
	REPEAT(atoi(argv[2])) {
		int kind = kinds[below(sizeof(kinds) - 1)];
		printf("%c ", kind);
		if (sigsetjmp(escape, 1))
			continue;
		errno = 0;
		long result = take_step(kind);
		printf("%#lx, errno %d\n", result, errno);
	}
	return 0;
}
