#include "engine/linux/kernel_maps.h"

#include "runtime/text.h"

bool kernel_maps_parse(const char *text, struct maps_line *out)
{
	out->start = text_hexadecimal(&text);
	if (*text++ != '-')
		return false;
	out->end = text_hexadecimal(&text);
	out->rest = text;
	text = text_skip_words(text, 1);
	out->offset = text_hexadecimal(&text);
	text = text_skip_words(text, 1);
	out->inode = text_number(&text);
	out->name = text_skip_words(text, 0);
	return true;
}

bool kernel_maps_find(uint64_t address, struct buffer *text, struct maps_line *out)
{
	if (buffer_read_file(text, "/proc/thread-self/maps") != 0)
		return false;
	for (const char *line = text->text; *line; line = text_next_line(line))
		if (kernel_maps_parse(line, out) && address >= out->start && address < out->end)
			return true;
	return false;
}
