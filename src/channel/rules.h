// What the user asked for particular functions. The collector writes rules along with its plans;
// the engine adds the argument values that it meets.
#pragma once

#include <stdbool.h>
#include <stdint.h>

#define MOST_PARAMETERS 8
#define MOST_BORDERS 64
#define MOST_LEVELS 4095
#define ARGUMENT_TEXT_SIZE 64

enum parameter_type {
	PARAMETER_INT,
	PARAMETER_LONG,
	PARAMETER_POINTER,
	PARAMETER_STRING
};

struct parameter {
	uint16_t number; // As the user gave it, from 1.
	uint16_t index;	 // Among the integer arguments, from 0.
	uint16_t type;
	uint16_t border_count;
	int64_t borders[MOST_BORDERS]; // Ascending. With none, each value stands alone.
};

// These act on a function's outermost activation.
enum rule_trigger {
	TRIGGER_TOGGLE = 1,
	TRIGGER_DUMP_BEFORE = 2,
	TRIGGER_ZERO_BEFORE = 4,
	TRIGGER_DUMP_AFTER = 8,
};

// Rule 0 is for every function that no option names.
struct rule {
	uint16_t triggers;
	uint16_t callers, levels; // How many its name tells apart.
	uint16_t parameter_count;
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
	uint16_t parameter;
	uint16_t kind;
	char text[ARGUMENT_TEXT_SIZE]; // Ends with a zero byte only if it is shorter.
};
