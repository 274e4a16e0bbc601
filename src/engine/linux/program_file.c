#include "engine/linux/program_file.h"

#include "channel/session.h"
#include "runtime/memory.h"
#include "runtime/syscall.h"
#include "runtime/text.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

__attribute__((format(printf, 2, 3))) static bool refuse(struct program_file *file,
							 const char *format, ...)
{
	va_list arguments;
	va_start(arguments, format);
	text_vformat(file->problem, sizeof(file->problem), format, arguments);
	va_end(arguments);
	return false;
}

static bool gains_privileges(int fd, const struct stat *status)
{
	return (status->st_mode & S_ISUID && status->st_uid != SYSCALL(geteuid)) ||
	       (status->st_mode & S_ISGID && status->st_mode & S_IXGRP &&
		status->st_gid != SYSCALL(getegid)) ||
	       (SYSCALL(fgetxattr, fd, "security.capability", 0, 0) > 0 && SYSCALL(geteuid) != 0);
}

// `role` says what the file is to the user's program, for messages.
static bool open_runnable(struct program_file *file, const char *path, const char *role,
			  struct elf_file *elf, struct stat *status)
{
	long result = SYSCALL(stat, path, status);
	if (result == -ENOENT || result == -ENOTDIR)
		file->status = STATUS_NOT_FOUND;
	if (result)
		return refuse(file, "%s%s: %s", role, path, text_of_error(result));
	if (!S_ISREG(status->st_mode))
		return refuse(file, "%s%s is %s", role, path,
			      S_ISDIR(status->st_mode) ? "a directory" : "not a regular file");
	result = SYSCALL(faccessat2, AT_FDCWD, path, X_OK, AT_EACCESS);
	if (result &&
	    result != -EACCES) // An old kernel, or a container that does not know the call.
		result = SYSCALL(access, path, X_OK);
	if (result)
		return refuse(file, "%s%s is not executable: %s", role, path,
			      text_of_error(result));
	elf->fd = SYSCALL(open, path, O_RDONLY | O_CLOEXEC);
	if (elf->fd >= 0)
		return true;
	file->runs_natively = true;
	return refuse(file, "%s%s cannot be read: %s", role, path, text_of_error(elf->fd));
}

static bool check_machine(struct program_file *file, const char *path, const Elf64_Ehdr *header)
{
	bool is_x86 = header->e_machine == EM_386 || header->e_machine == EM_X86_64;
	bool is_32_bit = header->e_ident[EI_CLASS] == ELFCLASS32;
	if (!is_32_bit && header->e_machine == EM_X86_64 && header->e_ident[EI_DATA] == ELFDATA2LSB)
		return true;
	file->runs_natively = true;
	if (is_x86 && is_32_bit)
		return refuse(file, "%s is a 32-bit program; only x86-64 programs can be profiled",
			      path);
	return refuse(file, "%s is built for another architecture (ELF machine %d%s), not x86-64",
		      path, header->e_machine, header->e_machine == EM_AARCH64 ? ", AArch64" : "");
}

static bool check_segments(struct program_file *file, const char *path, const struct elf_file *elf,
			   uint64_t size)
{
	uint64_t end = 0;
	for (const Elf64_Phdr *segment = elf->segments;
	     segment < elf->segments + elf->header.e_phnum; segment++) {
		if (segment->p_type != PT_LOAD)
			continue;
		if (segment->p_filesz &&
		    (segment->p_offset > size || segment->p_filesz > size - segment->p_offset))
			return refuse(file, "%s is truncated: it has %lu bytes, and needs %lu",
				      path, size, segment->p_offset + segment->p_filesz);
		if (segment->p_filesz > segment->p_memsz ||
		    (segment->p_vaddr | segment->p_memsz) >> 47 ||
		    (segment->p_filesz && (segment->p_vaddr - segment->p_offset) % PAGE_SIZE))
			return refuse(file, "%s is damaged: a segment cannot be loaded", path);
		end = MAX(end, segment->p_vaddr + segment->p_memsz);
	}
	return end ? true : refuse(file, "%s is damaged: it has nothing to load", path);
}

