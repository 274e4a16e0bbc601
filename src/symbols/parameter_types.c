#include "symbols/parameter_types.h"

#include "base/text.h"
#include "symbols/debug_info.h"

#include <stdlib.h>
#include <string.h>

static bool follow(Dwarf_Die *entry, unsigned name, Dwarf_Die *out)
{
	Dwarf_Attribute attribute;
	return dwarf_formref_die(dwarf_attr_integrate(entry, name, &attribute), out);
}

bool type_of(Dwarf_Die *entry, Dwarf_Die *type)
{
	*type = *entry;
	for (int depth = 0; depth < DEEPEST_MEMBER; depth++) {
		// The signature leads into a type unit.
		if (!follow(type, depth ? DW_AT_signature : DW_AT_type, type))
			return depth > 0;
		if (dwarf_peel_type(type, type) != 0)
			return false;
	}
	return false;
}

const char *type_name(Dwarf_Die *type)
{
	return dwarf_diename(type) ?: "";
}

const char *type_scope_name(Dwarf_Die *type)
{
	Dwarf_Die declared = *type, *scopes = NULL;
	follow(type, DW_AT_specification, &declared);
	const char *name = dwarf_getscopes_die(&declared, &scopes) > 2 ? type_name(&scopes[1]) : "";
	free(scopes);
	return name;
}

bool type_is_class(Dwarf_Die *type)
{
	int tag = dwarf_tag(type);
	return tag == DW_TAG_structure_type || tag == DW_TAG_class_type || tag == DW_TAG_union_type;
}

struct definition_search {
	const char *name, *scope_name;
	Dwarf_Die found;
};

static bool find_definition(struct definition_search *search, Dwarf_Die *parent, int depth)
{
	FOR_EACH_CHILD(child, parent) {
		bool is_class = type_is_class(child);
		if (is_class && !dwarf_hasattr(child, DW_AT_declaration) &&
		    strcmp(type_name(child), search->name) == 0 &&
		    strcmp(type_scope_name(child), search->scope_name) == 0) {
			search->found = *child;
			return true;
		}
		if (*search->scope_name && depth < DEEPEST_MEMBER &&
		    (is_class || dwarf_tag(child) == DW_TAG_namespace) &&
		    find_definition(search, child, depth + 1))
			return true;
	}
	return false;
}

bool type_complete(Dwarf_Die *type)
{
	if (!dwarf_hasattr(type, DW_AT_declaration))
		return true;
	struct definition_search search = { type_name(type), type_scope_name(type) };
	Dwarf *dwarf = dwarf_cu_getdwarf(type->cu);
	Dwarf_Die unit;
	for (Dwarf_CU *cursor = NULL;
	     dwarf_get_units(dwarf, cursor, &cursor, NULL, NULL, &unit, NULL) == 0;) {
		if (unit.addr && find_definition(&search, &unit, 0)) {
			*type = search.found;
			return true;
		}
	}
	return false;
}

uint64_t type_size(Dwarf_Die *type)
{
	Dwarf_Word size;
	Dwarf_Die target;
	if (dwarf_tag(type) == DW_TAG_ptr_to_member_type)
		return type_of(type, &target) && dwarf_tag(&target) == DW_TAG_subroutine_type ? 16
											      : 8;
	if (type_is_address(type))
		return sizeof(uint64_t);
	return dwarf_aggregate_size(type, &size) == 0 ? size : 0;
}

bool type_is_reference(Dwarf_Die *type)
{
	int tag = dwarf_tag(type);
	return tag == DW_TAG_reference_type || tag == DW_TAG_rvalue_reference_type ||
	       (tag == DW_TAG_pointer_type && *type_name(type) == '&');
}

// The unspecified type is that of nullptr.
bool type_is_address(Dwarf_Die *type)
{
	int tag = dwarf_tag(type);
	return tag == DW_TAG_pointer_type || tag == DW_TAG_unspecified_type ||
	       type_is_reference(type);
}

bool type_is_char(Dwarf_Die *type)
{
	return dwarf_bytesize(type) == 1 && text_matches_any("char,char8_t", type_name(type));
}

bool type_is_real(Dwarf_Die *type)
{
	return debug_info_number(type, DW_AT_encoding) == DW_ATE_float;
}

bool type_is_signed(Dwarf_Die *type)
{
	Dwarf_Die base = *type;
	if (dwarf_tag(type) == DW_TAG_enumeration_type && !type_of(type, &base))
		return true;
	uint64_t encoding = debug_info_number(&base, DW_AT_encoding);
	return encoding == DW_ATE_signed || encoding == DW_ATE_signed_char;
}

bool type_is_std_string(Dwarf_Die *type)
{
	return text_matches("basic_string<char, *std::*allocator<char>*>", type_name(type)) &&
	       !strstr(type_name(type), "polymorphic");
}

