// Reads the program's code, and notices when it changes. The engine's lock guards all this.
//
// A writable page is write-protected once code from it is translated, and a write drops those
// translations. Where that cannot work or happens too often, translated code checks the bytes.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define CODE_WINDOW_SIZE 512

struct thread;

struct code_window {
	uint8_t bytes[CODE_WINDOW_SIZE];
	size_t size;	  // 0 if nothing can be run at the address.
	bool checked;	  // The translation must compare these bytes before it runs.
	bool awaits_page; // It ends at a page that the program has yet to supply.
};

void watch_read_code(uint64_t address, struct code_window *window);

// Reads a pointer for the object's code, if it lies in read-only memory, as a bound PLT's targets
// do. That code is dropped if the memory ever changes.
bool watch_read_constant(uint64_t address, uint32_t object, uint64_t *value);

// A write to the address was refused. Returns whether it was our doing and can be tried again.
// `writer` is the address of the writing instruction.
bool watch_allow_write(uint64_t address, uint64_t writer);

// Waits, without the lock, for those pages of the range that the program supplies through
// userfaultfd. Returns false if reading one faults instead.
bool watch_await_pages(uint64_t start, uint64_t end);

void watch_note_write(uint64_t start, uint64_t end); // The engine is about to make it.

// Lets the kernel write to the range, until the thread takes it back, which needs no lock.
void watch_lend(struct thread *thread, uint64_t start, uint64_t end);
void watch_take_back(struct thread *thread);

// These give every page the protection that the program asked for; the second does so for good.
void watch_release_all(void);
void watch_stop_protecting(void);
bool watch_protects_any(void); // Needs no lock.

// The range is about to be unmapped, replaced or given another protection.
void watch_forget(uint64_t start, uint64_t end);
