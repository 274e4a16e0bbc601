#include "symbols/functions.h"

#include "base/names.h"
#include "symbols/sections.h"
#include "symbols/suffix.h"
#include "symbols/unwind_table.h"

#include <gelf.h>
#include <string.h>

#define STUB_SIZE 16

// Where several claims start at one address, the first of these wins.
enum source {
	FROM_STUBS,
	FROM_FUNCTION,
	FROM_RESOLVER,
	FROM_LABEL,
	FROM_UNWIND_TABLE
};

struct claim {
	struct piece piece; // The size may be 0, for unknown.
	uint64_t section_end;
	enum source source;
	uint32_t unit; // Counts the source files of local symbols; 0 for a global one.
};

typedef ARRAY_OF(struct claim) claim_array;

static void claim_stubs(Elf *elf, claim_array *claims)
{
	static const char *const names[] = { ".plt", ".plt.sec", ".plt.got", ".plt.bnd", ".iplt" };
	for (size_t i = 0; i < COUNT_OF(names); i++) {
		GElf_Shdr header;
		if (!section_named(elf, names[i], &header) || !section_is_code(elf, &header))
			continue;
		uint64_t size = header.sh_entsize == 8 ? 8 : STUB_SIZE,
			 end = header.sh_addr + header.sh_size;
		for (uint64_t start = header.sh_addr; start < end; start += size)
			ARRAY_ADD(*claims,
				  { { start, MIN(size, end - start), start, NULL, PIECE_STUB },
				    end,
				    FROM_STUBS,
				    0 });
	}
}

static bool source_of(const GElf_Sym *symbol, bool is_part, enum source *source)
{
	switch (GELF_ST_TYPE(symbol->st_info)) {
	case STT_FUNC:
		*source = FROM_FUNCTION;
		return true;
	case STT_GNU_IFUNC:
		*source = FROM_RESOLVER;
		return true;
	case STT_NOTYPE: // Clang gives a function's parts no type, nor does much hand-written
			 // assembly.
		*source = is_part ? FROM_FUNCTION : FROM_LABEL;
		return GELF_ST_BIND(symbol->st_info) != STB_LOCAL || symbol->st_size ||
		       *source == FROM_FUNCTION;
	default:
		return false;
	}
}

// The names are copied, since the file may be overwritten while its code is in the profile.
static bool claim_symbols(Elf *elf, unsigned type, claim_array *claims, struct functions *functions)
{
	GElf_Shdr header, section = { 0 };
	Elf_Data *table = elf_getdata(section_of_type(elf, type, &header), NULL);
	Elf_Data *text = table ? elf_getdata(elf_getscn(elf, header.sh_link), NULL) : NULL;
	if (!text || !text->d_buf)
		return false;
	const char *strings =
		ARRAY_ADD(functions->string_tables, copy_bytes(text->d_buf, text->d_size));

	GElf_Sym symbol;
	uint32_t unit = 0;
	size_t section_index = 0;
	for (int i = 0; gelf_getsym(table, i, &symbol); i++) {
		enum source source;
		unit += GELF_ST_TYPE(symbol.st_info) == STT_FILE;
		if (symbol.st_shndx != section_index &&
		    !gelf_getshdr(elf_getscn(elf, symbol.st_shndx), &section))
			section = (GElf_Shdr){ 0 };
		section_index = symbol.st_shndx;
		if (!(section.sh_flags & SHF_EXECINSTR) ||
		    symbol.st_value - section.sh_addr >= section.sh_size)
			continue;
		const char *name = strings + MIN(symbol.st_name, text->d_size);
		bool is_part = symbol_length_of_owner(name);
		if (!*name || !source_of(&symbol, is_part, &source))
			continue;
		struct piece piece = { symbol.st_value, symbol.st_size, symbol.st_value, name,
				       is_part ? PIECE_COLD : PIECE_FUNCTION };
		ARRAY_ADD(*claims, { piece, section.sh_addr + section.sh_size, source,
				     GELF_ST_BIND(symbol.st_info) == STB_LOCAL ? unit : 0 });
	}
	return true;
}

