#include "symbols/parameter_access.h"

#include "base/argument.h"
#include "base/text.h"
#include "symbols/debug_info.h"

#include <ctype.h>
#include <string.h>

#define POINTER_SIZE sizeof(uint64_t)

// Before its text, the string of GCC's old ABI has a length, a capacity and a count of users.
#define OLD_STRING_HEADER (3 * POINTER_SIZE)

// What the steps so far have led to.
struct object {
	struct storage storage;
	struct member member; // Its type, and where it is in that storage.
	bool is_too_deep;
};

static const struct storage_part *part_at(const struct object *object, uint64_t offset,
					  uint64_t size)
{
	for (unsigned i = 0; i < object->storage.count; i++) {
		const struct storage_part *part = &object->storage.parts[i];
		if (offset >= part->offset && offset + size <= (uint64_t)part->offset + part->size)
			return part;
	}
	return NULL;
}

static bool address_of(const struct object *object, struct value_path *out)
{
	const struct storage_part *part = part_at(object, object->member.offset, 1);
	if (!part)
		return false;
	*out = part->path;
	out->addend += object->member.offset - part->offset;
	return part->is_in_memory;
}

// A path to the bytes that lie so far into the object. Sets how many bits up in its word they are.
static bool path_to_bytes(struct object *object, uint64_t offset, unsigned size,
			  struct value_path *out, uint8_t *shift)
{
	offset += object->member.offset;
	const struct storage_part *part = part_at(object, offset, size);
	if (!part)
		return false;
	*out = part->path;
	*shift = part->is_in_memory ? 0 : 8 * (offset - part->offset);
	if (!part->is_in_memory)
		return true;
	out->addend += offset - part->offset;
	object->is_too_deep |= !path_load(out, size);
	return !object->is_too_deep;
}

static bool path_to_word(struct object *object, uint64_t offset, struct value_path *out)
{
	uint8_t shift;
	return path_to_bytes(object, offset, POINTER_SIZE, out, &shift);
}

// Returns false for a pointer to void.
static bool follow_pointer(struct object *object)
{
	struct member target = { 0 };
	struct value_path address;
	if (!type_of(&object->member.type, &target.type))
		return false;
	object->storage =
		path_to_word(object, 0, &address) ? storage_at(address) : (struct storage){ 0 };
	object->member = target;
	return true;
}

static void list_members(FILE *out, Dwarf_Die *class, struct member_walk *walk, int depth)
{
	FOR_EACH_CHILD(child, class) {
		struct member member;
		if (!member_of(child, &member) || dwarf_hasattr(child, DW_AT_artificial))
			continue;
		if (*type_name(child))
			fprintf(out, ", %s", type_name(child));
		else if (member_walk_enters(walk, depth))
			list_members(out, &member.type, walk, depth + 1);
	}
}

static struct error *missing_member(Dwarf_Die *class, const char *name)
{
	struct text_stream list;
	list_members(text_stream_open(&list), class, &(struct member_walk){ 0 }, 0);
	CLEANUP(free_memory) char *members = text_stream_close(&list);
	return error_new("%s has no member %s; it has %s",
			 *type_name(class) ? type_name(class) : "the structure", name,
			 *members ? members + strlen(", ") : "none");
}

// Either of . and -> goes through any pointers that are in the way.
static struct error *take_member(struct object *object, const char *name)
{
	Dwarf_Die *type = &object->member.type;
	for (int depth = 0; depth < MOST_LOADS && type_is_address(type) && follow_pointer(object);)
		depth++;
	if (!type_is_class(type))
		return error_new("what stands before %s has no members", name);
	if (!type_complete(type))
		return error_new("the debug information does not describe %s", type_name(type));
	// The fields of a tuple in Rust have such names.
	CLEANUP(free_memory)
	char *own = format_text("%s%s", isdigit((unsigned char)*name) ? "__" : "", name);
	struct member member;
	if (!member_named(type, own, &member))
		return missing_member(type, name);
	member.offset += object->member.offset;
	object->member = member;
	return NULL;
}

