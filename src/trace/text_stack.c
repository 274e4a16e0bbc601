// Pieces come last first, so a stack that grows down has each text in one piece.
#include "trace/text_stack.h"

#include "base/memory.h"

#include <string.h>

#define CAPACITY (1024ul * TEXT_PIECE_SIZE)

void text_stack_free(struct text_stack *stack)
{
	free(stack->bytes);
}

void text_stack_push(struct text_stack *stack, const struct raw_event *piece)
{
	stack->bytes = stack->bytes ?: allocate(CAPACITY, 1);
	// A handler that jumps away may leave pieces behind.
	stack->size = stack->size % CAPACITY + TEXT_PIECE_SIZE;
	memcpy(stack->bytes + CAPACITY - stack->size, piece, TEXT_PIECE_SIZE);
}

const char *text_stack_pop(struct text_stack *stack)
{
	const char *text = stack->size ? stack->bytes + CAPACITY - stack->size : "";
	size_t length = strnlen(text, stack->size);
	bool is_whole = length < stack->size;
	stack->size -= (length / TEXT_PIECE_SIZE + is_whole) * TEXT_PIECE_SIZE;
	return is_whole ? text : NULL;
}
