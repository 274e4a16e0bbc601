#include "pgo/output.h"

#include "base/log.h"
#include "base/output_file.h"
#include "base/text.h"
#include "pgo/writers.h"

static unsigned autofdo_version(const struct pgo_output *output, struct binary *binary)
{
	binary_read_functions(binary);
	unsigned release = output->gcc_release ?: subprograms_gcc_release(binary->subprograms);
	return release >= FIRST_GCC_OF_VERSION_3 ? 3 : 2;
}

static enum discriminator_use discriminators_for(const struct pgo_output *output,
						 struct binary *binary)
{
	if (output->format != FORMAT_GCC)
		return DISCRIMINATORS_OF_LLVM;
	return autofdo_version(output, binary) >= 3 ? DISCRIMINATORS_OF_GCC
						    : DISCRIMINATORS_IGNORED;
}

// Returns what the counts were divided by.
static uint64_t write_format(FILE *out, const struct pgo_output *output, struct binary *binary,
			     const struct traffic *traffic, const struct sample_profile *profile)
{
	switch (output->format) {
	case FORMAT_LLVM:
		return llvm_text_write(out, profile);
	case FORMAT_UNSYMBOLIZED:
		return unsymbolized_write(out, traffic,
					  output->use_offset ? binary->preferred_base : 0);
	case FORMAT_BOLT:
		bolt_write(out, traffic, &binary->code);
		break;
	case FORMAT_GCC:
		autofdo_write(out, profile, autofdo_version(output, binary));
		break;
	}
	return 1;
}

struct error *pgo_output_write(const struct pgo_output *output, int fd, struct binary *binary,
			       const struct traffic *traffic, const char *origin)
{
	CLEANUP(sample_profile_free) struct sample_profile profile = { 0 };
	struct error *error = NULL;
	if (pgo_format_needs_debug_info(output->format))
		error = sample_profile_build(binary, traffic, discriminators_for(output, binary),
					     &profile);
	struct output_file file;
	if (!error)
		error = fd >= 0 ? output_open_descriptor(fd, output->path, &file)
				: output_open(output->path, &file);
	if (error)
		return error;
	uint64_t divisor = write_format(file.stream, output, binary, traffic, &profile);
	error = output_close(&file);
	if (error)
		return error;

	char digits[GROUPED_SIZE];
	if (divisor > 1)
		log_note("all counts are divided by %s, to fit the compiler's 32 bits",
			 text_grouped(divisor, digits));
	log_note("wrote %s from %s", output->path, origin);
	return NULL;
}
