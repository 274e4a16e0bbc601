#include "symbols/parameter_signature.h"

#include "base/argument.h"
#include "base/text.h"
#include "symbols/debug_info.h"
#include "symbols/parameter_abi.h"
#include "symbols/parameter_globals.h"
#include "symbols/parameter_location.h"
#include "symbols/suffix.h"

#include <string.h>

typedef ARRAY_OF(Dwarf_Die) entry_list;

struct function_facts {
	struct image *image;
	Dwarf_Die *unit, entry;
	const struct piece *piece;
	bool is_rust, is_gcc, is_clone;
};

// The entry of which this one is a compiled copy; or itself.
static Dwarf_Die origin_of(Dwarf_Die entry)
{
	Dwarf_Attribute attribute;
	for (int depth = 0;
	     depth < DEEPEST_MEMBER &&
	     dwarf_formref_die(dwarf_attr(&entry, DW_AT_abstract_origin, &attribute), &entry);)
		depth++;
	return entry;
}

// Returns whether the function is variadic.
static bool list_parameters(Dwarf_Die *function, entry_list *list)
{
	bool is_variadic = false;
	FOR_EACH_CHILD(child, function) {
		int tag = dwarf_tag(child);
		is_variadic |= tag == DW_TAG_unspecified_parameters;
		if (tag == DW_TAG_formal_parameter)
			ARRAY_ADD(*list, *child);
		if (tag != DW_TAG_GNU_formal_parameter_pack)
			continue;
		FOR_EACH_CHILD(packed, child)
			ARRAY_ADD(*list, *packed);
	}
	return is_variadic;
}

// A compiled copy may omit or reorder parameters, so the order is that of its origin. Only some
// variants of a constructor have the parameters that GCC adds after `this`.
static entry_list declared_parameters(Dwarf_Die function, bool *is_variadic)
{
	entry_list declared = { 0 }, compiled = { 0 };
	Dwarf_Die origin = origin_of(function);
	*is_variadic = list_parameters(&origin, &declared);
	list_parameters(&function, &compiled);
	ARRAY_FOR_EACH(parameter, declared) {
		void *address = parameter->addr;
		bool is_compiled = false;
		ARRAY_FOR_EACH(copy, compiled) {
			if (origin_of(*copy).addr == address && !is_compiled) {
				*parameter = *copy;
				is_compiled = true;
			}
		}
		if (!is_compiled && text_matches_any("__in_chrg,__vtt_parm", type_name(parameter)))
			parameter->addr = NULL;
	}
	ARRAY_KEEP(parameter, declared, parameter->addr);
	free(compiled.items);
	return declared;
}

// Clang gives all parameters of a pack one name.
static char *distinct_name(const struct signature *signature, const char *name)
{
	ARRAY_FOR_EACH(entry, signature->entries)
		if (*name && strcmp(entry->name, name) == 0)
			return format_text("%s#%zu", name, signature->entries.count + 1);
	return format_text("%s", name);
}

// Whether the compiler has part of the parameter in another register than the ABI does.
static bool contradicts(const struct storage *stated, const struct storage *by_abi)
{
	for (const struct storage_part *part = stated->parts; part < stated->parts + stated->count;
	     part++) {
		bool agrees =
			part->path.word >= WORD_STACK || part->path.load_count || !by_abi->count;
		for (unsigned i = 0; i < by_abi->count; i++)
			agrees |= by_abi->parts[i].path.word == part->path.word;
		if (!agrees)
			return true;
	}
	return false;
}

// Whether LLVM may have changed how it is called, which it does without renaming it. With LTO,
// that includes functions which the source and the debug information call external.
static bool is_open_to_change(struct function_facts *function)
{
	bool is_optimized = dwarf_hasattr(&function->entry, DW_AT_call_all_calls) ||
			    dwarf_hasattr(&function->entry, DW_AT_GNU_all_call_sites);
	return !function->is_gcc && is_optimized &&
	       !globals_have_function(function->image, function->piece->start);
}

// Without a prototype, a float arrives as a double.
static bool is_promoted(struct function_facts *function, Dwarf_Die *type)
{
	int language = dwarf_srclang(function->unit);
	bool is_c = language == DW_LANG_C89 || language == DW_LANG_C99 || language == DW_LANG_C11;
	return is_c && type_is_real(type) && type_size(type) == sizeof(float) &&
	       !dwarf_hasattr_integrate(&function->entry, DW_AT_prototyped);
}

