#include "trace/switches.h"

#include <errno.h>
#include <linux/perf_event.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

// Half of what the kernel lets a user lock for each processor; less is tried if that is taken.
#define MOST_BUFFER_SIZE (256ul << 10)
#define PAGE_BYTES 4096ul

struct switch_buffer {
	int fd;
	struct perf_event_mmap_page *page;
	size_t size;
};

// What every record ends with.
struct record_origin {
	int32_t pid, tid;
	uint64_t time;
};

static bool map_buffer(struct switch_buffer *buffer)
{
	for (buffer->size = MOST_BUFFER_SIZE; buffer->size >= PAGE_BYTES; buffer->size /= 2) {
		buffer->page = mmap(NULL, PAGE_BYTES + buffer->size, PROT_READ | PROT_WRITE,
				    MAP_SHARED, buffer->fd, 0);
		if (buffer->page != MAP_FAILED)
			return true;
	}
	return false;
}

struct error *switches_open(struct switches *switches, int pid)
{
	struct perf_event_attr attributes = {
		.type = PERF_TYPE_SOFTWARE,
		.size = sizeof(attributes),
		.config = PERF_COUNT_SW_DUMMY,
		.sample_type = PERF_SAMPLE_TID | PERF_SAMPLE_TIME,
		.inherit = 1,
		.exclude_kernel = 1,
		.exclude_hv = 1,
		.comm = 1,
		.comm_exec = 1,
		.sample_id_all = 1,
		.context_switch = 1,
		.use_clockid = 1,
		.clockid = CLOCK_MONOTONIC,
	};
	for (long processor = 0, count = sysconf(_SC_NPROCESSORS_CONF); processor < count;
	     processor++) {
		struct switch_buffer buffer = { (int)syscall(SYS_perf_event_open, &attributes, pid,
							     processor, -1, PERF_FLAG_FD_CLOEXEC) };
		if (buffer.fd >= 0 && map_buffer(&buffer)) {
			ARRAY_ADD(switches->buffers, buffer);
		} else if (errno != ENODEV || processor == 0) { // Else it is offline.
			struct error *error = error_from_errno("perf_event_open");
			close_fd(&buffer.fd);
			switches_close(switches);
			return error;
		}
	}
	return NULL;
}

void switches_close(struct switches *switches)
{
	ARRAY_FOR_EACH(buffer, switches->buffers) {
		munmap(buffer->page, PAGE_BYTES + buffer->size);
		close(buffer->fd);
	}
	free(switches->buffers.items);
	free(switches->pending.items);
	*switches = (struct switches){ 0 };
}

static void copy_out(const struct switch_buffer *buffer, uint64_t offset, void *out, size_t size)
{
	const char *data = (const char *)buffer->page + PAGE_BYTES;
	offset %= buffer->size;
	size_t first = MIN(size, buffer->size - offset);
	memcpy(out, data + offset, first);
	memcpy((char *)out + first, data, size - first);
}

static bool kind_of(const struct perf_event_header *header, enum switch_kind *kind)
{
	if (header->type == PERF_RECORD_SWITCH) {
		*kind = !(header->misc & PERF_RECORD_MISC_SWITCH_OUT)	     ? SWITCH_RUNNING
			: header->misc & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT ? SWITCH_PREEMPTED
									     : SWITCH_BLOCKED;
		return true;
	}
	*kind = header->type == PERF_RECORD_LOST ? SWITCH_LOST : SWITCH_EXEC;
	return header->type == PERF_RECORD_LOST ||
	       (header->type == PERF_RECORD_COMM && header->misc & PERF_RECORD_MISC_COMM_EXEC);
}

static void empty_buffer(struct switches *switches, const struct switch_buffer *buffer)
{
	uint64_t head = __atomic_load_n(&buffer->page->data_head, __ATOMIC_ACQUIRE);
	struct perf_event_header header;
	for (uint64_t offset = buffer->page->data_tail; offset < head; offset += header.size) {
		struct record_origin origin;
		enum switch_kind kind;
		copy_out(buffer, offset, &header, sizeof(header));
		copy_out(buffer, offset + header.size - sizeof(origin), &origin, sizeof(origin));
		if (kind_of(&header, &kind))
			ARRAY_ADD(switches->pending, { origin.time, origin.pid, origin.tid, kind });
	}
	__atomic_store_n(&buffer->page->data_tail, head, __ATOMIC_RELEASE);
}

static int by_time(const void *left, const void *right)
{
	return ORDER(((const struct context_switch *)left)->time,
		     ((const struct context_switch *)right)->time);
}

void switches_read(struct switches *switches, uint64_t until,
		   void (*visit)(void *context, const struct context_switch *record), void *context)
{
	ARRAY_FOR_EACH(buffer, switches->buffers)
		empty_buffer(switches, buffer);
	ARRAY_SORT(switches->pending, by_time);
	size_t kept = 0;
	ARRAY_FOR_EACH(record, switches->pending) {
		if (record->time <= until)
			visit(context, record);
		else
			switches->pending.items[kept++] = *record;
	}
	switches->pending.count = kept;
}
