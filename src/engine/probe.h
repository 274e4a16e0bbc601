// What the engine tells the probes when it moves a thread itself. The engine runs the program, and
// src/probes measures it. x86/probe_code.h has what the probes add to translated code.
//
// The engine's lock is held, unless a comment says otherwise.
#pragma once

#include "channel/slot.h"
#include "channel/tables.h"

struct cpu;
struct thread;

void probe_start_call_stacks(void); // Before the first frame.

// The edge needs no code: it is the only one that enters `target` uncounted.
void probe_derive_edge(uint32_t source, uint32_t position, uint32_t target);
// Takes back what translated code did for an edge that has no target. Needs no lock.
void probe_undo_edge(struct slot *slot, uint32_t source, uint32_t position, uint32_t counter);

// Notes which way the conditional branches went in the fragment and in those derived from it, by
// one thread's counters. The second says how often the studied branches went on at an address.
void probe_study_branches(const struct slot *slot, uint32_t fragment);
uint32_t probe_times_followed(uint64_t branch, uint64_t successor);

// The engine takes a thread out of a fragment; the first if its string instruction is partly done.
void probe_repeat_interrupted(struct slot *slot, const struct cpu *cpu);
void probe_thread_left(struct slot *slot, uint32_t fragment, uint32_t position);
// After the second, if that was at the end of the fragment, once all open calls have frames.
void probe_fragment_ended(struct slot *slot, uint32_t fragment);

void probe_frame_opened(struct slot *slot, struct frame *frame); // By the engine.
// The engine closes frames with no return to their landings, or undoes that. These move the slot's
// top to under the given frame, and to it.
void probe_frames_closed(struct slot *slot, const struct frame *lowest);
void probe_frames_reopened(struct slot *slot, const struct frame *highest);
// Closes single calls from the top while their counter has `repeats`, and adds them to those.
void probe_repeats_closed(struct slot *slot, uint32_t *repeats);
// Closes all frames above the root, and opens the lid, if any, and the others. It also sets their
// idle flags. None is a root, and only instructions are counted.
void probe_frames_exchanged(struct slot *slot, const struct frame *lid, const struct frame *frames,
			    size_t count);

// The first needs no lock. The position is that of the system call, which the thread has left.
void probe_syscall_begins(struct thread *thread);
void probe_syscall_ends(struct thread *thread, uint32_t fragment, uint32_t position);

// The collector has taken the counts, and the cache is being emptied.
void probe_clear_slot(struct slot *slot);
void probe_forget_code(void);
