// Waits for descriptors under --threads=serial. A call is made only when it will not block; until
// then the thread waits in the engine. The caller has the turn, and not the lock.
#pragma once

#include "engine/repeatable/transfer_call.h"

long serial_transfer(const struct transfer_call *transfer); // read, write and their kin.
long serial_select(const struct program_call *call);	    // poll, select, epoll_wait and theirs.
