#include "engine/linux/kernel_writes.h"

#include "engine/cache/code_watch.h"
#include "engine/collector.h"
#include "engine/guest_memory.h"
#include "engine/linux/mapping_table.h"
#include "engine/linux/new_interfaces.h"
#include "engine/world.h"
#include "runtime/memory.h"
#include "runtime/syscall.h"

#include <limits.h>
#include <sys/socket.h>
#include <sys/uio.h>

#define LARGEST_RECORD 512
#define LARGEST_UNKNOWN (64ul << 10)
#define MOST_NESTED_WORDS 32

enum output_kind {
	OUTPUT_NONE,
	OUTPUT_RECORD,	 // Of a small, fixed size.
	OUTPUT_ARRAY,	 // Another argument says how many items it has.
	OUTPUT_VECTORS,	 // An array of iovec.
	OUTPUT_MESSAGES, // One msghdr, or an array of mmsghdr.
	OUTPUT_UNKNOWN,	 // Its form depends on a request, and it may hold pointers.
};

struct output {
	uint8_t kind, pointer, count, item_size; // The second and third are argument indexes.
};

// clang-format off
#define RECORD(pointer) { OUTPUT_RECORD, pointer }
#define ARRAY(pointer, count, item_size) { OUTPUT_ARRAY, pointer, count, item_size }
#define BYTES(pointer) ARRAY(pointer, (pointer) + 1, 1)
#define VECTORS(pointer) { OUTPUT_VECTORS, pointer, (pointer) + 1 }
#define UNKNOWN(pointer) { OUTPUT_UNKNOWN, pointer }
#define CALL(name, ...) [SYS_##name] = { __VA_ARGS__ }

