#include "engine/linux/code_object.h"

#include "engine/collector.h"
#include "engine/linux/file_path.h"
#include "engine/timeline_probe.h"
#include "runtime/memory.h"
#include "runtime/syscall.h"

#include <elf.h>
#include <sys/mman.h>
#include <sys/stat.h>

static uint32_t request_plan(uint64_t address, uint64_t offset, int fd, uint64_t inode)
{
	session->mailbox.plan = (struct plan_request){ address, offset, inode, fd };
	return collector_request(REQUEST_PLAN);
}

uint32_t code_object_for_file(uint64_t address, uint64_t size, uint64_t offset, int fd)
{
	struct stat status = { 0 };
	if (SYSCALL(fstat, fd, &status) != 0 || !S_ISREG(status.st_mode))
		return 0;
	if (!descriptor_name(fd, session->mailbox.text)) {
		collector_warn("/proc is not available, so the code at 0x%lx has no names",
			       address);
		return 0;
	}
	probe_engine_busy(thread_current(), true);
	uint32_t object = request_plan(address, offset, fd, status.st_ino);
	probe_object_mapped(object, address, size, offset, status.st_ino, session->mailbox.text);
	probe_engine_busy(thread_current(), false);
	return object;
}

void code_object_add_vdso(uint64_t start)
{
	const Elf64_Ehdr *header = (const Elf64_Ehdr *)start;
	uint64_t size = header->e_shoff + (uint64_t)header->e_shnum * header->e_shentsize;
	session->mailbox.text[0] = 0;
	mapping_table_add((struct mapping){ start, start + align_up(size, PAGE_SIZE),
					    request_plan(start, 0, -1, 0),
					    .protection = PROT_READ | PROT_EXEC });
}

uint32_t code_object_replaced_by(const struct mapping *fresh, struct pages pages)
{
	const struct mapping *old = pages.end ? mapping_at(pages.start) : NULL;
	bool is_in_code = old && old->protection & PROT_EXEC && pages.end <= old->end;
	return is_in_code && fresh->protection && !(fresh->flags & MAPPING_SHARED) ? old->object
										   : 0;
}
