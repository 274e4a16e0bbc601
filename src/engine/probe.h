// What the engine weaves into translated code, and tells when it moves a thread itself. The engine
// runs the program; src/probes/ implements these and does the measuring.
//
// Emitted code may use xmm14 and must keep every other register and the flags, unless told that
// the flags are dead. xmm15 is the probes' own. The engine's lock is held throughout.
#pragma once

#include "channel/slot.h"
#include "channel/tables.h"
#include "engine/x86/emit.h"

#include <stdbool.h>

// Control leaves `source` after `position` instructions, for `target` or, if that is 0, for a root.
// Returns the edge's counter.
uint32_t probe_emit_edge(uint32_t source, uint32_t position, uint32_t target, bool flags_dead);
// The same for the branch of a loop that has the use of xmm14, and of xmm15 if `total_parked`.
void probe_emit_vector_loop(uint32_t fragment, uint32_t position, bool total_parked);
// Takes back what the code did for an edge that has no target. Needs no lock.
void probe_undo_edge(struct slot *slot, uint32_t source, uint32_t position, uint32_t counter);
// The edge needs no code: it is the only one that enters `target` uncounted.
void probe_derive_edge(uint32_t source, uint32_t position, uint32_t target);

// The jump at the position is taken, and is not a call.
void probe_emit_jump(uint32_t fragment, uint32_t position, int64_t distance, bool conditional);

void probe_event(struct slot *slot, uint32_t fragment, uint32_t position, enum event event,
		 int64_t amount);

// Around a string instruction with a rep prefix; the second only if a comparison can end it early.
uint32_t probe_emit_repeat_start(uint32_t fragment, uint32_t position, bool short_count);
void probe_emit_repeat_end(uint32_t counter, bool short_count, bool while_equal);
void probe_undo_repeats(struct slot *slot, uint32_t fragment, uint32_t position, uint64_t left);

// The second also leaves the frame's `arc` in rcx.
void probe_emit_frame_opened(struct operand frame);
void probe_emit_frame_closed(struct operand frame);
void probe_emit_return(void); // The `ret` after that. Keeps xmm14.

// The engine takes a thread out of a fragment.
void probe_thread_left(struct slot *slot, uint32_t fragment, uint32_t position);

// The engine opens a frame, closes one with no return to its landing, or undoes that closing.
void probe_frame_opened(struct slot *slot, struct frame *frame);
void probe_frame_closed(struct slot *slot, const struct frame *frame);
void probe_frame_reopened(struct slot *slot, struct frame *frame);

// The collector has taken the counts, and the cache is being emptied.
void probe_clear_slot(struct slot *slot);
void probe_forget_code(void);

// ---- Simulation. Its code may use the reserved registers (reserved.h).

struct builder;

void probe_start_simulation(void); // Again whenever instrumentation starts.
void probe_reset_simulators(struct slot *slot);
void probe_copy_simulators(struct slot *to, const struct slot *from);
void probe_thread_resumes(struct slot *slot); // At any position of a fragment. Needs no lock.

// The builder has its steps and their effects. A derived edge leads here from the source, if that
// is not 0.
void probe_begin_fragment(const struct builder *builder, uint32_t source, uint32_t position);
void probe_emit_before_step(struct builder *builder);
void probe_emit_after_step(struct builder *builder); // Where control goes on in the fragment.

// The conditional branch at the position has gone this way.
void probe_emit_outcome(uint32_t fragment, uint32_t position, bool taken);
// The indirect branch at the address is about to go to rcx.
void probe_emit_indirect(struct builder *builder, uint64_t address);

struct string_registers {
	uint64_t rcx, rsi, rdi;
};

// The slow paths of translated code, which need no lock. They return where it goes on.
const uint8_t *probe_simulate(struct slot *slot, uint64_t bits, uint64_t address);
const uint8_t *probe_simulate_pattern(struct slot *slot, const struct string_registers *registers,
				      uint64_t flags);

// ---- The timeline. None of these does anything unless calls are traced.

struct thread;

void probe_start_timeline(char *const *arguments);
void probe_object_mapped(uint32_t object, uint64_t start, uint64_t size, uint64_t offset,
			 uint64_t inode, const char *path);

// The thread itself calls these. A forked child passes on what the first gave to its parent.
uint32_t probe_before_fork(const struct thread *thread);
void probe_thread_started(struct thread *thread, uint32_t fork);
void probe_engine_busy(const struct thread *thread, bool is_busy); // Needs no lock.

// The function's frame is on top. At the exit the program's rcx is spilled, and rcx may be used.
void probe_emit_entry(uint32_t context);
void probe_emit_exit(uint32_t context);

// The engine has opened the top frame for a new call, or has closed frames whose calls have ended.
void probe_function_entered(const struct thread *thread);
void probe_frames_left(const struct thread *thread, const struct frame *frames, size_t count);
void probe_stack_moved(void);

// The slow path of translated code, which needs no lock.
void probe_record(struct thread *thread, uint32_t tag, uint64_t position, uint64_t first_argument);
void probe_drop_muted(void);
