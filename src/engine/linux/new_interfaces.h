// Parts of the kernel's interface that Debian 12's headers lack.
#pragma once

#include <fcntl.h>
#include <stdint.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#ifndef SYS_mseal
#define SYS_mseal 462
#endif
#ifndef SYS_cachestat
#define SYS_cachestat 451
#endif
#ifndef MADV_DONTNEED_LOCKED
#define MADV_DONTNEED_LOCKED 24
#endif
#ifndef MADV_GUARD_INSTALL
#define MADV_GUARD_INSTALL 102
#endif
#ifndef AT_EXECVE_CHECK
#define AT_EXECVE_CHECK 0x10000
#endif
#ifndef PR_SET_MDWE
#define PR_SET_MDWE 65
#define PR_GET_MDWE 66
#endif

// Flags of io_uring_enter from Linux 6.12 and 6.13.
#define URING_ABSOLUTE_TIME 32
#define URING_REGISTERED_ARGUMENT 64

struct userfault_move {
	uint64_t to, from, size, mode, moved;
};
#define USERFAULT_MOVE _IOWR(0xaa, 5, struct userfault_move)
