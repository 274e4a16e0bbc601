// Aims an exit at its target, so that the branch needs the engine no more.
//
// The thread stands at the exit's position, and runs the branch again afterwards. The engine's lock
// is held.
#pragma once

#include "engine/thread.h"
#include "engine/x86/translate.h"

// Returns false if the jump cannot be made in the inlined call that it is in.
bool link_direct_jump(struct thread *thread, uint32_t exit);
void link_direct_call(struct thread *thread, uint32_t exit);
void link_indirect_call(struct thread *thread, uint32_t exit, uint64_t target);

// Returns false if the jump must go through the engine every time.
bool link_indirect_jump(struct thread *thread, uint32_t exit, uint64_t target);

void link_retpoline(struct thread *thread, uint32_t exit, uint64_t target);

// These two lead to a private fragment for the call at the exit's position.
void link_private(uint32_t exit, enum call_form form);
void link_dispatch(uint32_t exit, uint64_t target);

// Gives a landing to an arc that belongs to no fragment. The thread has just returned by it.
void link_landing(uint32_t arc);

// The exit's jump has just closed the frames, by a shortcut to the head. The thread is running.
void link_unwinding(uint32_t exit, const struct frame *frames, size_t count, uint32_t head);

// Makes a selector take the arc whenever it computes the key that it has now.
void link_selection(struct thread *thread, uint32_t exit, uint32_t arc);

// The exit's branch follows a load of the stack pointer. It has turned out to be a jump that stays
// in its frame, or a return that switches coroutines, and may be translated again for that.
void link_local_jump(uint32_t exit);
void link_switching_return(uint32_t exit);

// The thread has entered the function already.
void link_other_level(uint32_t exit);
