// The items of one run, and the state that they add up to at any moment.

import { rowsOf } from './rows.js';

/** @import { Excerpt, Item, Row, State } from './types.js' */

export class Film {
  /** @type {State} */
  base = new Map();
  /** @type {Item[]} */
  items = [];
  /** @type {Row[]} */
  rows = [];
  story = { first: 0, dropped: 0 };
  chatter = { first: 0, dropped: 0 };
  next = 0;
  now = 0;
  provider = '';

  /**
   * Adds what is new, and forgets what the server has forgotten.
   * @param {Excerpt} excerpt
   */
  takeIn({ base, items, story, chatter, next, now, provider }) {
    const all = base ? items : this.items.concat(items);
    const isKept = (/** @type {Item} */ item) => item.number >= (item.chatter ? chatter : story).first;
    this.base = applied(base ? new Map() : this.base, base ?? all.filter((item) => !isKept(item)));
    this.items = all.filter(isKept);
    if (base || items.length > 0) this.rows = rowsOf(this.items);
    Object.assign(this, { story, chatter, next, now, provider });
  }

  /**
   * The items up to a row, with what it led to: all before the next row that is more than routine.
   * @param {number | null} cursor
   */
  itemsUpTo(cursor) {
    const isLater = (/** @type {Row} */ row) => row.number > (cursor ?? Infinity) && row.kind !== 'routine';
    const end = this.rows.find(isLater)?.number ?? Infinity;
    return this.items.filter((item) => item.number < end);
  }

  /** @param {number | null} cursor */
  stateAt(cursor) {
    return applied(new Map(this.base), this.itemsUpTo(cursor));
  }

  /** @param {number | null} number */
  row(number) {
    return this.rows.find((row) => row.number === number);
  }

  /** The last step at whose end the most Services have an address, as many runs end with none. */
  fullestMoment() {
    const served = new Set();
    let [most, fullest, step] = [1, /** @type {number | null} */ (null), /** @type {number | null} */ (null)];
    for (const item of this.items) {
      if (item.key?.startsWith('service/')) {
        if (item.value?.addresses.length && !item.value.deleting) served.add(item.key);
        else served.delete(item.key);
      } else if (item.type === 'step') {
        if (served.size >= most) [most, fullest] = [served.size, step];
      }
      if (item.type === 'step' || item.type === 'event') step = item.number;
    }
    return served.size >= most ? null : fullest;
  }
}

/**
 * @param {State} state
 * @param {Item[]} items
 */
function applied(state, items) {
  for (const item of items) {
    if (item.key === undefined) continue;
    if (item.value === null) state.delete(item.key);
    else state.set(item.key, item);
  }
  return state;
}

/**
 * @param {State} state
 * @param {string} kind  `service`, `front`, `node`, `process` or `check`.
 * @returns {any[]}
 */
export function shapesOf(state, kind) {
  return [...state].filter(([key]) => key.startsWith(`${kind}/`)).map(([, item]) => item.value);
}
