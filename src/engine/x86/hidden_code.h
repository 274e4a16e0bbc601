// Code that runs natively although memory does not show it: the kernel carries out calls to the
// vsyscall page, and the instructions that a uprobe has replaced. The engine's lock is held.
#pragma once

#include "engine/cache/code_watch.h"

#define INT3 0xcc

// Puts such code into a window that has been read from the address.
void hidden_code_reveal(uint64_t address, struct code_window *window);

// Returns whether the int3 at the address is a uprobe's. Its instruction is revealed from then on.
bool hidden_code_find_probe(uint64_t address);
