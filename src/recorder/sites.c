// The process's table from addresses to sites, and the files that those addresses lie in.
//
// Threads add to both without a lock. Two may add the same thing, which does no harm.
#include "recorder/maps.h"
#include "recorder/patch.h"
#include "recorder/producer.h"
#include "recorder/state.h"
#include "runtime/memory.h"

#define SLOT_COUNT COUNT_OF(recorder_site_table)
#define MOST_PROBES 256
#define MOST_FILES 4096
#define MOST_PROLOGUE_SIZE 256ul

// An exit hook's site stands for all of a function's calls of it, which are patched one by one.
#define MOST_FAILED_EXIT_PATCHES 32

#define FILE_BEING_ADDED UINT32_MAX

struct mapped_file {
	_Atomic uint32_t module; // 0 if the entry is free.
	uint64_t start, end, inode;
};

static struct mapped_file files[MOST_FILES];
static _Atomic uint32_t file_count;

_Atomic uint32_t recorder_site_table[SITE_TABLE_BYTES / sizeof(uint32_t)];
uint64_t recorder_sites_distance;

static bool is_in_use(const struct mapped_file *file)
{
	uint32_t module = file->module;
	return module && module != FILE_BEING_ADDED;
}

static const struct mapped_file *known_file(uint64_t address)
{
	for (const struct mapped_file *file = files; file < files + MIN(file_count, MOST_FILES);
	     file++)
		if (is_in_use(file) && address >= file->start && address < file->end)
			return file;
	return NULL;
}

static void remember_file(const struct mapping *mapping, uint32_t module)
{
	for (uint32_t i = 0; i < MOST_FILES; i++) {
		uint32_t free = 0;
		if (!atomic_compare_exchange_strong(&files[i].module, &free, FILE_BEING_ADDED))
			continue;
		for (uint32_t count = file_count;
		     count <= i && !atomic_compare_exchange_weak(&file_count, &count, i + 1);)
			;
		files[i].start = mapping->start;
		files[i].end = mapping->end;
		files[i].inode = mapping->inode;
		files[i].module = module;
		return;
	}
}

static bool add_file_at(void *address, const struct mapping *mapping)
{
	if (mapping->end <= (uint64_t)address)
		return true;
	if (mapping->start <= (uint64_t)address && mapping->inode)
		remember_file(
			mapping,
			producer_add_module(recorder_channel,
					    (struct module){ mapping->start, mapping->end,
							     mapping->offset, mapping->inode,
							     .process = recorder_process.number },
					    mapping->path));
	return false;
}

static const struct mapped_file *file_at(uint64_t address)
{
	static const struct mapped_file no_file;
	if (!known_file(address))
		maps_visit(add_file_at, (void *)address);
	return known_file(address) ?: &no_file;
}

static _Atomic uint32_t *slot_for(uint64_t key, unsigned probe)
{
	return &recorder_site_table[(key / sizeof(uint32_t) + probe) % SLOT_COUNT];
}

static uint64_t address_of(const struct site *site)
{
	return site->key & ~SITE_FLAGS;
}

static uint32_t look_up(const struct site *wanted)
{
	uint32_t number;
	for (unsigned probe = 0; probe < MOST_PROBES && (number = *slot_for(wanted->key, probe));
	     probe++) {
		const struct site *site = recorder_site(number);
		if (address_of(site) == wanted->key && site->function == wanted->function &&
		    site->kind == wanted->kind)
			return number;
	}
	return 0;
}

// After `and $-32, %rsp`, the frame's size differs from call to call.
static bool realigns_stack(const uint8_t *site, uint64_t file_start)
{
	for (const uint8_t *at = site - MIN((uint64_t)site - file_start, MOST_PROLOGUE_SIZE);
	     at + 3 < site; at++)
		if (at[0] == 0x48 && (at[1] == 0x83 || at[1] == 0x81) && at[2] == 0xe4)
			return true;
	return false;
}

static uint32_t frame_pointer_offset(const uint64_t *stack_address, uint64_t frame_pointer,
				     const struct mapped_file *file)
{
	uint64_t offset = frame_pointer - (uint64_t)stack_address;
	return offset <= UINT32_MAX && file->module &&
			       !realigns_stack((const uint8_t *)*stack_address, file->start)
		       ? offset
		       : 0;
}

