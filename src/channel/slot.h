// A slot: one thread's counters and shadow stack, in shared memory. The gs register points to it.
//
// A slot outlives its thread. The next thread to take it adds to the same counters.
#pragma once

// Offsets, for assembly.
#define SLOT_TOTAL 0x00
#define SLOT_SPILL 0x10
#define SLOT_TOP 0x20
#define SLOT_TARGET 0x28
#define SLOT_JUMP_SITE 0x30
#define SLOT_EXIT 0x34
#define SLOT_ATTENTION 0x38
#define SLOT_BORROWED 0x40
#define SLOT_THREAD 0xc0
#define SLOT_RESUME 0xc8
#define SLOT_GUEST_GS 0xd0
#define SLOT_SAVED 0xd8
#define SLOT_ADDRESS 0xf0
#define SLOT_RING 0xf8
#define SLOT_AWAITED_RETURN 0x138
#define SLOT_RESERVED 0x140
#define SLOT_CLOCK 0x158
#define SLOT_GUEST_FS 0x160
#define SLOT_PARKED_FLAGS 0x168
#define SLOT_EVENTS 0x180
#define SLOT_IDLE 0x1000
#define SLOT_COUNTERS 0x00400000
#define SLOT_ARCS 0x01400000
#define SLOT_FRAMES 0x02400000

// The simulators' tables lie below the slot's address, and exist only if something is simulated.
// A simulation needs twenty times as many counters, so it keeps them there too.
#define SLOT_SIMULATION_COUNTERS (-0x0cc00000)
#define SLOT_ARC_EVENTS (-0x08c00000)
#define SLOT_ROOT_EVENTS (-0x00c00000)
#define SLOT_SIMULATORS (-0x00800000)

#define ARC_EVENTS_SCALE 12

#define FRAME_KEY 0
#define FRAME_ARC 8
#define FRAME_CALL_STACK 12
#define FRAME_STACK 16
#define FRAME_START 24
#define FRAME_SIZE 32

// No address has these bits in a frame's key, so a return never matches such a frame.
#define FRAME_NO_RETURN_BIT 47 // The low 32 bits say how many calls the frame stands for.
#define FRAME_UNUSUAL_BIT 46   // With the former: a root or an abandoned call, not a tail call.

// Marks of --heap in a key, where a nested frame has the lowest bits of its stack pointer. The
// return from a marked frame takes the slow routine.
#define FRAME_ALLOCATES (1ul << 48) // An allocator has been called, and its result is awaited.
#define FRAME_HAS_PATH (1ul << 49)  // See probes/heap/paths.h.

#ifndef __ASSEMBLER__
#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define MAX_SCOPES (SLOT_COUNTERS - SLOT_IDLE)
#define MAX_COUNTERS ((SLOT_ARCS - SLOT_COUNTERS) / sizeof(struct counter))
#define MAX_SIMULATION_COUNTERS \
	((SLOT_ARC_EVENTS - SLOT_SIMULATION_COUNTERS) / sizeof(struct counter))
#define MAX_ARCS ((SLOT_FRAMES - SLOT_ARCS) / (2 * sizeof(struct counter)))

// One vector addition updates both fields.
struct counter {
	int64_t sum;
	int64_t count;
};

// An open call.
struct frame {
	// The return address. In a nested activation, where an older frame may have the same one,
	// the low 16 bits of the stack pointer stand above it.
	uint64_t key;
	// The offset of the arc's counter from SLOT_ARCS. An arc has two: for calls into the
	// outermost activation, and into a nested one.
	uint32_t arc;
	union {
		// The engine has seen this frame and those under it, and found no inlined call
		// among them. Translated code leaves this zero.
		uint32_t is_checked;
		uint32_t call_stack_offset; // With --stacks, which inlines none: see call_stacks.h.
	};
	uint64_t stack; // Where the return address lies.
	uint64_t start; // The running total at the call.
};

enum slot_state {
	SLOT_FREE,
	SLOT_RESTING, // In the engine or in a system call; total, fragment and position are valid.
	SLOT_RUNNING,
	SLOT_KICKED, // Running, and asked to stop.
};