// What each call writes in the caller's memory. Those that the engine emulates need no entry.
static const struct output outputs[SYS_cachestat][4] = {
	// Files.
	CALL(read, BYTES(1)), CALL(pread64, BYTES(1)), CALL(readv, VECTORS(1)),
	CALL(preadv, VECTORS(1)), CALL(preadv2, VECTORS(1)), CALL(vmsplice, VECTORS(1)),
	CALL(sendfile, RECORD(2)), CALL(splice, RECORD(1), RECORD(3)),
	CALL(copy_file_range, RECORD(1), RECORD(3)), CALL(pipe, RECORD(0)), CALL(pipe2, RECORD(0)),
	CALL(stat, RECORD(1)), CALL(fstat, RECORD(1)), CALL(lstat, RECORD(1)),
	CALL(newfstatat, RECORD(2)), CALL(statx, RECORD(4)), CALL(statfs, RECORD(1)),
	CALL(fstatfs, RECORD(1)), CALL(ustat, RECORD(1)), CALL(getcwd, BYTES(0)),
	CALL(getdents, BYTES(1)), CALL(getdents64, BYTES(1)), CALL(readlink, BYTES(1)),
	CALL(readlinkat, BYTES(2)), CALL(getxattr, BYTES(2)), CALL(lgetxattr, BYTES(2)),
	CALL(fgetxattr, BYTES(2)), CALL(listxattr, BYTES(1)), CALL(llistxattr, BYTES(1)),
	CALL(flistxattr, BYTES(1)), CALL(name_to_handle_at, RECORD(2), RECORD(3)),
	CALL(fcntl, RECORD(2)), CALL(ioctl, UNKNOWN(2)), CALL(quotactl, RECORD(3)),
	CALL(quotactl_fd, RECORD(3)), CALL(sysfs, RECORD(2)),
	// Sockets and messages.
	CALL(recvfrom, BYTES(1), RECORD(4), RECORD(5)), CALL(recvmsg, { OUTPUT_MESSAGES, 1 }),
	CALL(recvmmsg, { OUTPUT_MESSAGES, 1, 2 }, RECORD(4)), CALL(sendmmsg, ARRAY(1, 2, 64)),
	CALL(accept, RECORD(1), RECORD(2)), CALL(accept4, RECORD(1), RECORD(2)),
	CALL(getsockname, RECORD(1), RECORD(2)), CALL(getpeername, RECORD(1), RECORD(2)),
	CALL(getsockopt, UNKNOWN(3), RECORD(4)), CALL(socketpair, RECORD(3)),
	CALL(msgrcv, ARRAY(1, 2, 2), RECORD(1)), CALL(msgctl, RECORD(2)), CALL(semctl, UNKNOWN(3)),
	CALL(shmctl, RECORD(2)), CALL(mq_timedreceive, BYTES(1), RECORD(3)),
	CALL(mq_getsetattr, RECORD(2)),
	// Waiting.
	CALL(poll, ARRAY(0, 1, 8)), CALL(ppoll, ARRAY(0, 1, 8), RECORD(2)),
	CALL(select, ARRAY(1, 0, 1), ARRAY(2, 0, 1), ARRAY(3, 0, 1), RECORD(4)),
	CALL(pselect6, ARRAY(1, 0, 1), ARRAY(2, 0, 1), ARRAY(3, 0, 1), RECORD(4)),
	CALL(epoll_wait, ARRAY(1, 2, 16)), CALL(epoll_pwait, ARRAY(1, 2, 16)),
	CALL(epoll_pwait2, ARRAY(1, 2, 16)), CALL(futex, RECORD(0), RECORD(4)),
	CALL(wait4, RECORD(1), RECORD(3)), CALL(waitid, RECORD(2), RECORD(4)),
	CALL(rt_sigtimedwait, RECORD(1)), CALL(rt_sigpending, RECORD(0)),
	CALL(nanosleep, RECORD(1)), CALL(clock_nanosleep, RECORD(3)),
	CALL(io_setup, RECORD(1)), CALL(io_submit, UNKNOWN(2)), CALL(io_cancel, RECORD(2)),
	CALL(io_getevents, ARRAY(3, 2, 32)), CALL(io_pgetevents, ARRAY(3, 2, 32)),
	CALL(io_uring_setup, RECORD(1)), CALL(io_uring_register, UNKNOWN(2)),
	// Time.
	CALL(time, RECORD(0)), CALL(gettimeofday, RECORD(0), RECORD(1)), CALL(times, RECORD(0)),
	CALL(clock_gettime, RECORD(1)), CALL(clock_getres, RECORD(1)), CALL(adjtimex, RECORD(0)),
	CALL(clock_adjtime, RECORD(1)), CALL(getitimer, RECORD(1)), CALL(setitimer, RECORD(2)),
	CALL(timer_create, RECORD(2)), CALL(timer_gettime, RECORD(1)), CALL(timer_settime, RECORD(3)),
	CALL(timerfd_gettime, RECORD(1)), CALL(timerfd_settime, RECORD(3)),
	// Processes.
	CALL(clone, RECORD(2), RECORD(3)), CALL(clone3, UNKNOWN(0)), CALL(getrusage, RECORD(1)),
	CALL(getrlimit, RECORD(1)), CALL(prlimit64, RECORD(3)), CALL(getgroups, ARRAY(1, 0, 4)),
	CALL(getresuid, RECORD(0), RECORD(1), RECORD(2)), CALL(capget, RECORD(0), RECORD(1)),
	CALL(getresgid, RECORD(0), RECORD(1), RECORD(2)), CALL(capset, RECORD(0)),
	CALL(sched_getparam, RECORD(1)), CALL(sched_getattr, BYTES(1)), CALL(sched_setattr, RECORD(1)),
	CALL(sched_getaffinity, ARRAY(2, 1, 1)), CALL(sched_rr_get_interval, RECORD(1)),
	CALL(getcpu, RECORD(0), RECORD(1)), CALL(get_robust_list, RECORD(1), RECORD(2)),
	CALL(prctl, RECORD(1), RECORD(2)), CALL(arch_prctl, RECORD(1)), CALL(modify_ldt, BYTES(1)),
	CALL(ptrace, UNKNOWN(3)), CALL(seccomp, RECORD(2)), CALL(perf_event_open, RECORD(0)),
	CALL(process_vm_readv, VECTORS(1)), CALL(process_vm_writev, VECTORS(3)),
	// The system.
	CALL(uname, RECORD(0)), CALL(sysinfo, RECORD(0)), CALL(syslog, BYTES(1)),
	CALL(getrandom, BYTES(0)), CALL(mincore, UNKNOWN(2)), CALL(move_pages, ARRAY(4, 1, 4)),
	CALL(get_mempolicy, RECORD(0), RECORD(1)), CALL(bpf, UNKNOWN(1)),
	CALL(keyctl, UNKNOWN(1), BYTES(2), UNKNOWN(4)),
};

