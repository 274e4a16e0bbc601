// Lets a process start with the code that an earlier process of its program has translated.
//
// Counters start from zero, so such a process is much like a forked child. It differs in that its
// files are yet to be mapped. Saved code is therefore *expected* at first: it cannot be reached,
// and is dropped unless the same file comes to the same address. The collector keeps the saved
// files (count/saved_code.h). The engine's lock is held, or no thread has started.
#pragma once

#include <stdbool.h>
#include <stdint.h>

// After the program is loaded, and before anything is translated.
void saved_code_restore(void);

// Whether the code came from another process, or is to be saved for one.
bool saved_code_is_shared(void);

// The mapping table has new pages in the range, or a new protection for them.
void saved_code_note_mapping(uint64_t start, uint64_t end);

// False if code is to be saved, and a later process could not check that entry of the object's in
// time. It would have to translate the entry's users again.
bool saved_code_allows_constant(uint64_t address, uint32_t object);

// The fragment that is being translated takes the value at the address as constant.
void saved_code_note_constant(uint64_t address, uint64_t value);

// Before a fork, and after it in the child.
void saved_code_count_fork(void);
void saved_code_after_fork(void);

// Saves the code if the collector wants it. All other threads have stopped.
void saved_code_offer(void);
