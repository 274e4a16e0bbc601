// Does little but allocate: replaces each of a thousand blocks in turn, with one of another size.
#include <stdlib.h>

#define BLOCKS 1000

static char *blocks[BLOCKS];

__attribute__((noipa)) static char *new_text(size_t size)
{
	char *text = malloc(size);
	*text = 0;
	return text;
}

int main(void)
{
	for (size_t i = 0; i < 5000000; i++) {
		free(blocks[i % BLOCKS]);
		blocks[i % BLOCKS] = new_text(16 + i % 499);
	}
}
