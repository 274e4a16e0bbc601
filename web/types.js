// The server's answers; src/server writes them. Times are nanoseconds since the trace began.

/**
 * @typedef {{ name: string, label: string, isInlined?: boolean }} Name The label is the name, shortened.
 * @typedef {Name & { object: string, file: string, isStartup?: boolean }} Identity
 */

/**
 * With two files, the amounts are the new one's, and `old` holds the other's.
 * @typedef {{ self: number, inclusive: number, calls: number }} Amounts
 * @typedef {Amounts & { id: number, old?: Amounts }} Cost
 * @typedef {{ min: number, median: number, p99: number, max: number }} Spread
 * @typedef {{ fromCalls?: number, fromCostPerCall?: number }} Shares Of a change in own cost.
 * @typedef {Cost & Shares & { duration?: Spread, isBound?: boolean }} Row A bound is an inclusive cost in a cycle.
 * @typedef {{ count: number, rows: Row[] }} Page
 */

/**
 * @typedef {{ start: number, end: number }} Stretch
 * @typedef {Stretch & { track: number, depth: number }} CallPlace
 * @typedef {CallPlace & { duration: number, arguments?: string }} Call
 * @typedef {{ label: string, process: string, thread: number, depth: number, end: number }} Track
 * @typedef {{ time: number, reason: string, id?: number, call?: Call }} Snapshot
 * @typedef {{ length: number, hasArguments: boolean, hasSwitches: boolean }} Run
 * @typedef {Stretch & Run & { tracks: Track[], snapshots: Snapshot[] }} Trace The stretch is what the page has.
 * @typedef {object} About
 * @property {{ name: string, command: string }[]} files
 * @property {{ name: string, description: string }[]} events
 * @property {string[]} parts A filter names these, threads and objects by their index.
 * @property {string[]} threads
 * @property {string[]} objects
 * @property {boolean} hasInlined Whether inlined functions can be shown as functions.
 * @property {Trace} [trace]
 */

/**
 * @typedef {object} Summary
 * @property {Amounts & { old?: Amounts }} total
 * @property {number} functions
 * @property {boolean} estimated Whether trees are worked out from calls, and not from whole stacks.
 * @property {(Amounts & { name: string, old?: Amounts })[]} objects
 * @property {string[]} notes
 * @property {Heap} [heap]
 */

/**
 * @typedef {object} Heap
 * @property {number[]} owners
 * @property {{ time: number, bytes: number[] }[]} samples The bytes of each owner, then of all others.
 * @property {number[]} atPeak The same, exactly.
 * @property {number} [process] Its id, if there are several. Times are its instructions.
 */

/**
 * Parents come first, and siblings costliest first. The root has an id of -1.
 * @typedef {Cost & { parent: number, childCount: number }} FlatNode
 * @typedef {Cost & { parent?: Node, children: Node[], childCount: number }} Node
 */

/**
 * @typedef {{ bucket: number, from: number, to: number, count: number }} Bucket
 * @typedef {{ buckets: Bucket[], slowest: Call[], unfinished: number, unwound: number }} Durations
 * @typedef {object} Details
 * @property {Row} [row] Missing if the filters leave nothing of the function.
 * @property {(Cost & { isRecursion?: boolean })[]} callers
 * @property {(Cost & { isRecursion?: boolean })[]} callees
 * @property {(Cost & { label: string })[]} buckets
 * @property {Durations} [durations]
 * @property {number[]} [cycles] Its own: executing, waiting and mispredicting.
 */

/**
 * @typedef {{ id: number, calls: number, inclusive: number }} CallSite
 * @typedef {{ calls: CallSite[], inlined: (Name & { inclusive: number })[] }} Callees
 * @typedef {Callees & { line: number, self: number, inclusive: number }} Line
 * @typedef {{ path: string, inclusive: number, lines: Line[], text?: Record<string, string>, problem?: string }} File
 * @typedef {Line & { address: string, text: string, file: string }} Instruction
 * @typedef {object} Source
 * @property {File[]} files
 * @property {(Name & { self: number })[]} inlined
 * @property {Instruction[]} instructions
 * @property {string} [problem] Why the instructions have no text.
 */

/**
 * One call, pause or mark, or several that are too close to tell apart. From `longestStart` on, it
 * describes the longest of them.
 * @typedef {[start: number, end: number, count: number, busy: number, longestStart: number,
 *            longestEnd: number, duration: number, id: number, flags: number]} Span
 * @typedef {object} Outline
 * @property {Span[][]} calls For each depth.
 * @property {{ kind: string, spans: Span[] }[]} pauses
 * @property {{ time: number, count: number, text?: string }[]} marks
 * @property {[start: number, end: number][]} [found] Where the search finds calls.
 */

/**
 * What a pane shows.
 * @typedef {object} Content
 * @property {HTMLElement} element
 * @property {() => void} [shown] It is on the page now, and may take the focus.
 * @property {HTMLElement} [heading] Takes the focus if the content before it had that.
 * @property {() => void} [update] Follows a change of state that needs no new content.
 * @property {() => void} [reveal] Scrolls to a new selection.
 * @property {() => void} [findNext] For Enter in the search box.
 * @property {() => unknown} [layout] What the user has opened. It is given back when they return.
 */

export {};
