// Chooses the instructions of a fragment.
//
// A fragment runs straight through conditional branches and calls, so it keeps the compiler's
// layout. A hot one ends at a call, and at a branch that is likely taken. Fragments may overlap,
// and are never split.
#pragma once

#include "engine/x86/builder.h"

enum list_end {
	END_UNLIKELY, // What comes next may never run, or be no code.
	END_LIKELY,
	END_TOO_HOT, // What comes next cannot run in this version.
};

struct step_list {
	struct step steps[MOST_STEPS];
	unsigned count;
	unsigned end_offset;
	enum list_end end;

	// A loop of one block that uses the borrowed registers, and how it uses them.
	unsigned vector_loop_length, vectors_used;
	enum vector_width vector_width;
};

void steps_choose(const struct builder *builder, struct step_list *list);