struct slot {
	struct counter total; // While the thread rests, or its register is lent to the program.
	uint64_t spill[2];
	uint64_t top;	    // The address of the newest frame.
	uint64_t target;    // Of the indirect branch under way.
	uint32_t jump_site; // Of the same.
	uint32_t exit;	    // Why translated code entered the engine.
	_Atomic uint32_t attention;
	_Atomic uint32_t state;
	uint8_t borrowed[2][64]; // The program's values of the two borrowed vector registers.
	uint64_t thread;
	uint64_t resume;
	uint64_t guest_gs;
	uint64_t saved[3];

	uint64_t address;  // Of this slot in the program's process.
	uint64_t ring;	   // While calls are traced: where generated code puts their events.
	uint64_t hidden;   // Instructions that ran, but are not part of the running total.
	int64_t cleared;   // Those that ran before the counts were last cleared.
	uint32_t fragment; // Where the thread stands; 0 between fragments.
	uint32_t position;
	uint64_t blocks_left;		   // Until the next periodic dump.
	uint64_t points_left, pauses_left; // Until the serial scheduler is next polled.
	uint32_t thread_number;		   // From 1, in order of creation; 0 once it has ended.
	uint32_t discarded;	 // The thread is a vfork child, which is not part of the profile.
	uint64_t awaited_return; // The stack pointer of an allocator's open call; or 0.

	// The rest is used only while something is simulated.
	_Alignas(64) uint64_t reserved[3]; // The program's values of the reserved registers.
	uint64_t clock; // The simulated caches' time, while it is not in its register.
	uint64_t guest_fs;
	uint32_t parked_flags; // The program's flags, while a probe has changed them.
	uint32_t open_roots;
	_Alignas(64) int64_t events[2 * ARC_EVENTS_SCALE]; // The running totals, by enum event.
	int64_t hidden_events[2 * ARC_EVENTS_SCALE];
};

_Static_assert(offsetof(struct slot, top) == SLOT_TOP, "assembly offset");
_Static_assert(offsetof(struct slot, exit) == SLOT_EXIT, "assembly offset");
_Static_assert(offsetof(struct slot, attention) == SLOT_ATTENTION, "assembly offset");
_Static_assert(offsetof(struct slot, borrowed) == SLOT_BORROWED, "assembly offset");
_Static_assert(offsetof(struct slot, saved) == SLOT_SAVED, "assembly offset");
_Static_assert(offsetof(struct slot, address) == SLOT_ADDRESS, "assembly offset");
_Static_assert(offsetof(struct slot, ring) == SLOT_RING, "assembly offset");
_Static_assert(offsetof(struct slot, awaited_return) == SLOT_AWAITED_RETURN, "assembly offset");
_Static_assert(offsetof(struct slot, reserved) == SLOT_RESERVED, "assembly offset");
_Static_assert(offsetof(struct slot, parked_flags) == SLOT_PARKED_FLAGS, "assembly offset");
_Static_assert(offsetof(struct slot, events) == SLOT_EVENTS, "assembly offset");
_Static_assert(sizeof(struct frame) == FRAME_SIZE, "assembly offset");

static inline void *slot_part(const struct slot *slot, int64_t offset)
{
	return (char *)slot + offset;
}

static inline bool slot_is_running(const struct slot *slot)
{
	return slot->state == SLOT_RUNNING || slot->state == SLOT_KICKED;
}

static inline struct counter *slot_counters(const struct slot *slot)
{
	return (struct counter *)((char *)slot + SLOT_COUNTERS);
}

static inline struct counter *slot_simulation_counters(const struct slot *slot)
{
	return (struct counter *)((char *)slot + SLOT_SIMULATION_COUNTERS);
}

static inline struct counter *slot_arc_counters(const struct slot *slot)
{
	return (struct counter *)((char *)slot + SLOT_ARCS);
}

static inline struct frame *slot_frames(const struct slot *slot)
{
	return (struct frame *)((char *)slot + SLOT_FRAMES);
}

// Valid in any process that maps the slot.
static inline size_t slot_depth(const struct slot *slot)
{
	return (slot->top + FRAME_SIZE - slot->address - SLOT_FRAMES) / FRAME_SIZE;
}

static inline uint32_t frame_counter(const struct frame *frame)
{
	return frame->arc / sizeof(struct counter);
}

static inline uint32_t frame_arc(const struct frame *frame)
{
	return frame_counter(frame) / 2;
}

static inline int64_t frame_calls(const struct frame *frame)
{
	return frame->key >> FRAME_NO_RETURN_BIT & 1 ? (uint32_t)frame->key : 1;
}
#endif
