// Finds the calls whose recursion level is known when they are linked, which need no test of it.
//
// A function is *shallow* while every chain of calls that it has made is short. No such chain leads
// back to it, so none of its callers can find it busy. A function that calls itself always does.
#pragma once

#include <stdbool.h>
#include <stdint.h>

void call_graph_start(void);
void call_graph_forget(void); // With the arcs.

// Before any thread takes the arc, which has its callee. Untested calls into functions that are no
// longer shallow get their test.
void call_graph_add(uint32_t arc);

// Whether the exit, a direct call, always enters the context, and may be linked past its test. It
// is remembered if so.
bool call_graph_spares_test(uint32_t exit, uint32_t context);

// The same for an inlined call into an outermost activation. It is retired when this ends.
bool call_graph_spares_inlined_test(uint32_t arc);