static bool has_one_dimension(Dwarf_Die *array)
{
	unsigned count = 0;
	FOR_EACH_CHILD(child, array)
		count++;
	return count == 1;
}

static struct error *take_element(struct object *object, uint64_t index)
{
	Dwarf_Die *type = &object->member.type;
	if (type_is_reference(type))
		follow_pointer(object);
	bool is_array = dwarf_tag(type) == DW_TAG_array_type && has_one_dimension(type);
	if (is_array ? !type_of(type, type) : !type_is_address(type) || !follow_pointer(object))
		return error_new(
			"what stands before [%lu] is no pointer with a type, and no simple array",
			index);
	if (index > INT32_MAX || (index && (!type_complete(type) || !type_size(type))))
		return error_new("the offset of element %lu is too large, or is not known", index);
	object->member.offset += index * type_size(type);
	return NULL;
}

static struct error *take_steps(struct object *object, const char *steps)
{
	struct error *error = NULL;
	while (*steps && !error) {
		if (*steps == '[') {
			error = take_element(object, strtoul(steps + 1, NULL, 10));
			steps = strchr(steps, ']') + 1;
			continue;
		}
		steps += *steps == '.' ? strlen(".") : strlen("->");
		CLEANUP(free_memory) char *name = copy_bytes(steps, argument_name_length(steps));
		error = take_member(object, name);
		steps += strlen(name);
	}
	return error;
}

static bool has_chars(Dwarf_Die *type)
{
	Dwarf_Die element;
	return type_of(type, &element) && type_is_char(&element);
}

static bool is_text_class(Dwarf_Die *type)
{
	return type_is_std_string(type) ||
	       text_matches("basic_string_view<char, *", type_name(type)) ||
	       text_matches_any("&str,&mut str", type_name(type));
}

// TYPE_UNREADABLE if it has no value.
static enum value_type value_type_of(Dwarf_Die *type, bool as_text)
{
	int tag = dwarf_tag(type);
	if (tag == DW_TAG_array_type || tag == DW_TAG_pointer_type)
		if (as_text || has_chars(type))
			return TYPE_TEXT;
	if (type_is_address(type))
		return TYPE_POINTER;
	if (type_is_class(type))
		return is_text_class(type) ? TYPE_TEXT : TYPE_UNREADABLE;
	uint64_t size = type_size(type), encoding = debug_info_number(type, DW_AT_encoding);
	if ((tag != DW_TAG_base_type && tag != DW_TAG_enumeration_type) || !size ||
	    size > POINTER_SIZE || encoding == DW_ATE_complex_float ||
	    encoding == DW_ATE_decimal_float)
		return TYPE_UNREADABLE;
	if (encoding == DW_ATE_float && size < sizeof(float))
		return TYPE_UNREADABLE;
	if (encoding == DW_ATE_float)
		return size == sizeof(float) ? TYPE_FLOAT : TYPE_DOUBLE;
	if (encoding == DW_ATE_boolean)
		return TYPE_BOOL;
	return type_is_signed(type) ? TYPE_SIGNED : TYPE_UNSIGNED;
}

static void add_enumerators(Dwarf_Die *type, struct argument_reader *reader)
{
	struct value_recipe whole = { .bits = 8 * type_size(type),
				      .is_signed = reader->recipe.is_signed };
	FOR_EACH_CHILD(child, type)
		if (dwarf_tag(child) == DW_TAG_enumerator)
			ARRAY_ADD(reader->enumerators,
				  { recipe_narrow(&whole,
						  debug_info_number(child, DW_AT_const_value)),
				    format_text("%s", type_name(child)) });
}

