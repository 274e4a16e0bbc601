// One thread's pieces of text, until the block or the mark comes that they name.
//
// It is a stack, since a signal handler may name something of its own between the two.
#pragma once

#include "channel/trace.h"

// A zeroed one is empty.
struct text_stack {
	char *bytes;
	size_t size;
};

void text_stack_free(struct text_stack *stack);
void text_stack_push(struct text_stack *stack, const struct raw_event *piece);

// Returns NULL if the text's end was dropped. It lasts until the next piece.
const char *text_stack_pop(struct text_stack *stack);
