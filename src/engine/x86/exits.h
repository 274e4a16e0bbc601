// The code at the ways out of a fragment, and the state that it leaves behind.
#pragma once

#include "channel/slot.h"
#include "engine/cache/cache.h"

#define EXIT_STUB_SIZE 17

void exits_emit_stub(uint32_t exit, const void *entry_to_engine);
void exits_emit_jump_to(const char *trampoline);

// Takes back what the exit's instruction has done to the registers, so that it can run again.
void exits_undo_registers(const struct exit *exit, struct cpu *cpu, const struct slot *slot);

// The arc of the call whose prologue has just entered the engine.
uint32_t exits_arc_in_hand(void);
