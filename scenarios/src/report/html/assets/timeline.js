// The list of what happened. Only the lines in sight exist, so a long run costs no more than a short one.

import { button, el, field, fill, part, reconcile, rem, withAttributes } from './dom.js';
import { KINDS } from './rows.js';
import { clockTime, counted } from './words.js';

/** @import { App, Item, Row } from './types.js' */

const ROW_REM = 1.7;
const timeline = { followsEnd: true, shownCursor: /** @type {number | null | undefined} */ (undefined) };

/**
 * A broken check passes every filter.
 * @param {App} app
 */
export function visibleRows(app) {
  const search = field('search').value.toLowerCase();
  const matches = (/** @type {Row} */ row) =>
    `${row.label} ${row.text} ${row.result} ${row.item.path ?? ''}`.toLowerCase().includes(search) ||
    [row.item, row.reply].some((item) => item && bodyText(item).includes(search));
  return app.film.rows.filter((row) => row.kind === 'broke' || (app.kinds.has(row.kind) && (!search || matches(row))));
}

/** @type {WeakMap<Item, string>} */
const bodyTexts = new WeakMap();

/** @param {Item} item */
function bodyText(item) {
  const text = bodyTexts.get(item) ?? JSON.stringify(item.body ?? '').toLowerCase();
  bodyTexts.set(item, text);
  return text;
}

/**
 * The index of the row that the cursor is on or after. The end comes after the last row.
 * @param {Row[]} rows
 * @param {number | null} cursor
 */
export function placeOf(rows, cursor) {
  return cursor === null
    ? rows.length
    : Math.max(
        rows.findLastIndex((row) => row.number <= cursor),
        0,
      );
}

/**
 * @param {App} app
 * @param {(place: number, rows: Row[]) => number} choose  Gives the index of the row to go to.
 */
export function move(app, choose) {
  const rows = visibleRows(app);
  const cursor = rows[Math.max(choose(placeOf(rows, app.cursor), rows), 0)]?.number ?? null;
  const followsRows = app.inspected && 'row' in app.inspected;
  app.update(followsRows ? { cursor, inspected: cursor === null ? null : { row: cursor } } : { cursor });
}

/** @param {App} app */
export function setUpTimeline(app) {
  const list = part('rows');
  field('search').addEventListener('input', () => app.update());
  list.addEventListener('scroll', () => {
    timeline.followsEnd = list.scrollTop + list.clientHeight >= list.scrollHeight - rem();
    drawWindow(app, visibleRows(app));
  });
  list.addEventListener('click', ({ target }) => {
    const key = /** @type {HTMLElement} */ (target).closest('.row')?.getAttribute('data-key');
    if (key) app.update({ cursor: Number(key), inspected: { row: Number(key) } });
  });
  list.addEventListener('keydown', (event) => {
    const by = { ArrowUp: -1, ArrowDown: 1, PageUp: -10, PageDown: 10, Home: -Infinity, End: Infinity }[event.key];
    if (by) move(app, (place) => place + by);
    else if (event.key === 'Enter' && app.cursor !== null) app.update({ inspected: { row: app.cursor } });
    else return;
    event.preventDefault();
  });
}

/**
 * @param {App} app
 * @param {Row[]} rows
 */
export function drawTimeline(app, rows) {
  const toggle = (/** @type {string} */ kind) => {
    if (!app.kinds.delete(kind)) app.kinds.add(kind);
    timeline.shownCursor = undefined;
    app.update();
  };
  fill(part('kinds'), [...app.kinds], () =>
    KINDS.map(([kind, title]) =>
      withAttributes(
        button('.chip', () => toggle(kind), title),
        { 'aria-pressed': app.kinds.has(kind) },
      ),
    ),
  );
  const showsChatter = app.kinds.has('reads') || app.kinds.has('routine');
  const dropped = app.film.story.dropped + (showsChatter ? app.film.chatter.dropped : 0);
  part('dropped').hidden = dropped === 0;
  part('dropped').textContent = `Left out, to save room: the oldest ${counted(dropped, 'record')}.`;

  const [list, height] = [part('rows'), ROW_REM * rem()];
  part('window').style.height = `${rows.length * height}px`;
  const hasMoved = timeline.shownCursor !== app.cursor;
  const top = placeOf(rows, app.cursor) * height;
  if (app.cursor === null && (hasMoved || timeline.followsEnd)) list.scrollTop = list.scrollHeight;
  else if (hasMoved && (top < list.scrollTop || top + height > list.scrollTop + list.clientHeight)) {
    list.scrollTop = top - list.clientHeight / 2;
  }
  timeline.shownCursor = app.cursor;
  drawWindow(app, rows);
}

/**
 * @param {App} app
 * @param {Row[]} rows
 */
function drawWindow(app, rows) {
  const [list, height] = [part('rows'), ROW_REM * rem()];
  // When a filter shortens the list, the old lines still hold it scrolled past its end.
  const top = Math.min(list.scrollTop, rows.length * height - list.clientHeight);
  const from = Math.max(Math.floor(top / height) - 10, 0);
  const inSight = rows.slice(from, from + Math.ceil(list.clientHeight / height) + 20);
  const lines = inSight.map((row, index) => ({ key: String(row.number), row, place: from + index }));
  reconcile(
    part('window'),
    lines,
    () => el('div'),
    (element, { row, place }) => {
      const isAhead = app.cursor !== null && row.number > app.cursor;
      element.className = `row ${row.kind} ${row.tone}${isAhead ? ' ahead' : ''}`;
      Object.assign(element.style, { top: `${place * height}px`, height: `${height}px` });
      withAttributes(element, { id: `row-${row.number}`, role: 'option', 'aria-selected': row.number === app.cursor });
      fill(element, [row.item.ms, row.text, row.result], () => [
        el('time', clockTime(row.item.ms)),
        el('span.label', row.label),
        el('span.text', row.text),
        el('span.result', row.result),
      ]);
    },
  );
  list.setAttribute('aria-activedescendant', app.cursor === null ? '' : `row-${app.cursor}`);
}
