// The System V ABI returns a class in memory if it is over 16 bytes, or is not trivial to copy or
// destroy. Clang records the second; for GCC it has to be read off the members.
#include "symbols/result_pointer.h"

#include <dwarf.h>
#include <string.h>

#define LARGEST_IN_REGISTERS 16
#define DEEPEST_MEMBER 32

struct search {
	Dwarf_Addr address;
	bool in_memory;
};

static bool type_of(Dwarf_Die *die, Dwarf_Die *type)
{
	Dwarf_Attribute attribute;
	return dwarf_formref_die(dwarf_attr_integrate(die, DW_AT_type, &attribute), type) &&
	       dwarf_peel_type(type, type) == 0;
}

static Dwarf_Word number_of(Dwarf_Die *die, unsigned name)
{
	Dwarf_Attribute attribute;
	Dwarf_Word number = 0;
	dwarf_formudata(dwarf_attr(die, name, &attribute), &number);
	return number;
}

static bool takes_own_class(Dwarf_Die *method, Dwarf_Die *class)
{
	Dwarf_Die parameter, type, referred;
	if (dwarf_child(method, &parameter) != 0 || dwarf_siblingof(&parameter, &parameter) != 0 ||
	    !type_of(&parameter, &type))
		return false;
	int tag = dwarf_tag(&type);
	return (tag == DW_TAG_reference_type || tag == DW_TAG_rvalue_reference_type) &&
	       type_of(&type, &referred) && dwarf_dieoffset(&referred) == dwarf_dieoffset(class);
}

// A destructor, or a copy or move constructor, that the author wrote.
static bool is_special_method(Dwarf_Die *method, Dwarf_Die *class)
{
	const char *name = dwarf_diename(method) ?: "", *class_name = dwarf_diename(class) ?: "";
	if (dwarf_hasattr(method, DW_AT_artificial) || dwarf_hasattr(method, DW_AT_deleted) ||
	    number_of(method, DW_AT_defaulted) == DW_DEFAULTED_in_class)
		return false;
	bool constructs = strlen(name) == strcspn(class_name, "<") &&
			  strncmp(name, class_name, strlen(name)) == 0;
	return name[0] == '~' || (constructs && takes_own_class(method, class));
}

static bool is_class(Dwarf_Die *type)
{
	int tag = dwarf_tag(type);
	return tag == DW_TAG_structure_type || tag == DW_TAG_class_type || tag == DW_TAG_union_type;
}

static bool is_nontrivial(Dwarf_Die *class, int depth)
{
	Dwarf_Word convention = number_of(class, DW_AT_calling_convention);
	if (convention)
		return convention == DW_CC_pass_by_reference;
	// A class is only declared if its virtual table is in another unit.
	if (dwarf_hasattr(class, DW_AT_containing_type) || dwarf_hasattr(class, DW_AT_declaration))
		return true;
	Dwarf_Die child, type;
	for (int status = dwarf_child(class, &child); status == 0 && depth < DEEPEST_MEMBER;
	     status = dwarf_siblingof(&child, &child)) {
		int tag = dwarf_tag(&child);
		bool is_part = tag == DW_TAG_inheritance ||
			       (tag == DW_TAG_member && !dwarf_hasattr(&child, DW_AT_declaration));
		if (is_part ? type_of(&child, &type) && is_class(&type) &&
				      is_nontrivial(&type, depth + 1)
			    : tag == DW_TAG_subprogram && is_special_method(&child, class))
			return true;
	}
	return false;
}

static int examine(Dwarf_Die *function, void *argument)
{
	struct search *search = argument;
	Dwarf_Die type;
	if (dwarf_haspc(function, search->address) != 1)
		return DWARF_CB_OK;
	search->in_memory =
		type_of(function, &type) && is_class(&type) &&
		(dwarf_bytesize(&type) > LARGEST_IN_REGISTERS || is_nontrivial(&type, 0));
	return DWARF_CB_ABORT;
}

bool result_pointer_comes_first(Dwarf_Die *unit, Dwarf_Addr address)
{
	struct search search = { address, false };
	dwarf_getfuncs(unit, examine, &search, 0);
	return search.in_memory;
}