static bool takes_own_class(Dwarf_Die *method, Dwarf_Die *class)
{
	Dwarf_Die parameter, type, referred;
	return dwarf_child(method, &parameter) == 0 &&
	       dwarf_siblingof(&parameter, &parameter) == 0 && type_of(&parameter, &type) &&
	       type_is_reference(&type) && type_of(&type, &referred) &&
	       strcmp(type_name(&referred), type_name(class)) == 0;
}

// A copy or move constructor.
static bool is_copier(Dwarf_Die *method, Dwarf_Die *class)
{
	size_t length = strcspn(type_name(class), "<");
	return strlen(type_name(method)) == length &&
	       strncmp(type_name(method), type_name(class), length) == 0 &&
	       takes_own_class(method, class);
}

// Whether the author wrote a destructor or a copier, or deleted every copier.
static bool has_special_methods(Dwarf_Die *class)
{
	unsigned deleted = 0, defaulted = 0;
	FOR_EACH_CHILD(method, class) {
		bool copies = dwarf_tag(method) == DW_TAG_subprogram && is_copier(method, class);
		if ((!copies && *type_name(method) != '~') ||
		    dwarf_hasattr(method, DW_AT_artificial))
			continue;
		if (dwarf_hasattr(method, DW_AT_deleted))
			deleted += copies;
		else if (debug_info_number(method, DW_AT_defaulted) == DW_DEFAULTED_in_class)
			defaulted += copies;
		else
			return true;
	}
	return deleted && !defaulted;
}

// Clang records the answer. For GCC it has to be read off the members.
static bool is_nontrivial(Dwarf_Die *class, struct member_walk *walk, int depth)
{
	uint64_t convention = debug_info_number(class, DW_AT_calling_convention);
	if (convention)
		return convention == DW_CC_pass_by_reference;
	// GCC only declares a class whose virtual table is in another unit.
	if (dwarf_hasattr(class, DW_AT_containing_type) ||
	    dwarf_hasattr(class, DW_AT_declaration) || has_special_methods(class))
		return true;
	FOR_EACH_CHILD(child, class) {
		struct member member;
		if (!member_of(child, &member) || !member_walk_enters(walk, depth))
			continue;
		Dwarf_Die element = member.type;
		if (dwarf_tag(&element) == DW_TAG_array_type)
			type_of(&member.type, &element);
		if (type_is_class(&element) && is_nontrivial(&element, walk, depth + 1))
			return true;
	}
	return false;
}

bool type_is_nontrivial(Dwarf_Die *class, struct member_walk *walk)
{
	return is_nontrivial(class, walk, 0);
}

// Before version 4 of DWARF, an offset was written as an addition.
static bool offset_of(Dwarf_Die *child, uint64_t *offset)
{
	Dwarf_Attribute attribute;
	Dwarf_Op *operations;
	size_t count;
	*offset = 0;
	if (!dwarf_attr(child, DW_AT_data_member_location, &attribute))
		return true;
	if (dwarf_getlocation(&attribute, &operations, &count) != 0 || count != 1)
		return false;
	*offset = operations->number;
	return operations->atom == DW_OP_plus_uconst;
}

bool member_of(Dwarf_Die *child, struct member *out)
{
	int tag = dwarf_tag(child);
	*out = (struct member){ .bits = debug_info_number(child, DW_AT_bit_size) };
	if ((tag != DW_TAG_member && tag != DW_TAG_inheritance) ||
	    dwarf_hasattr(child, DW_AT_declaration) || !type_of(child, &out->type) ||
	    !offset_of(child, &out->offset))
		return false;
	uint64_t first_bit = debug_info_number(child, DW_AT_data_bit_offset);
	// The older attribute counts from the top of the field's storage.
	if (dwarf_hasattr(child, DW_AT_bit_offset))
		first_bit =
			8 * (debug_info_number(child, DW_AT_byte_size) ?: type_size(&out->type)) -
			debug_info_number(child, DW_AT_bit_offset) - out->bits;
	out->offset += first_bit / 8;
	out->shift = first_bit % 8;
	return true;
}

static bool find_member(Dwarf_Die *class, const char *name, struct member_walk *walk, int depth,
			struct member *out)
{
	FOR_EACH_CHILD(child, class)
		if (strcmp(type_name(child), name) == 0 && member_of(child, out))
			return true;
	FOR_EACH_CHILD(child, class) {
		struct member outer;
		if (!*type_name(child) && member_of(child, &outer) &&
		    member_walk_enters(walk, depth) && type_complete(&outer.type) &&
		    find_member(&outer.type, name, walk, depth + 1, out)) {
			out->offset += outer.offset;
			return true;
		}
	}
	return false;
}

bool member_named(Dwarf_Die *class, const char *name, struct member *out)
{
	return find_member(class, name, &(struct member_walk){ 0 }, 0, out);
}
