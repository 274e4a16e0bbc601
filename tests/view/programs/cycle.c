// Mutual recursion from several sites, partly through inlined code. It needs no C library.
#define KEEP __attribute__((noipa))
#define INLINE static inline __attribute__((always_inline))

static volatile long sink;

KEEP static void odd(int depth);

KEEP static void leaf(int rounds)
{
	for (int i = 0; i < rounds; i++)
		sink++;
}

INLINE void descend(int depth)
{
	odd(depth - 1);
	for (int i = 0; i < 30; i++)
		sink ^= i;
}

KEEP static void even(int depth)
{
	leaf(3);
	if (depth > 0) {
		odd(depth - 1), odd(depth - 2);
		descend(depth);
	}
	sink++;
}

KEEP static void odd(int depth)
{
	if (depth > 0)
		even(depth - 1);
	if (depth == 3)
		odd(1);
	leaf(200);
	sink++;
}

KEEP int main(void)
{
	even(4);
	odd(3);
	return 0;
}

void _start(void)
{
	__asm__ volatile("syscall" : : "a"(60), "D"(main()));
}
