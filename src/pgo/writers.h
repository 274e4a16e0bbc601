// The formats that compilers and BOLT read. Errors are left in the stream. A writer that returns a
// number has divided all counts by it, so that they fit Clang's 32-bit weights.
#pragma once

#include "pgo/sample_profile.h"

// For clang -fprofile-sample-use and llvm-profdata.
uint64_t llvm_text_write(FILE *out, const struct sample_profile *profile);

// For llvm-profgen --unsymbolized-profile. `base` is subtracted from every address.
uint64_t unsymbolized_write(FILE *out, const struct traffic *traffic, uint64_t base);

// For gcc -fauto-profile. GCC 16 reads only version 3, and earlier releases only version 2.
#define FIRST_GCC_OF_VERSION_3 16
void autofdo_write(FILE *out, const struct sample_profile *profile, unsigned version);

// For perf2bolt --pa.
void bolt_write(FILE *out, const struct traffic *traffic, struct code *code);
