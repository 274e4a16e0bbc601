// Questions about the types in debug information. A type here is *plain*: it has no typedef or
// qualifier around it.
#pragma once

#include <dwarf.h>
#include <elfutils/libdw.h>
#include <stdbool.h>

// Far beyond real programs; it only keeps a damaged file from exhausting the stack.
#define DEEPEST_MEMBER 32
#define MOST_MEMBER_VISITS (1 << 18)

// Bounds the searches through a type's members and theirs. A damaged type can contain itself, and
// nested unions can have exponentially many members.
struct member_walk {
	unsigned visits;
	bool is_cut; // So the answers are not to be trusted.
};

static inline bool member_walk_enters(struct member_walk *walk, int depth)
{
	walk->is_cut |= depth == DEEPEST_MEMBER || ++walk->visits > MOST_MEMBER_VISITS;
	return !walk->is_cut;
}

// NOLINTBEGIN(bugprone-macro-parentheses): `child` is a name that is declared here.
#define FOR_EACH_CHILD(child, parent)                                              \
	for (Dwarf_Die child##_entry,                                              \
	     *child = dwarf_child(parent, &child##_entry) ? NULL : &child##_entry; \
	     child; child = dwarf_siblingof(child, child) ? NULL : child)
// NOLINTEND(bugprone-macro-parentheses)

// The plain type of a parameter or a member, of what a function returns or a pointer points to, and
// so on. Returns false for void.
bool type_of(Dwarf_Die *entry, Dwarf_Die *type);

// Replaces a class that is only declared with its definition. Returns false if no unit has one.
bool type_complete(Dwarf_Die *type);

uint64_t type_size(Dwarf_Die *type);	      // 0 if it is not known.
const char *type_name(Dwarf_Die *type);	      // Empty if it has none.
const char *type_scope_name(Dwarf_Die *type); // Of the namespace or class around it; or empty.

bool type_is_class(Dwarf_Die *type);	 // Or a structure or a union.
bool type_is_address(Dwarf_Die *type);	 // A pointer or a reference.
bool type_is_reference(Dwarf_Die *type); // Of C++ or of Rust.
bool type_is_char(Dwarf_Die *type);
bool type_is_real(Dwarf_Die *type);
bool type_is_signed(Dwarf_Die *type);
bool type_is_std_string(Dwarf_Die *type);

// Whether C++ passes the class by its address, since it is not trivial to copy or to destroy.
bool type_is_nontrivial(Dwarf_Die *class, struct member_walk *walk);

// A member or a base class that takes room in each object.
struct member {
	Dwarf_Die type;
	uint64_t offset;
	unsigned shift, bits; // Of a bit field, in the bytes from that offset; otherwise 0.
};

// Returns false if the child of a class is no such thing, or has no fixed offset.
bool member_of(Dwarf_Die *child, struct member *out);

// Looks in base classes and in nameless members too.
bool member_named(Dwarf_Die *class, const char *name, struct member *out);