// For a call that is newer than the table.
static const struct output new_outputs[] = {
	UNKNOWN(0), UNKNOWN(1), UNKNOWN(2), UNKNOWN(3), UNKNOWN(4),
};
// clang-format on

static void allow(struct thread *thread, uint64_t start, uint64_t size)
{
	uint64_t end = start + MIN(size, UINT64_MAX - start);
	if (!mapping_table_may_hold_writable_code(start, end))
		return;
	world_lock();
	watch_lend(thread, start, end);
	world_unlock();
}

static void allow_vectors(struct thread *thread, uint64_t address, uint64_t count)
{
	struct iovec vector;
	for (count = MIN(count, IOV_MAX); count-- && !guest_read(&vector, address, sizeof(vector));
	     address += sizeof(vector))
		allow(thread, (uint64_t)vector.iov_base, vector.iov_len);
}

static void allow_messages(struct thread *thread, uint64_t address, uint32_t count)
{
	struct msghdr header;
	for (count = MIN(count, IOV_MAX); count-- && !guest_read(&header, address, sizeof(header));
	     address += sizeof(struct mmsghdr)) {
		allow(thread, address, sizeof(struct mmsghdr));
		allow(thread, (uint64_t)header.msg_name, header.msg_namelen);
		allow(thread, (uint64_t)header.msg_control, header.msg_controllen);
		allow_vectors(thread, (uint64_t)header.msg_iov, header.msg_iovlen);
	}
}

static void allow_unknown(struct thread *thread, uint64_t address)
{
	uint64_t word;
	allow(thread, address, LARGEST_UNKNOWN);
	for (unsigned i = 0; address >= PAGE_SIZE && i < MOST_NESTED_WORDS &&
			     !guest_read(&word, address + i * sizeof(word), sizeof(word));
	     i++)
		allow(thread, word, PAGE_SIZE);
}

static void allow_output(struct thread *thread, struct output output, const uint64_t arguments[6])
{
	uint64_t address = arguments[output.pointer], count = (uint32_t)arguments[output.count];
	if (output.kind == OUTPUT_RECORD)
		allow(thread, address, LARGEST_RECORD);
	else if (output.kind == OUTPUT_ARRAY && output.item_size == 1)
		allow(thread, address, align_up(MIN(arguments[output.count], INT32_MAX), 8));
	else if (output.kind == OUTPUT_ARRAY)
		allow(thread, address, count * output.item_size);
	else if (output.kind == OUTPUT_VECTORS)
		allow_vectors(thread, address, count);
	else if (output.kind == OUTPUT_MESSAGES)
		allow_messages(thread, address, output.count ? count : 1);
	else if (output.kind == OUTPUT_UNKNOWN)
		allow_unknown(thread, address);
}

void kernel_writes_begin(struct thread *thread, long number, const uint64_t arguments[6])
{
	if (!mapping_table_may_hold_writable_code(0, UINT64_MAX))
		return;
	bool is_known = (unsigned long)number < COUNT_OF(outputs);
	const struct output *list = is_known ? outputs[number] : new_outputs;
	for (size_t i = 0; i < (is_known ? COUNT_OF(outputs[0]) : COUNT_OF(new_outputs)); i++)
		allow_output(thread, list[i], arguments);
}

// A request may have pointers that the engine does not find.
static void report_refused_write(long number)
{
	static bool has_warned;
	world_lock();
	watch_stop_protecting();
	if (!has_warned)
		collector_warn("system call %ld has failed with EFAULT, perhaps because everycall "
			       "had write-protected generated code",
			       number);
	has_warned = true;
	world_unlock();
}

void kernel_writes_end(struct thread *thread, long number, long result)
{
	watch_take_back(thread);
	if (result == -EFAULT && watch_protects_any() &&
	    ((unsigned long)number >= COUNT_OF(outputs) ||
	     outputs[number][0].kind == OUTPUT_UNKNOWN))
		report_refused_write(number);
}
