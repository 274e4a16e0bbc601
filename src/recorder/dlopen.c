// The C library has empty hooks of its own. A library that looks there before it looks in the
// preloaded recorder would lose its calls.
#include "recorder/patch.h"
#include "recorder/state.h"
#include "recorder/wrap.h"
#include "runtime/text.h"

#include <link.h>

static const struct link_map *object_of(const void *code)
{
	Dl_info info;
	void *object = NULL;
	dladdr1(code, &info, &object, RTLD_DL_LINKMAP);
	return object;
}

// The loader has relocated these addresses.
static const void *dynamic_table(const struct link_map *object, int64_t tag)
{
	for (const Elf64_Dyn *entry = object->l_ld; entry->d_tag != DT_NULL; entry++)
		if (entry->d_tag == tag)
			return (const void *)entry->d_un.d_ptr;
	return NULL;
}

static const Elf64_Sym *find_symbol(const struct link_map *object, const char *name)
{
	const Elf64_Sym *symbols = dynamic_table(object, DT_SYMTAB);
	const char *names = dynamic_table(object, DT_STRTAB);
	const struct {
		uint32_t bucket_count, first_symbol, filter_words, filter_shift;
		uint64_t filter[];
	} *table = dynamic_table(object, DT_GNU_HASH);
	if (!table)
		return NULL;
	uint32_t hash = 5381;
	for (const char *letter = name; *letter; letter++)
		hash = hash * 33 + (uint8_t)*letter;
	const uint32_t *buckets = (const uint32_t *)(table->filter + table->filter_words),
		       *chains = buckets + table->bucket_count;
	for (uint32_t index = buckets[hash % table->bucket_count]; index; index++) {
		const char *rest = text_after(names + symbols[index].st_name, name);
		if (rest && !*rest)
			return &symbols[index];
		if (chains[index - table->first_symbol] & 1)
			break;
	}
	return NULL;
}

// Makes the C library's symbol lead to the hook of this library.
static bool redirect_hook(const char *name)
{
	const struct link_map *library = object_of(dlsym(RTLD_NEXT, name));
	const Elf64_Sym *symbol = library ? find_symbol(library, name) : NULL;
	const Elf64_Sym *own = find_symbol(object_of(redirect_hook), name);
	if (!symbol || !own)
		return !library;
	uint64_t value = object_of(redirect_hook)->l_addr + own->st_value - library->l_addr;
	return patch_memory(&symbol->st_value, &value, sizeof(value));
}

static void prepare_for_library(int flags)
{
	static _Atomic bool is_prepared;
	if (recorder_is_off || !(flags & RTLD_DEEPBIND) || is_prepared)
		return;
	if (!redirect_hook("__cyg_profile_func_enter") || !redirect_hook("__cyg_profile_func_exit"))
		recorder_report(TROUBLE_DEEP_BINDING);
	is_prepared = true;
}

__attribute__((used)) static void *before_dlopen(const char *path, int flags)
{
	(void)path;
	prepare_for_library(flags);
	return NEXT_FUNCTION(dlopen);
}

__attribute__((used)) static void *before_dlmopen(Lmid_t namespace, const char *path, int flags)
{
	(void)path;
	if (namespace == LM_ID_BASE)
		prepare_for_library(flags);
	else
		recorder_report(TROUBLE_NAMESPACE);
	return NEXT_FUNCTION(dlmopen);
}

// The loader searches by the path of whoever calls these.
WRAP_BY_JUMP(dlopen);
WRAP_BY_JUMP(dlmopen);

// The collector would take a second recorder in one process for a new program.
__attribute__((constructor(101))) static void stay_out_of_other_namespaces(void)
{
	Lmid_t namespace = LM_ID_BASE;
	dlinfo((void *)object_of(redirect_hook), RTLD_DI_LMID, &namespace);
	if (namespace != LM_ID_BASE)
		recorder_is_off = true;
}