static void locate_parameters(struct function_facts *function, struct abi_call *call,
			      struct signature *signature)
{
	struct location_context context = { &function->entry, function->piece->start,
					    prologue_follow(function->image,
							    function->piece->start) };
	entry_list parameters = declared_parameters(function->entry, &signature->is_variadic);
	ARRAY_OF(struct storage) by_abi = { 0 };
	ARRAY_FOR_EACH(parameter, parameters) {
		struct signature_entry entry = { distinct_name(signature, type_name(parameter)) };
		entry.storage = location_at_entry(&context, parameter);
		call->is_lost |= !type_of(parameter, &entry.type);
		struct storage storage = call->is_lost || function->is_rust
						 ? (struct storage){ 0 }
						 : abi_take_argument(call, entry.type);
		// LLVM lets callers pass anything for a parameter that is not used.
		bool is_located = dwarf_hasattr(parameter, DW_AT_location),
		     is_passed = function->is_gcc || is_located || !*entry.name;
		signature->follows_abi &= !contradicts(&entry.storage, &storage);
		entry.is_unknown = is_located;
		if (!call->is_lost && is_promoted(function, &entry.type))
			storage.count = entry.storage.count = 0;
		ARRAY_ADD(by_abi, is_passed && !call->is_lost ? storage : entry.storage);
		ARRAY_ADD(signature->entries, entry);
	}
	for (size_t i = 0; signature->follows_abi && i < by_abi.count; i++)
		signature->entries.items[i].storage = by_abi.items[i];
	free(by_abi.items);
	free(parameters.items);
	free(context.prologue.stores.items);
}

static bool may_lose_result(struct function_facts *function, const struct signature *signature)
{
	if (function->is_gcc)
		return function->is_clone &&
		       text_matches_any("*.isra*,*.part*", function->piece->name);
	if (!function->is_rust)
		return !signature->follows_abi;
	// Rust does not say whether it has optimized, but only then are parameters in registers.
	FOR_EACH_CHILD(child, &function->entry) {
		Dwarf_Attribute attribute;
		Dwarf_Op *operations;
		size_t count;
		if (dwarf_tag(child) == DW_TAG_formal_parameter)
			return dwarf_getlocation(dwarf_attr(child, DW_AT_location, &attribute),
						 &operations, &count) != 0 ||
			       !count ||
			       (operations->atom != DW_OP_fbreg && operations->atom != DW_OP_breg7);
	}
	return true;
}

static void drop_unused_result(struct function_facts *function, struct storage *storage)
{
	unsigned kept = 0;
	for (const struct storage_part *part = storage->parts;
	     part < storage->parts + storage->count; part++)
		if (code_uses_result(function->image, function->unit, function->piece->start,
				     part->path.word, !function->is_clone))
			storage->parts[kept++] = *part;
	storage->count = kept;
}

bool signature_read(struct image *image, Dwarf_Die *unit, const struct piece *entry,
		    struct signature *out)
{
	Dwarf_Attribute attribute;
	const char *producer =
		dwarf_formstring(dwarf_attr_integrate(unit, DW_AT_producer, &attribute));
	struct function_facts function = { image, unit, .piece = entry,
					   .is_rust = dwarf_srclang(unit) == DW_LANG_Rust,
					   .is_gcc = producer && text_after(producer, "GNU") };
	*out = (struct signature){ 0 };
	if (!definitions_find(image_definitions(image), unit, entry, &function.entry))
		return false;
	symbol_length_without_suffixes(entry->name ?: "?", &function.is_clone);
	out->follows_abi =
		!function.is_rust && !function.is_clone && !is_open_to_change(&function) &&
		debug_info_number(&function.entry, DW_AT_calling_convention) <= DW_CC_program;

	struct abi_call call = { .is_clang = !function.is_gcc };
	struct signature_entry result = { 0 };
	bool has_result = type_of(&function.entry, &result.type);
	// Rust returns numbers, pointers and strings as C does, and other types as it likes.
	if (has_result && (!function.is_rust || !type_is_class(&result.type) ||
			   strcmp(type_name(&result.type), "&str") == 0))
		result.storage = abi_take_result(&call, result.type);
	out->has_result_pointer = call.integers;
	locate_parameters(&function, &call, out);
	if (!has_result)
		return true;
	result.name = format_text(RESULT_NAME);
	result.is_unknown = !result.storage.count;
	if (may_lose_result(&function, out))
		drop_unused_result(&function, &result.storage);
	ARRAY_ADD(out->entries, result);
	return true;
}

void signature_free(struct signature *signature)
{
	ARRAY_FOR_EACH(entry, signature->entries)
		free(entry->name);
	free(signature->entries.items);
}
