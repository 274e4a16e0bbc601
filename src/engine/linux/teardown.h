// Gives back the memory of a process that exits, while the collector writes its profile. The kernel
// would do so only afterwards, and the parent would wait for one after the other.
#pragma once

// Does nothing if anybody could still need that memory. Afterwards, only the engine's variables,
// the calling thread's stack and the session can be used. All signals are blocked.
void teardown_memory(void);
