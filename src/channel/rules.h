// What the user asked for particular functions. The collector writes rules along with its plans;
// the engine adds the argument values that it meets.
#pragma once

#include "channel/value.h"

#define MOST_PARAMETERS 8
#define MOST_BORDERS 64
#define MOST_LEVELS 4095

// An argument that splits a function.
struct parameter {
	struct value_recipe recipe;
	uint32_t meaning;  // The collector's number for its name and its type.
	uint16_t position; // From 1; 0 if the user gave it by name.
	uint8_t is_log2;   // The borders are 0, 1, 2, 4 and so on.
	uint8_t border_count;
	int64_t borders[MOST_BORDERS]; // Ascending. With none, each value stands alone.
};

// These act on a function's outermost activation.
enum rule_trigger {
	TRIGGER_TOGGLE = 1,
	TRIGGER_DUMP_BEFORE = 2,
	TRIGGER_ZERO_BEFORE = 4,
	TRIGGER_DUMP_AFTER = 8,
};

#define ALLOCATOR_ARGUMENTS 5

// What an allocator's arguments are, by their positions from 1. It has none where that is 0.
struct allocator {
	uint8_t size, count;   // It gives a block of their product.
	uint8_t block;	       // That it frees or resizes.
	uint8_t result;	       // Where it stores the new block's address; it then returns 0.
	uint32_t gives_string; // The block is as long as the text in it.
};

static inline bool allocator_gives_block(struct allocator allocator)
{
	return allocator.size || allocator.gives_string;
}

static inline bool allocator_is_any(struct allocator allocator)
{
	return allocator_gives_block(allocator) || allocator.block;
}

// Rule 0 is for every function that no option names.
struct rule {
	uint16_t triggers;
	uint16_t callers, levels; // How many its name tells apart.
	uint16_t parameter_count;
	struct allocator allocator; // For --heap.
	struct parameter parameters[MOST_PARAMETERS];
};

enum value_kind {
	VALUE_EXACT,
	VALUE_BUCKET, // The number says how many borders it has reached.
	VALUE_OTHER,  // It came after the limit on distinct values.
	VALUE_UNREADABLE,
};

// One argument's value, after those of the rule's earlier parameters.
struct argument_value {
	int64_t number;
	uint32_t earlier;
	uint8_t parameter, kind;
	uint16_t length; // Of the text.
	char text[VALUE_TEXT_SIZE];
};
