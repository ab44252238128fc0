// What lbsim sends, and what the page keeps. The Rust side is one folder up.

/**
 * One thing that happened. Beside the types of a trace there are `event`, `pods`, `traffic`, `broke`, and three that
 * set a `key` to a `value`, or clear it: `object`, `resource` and `shape`.
 * @typedef {{ type: string, number: number, ms: number, key?: string, [field: string]: any }} Item
 */

/** @typedef {{ first: number, dropped: number }} Track  It has all of its items from the number `first` on. */

/**
 * @typedef {object} Excerpt
 * @property {Item[] | null} base  The state before `items`, for a reader that has to start over.
 * @property {Item[]} items
 * @property {Track} story
 * @property {Track} chatter  Reads and routine requests, which age out on their own.
 * @property {number} next
 * @property {string} provider
 * @property {number} now
 * @property {Controls | null} controls
 */

/**
 * @typedef {object} Controls
 * @property {{ service: string, port: number, local: string, answers: boolean }[]} sockets
 * @property {string[]} commands
 * @property {boolean} cloud_broken
 * @property {boolean | null} faulty
 * @property {{ name: string, description: string }[]} scenarios
 * @property {{ name: string, steps: string[], next: number, busy: boolean, outcome: string | null } | null} playing
 */

/**
 * @typedef {object} Service
 * @property {string} namespace
 * @property {string} name
 * @property {{ port: number, protocol: string }[]} ports
 * @property {string[]} addresses
 * @property {boolean} claimed
 * @property {boolean} deleting
 * @property {{ text: string, stale: boolean } | null} warning
 */

/** @typedef {'up' | 'idle' | 'down'} Health */
/** @typedef {{ port: number, protocol: string, method: string, targets: { node: string, health: Health }[] }} Listener */

/**
 * @typedef {object} Front
 * @property {string} id
 * @property {string} kind
 * @property {string} name
 * @property {string[]} addresses
 * @property {string | null} awaits
 * @property {string | null} excuse
 * @property {string[]} services
 * @property {Listener[]} listeners
 * @property {boolean} [isSpare]  The page works this out.
 */

/** @typedef {{ name: string, ready: boolean, address: string | null, notes: string[] }} ClusterNode */
/** @typedef {{ program: string, start: string, runs: boolean, leads: boolean }} Process */
/** @typedef {{ name: string, meaning: string, when: string, state: string, complaint: [string, string] | null }} Check */

/**
 * @typedef {object} Run
 * @property {string} scenario
 * @property {string} description
 * @property {string} seed
 * @property {boolean} failed
 * @property {boolean} known
 * @property {string | null} check
 * @property {string} message
 * @property {number | null} count
 * @property {string | null} film
 * @property {PortLoss[]} traffic
 * @property {Drill | null} drill
 * @property {[string, string, number][]} exemptions Each a check, a cause and a count.
 */

/**
 * @typedef {object} PortLoss
 * @property {string} service
 * @property {number} port
 * @property {string} protocol
 * @property {number} down_seconds
 * @property {number} degraded_seconds
 */

/**
 * @typedef {object} Drill
 * @property {string} drill
 * @property {string} played
 * @property {string | null} stuck
 * @property {string[]} notes
 * @property {(PortLoss & { recovers: boolean, reasons: { why: string, advice: string }[] })[]} ports
 */

/**
 * @typedef {object} Report
 * @property {number} passed
 * @property {number} failed
 * @property {number} known
 * @property {number} skipped
 * @property {string[]} waived
 * @property {{ failed: number, known: number, passed: number }} left_out
 * @property {Run[]} runs
 */

/** @typedef {'good' | 'warn' | 'bad' | 'plain'} Tone */

/**
 * A line of the timeline.
 * @typedef {object} Row
 * @property {number} number  Its item's.
 * @property {Item} item
 * @property {Item} [reply]
 * @property {string} kind  What the filter knows it as.
 * @property {string} label
 * @property {string} text
 * @property {string} result
 * @property {Tone} tone
 */

/** @typedef {Map<string, Item>} State */

/**
 * @typedef {object} App
 * @property {import('./film.js').Film} film
 * @property {number | null} cursor  The number of the row that is shown, or null for the end.
 * @property {{ row: number } | { shape: string } | { check: string } | null} inspected
 * @property {string} tab
 * @property {Set<string>} kinds
 * @property {Controls | null} controls  Only in a live demo.
 * @property {Run | null} run  Only in a report.
 * @property {boolean} isLost  Whether the demo has stopped answering.
 * @property {(action: object) => Promise<boolean>} act  Tells whether it was done.
 * @property {(change?: Partial<App>) => void} update
 */

export {};
