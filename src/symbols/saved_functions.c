// The contents are the number of pieces, the pieces, and then their names in the same order.
#include "symbols/saved_functions.h"

#include <string.h>

struct saved_piece {
	uint64_t start, size, function;
	uint32_t name_size; // With its zero byte; 0 if it has no name.
	uint32_t kind;
};

void saved_functions_write(struct cache_entry *entry, const struct functions *functions)
{
	if (!disk_cache_begin(entry))
		return;
	struct text_stream contents;
	FILE *out = text_stream_open(&contents);
	fwrite_unlocked(&functions->pieces.count, sizeof(size_t), 1, out);
	ARRAY_FOR_EACH(piece, functions->pieces) {
		struct saved_piece saved = { piece->start, piece->size, piece->function,
					     piece->name ? strlen(piece->name) + 1 : 0,
					     piece->kind };
		fwrite_unlocked(&saved, sizeof(saved), 1, out);
	}
	ARRAY_FOR_EACH(piece, functions->pieces)
		if (piece->name)
			fwrite_unlocked(piece->name, strlen(piece->name) + 1, 1, out);
	CLEANUP(free_memory) char *bytes = text_stream_close(&contents);
	disk_cache_finish(entry, bytes, contents.size);
}

void saved_functions_read(const struct cache_entry *entry, struct functions *out)
{
	const size_t *count = entry->bytes;
	const struct saved_piece *saved = (const struct saved_piece *)(count + 1);
	const char *name = (const char *)(saved + *count);
	struct piece *pieces = reallocate(NULL, *count, sizeof(*pieces));
	for (size_t i = 0; i < *count; name += saved[i++].name_size)
		pieces[i] = (struct piece){ saved[i].start, saved[i].size, saved[i].function,
					    saved[i].name_size ? name : NULL, saved[i].kind };
	*out = (struct functions){ .pieces = { pieces, *count, *count } };
}
