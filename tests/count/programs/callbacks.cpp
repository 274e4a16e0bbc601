// Many sites call into the C library, which calls back: recursively, by throwing, and by longjmp.
#include <csetjmp>
#include <cstdio>
#include <cstdlib>
#include <unistd.h>
#include <valgrind/callgrind.h>

static std::jmp_buf back;
static void sort(int depth);

template <int way> static int compare(const void *a, const void *b)
{
	int first = *(const int *)a, second = *(const int *)b;
	if (way == 1 && first == 7)
		throw first;
	if (way == 2 && first == 7)
		std::longjmp(back, 1);
	if (way >= 3 && first == 9 && second == 7)
		sort(way - 3);
	return first - second;
}

template <int way> static void sort_with()
{
	int numbers[] = { 9, 7, 3, 8, 1, 5 };
	std::qsort(numbers, 6, sizeof(int), compare<way>);
}

static void sort(int depth)
{
	if (depth == 0)
		CALLGRIND_START_INSTRUMENTATION;
	// One site, at several recursion levels.
	static int (*const comparisons[])(const void *, const void *) = { compare<0>, compare<3>,
									  compare<4> };
	int numbers[] = { 9, 7, 3, 8, 1, 5 };
	std::qsort(numbers, 6, sizeof(int), comparisons[depth]);
	getppid();
}

int main()
{
	sort(2);
	sort_with<0>();
	try {
		sort_with<1>();
	} catch (int) {
		std::printf("%d\n", 7);
	}
	if (!setjmp(back))
		sort_with<2>();
	sort_with<5>();
}
