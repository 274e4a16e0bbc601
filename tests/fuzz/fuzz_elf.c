// Reads an ELF file, and asks for the name, lines, inlined calls and parameters of each function.
#include "fuzz.h"

#include "symbols/parameters.h"

#include <fcntl.h>

#define MOST_FUNCTIONS 64

static void read_parameters(struct image *image, const struct piece *piece)
{
	reader_list readers = { 0 };
	error_free(parameters_find(image, piece, NULL, &readers));
	error_free(parameters_find(image, piece, "box->width", &readers));
	ARRAY_ADD(readers, parameters_this_by_position(image, piece));
	ARRAY_FOR_EACH(reader, readers)
		argument_reader_free(reader);
	free(readers.items);
}

static void read_frames(struct image *image)
{
	struct subprograms *subprograms = image_open_subprograms(image);
	source_frames frames = { 0 };
	for (size_t i = 0; subprograms && i < subprograms_range_count(subprograms); i++) {
		uint64_t start = subprograms_range(subprograms, i)->start;
		require(subprograms_frames(subprograms, start, &frames) > start);
	}
	free(frames.items);
	subprograms_close(subprograms);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
	const char *path = fuzz_file(bytes, size);
	struct image *image = image_open(open(path, O_RDONLY | O_CLOEXEC), path, true);
	if (!image)
		return 0;
	const struct functions *functions = image_functions(image);
	for (size_t i = 0; i < functions->pieces.count && i < MOST_FUNCTIONS; i++) {
		const struct piece *piece = &functions->pieces.items[i];
		if (piece->name)
			require(image_demangled_name(image, piece) != NULL);
		image_line(image, piece->start);
		read_parameters(image, piece);
	}
	read_frames(image);
	image_close(image);
	return 0;
}