static bool compile_number(struct object *object, struct argument_reader *reader)
{
	struct value_recipe *recipe = &reader->recipe;
	struct member *member = &object->member;
	// The bits of a bool above the first are not always clear.
	unsigned bits = reader->type == TYPE_BOOL ? 1 : member->bits ?: 8 * type_size(&member->type);
	unsigned size = (member->shift + bits + 7) / 8;
	if (size > POINTER_SIZE || !path_to_bytes(object, 0, size, &recipe->path, &recipe->shift))
		return false;
	recipe->form = FORM_NUMBER;
	recipe->shift += member->shift;
	recipe->bits = bits;
	recipe->is_signed = reader->type == TYPE_SIGNED;
	recipe->is_real = reader->type == TYPE_FLOAT || reader->type == TYPE_DOUBLE;
	if (dwarf_tag(&member->type) == DW_TAG_enumeration_type)
		add_enumerators(&member->type, reader);
	return true;
}

// Clang often leaves these classes undescribed, so their layouts are known by their namespaces.
static bool compile_text_class(struct object *object, struct value_recipe *recipe)
{
	Dwarf_Die *type = &object->member.type;
	const char *scope = type_scope_name(type);
	bool is_string = type_is_std_string(type), is_in_std = strcmp(scope, "std") == 0;
	recipe->form = FORM_COUNTED_TEXT;
	if (is_string && !is_in_std && strcmp(scope, "__cxx11") != 0) {
		recipe->form = FORM_LIBCXX_STRING;
		return text_matches_any("__1,__ndk1", scope) && address_of(object, &recipe->path);
	}
	if (is_string && is_in_std) {
		bool is_found = path_to_word(object, 0, &recipe->path);
		recipe->length = recipe->path;
		recipe->length.addend -= OLD_STRING_HEADER;
		return is_found && path_load(&recipe->length, POINTER_SIZE);
	}
	// Only GCC's string_view has its length first.
	return path_to_word(object, is_in_std ? POINTER_SIZE : 0, &recipe->path) &&
	       path_to_word(object, is_in_std ? 0 : POINTER_SIZE, &recipe->length);
}

static bool compile_text(struct object *object, struct value_recipe *recipe)
{
	Dwarf_Die *type = &object->member.type;
	if (type_is_class(type))
		return compile_text_class(object, recipe);
	bool is_array = dwarf_tag(type) == DW_TAG_array_type;
	// An array of one element or none is often the start of a longer text.
	recipe->form = FORM_C_STRING;
	recipe->length = path_of_word(WORD_ZERO, is_array && type_size(type) > 1 ? type_size(type)
										 : VALUE_TEXT_SIZE);
	return is_array ? address_of(object, &recipe->path)
			: path_to_word(object, 0, &recipe->path);
}

struct error *access_compile(const struct signature_entry *parameter, const char *steps,
			     bool as_text, struct argument_reader *reader)
{
	struct object object = { parameter->storage, { parameter->type } };
	struct error *error = take_steps(&object, steps);
	if (error)
		return error;
	// A reference stands for what it refers to, if that has a value.
	struct object referred = object;
	if (type_is_reference(&object.member.type) && follow_pointer(&referred) &&
	    value_type_of(&referred.member.type, as_text) != TYPE_UNREADABLE)
		object = referred;
	Dwarf_Die *type = &object.member.type;
	reader->type = value_type_of(type, as_text);
	if (as_text && reader->type != TYPE_TEXT)
		return error_new(ARGUMENT_AS_TEXT " goes before a pointer or an array");
	if (reader->type == TYPE_UNREADABLE) {
		reader->problem = type_is_class(type)
					  ? "has no value of its own; name one of its members"
					  : "is of a type that has no value";
		return NULL;
	}
	if (reader->type == TYPE_TEXT ? compile_text(&object, &reader->recipe)
				      : compile_number(&object, reader))
		return NULL;
	if (object.is_too_deep)
		return error_new("it takes more than %d reads of memory", MOST_LOADS);
	reader->recipe = (struct value_recipe){ 0 };
	reader->type = parameter->is_unknown ? TYPE_UNREADABLE : TYPE_REMOVED;
	reader->problem =
		parameter->is_unknown
			? "cannot be located: the debug information does not say where it is passed"
			: "was removed by the compiler";
	return NULL;
}
