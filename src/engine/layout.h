// Where things lie in the address space. Fixed addresses make counts repeat from run to run.
#pragma once

// Tables that translated code indexes with one register, which needs a 32-bit address.
#define PREDICTOR_TABLE 0x77fff000
#define CALL_RECORDS 0x781e0000 // A small program needs none of its huge pages.
#define LOOKUP_TABLE 0x79200000
#define LOOKUP_TABLE_END 0x7a000000

// The rest lies just under the kernel's place for PIE programs, where sanitizers allow mappings.

// The program's break, unless the program is linked at a fixed address.
#define BREAK_START 0x550000000000

// Files and executable memory go just below the code cache, in reach of its rip-relative operands.
#define FAR_ARENA_START 0x552000000000
#define NEAR_ARENA_START (CACHE_START - 0x60000000)
#define CACHE_START 0x554000000000

// The parts of the code cache.
#define CACHE_CONSTANTS CACHE_START
#define CACHE_STUBS (CACHE_START + 0x01000000)
#define CACHE_CODE (CACHE_START + 0x05020000) // Its first huge page also has cold code.
#define CACHE_END (CACHE_START + 0x1b000000)

// The first page of the program's file: see engine/linux/own_program.h.
#define PROGRAM_FILE_PAGE CACHE_END

// The engine itself is linked at 0x554100000000.

#define STACK_TOP 0x555400000000
#define LARGEST_STACK 0x1000000000

// A call record: what translated code knows of an arc.
#define CALL_RECORD_LANDING 16
#define CALL_RECORD_IDLE 24

// Values of the slot's `exit` that are not an index into the table of exits.
#define EXIT_RECHECK 0	    // Attention was called for while the engine was being left.
#define EXIT_SIGNAL 1	    // The signal handler moved the thread to a position.
#define EXIT_MISS 2	    // The indirect branch or return at `jump_site` has an unknown target.
#define EXIT_LANDING_LOST 3 // A return matched, but the code after the call is gone.
#define FIRST_EXIT 4

// What a guarded system call returns if the thread needed attention first. The kernel keeps this
// number for its own restarts, and never returns it.
#define SYSCALL_RESTART (-512)

// Offsets in struct cpu.
#define CPU_STACK 32
#define CPU_FLAGS 128
