#include "engine/x86/vector_state.h"

#include "engine/guest_memory.h"
#include "engine/x86/host.h"
#include "engine/x86/trampolines.h"
#include "runtime/memory.h"

#include <cpuid.h>
#include <string.h>

#define COMPONENTS_LEGACY 3ul
#define COMPONENT_PKRU (1ul << 9)
#define COMPONENT_TILES (1ul << 18)
#define MAGIC_AFTER_IMAGE 0x46505845u
#define MAGIC_IN_IMAGE 0x46505853u
#define DEFAULT_MXCSR 0x1f80

struct vector_image {
	_Alignas(64) uint8_t x87_control[24];
	uint32_t mxcsr;
	uint8_t registers[436];
	uint32_t magic, size_with_magic;
	uint64_t components;
	uint32_t size, unused[7];
	uint64_t header[8];
	uint8_t extended[16384];
};

#define LEGACY_SIZE offsetof(struct vector_image, header)
#define BASIC_SIZE offsetof(struct vector_image, extended)
_Static_assert(LEGACY_SIZE == 512, "the kernel's layout");

static struct vector_image image; // The lock guards it.

// The kernel leaves out the 8 KiB of matrix tiles for a program that has not used them.
static uint64_t components_to_save(void)
{
	uint64_t components = host_vector_components();
	uint32_t in_use = 0, high;
	if (components & COMPONENT_TILES)
		__asm__ volatile("xgetbv" : "=a"(in_use), "=d"(high) : "c"(1));
	return components & ~(COMPONENT_TILES & ~(uint64_t)in_use);
}

static uint32_t image_size(uint64_t components)
{
	// cpuid is very slow in a virtual machine.
	static uint32_t ends[64];
	uint32_t size = BASIC_SIZE;
	for (unsigned i = 2; i < 64 && components >> i; i++) {
		if (components >> i & 1 && !ends[i]) {
			unsigned length, offset, ecx, edx;
			__cpuid_count(13, i, length, offset, ecx, edx);
			ends[i] = offset + length;
		}
		size = components >> i & 1 ? MAX(size, ends[i]) : size;
	}
	return size;
}

size_t vector_state_size(void)
{
	return image_size(components_to_save()) + sizeof(image.magic);
}

bool vector_state_save(uint64_t address)
{
	uint64_t components = components_to_save();
	uint32_t magic = MAGIC_AFTER_IMAGE;
	memset(image.header, 0, sizeof(image.header));
	trampoline_save_vectors(&image, components);
	image.header[0] |= COMPONENTS_LEGACY;
	image.magic = MAGIC_IN_IMAGE;
	image.components = components;
	image.size = image_size(components);
	image.size_with_magic = image.size + sizeof(magic);
	memcpy((char *)&image + image.size, &magic, sizeof(magic));
	return guest_write_locked(address, &image, image.size_with_magic) == 0;
}

void vector_state_reset(void)
{
	memset(image.header, 0, sizeof(image.header));
	image.mxcsr = DEFAULT_MXCSR;
	trampoline_restore_vectors(&image, components_to_save() & ~COMPONENT_PKRU);
	host_reset_protection_keys();
}

bool vector_state_restore(uint64_t address)
{
	if (!address) {
		vector_state_reset();
		return true;
	}
	if (guest_read(&image, address, LEGACY_SIZE))
		return false;
	uint64_t components = components_to_save();
	if (image.magic == MAGIC_IN_IMAGE && image.size >= BASIC_SIZE &&
	    image.size <= sizeof(image)) {
		components |= image.components & host_vector_components();
		if (guest_read(image.header, address + LEGACY_SIZE, image.size - LEGACY_SIZE))
			return false;
	} else {
		memset(image.header, 0, sizeof(image.header));
		image.header[0] = COMPONENTS_LEGACY;
	}
	return trampoline_restore_vectors(&image, components) == 0;
}
