#include "count/allocators.h"

#include "base/memory.h"
#include "base/text.h"

#include <string.h>

struct family {
	const char *prefixes; // A list with commas; the last one may be empty.
	const char *names;    // The same, of patterns.
	struct allocator allocator;
};

// A function has the shortest of its aliases, which may be any of these spellings.
#define C_LIBRARIES "__libc_,je_,_rjem_,tc_,mi_,"
#define WITH_NEW "tc_,mi_"
#define RUST "__rust_,__rg_,__rdl_"

// clang-format off
static const struct family families[] = {
	{ C_LIBRARIES, "malloc,valloc,pvalloc,mallocx", { .size = 1 } },
	{ C_LIBRARIES, "calloc", { .count = 1, .size = 2 } },
	{ C_LIBRARIES, "memalign,aligned_alloc", { .size = 2 } },
	{ C_LIBRARIES, "posix_memalign", { .result = 1, .size = 3 } },
	{ C_LIBRARIES, "realloc,rallocx", { .block = 1, .size = 2 } },
	{ C_LIBRARIES, "reallocarray", { .block = 1, .count = 2, .size = 3 } },
	{ C_LIBRARIES, "free,cfree,free_sized,free_aligned_sized,dallocx,sdallocx", { .block = 1 } },

	// Placement new, and forms with a program's own parameters, are no allocators.
	{ "_Znw,_Zna", "m,mRKSt9nothrow_t*,mSt11align_val_t*,m12__hot_cold_t", { .size = 1 } },
	{ "_ZdlP,_ZdaP", "v,vm,vRKSt9nothrow_t,vSt11align_val_t*,vmSt11align_val_t", { .block = 1 } },
	{ WITH_NEW, "new,newarray,new*_nothrow,new*_aligned", { .size = 1 } },
	{ "tc_", "delete,delete_*,deletearray*", { .block = 1 } },

	{ "mi_", "zalloc,?alloc_small,?alloc_aligned,?alloc_aligned_at", { .size = 1 } },
	{ "mi_", "mallocn,new_n,calloc_aligned,calloc_aligned_at", { .count = 1, .size = 2 } },
	{ "mi_", "rezalloc,new_realloc,realloc_aligned,realloc_aligned_at", { .block = 1, .size = 2 } },
	{ "mi_", "reallocn,recalloc,new_reallocn", { .block = 1, .count = 2, .size = 3 } },
	{ "mi_", "free_size,free_aligned,free_size_aligned", { .block = 1 } },
	{ "mi_heap_", "malloc,zalloc,malloc_small,?alloc_aligned,?alloc_aligned_at", { .size = 2 } },
	{ "mi_heap_", "calloc,mallocn,calloc_aligned", { .count = 2, .size = 3 } },
	{ "mi_heap_", "realloc,rezalloc,realloc_aligned", { .block = 2, .size = 3 } },
	{ "mi_,", "strdup,strndup", { .gives_string = true } },

	{ RUST, "alloc,alloc_zeroed", { .size = 1 } },
	{ RUST, "realloc", { .block = 1, .size = 4 } },
	{ RUST, "dealloc", { .block = 1 } },
};
// clang-format on

static bool is_in_family(const struct family *family, const char *name)
{
	for (const char *prefix = family->prefixes;; prefix++) {
		size_t length = strcspn(prefix, ",");
		if (strncmp(name, prefix, length) == 0 &&
		    text_matches_any(family->names, name + length))
			return true;
		prefix += length;
		if (!*prefix)
			return false;
	}
}

// Spares nearly all of a large program's symbols the table.
static bool may_be_allocator(const char *symbol)
{
	if (text_after(symbol, "_Z"))
		return symbol[2] == 'n' || symbol[2] == 'd';
	static const char *const parts[] = { "alloc", "free", "align", "new", "delete", "dup" };
	for (size_t i = 0; i < COUNT_OF(parts); i++)
		if (strstr(symbol, parts[i]))
			return true;
	return false;
}

// Its strdup does not call malloc. That of the dynamic linker takes nothing from the heap.
static bool has_mimalloc(const struct functions *functions)
{
	ARRAY_FOR_EACH(piece, functions->pieces)
		if (piece->name && text_after(piece->name, "mi_heap_"))
			return true;
	return false;
}

// The standard library's operator delete passes its block on to free, where one look is enough.
static bool only_passes_on(const char *symbol, const struct image *image)
{
	return text_after(symbol, "_Zd") &&
	       text_matches_any("libstdc++.so*,libc++*.so*", text_base_name(image_path(image)));
}

struct allocator allocator_of_symbol(const char *symbol, const struct image *image)
{
	if (!may_be_allocator(symbol) || only_passes_on(symbol, image))
		return (struct allocator){ 0 };
	// Newer releases of Rust mangle the names, as items of the crate __rustc.
	if (text_matches("_RNvC*7___rustc*___r*", symbol))
		symbol = strstr(strstr(symbol, "___rustc") + 1, "___r") + 1;
	CLEANUP(free_memory) char *name = copy_bytes(symbol, strcspn(symbol, "@"));
	for (size_t i = 0; i < COUNT_OF(families); i++)
		if (is_in_family(&families[i], name) &&
		    (!families[i].allocator.gives_string || has_mimalloc(image_functions(image))))
			return families[i].allocator;
	return (struct allocator){ 0 };
}

static uint8_t *position_for(struct allocator *allocator, const char *role)
{
	if (strcmp(role, "size") == 0)
		return &allocator->size;
	if (strcmp(role, "count") == 0)
		return &allocator->count;
	if (strcmp(role, "block") == 0)
		return &allocator->block;
	return strcmp(role, "result") == 0 ? &allocator->result : NULL;
}

struct error *allocator_parse(const char *option, const char *roles, struct allocator *out)
{
	CLEANUP(free_memory) char *copy = format_text("%s", roles);
	*out = (struct allocator){ 0 };
	unsigned number = 1;
	for (char *rest = copy, *role; (role = strsep(&rest, ",")); number++) {
		if (strcmp(role, "_") == 0)
			continue;
		uint8_t *position = position_for(out, role);
		if (!position)
			return error_new("--%s: '%s' is none of size, count, block, result and _",
					 option, role);
		if (*position)
			return error_new("--%s: only one parameter can be the %s", option, role);
		if (number > ALLOCATOR_ARGUMENTS)
			return error_new("--%s: only the first %d parameters can be read", option,
					 ALLOCATOR_ARGUMENTS);
		*position = number;
	}
	if (!out->size && (!out->block || out->count || out->result))
		return error_new("--%s: a function that allocates needs a size, and one that frees "
				 "needs a block",
				 option);
	return NULL;
}
