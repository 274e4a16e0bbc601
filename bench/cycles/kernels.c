// Small programs that each lean on one part of the processor. Usage: kernels NAME
#define _GNU_SOURCE
#include <math.h>
#include <search.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define KEEP(value) __asm__ volatile("" : : "g"(value) : "memory")

static uint64_t next_random(void)
{
	static uint64_t state = 88172645463325252;
	state ^= state << 13;
	state ^= state >> 7;
	return state ^= state << 17;
}

static uint32_t *random_numbers(size_t count)
{
	uint32_t *numbers = malloc(count * sizeof(*numbers));
	for (size_t i = 0; i < count; i++)
		numbers[i] = next_random();
	return numbers;
}

static int compare(const void *a, const void *b)
{
	uint32_t first = *(const uint32_t *)a, second = *(const uint32_t *)b;
	return (first > second) - (first < second);
}

static void chase(size_t bytes, long steps)
{
	struct node {
		_Alignas(64) struct node *next;
	} *nodes = aligned_alloc(64, bytes), *at = nodes;
	size_t count = bytes / sizeof(*nodes);
	for (size_t i = 0; i < count; i++)
		nodes[i].next = &nodes[(i * 1664525 + 1013904223) % count];
	while (steps--)
		at = at->next;
	KEEP(at);
}

static void chase_near(void)
{
	chase(256 << 10, 20000000);
}

static void chase_middle(void)
{
	chase(4 << 20, 5000000);
}

static void chase_far(void)
{
	chase(64 << 20, 1500000);
}

static void gather(void)
{
	enum {
		COUNT = 1 << 24
	};
	uint32_t *numbers = random_numbers(COUNT), sum = 0;
	for (int i = 0; i < 8000000; i++)
		sum += numbers[next_random() % COUNT];
	KEEP(sum);
}

static void hash_table(void)
{
	enum {
		SLOTS = 1 << 22
	};
	uint64_t *keys = calloc(SLOTS, sizeof(*keys));
	for (int i = 0; i < 2500000; i++) {
		uint64_t key = next_random() % 3000000 + 1, at = key * 0x9e3779b97f4a7c15 >> 42;
		while (keys[at] && keys[at] != key)
			at = (at + 1) % SLOTS;
		keys[at] = key;
	}
	KEEP(keys);
}

static void tree(void)
{
	enum {
		COUNT = 250000
	};
	uint32_t *numbers = random_numbers(COUNT);
	void *root = NULL;
	for (int i = 0; i < COUNT; i++)
		tsearch(&numbers[i], &root, compare);
}

static void sort(void)
{
	qsort(random_numbers(1000000), 1000000, sizeof(uint32_t), compare);
}

static void triad(void)
{
	enum {
		COUNT = 1 << 21
	};
	static double a[COUNT], b[COUNT], c[COUNT];
	for (int i = 0; i < COUNT; i++)
		b[i] = c[i] = i;
	for (int round = 0; round < 50; round++) {
		for (int i = 0; i < COUNT; i++)
			a[i] = b[i] + round * c[i];
		KEEP(a);
	}
}

static void transpose(void)
{
	enum {
		SIDE = 1500
	};
	static double a[SIDE][SIDE], b[SIDE][SIDE];
	memset(b, 1, sizeof(b));
	for (int round = 0; round < 15; round++) {
		KEEP(b);
		for (int i = 0; i < SIDE; i++)
			for (int j = 0; j < SIDE; j++)
				a[i][j] = b[j][i];
		KEEP(a);
	}
}

static void copy(void)
{
	static char from[1 << 16], to[1 << 16];
	for (int i = 0; i < 150000; i++) {
		size_t size = next_random() % sizeof(to);
		memset(from, i, size);
		memcpy(to, from, size);
		KEEP(to);
	}
}

static void sieve(void)
{
	enum {
		LIMIT = 6000000
	};
	static char is_composite[LIMIT];
	for (int round = 0; round < 6; round++) {
		memset(is_composite, 0, LIMIT);
		for (long i = 2; i < LIMIT; i++)
			for (long j = i * i; !is_composite[i] && j < LIMIT; j += i)
				is_composite[j] = 1;
		KEEP(is_composite);
	}
}

static void mandelbrot(void)
{
	for (int point = 0; point < 500 * 500; point++) {
		int row = point / 500, rounds = 0;
		double cx = point % 500 / 200.0 - 2, cy = row / 250.0 - 1, x = 0, y = 0;
		for (; rounds < 300 && x * x + y * y < 4; rounds++) {
			double real = x * x - y * y + cx;
			y = 2 * x * y + cy;
			x = real;
		}
		KEEP(rounds);
	}
}

static void waves(void)
{
	double sum = 0;
	for (int i = 1; i < 4000000; i++)
		sum += sin(i * 0.001) * exp(-i * 1e-6) / sqrt(i);
	KEEP(sum);
}

static void divide(void)
{
	for (int i = 0; i < 800000; i++) {
		uint64_t a = next_random(), b = next_random();
		while (b) {
			uint64_t rest = a % b;
			a = b;
			b = rest;
		}
		KEEP(a);
	}
}

static void edit_distance(void)
{
	enum {
		LENGTH = 8000
	};
	static int rows[2][LENGTH];
	const uint32_t *a = random_numbers(LENGTH), *b = random_numbers(LENGTH);
	for (int i = 1; i < LENGTH; i++) {
		int *row = rows[i % 2], *above = rows[1 - i % 2];
		for (int j = 1; j < LENGTH; j++) {
			int gap = 1 + (row[j - 1] < above[j] ? row[j - 1] : above[j]);
			int change = above[j - 1] + (a[i] % 4 != b[j] % 4);
			row[j] = gap < change ? gap : change;
		}
	}
	KEEP(rows);
}

static void print_numbers(void)
{
	char text[64];
	for (int i = 0; i < 400000; i++) {
		snprintf(text, sizeof(text), "%g %d", (double)next_random(), i);
		KEEP(strtod(text, NULL));
	}
}

int main(int count, char **words)
{
#define KERNEL(name)        \
	{                   \
#name, name \
	}
	static const struct {
		const char *name;
		void (*run)(void);
	} kernels[] = { KERNEL(chase_near),   KERNEL(chase_middle), KERNEL(chase_far),
			KERNEL(gather),	      KERNEL(hash_table),   KERNEL(tree),
			KERNEL(sort),	      KERNEL(triad),	    KERNEL(transpose),
			KERNEL(copy),	      KERNEL(sieve),	    KERNEL(mandelbrot),
			KERNEL(waves),	      KERNEL(divide),	    KERNEL(edit_distance),
			KERNEL(print_numbers) };
	for (size_t i = 0; count == 2 && i < sizeof(kernels) / sizeof(*kernels); i++) {
		if (strcmp(words[1], kernels[i].name) == 0) {
			kernels[i].run();
			return 0;
		}
	}
	return 1;
}