// The site gets its recipes before any thread can use it.
static uint32_t number_site(const struct site *site)
{
	uint32_t number = producer_add_site(recorder_channel, site);
	if (number && recorder_channel->records_values && site->kind <= SITE_EXIT &&
	    producer_submit_site(recorder_channel, number) && recorder_site(number)->first_recipe)
		recorder_site(number)->key |= SITE_HAS_VALUES;
	return number;
}

static uint32_t add_site(struct site *site, const uint64_t *stack_address, uint64_t frame_pointer)
{
	const struct mapped_file *file = file_at(site->key);
	site->module = file->module;
	if (site->kind == SITE_HOOK_ENTER) {
		site->function_module = file_at(site->function)->module;
		site->frame_pointer = frame_pointer_offset(stack_address, frame_pointer, file);
	}
	for (unsigned probe = 0, number = 0; probe < MOST_PROBES; probe++) {
		uint32_t free = 0;
		if (*slot_for(site->key, probe))
			continue;
		if (!number && !(number = number_site(site)))
			break;
		if (atomic_compare_exchange_strong(slot_for(site->key, probe), &free, number))
			return number;
	}
	recorder_channel->lost_events++;
	return 0;
}

static void patch_site(struct site *site, uint64_t return_address, uint64_t call_site)
{
	bool is_exit = site->kind == SITE_HOOK_EXIT,
	     has_arguments = is_exit || site->kind == SITE_HOOK_ENTER;
	const struct mapped_file *file = known_file(return_address);
	bool was_jump = is_exit && return_address == call_site;
	if (file && !was_jump &&
	    patch_out_call((const uint8_t *)return_address, (const uint8_t *)file->start,
			   (const uint8_t *)file->end, has_arguments))
		return;
	if (!is_exit || ++site->failed_patches >= MOST_FAILED_EXIT_PATCHES)
		site->key |= SITE_UNPATCHED;
}

uint32_t recorder_find_site(enum site_kind kind, const uint64_t *stack_address, uint64_t function,
			    uint64_t call_site, uint64_t frame_pointer)
{
	struct site wanted = { .key = kind == SITE_HOOK_EXIT ? function : *stack_address,
			       .function = kind == SITE_HOOK_ENTER ? function : 0,
			       .kind = kind };
	uint32_t number = look_up(&wanted);
	uint64_t key = recorder_site(number)->key, signal_mask;
	if (number && (!(key & SITE_MUTED) || key & SITE_UNPATCHED))
		return key & SITE_MUTED ? 0 : number;

	struct ring *ring = recorder_lock_thread(&signal_mask);
	if (!ring)
		return 0;
	producer_append(recorder_channel, ring, RECORD_WAITING, 0);
	if (number)
		patch_site(recorder_site(number), *stack_address, call_site);
	number = number ? 0 : add_site(&wanted, stack_address, frame_pointer);
	producer_append(recorder_channel, ring, RECORD_RESUME, 0);
	recorder_unlock_thread(&signal_mask);
	return number;
}

static void forget_file(struct mapped_file *file)
{
	uint64_t slot_count =
		MIN((file->end - file->start) / sizeof(uint32_t) + MOST_PROBES, SLOT_COUNT);
	for (unsigned i = 0; i < slot_count; i++) {
		_Atomic uint32_t *slot = slot_for(file->start, i);
		uint64_t address = address_of(recorder_site(*slot));
		if (address >= file->start && address < file->end)
			*slot = 0;
	}
	file->module = 0;
}

// `context` is where the last mapping ended.
static bool forget_files_up_to(void *context, const struct mapping *mapping)
{
	uint64_t *checked = context;
	for (struct mapped_file *file = files; file < files + MIN(file_count, MOST_FILES); file++)
		if (is_in_use(file) && file->start >= *checked && file->start < mapping->end &&
		    (file->start < mapping->start || file->inode != mapping->inode))
			forget_file(file);
	*checked = mapping->end;
	return true;
}

void recorder_forget_unloaded(void)
{
	if (file_count)
		maps_visit(forget_files_up_to, &(uint64_t){ 0 });
}