static void claim_unwound(void *claims, uint64_t start, uint64_t size, bool starts_inside)
{
	struct piece piece = { start, size, start, NULL,
			       starts_inside ? PIECE_COLD : PIECE_FUNCTION };
	ARRAY_ADD(*(claim_array *)claims, { piece, start + size, FROM_UNWIND_TABLE, 0 });
}

#define NO_PART UINT32_MAX

// The cold parts that name one function are a list.
struct cold_part {
	struct claim *claim;
	uint32_t next;
};

// Static functions may share a name, so one from the cold part's own source file wins.
static void adopt_cold_parts(claim_array *claims)
{
	CLEANUP(names_free) struct names owners = { 0 };
	ARRAY_OF(uint32_t) first_parts = { 0 }; // For each of the owners.
	ARRAY_OF(struct cold_part) parts = { 0 };
	ARRAY_FOR_EACH(claim, *claims) {
		const char *name = claim->piece.name;
		if (claim->piece.kind != PIECE_COLD || !name)
			continue;
		uint32_t owner = names_add_bytes(&owners, name, symbol_length_of_owner(name));
		ARRAY_EXTEND(first_parts, owner + 1ul, NO_PART);
		ARRAY_ADD(parts, { claim, first_parts.items[owner] });
		first_parts.items[owner] = parts.count - 1;
	}
	ARRAY_FOR_EACH(parent, *claims) {
		const char *name = parent->piece.kind == PIECE_FUNCTION ? parent->piece.name : NULL;
		uint32_t owner;
		if (!parts.count || !name || !names_find_bytes(&owners, name, strlen(name), &owner))
			continue;
		for (uint32_t i = first_parts.items[owner]; i != NO_PART; i = parts.items[i].next) {
			struct claim *part = parts.items[i].claim;
			if (part->unit == parent->unit || part->piece.function == part->piece.start)
				part->piece.function = parent->piece.start;
		}
	}
	// With no owner, it is a function whose name only looks like a part's.
	ARRAY_FOR_EACH(part, parts)
		if (part->claim->piece.function == part->claim->piece.start)
			part->claim->piece.kind = PIECE_FUNCTION;
	free(first_parts.items);
	free(parts.items);
}

// Among aliases the shortest name is the public one, and a version makes it more exact.
static int by_preference(const struct claim *a, const struct claim *b)
{
	if (a->source != b->source || !a->piece.name || !b->piece.name)
		return ORDER(a->source, b->source);
	ptrdiff_t a_length = strchrnul(a->piece.name, '@') - a->piece.name,
		  b_length = strchrnul(b->piece.name, '@') - b->piece.name;
	return ORDER(a_length, b_length)
		       ?: ORDER(!strstr(a->piece.name, "@@"), !strstr(b->piece.name, "@@"))
		       ?: strcmp(a->piece.name, b->piece.name);
}

// A claim in the order of addresses. Sorting these moves less than sorting the claims would.
struct rank {
	uint64_t start;
	const struct claim *claim;
};

// A radix sort: large programs have 100,000 claims, and their start waits for this.
static struct rank *rank_by_start(const claim_array *claims)
{
	size_t count = claims->count;
	struct rank *ranks = reallocate(NULL, count, sizeof(*ranks));
	struct rank *spare = reallocate(NULL, count, sizeof(*spare));
	uint64_t differing = 0;
	for (size_t i = 0; i < count; i++) {
		ranks[i] = (struct rank){ claims->items[i].piece.start, &claims->items[i] };
		differing |= ranks[i].start ^ ranks[0].start;
	}
	for (unsigned shift = 0; shift < 64 && differing >> shift; shift += 10) {
		size_t next[1025] = { 0 };
		for (size_t i = 0; i < count; i++)
			next[(ranks[i].start >> shift & 1023) + 1]++;
		for (size_t digit = 1; digit < COUNT_OF(next); digit++)
			next[digit] += next[digit - 1];
		for (size_t i = 0; i < count; i++)
			spare[next[ranks[i].start >> shift & 1023]++] = ranks[i];
		struct rank *sorted = spare;
		spare = ranks;
		ranks = sorted;
	}
	free(spare);
	return ranks;
}

