// The code that the probes add to a translation. The engine's lock is held.
//
// It may use xmm14, and must keep every other register and the flags, unless told that the flags
// are dead. xmm15 is the probes' own. While something is simulated, so are the registers of
// reserved.h.
#pragma once

#include "engine/x86/emit.h"

struct builder;
struct instruction;

// Control leaves `source` after `position` instructions, for `target` or, if that is 0, for a head.
// Returns the edge's counter.
uint32_t probe_emit_edge(uint32_t source, uint32_t position, uint32_t target, bool flags_dead);
// The same for the branch of a loop that has the use of xmm14, and of xmm15 if `total_parked`.
void probe_emit_vector_loop(uint32_t fragment, uint32_t position, bool total_parked);

// The jump at the position is taken, and is not a call.
void probe_emit_jump(uint32_t fragment, uint32_t position, int64_t distance, bool conditional);

// Around a string instruction with a rep prefix; the second only if a comparison can end it early.
uint32_t probe_emit_repeat_start(uint32_t fragment, uint32_t position, bool short_count);
void probe_emit_repeat_end(uint32_t counter, bool short_count, bool while_equal);

// A mask of the probes that count a rare event after the instruction, which then ends its fragment.
uint8_t probe_rare_events_of(const struct instruction *instruction);

// For call stacks, before a frame is opened. The first leaves a value in the scratch register for
// the second, which has the call record in xmm14. That spills rcx until probe_emit_frame_opened().
void probe_emit_caller_noted(bool is_tail_call);
void probe_emit_frame_sought(uint32_t context);

// A return has been counted, and may close frames next.
void probe_emit_returning(void);

// The second leaves the frame's `arc` in rcx, and if calls may be inlined, its counter in xmm14.
void probe_emit_frame_opened(struct operand frame, uint32_t context);
void probe_emit_frame_closed(struct operand frame);
void probe_emit_return(void); // The `ret` after that. Keeps xmm14.

// For the timeline, with the function's frame on top and in r11. The first may change r11; the
// second may change rcx, which is spilled.
void probe_emit_entry(uint32_t context);
void probe_emit_exit(uint32_t context);

// For --heap: the fragment starts at the entry of an allocator, if the rule says that it is one.
void probe_emit_allocator(uint16_t rule);

// For simulation. The builder has its steps and their effects. A derived edge leads here from the
// source, if that is not 0.
void probe_begin_fragment(const struct builder *builder, uint32_t source, uint32_t position);
void probe_emit_before_step(struct builder *builder);
void probe_emit_after_step(struct builder *builder); // Where control goes on in the fragment.

// The conditional branch at the position has gone this way.
void probe_emit_outcome(uint32_t fragment, uint32_t position, bool taken);
// The indirect branch at the address is about to go to rcx.
void probe_emit_indirect(struct builder *builder, uint64_t address);
// The indirect branch in hand has spilled rcx, and has loaded its target into the scratch register.
void probe_emit_target(const struct builder *builder);
