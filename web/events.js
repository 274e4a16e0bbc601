// What Callgrind's and Cachegrind's events count, for files that do not say.

/** @type {Map<string, string>} */
const DESCRIPTIONS = new Map(
  Object.entries({
    ns: "Time, in all threads",
    Ir: "Instructions",
    Dr: "Memory reads",
    Dw: "Memory writes",
    I1mr: "First-level instruction misses",
    D1mr: "First-level read misses",
    D1mw: "First-level write misses",
    ILmr: "Last-level instruction misses",
    DLmr: "Last-level read misses",
    DLmw: "Last-level write misses",
    Bc: "Conditional branches",
    Bcm: "Mispredicted conditional branches",
    Bi: "Indirect branches",
    Bim: "Mispredicted indirect branches",
    Ge: "Atomic instructions",
    sysCount: "System calls",
    Cycles: "Estimated cycles",
    Executing: "Cycles of executing instructions",
    Waiting: "Cycles of waiting for memory",
    Mispredicting: "Cycles lost to mispredicted branches",
    Allocs: "Allocations",
    AllocBytes: "Bytes allocated",
    TempAllocs: "Allocations that were freed before the next",
    PeakBytes: "Bytes at the heap’s peak",
    LeakBytes: "Bytes that were never freed",
  }),
);

/** @param {{ name: string, description: string }} event */
export function describeEvent({ name, description }) {
  return description || DESCRIPTIONS.get(name) || name;
}
