// Finds the object that a new mapping of code belongs to, whose plan then names its functions. An
// object is a row of the session's table; 0 stands for generated code.
#pragma once

#include "engine/linux/mappings.h"

// Asks the collector for the file's plan. The lock is held.
uint32_t code_object_for_file(uint64_t address, uint64_t size, uint64_t offset, int fd);

// BOLT's -hugify and Node's --use-largepages put a copy of the program's code in its place, in
// anonymous memory. Returns the object whose names such memory keeps, or 0. The lock is held.
uint32_t code_object_replaced_by(const struct mapping *fresh, struct pages pages);

void code_object_add_vdso(uint64_t start); // Also to the table of mappings.