// Merges the claims at one address, and moves `*next` past them.
static struct claim merge_aliases(const struct rank **next, const struct rank *end)
{
	const struct claim *best = (*next)->claim;
	uint64_t size = best->piece.size;
	for (++*next; *next < end && (*next)->start == best->piece.start; ++*next) {
		size = MAX(size, (*next)->claim->piece.size);
		if (by_preference((*next)->claim, best) < 0)
			best = (*next)->claim;
	}
	__builtin_prefetch(end - *next > 8 ? (*next)[8].claim : NULL);
	struct claim merged = *best;
	merged.piece.size = merged.piece.size ?: size;
	return merged;
}

static void add_piece(struct functions *functions, struct piece piece, uint64_t start, uint64_t end)
{
	piece.start = start;
	piece.size = end - start;
	if (end > start)
		ARRAY_ADD(functions->pieces, piece);
}

// A typed symbol inside another function is an entry of its own; a label or an unwind entry is not.
static void resolve_overlaps(const claim_array *claims, struct functions *out)
{
	struct claim open = { 0 }, outer = { 0 };
	uint64_t open_end = 0, outer_end = 0;
	bool sized = false;
	CLEANUP(free_memory) struct rank *ranks = rank_by_start(claims);
	for (const struct rank *next = ranks, *end = ranks + claims->count;;) {
		bool finished = next == end;
		struct claim claim = finished ? (struct claim){ .piece.start = UINT64_MAX }
					      : merge_aliases(&next, end);
		uint64_t start = claim.piece.start;
		bool inside = (sized && start < open_end) || start < outer_end;
		if (inside && (claim.source >= FROM_LABEL || open.source == FROM_STUBS))
			continue;
		add_piece(out, open.piece, open.piece.start, MIN(open_end, start));
		if (outer_end > open_end)
			add_piece(out, outer.piece, open_end, MIN(outer_end, start));
		if (finished)
			return;
		if (sized && open_end > outer_end) {
			outer = open;
			outer_end = open_end;
		}
		open = claim;
		sized = claim.piece.size;
		open_end = sized && claim.piece.size < claim.section_end - start
				   ? start + claim.piece.size
				   : claim.section_end;
	}
}

void functions_read(Elf *elf, Elf *debug, Elf *mini_debug, struct functions *out)
{
	*out = (struct functions){ 0 };
	claim_array claims = { 0 };
	claim_stubs(elf, &claims);
	if (!(debug && claim_symbols(debug, SHT_SYMTAB, &claims, out)) &&
	    !claim_symbols(elf, SHT_SYMTAB, &claims, out))
		claim_symbols(elf, SHT_DYNSYM, &claims, out);
	if (mini_debug)
		claim_symbols(mini_debug, SHT_SYMTAB, &claims, out);
	adopt_cold_parts(&claims);
	unwind_table_read(elf, claim_unwound, &claims);
	resolve_overlaps(&claims, out);
	free(claims.items);
}

void functions_free(struct functions *functions)
{
	free(functions->pieces.items);
	ARRAY_FOR_EACH(table, functions->string_tables)
		free(*table);
	free(functions->string_tables.items);
}

const struct piece *functions_find(const struct functions *functions, uint64_t address)
{
	const struct piece *pieces = functions->pieces.items;
	size_t before =
		array_count_up_to(pieces, functions->pieces.count, sizeof(*pieces), address);
	return before && address - pieces[before - 1].start < pieces[before - 1].size
		       ? &pieces[before - 1]
		       : NULL;
}
