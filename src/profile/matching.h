// Pairs the rows of two graphs, which may be of different builds.
//
// Clones of a function count as the function, and an object's functions that have no symbol count
// as one. A name that each side has once is a match wherever it lies. Namesakes are paired by as
// much of their objects' and files' paths as tells them apart.
#pragma once

#include "profile/graph.h"

#define UNNAMED_FUNCTIONS "(no symbol)"

enum side {
	OLD,
	NEW,
	SIDES
};

// Its texts are those of the new side, if that has it.
struct match {
	const char *name, *object, *file, *function;
	bool is_in[SIDES];
};

// It borrows from the graphs.
struct matching {
	ARRAY_OF(struct match) matches;
	uint32_t *match_of[SIDES]; // For each row.
	struct names texts;
};

struct matching matching_new(const struct graph *const graphs[SIDES]);
void matching_free(struct matching *matching);
