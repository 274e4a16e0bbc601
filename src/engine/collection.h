// Whether a thread's costs are collected, and dumps of them. The lock is held.
//
// A thread that does not collect runs the same code in a private slot, which nobody reads. It
// changes slots by itself, before its next instruction, so every region is exact.
#pragma once

#include "engine/thread.h"

void collection_start(void);
void collection_attend(struct thread *thread);
void collection_end_period(struct thread *thread);

// Opens the frame for the outermost activation of a function that has triggers.
void collection_enter_function(struct thread *thread, uint32_t arc);

// The frames have just been closed for good, by a return or a jump.
void collection_note_left(struct thread *thread, const struct frame *frames, size_t count);

// A handler starts outside any region. Its root frame is on top.
void collection_enter_handler(struct thread *thread);

void collection_end_thread(struct thread *thread);
void collection_after_fork(struct thread *thread);

// The thread has just run one of Valgrind's client requests.
void collection_client_request(struct thread *thread);
