// Calls every form of the C and C++ allocators, whichever library supplies them.
#include "case.h"

#include <malloc.h>
#include <new>

extern "C" __attribute__((weak)) int mi_version();

static void *volatile kept;
static volatile size_t too_large = 1ul << 60;

// 10 blocks, of 1,023 bytes.
extern "C" KEEP void in_c()
{
	void *block;
	free(kept = malloc(1));
	free(kept = calloc(2, 1));
	free(kept = realloc(kept = realloc(nullptr, 4), 8));
	free(kept = reallocarray(nullptr, 4, 4));
	free(kept = aligned_alloc(32, 32));
	free(kept = memalign(64, 64));
	free(kept = valloc(128));
	CHECK(posix_memalign(&block, 64, 256) == 0);
	free(block);
	char text[512] = { 0 };
	free(kept = strdup((char *)memset(text, 'x', 511)));
}

// 12 blocks, of 4,095 bytes.
extern "C" KEEP void in_cpp()
{
	const std::align_val_t wide{ 64 };
	operator delete(kept = operator new(1));
	operator delete[](kept = operator new[](2));
	operator delete(kept = operator new(4), 4);
	operator delete[](kept = operator new[](8), 8);
	operator delete(kept = operator new(16, std::nothrow), std::nothrow);
	operator delete[](kept = operator new[](32, std::nothrow), std::nothrow);
	operator delete(kept = operator new(64, wide), wide);
	operator delete[](kept = operator new[](128, wide), wide);
	operator delete(kept = operator new(256, wide), 256, wide);
	operator delete[](kept = operator new[](512, wide), 512, wide);
	operator delete(kept = operator new(1024, wide, std::nothrow), wide, std::nothrow);
	operator delete[](kept = operator new[](2048, wide, std::nothrow), wide, std::nothrow);
	char room[8];
	kept = operator new(sizeof(room), room);
}

// 3 blocks, of 21 bytes, each just after a call that has failed.
extern "C" KEEP void after_failures()
{
	try {
		// Debian's mimalloc is built as C, and aborts where it should throw.
		if (!mi_version)
			kept = operator new(too_large);
	} catch (const std::bad_alloc &) {
	}
	free(kept = malloc(7));
	CHECK(!(kept = malloc(too_large)) && !(kept = calloc(too_large, too_large)));
	void *block = malloc(7);
	CHECK(!(kept = realloc(block, too_large)));
	free(block);
	free(kept = malloc(7));
}

int main()
{
	in_c();
	in_cpp();
	after_failures();
}
