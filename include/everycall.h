/* Blocks, marks and snapshots for `everycall trace`, in C and C++.
 *
 * Link with `everycall config --libs`. Outside a trace these functions return at once. All of them
 * may be called from any thread and from signal handlers. A name is copied, up to 1,023 bytes, so
 * it may be built at run time.
 */
#ifndef EVERYCALL_H
#define EVERYCALL_H

#ifdef __cplusplus
extern "C" {
#endif

/* Begins a block, which appears as a function of that name. */
void everycall_begin(const char *name) __attribute__((__nothrow__));

/* Ends the innermost block that everycall_begin() began on this stack. */
void everycall_end(void) __attribute__((__nothrow__));

/* Notes a moment on the timeline. */
void everycall_mark(const char *name) __attribute__((__nothrow__));

/* Under --flight, has the recent calls of all threads saved. It does not wait for that. */
void everycall_snapshot(void) __attribute__((__nothrow__));

/* For EVERYCALL_BLOCK only. */
char everycall_scope_begin(const char *name) __attribute__((__nothrow__));
void everycall_scope_end(const char *scope) __attribute__((__nothrow__));

#ifdef __cplusplus
}
#endif

#define EVERYCALL_PASTE_(a, b) a##b
#define EVERYCALL_SCOPE_(number) EVERYCALL_PASTE_(everycall_scope_, number)

/* A block from here to the end of the enclosing scope, however that is left. */
#define EVERYCALL_BLOCK(name)                                                   \
	const char EVERYCALL_SCOPE_(__COUNTER__)                                \
		__attribute__((__cleanup__(everycall_scope_end), __unused__)) = \
			everycall_scope_begin(name)

/* Chooses a function for everycall's compiler plugins. It does nothing without one. */
#if defined(__has_attribute)
#if __has_attribute(instrument_function)
#define EVERYCALL_INSTRUMENT __attribute__((instrument_function))
#elif defined(__clang__)
#define EVERYCALL_INSTRUMENT __attribute__((annotate("instrument_function")))
#endif
#endif
#ifndef EVERYCALL_INSTRUMENT
#define EVERYCALL_INSTRUMENT
#endif

#endif
