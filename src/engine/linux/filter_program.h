// Runs the classic BPF programs that seccomp takes.
#pragma once

#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

// Returns the program's verdict. Sets *used_more if it has read anything but the call's number and
// architecture. A program that the kernel would refuse may give any verdict.
uint32_t filter_program_run(const struct sock_filter *steps, size_t count,
			    const struct seccomp_data *call, bool *used_more);