static bool read_elf(struct program_file *file, const char *path, struct elf_file *elf,
		     uint64_t size)
{
	Elf64_Ehdr *header = &elf->header;
	long got = SYSCALL(pread64, elf->fd, header, sizeof(*header), 0);
	if (got < SELFMAG || memcmp(header->e_ident, ELFMAG, SELFMAG) != 0)
		return refuse(file,
			      got ? "%s is neither an ELF program nor a #! script" : "%s is empty",
			      path);
	if (got >= (long)offsetof(Elf64_Ehdr, e_version) && !check_machine(file, path, header))
		return false;
	if (got < (long)sizeof(*header))
		return refuse(file, "%s is truncated within its ELF header", path);
	if (header->e_type != ET_EXEC && header->e_type != ET_DYN)
		return refuse(file, "%s is an object or core file, not a program", path);
	if (header->e_phentsize != sizeof(Elf64_Phdr) || header->e_phnum > MOST_PROGRAM_HEADERS)
		return refuse(file, "%s is damaged: its program headers make no sense", path);
	long wanted = header->e_phnum * (long)sizeof(Elf64_Phdr);
	if (SYSCALL(pread64, elf->fd, elf->segments, wanted, header->e_phoff) != wanted)
		return refuse(file, "%s is truncated within its program headers", path);
	return check_segments(file, path, elf, size);
}

static bool open_loader(struct program_file *file, const char *program_path)
{
	const struct elf_file *program = &file->program;
	for (unsigned i = 0; i < program->header.e_phnum; i++) {
		const Elf64_Phdr *segment = &program->segments[i];
		if (segment->p_type != PT_INTERP)
			continue;
		char path[PATH_MAX];
		struct stat status = { 0 };
		long length = (long)segment->p_filesz;
		if (length < 2 || length > PATH_MAX ||
		    SYSCALL(pread64, program->fd, path, length, segment->p_offset) != length ||
		    path[length - 1])
			return refuse(file, "%s is damaged: its loader has no name", program_path);
		return open_runnable(file, path, "the program's dynamic loader ", &file->loader,
				     &status) &&
		       read_elf(file, path, &file->loader, status.st_size);
	}
	return true;
}

static bool is_blank(char c)
{
	return c == ' ' || c == '\t';
}

// Splits "#! interpreter all the rest" in place.
static bool split_script_line(struct script_line *line)
{
	char *next = line->text + 2, *end = next;
	while (*end && *end != '\n' && end < line->text + SCRIPT_LINE_SIZE - 1)
		end++;
	while (is_blank(end[-1]))
		end--;
	*end = 0;
	while (is_blank(*next))
		next++;
	line->interpreter = next;
	while (*next && !is_blank(*next))
		next++;
	while (is_blank(*next))
		*next++ = 0;
	line->option = *next ? next : NULL;
	return *line->interpreter;
}

static bool open_all(const char *path, struct program_file *file)
{
	for (const char *role = "";; role = "the script's interpreter ") {
		struct stat status = { 0 };
		char start[SCRIPT_LINE_SIZE + 1] = "";
		if (!open_runnable(file, path, role, &file->program, &status))
			return false;
		SYSCALL(pread64, file->program.fd, start, SCRIPT_LINE_SIZE, 0);
		if (!text_after(start, "#!")) {
			file->runs_natively = gains_privileges(file->program.fd, &status);
			if (file->runs_natively)
				return refuse(file,
					      "%s is setuid, setgid or has capabilities, which it "
					      "would lose",
					      path);
			return read_elf(file, path, &file->program, status.st_size) &&
			       open_loader(file, path);
		}

		program_file_close(file);
		if (file->script_count == MOST_SCRIPT_LEVELS)
			return refuse(file, "%s: too many scripts name each other as interpreters",
				      path);
		struct script_line *line = &file->scripts[file->script_count++];
		memcpy(line->text, start, sizeof(start));
		if (!split_script_line(line))
			return refuse(file, "%s names no interpreter after #!", path);
		path = line->interpreter;
		if (path[strlen(path) - 1] == '\r')
			return refuse(file, "the script's #! line ends with a carriage return; "
					    "convert its line ends");
	}
}

bool program_file_open(const char *path, struct program_file *file)
{
	file->program.fd = file->loader.fd = -1;
	file->script_count = 0;
	file->status = STATUS_CANNOT_RUN;
	file->runs_natively = false;
	if (open_all(path, file))
		return true;
	program_file_close(file);
	return false;
}

void program_file_close(struct program_file *file)
{
	if (file->program.fd >= 0)
		SYSCALL(close, file->program.fd);
	if (file->loader.fd >= 0)
		SYSCALL(close, file->loader.fd);
	file->program.fd = file->loader.fd = -1;
}
