// The contents are a header, the rows, the first row of each bucket, and the names of the files.
#include "symbols/saved_lines.h"

#include "base/names.h"

#include <string.h>

#define BUCKET_SIZE 128		    // Bytes of code.
#define HIGHEST_ADDRESS (1ul << 28) // It bounds the number of buckets.

// It holds up to the next row's address. The first is at 0, and the last has no file.
struct row {
	uint32_t address;
	uint32_t file; // An offset in the names; 0 for none.
	uint32_t line;
};

struct header {
	uint32_t row_count, bucket_count;
};

struct table {
	ARRAY_OF(struct row) rows;
	struct names files;
	ARRAY_OF(uint32_t) file_offsets;
	uint32_t names_size;
};

static uint32_t offset_of(struct table *table, const char *file)
{
	uint32_t number = names_add(&table->files, file);
	if (number == table->file_offsets.count) {
		ARRAY_ADD(table->file_offsets, table->names_size);
		table->names_size += strlen(file) + 1;
	}
	return table->file_offsets.items[number];
}

// Returns false if the addresses are too high.
static bool gather(struct lines *lines, struct table *table)
{
	struct source_line line = { 0 };
	uint32_t file = offset_of(table, "");
	for (uint64_t address = 0; address != UINT64_MAX; address = line.end) {
		if (address >= HIGHEST_ADDRESS)
			return false;
		const char *earlier = line.file;
		lines_read(lines, address);
		lines_find(lines, address, &line);
		if (line.file != earlier)
			file = offset_of(table, line.file ?: "");
		ARRAY_ADD(table->rows, { address, file, line.number });
	}
	return true;
}

static void put_table(FILE *out, const struct table *table)
{
	const struct row *rows = table->rows.items;
	struct header header = { table->rows.count,
				 rows[table->rows.count - 1].address / BUCKET_SIZE + 1 };
	fwrite(&header, sizeof(header), 1, out);
	fwrite(rows, sizeof(*rows), header.row_count, out);
	for (uint32_t bucket = 0, row = 0; bucket < header.bucket_count; bucket++) {
		while (row + 1 < header.row_count && rows[row + 1].address <= bucket * BUCKET_SIZE)
			row++;
		fwrite(&row, sizeof(row), 1, out);
	}
	ARRAY_FOR_EACH(name, table->files.all)
		fwrite(name->bytes, name->size + 1, 1, out);
}

void saved_lines_write(struct cache_entry *entry, struct lines *lines,
		       const struct debug_info *info)
{
	struct table table = { 0 };
	if (disk_cache_begin(entry) && gather(lines, &table) && !info->warned) {
		struct text_stream contents;
		put_table(text_stream_open(&contents), &table);
		CLEANUP(free_memory) char *bytes = text_stream_close(&contents);
		disk_cache_finish(entry, bytes, contents.size);
	}
	disk_cache_close(entry);
	free(table.rows.items);
	free(table.file_offsets.items);
	names_free(&table.files);
}

struct source_line saved_lines_find(const struct cache_entry *entry, uint64_t address)
{
	const struct header *header = entry->bytes;
	const struct row *rows = (const struct row *)(header + 1), *end = rows + header->row_count;
	const uint32_t *buckets = (const uint32_t *)end;
	const char *names = (const char *)(buckets + header->bucket_count);
	const struct row *row =
		rows + buckets[MIN(address / BUCKET_SIZE, header->bucket_count - 1)];
	while (row + 1 < end && row[1].address <= address)
		row++;
	return (struct source_line){ address, row + 1 < end ? row[1].address : UINT64_MAX,
				     row->file ? names + row->file : NULL, row->line };
}
