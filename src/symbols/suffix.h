// The suffixes that compilers add to a function's symbol, such as ".isra.0" and ".cold".
#pragma once

#include <stdbool.h>
#include <stddef.h>

// The length of the suffixes that run from this dot to the end of the symbol or to its version. It
// is 0 if anything else follows.
size_t suffixes_length(const char *dot);

// The length of the symbol before its first suffix. Sets *is_clone if the code is a copy or a part
// of the function, and not just the function under a new name.
size_t symbol_length_without_suffixes(const char *symbol, bool *is_clone);

// The length of the symbol without the suffixes that LLVM's sample profiles ignore.
size_t symbol_length_for_llvm(const char *symbol);

// If the symbol names code that was moved out of a function, and that only jumps lead to, the
// length of that function's symbol. Otherwise 0. The caller checks that there is such a function.
size_t symbol_length_of_owner(const char *symbol);
