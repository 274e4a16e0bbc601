#include "runtime/value.h"

#include "runtime/memory.h"

struct reading {
	const struct call_registers *registers;
	value_loader *load;
};

static bool follow(struct reading reading, const struct value_path *path, uint64_t *out)
{
	uint64_t word = path->word < CALL_WORDS ? reading.registers->words[path->word] : 0;
	for (unsigned i = 0; i < MIN(path->load_count, MOST_LOADS); i++) {
		uint64_t address = word + path->offsets[i];
		size_t size =
			i + 1 < path->load_count ? sizeof(word) : MIN(path->size, sizeof(word));
		word = 0;
		if (!reading.load(reading.registers, &word, address, size))
			return false;
	}
	*out = word + path->addend;
	return true;
}

static bool read_counted_text(struct reading reading, uint64_t address, uint64_t length,
			      struct raw_value *out)
{
	out->number = MIN(length, VALUE_TEXT_SIZE);
	return !length || reading.load(reading.registers, out->text, address, out->number);
}

// The string may end just before a page that cannot be read.
static bool read_c_string(struct reading reading, uint64_t address, uint64_t most,
			  struct raw_value *out)
{
	size_t length = 0, limit = MIN(most, VALUE_TEXT_SIZE);
	for (size_t loaded = 0; length < limit; length++) {
		if (length == loaded) {
			size_t size =
				MIN(limit - loaded, PAGE_SIZE - (address + loaded) % PAGE_SIZE);
			if (!reading.load(reading.registers, out->text + loaded, address + loaded,
					  size))
				return false;
			loaded += size;
		}
		if (!out->text[length])
			break;
	}
	out->number = length;
	return true;
}

// If the lowest bit is clear, the first byte is twice the length, and the text follows it.
static bool read_libcxx_string(struct reading reading, uint64_t address, struct raw_value *out)
{
	struct {
		uint64_t capacity, length, text;
	} string;
	if (!reading.load(reading.registers, &string, address, sizeof(string)))
		return false;
	return string.capacity & 1
		       ? read_counted_text(reading, string.text, string.length, out)
		       : read_counted_text(reading, address + 1, (uint8_t)string.capacity / 2, out);
}

static bool read_by_form(struct reading reading, const struct value_recipe *recipe,
			 struct raw_value *out)
{
	uint64_t length;
	if (recipe->form < FORM_NUMBER || !follow(reading, &recipe->path, &out->number))
		return false;
	if (recipe->form == FORM_NUMBER)
		return true;
	if (recipe->form == FORM_LIBCXX_STRING)
		return read_libcxx_string(reading, out->number, out);
	if (!follow(reading, &recipe->length, &length))
		return false;
	return recipe->form == FORM_C_STRING ? read_c_string(reading, out->number, length, out)
					     : read_counted_text(reading, out->number, length, out);
}

void value_read(const struct value_recipe *recipe, const struct call_registers *registers,
		value_loader *load, struct raw_value *out)
{
	out->is_readable = read_by_form((struct reading){ registers, load }, recipe, out);
	if (!out->is_readable)
		out->number = 0;
}
