// How code in the user's process reads one argument or result of a call. The collector writes such
// *recipes* from debug information (symbols/parameters.h); runtime/value.h follows them.
#pragma once

// The words of struct call_registers. Assembly code uses these too.
#define WORD_ARGUMENTS 0 // The six for integers and pointers.
#define WORD_RESULTS 6	 // The two for those.
#define WORD_VECTORS 8	 // The low halves of eight vector registers, for arguments and results.
#define WORD_STACK 16	 // Where the return address lies.
#define CALL_WORDS 17
#define WORD_ZERO CALL_WORDS // In a path: no register.

#define ARGUMENT_REGISTERS (WORD_RESULTS - WORD_ARGUMENTS)
#define RESULT_REGISTERS (WORD_VECTORS - WORD_RESULTS)
#define VECTOR_ARGUMENTS (WORD_STACK - WORD_VECTORS)

#ifndef __ASSEMBLER__

#include <stdbool.h>
#include <stdint.h>

#define VALUE_TEXT_SIZE 64
#define MOST_LOADS 5

// A thread's registers at a function's entry or return.
struct call_registers {
	uint64_t words[CALL_WORDS];
};

// Starts with a word. Each load replaces it with what lies at that offset from it. The addend comes
// last. Recipes are compared as bytes, so these have no padding.
struct value_path {
	uint64_t addend;
	int32_t offsets[MOST_LOADS];
	uint8_t word, load_count;
	uint16_t size; // Of the last load; the others are of pointers.
};

enum value_form {
	FORM_ABSENT, // There is nothing to read.
	FORM_END,    // Ends a list of recipes.
	FORM_NUMBER,
	// For these, the path gives an address.
	FORM_C_STRING,	    // It ends at a zero byte, or after as many bytes as `length` gives.
	FORM_COUNTED_TEXT,  // `length` says how long it is.
	FORM_LIBCXX_STRING, // The address is that of an std::string of LLVM's library.
};

struct value_recipe {
	struct value_path path, length;
	uint16_t form;
	uint8_t shift, bits; // Which bits of a number count.
	uint16_t is_signed, is_real;
};

// What following a recipe gives.
struct raw_value {
	bool is_readable;
	uint64_t number; // Or the length of the text.
	char text[VALUE_TEXT_SIZE];
};

static inline bool recipe_is_text(const struct value_recipe *recipe)
{
	return recipe->form > FORM_NUMBER;
}

// Whether its number is just an integer register, which generated code can take by itself.
static inline bool recipe_is_plain(const struct value_recipe *recipe)
{
	return recipe->form == FORM_NUMBER && recipe->path.word < WORD_VECTORS &&
	       !recipe->path.load_count && !recipe->path.addend;
}

// Cuts the number out of the word that the path has given, and extends it to 64 bits.
static inline uint64_t recipe_narrow(const struct value_recipe *recipe, uint64_t word)
{
	uint64_t top = word << (64 - recipe->shift - recipe->bits);
	return recipe->is_signed ? (uint64_t)((int64_t)top >> (64 - recipe->bits))
				 : top >> (64 - recipe->bits);
}

#endif
