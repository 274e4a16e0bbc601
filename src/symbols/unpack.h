// Unpacks compressed sections.
//
// libdw cannot read zstd, and would unpack every zlib section, slowly, whether it is needed or not.
// So sections are unpacked here, one by one, and libelf then shows them as plain ones.
#pragma once

#include "base/error.h"
#include "symbols/elf_file.h"

// Does nothing if the section is plain or missing. One that is damaged becomes missing.
struct error *unpack_section(struct elf_file *file, const char *name);

// Unpacks the sections that describe units, and hides the other compressed ones.
struct error *unpack_for_libdw(struct elf_file *file);

// The ELF file in the section .gnu_debugdata, where Fedora and its kin keep the symbols that they
// strip. Gives NO_ELF_FILE if there is no such section.
struct error *unpack_mini_debug_info(Elf *elf, struct elf_file *out);
