// The checks as they hold or break, and a banner for what broke.

import { button, el, fill, part, withAttributes } from './dom.js';
import { shapesOf } from './film.js';
import { clockTime, counted } from './words.js';

/** @import { App, Check, State } from './types.js' */

const CHECK_GROUPS = { always: 'At each change', settled: 'When settled', end: 'At the end', other: 'Also' };

/** @type {Record<string, [string, string, string]>} A tone, a sign and words. */
const CHECK_STATES = {
  holds: ['good', '✓', 'holds'],
  pending: ['plain', '○', 'is yet to be judged'],
  broken: ['bad', '✕', 'is broken'],
  waived: ['warn', '–', 'is waived'],
};

/** @param {State} state */
export function drawChecks(state) {
  /** @type {Check[]} */
  const checks = shapesOf(state, 'check');
  const chip = (/** @type {Check} */ { name, state: standing }) => {
    const [tone, sign, words] = CHECK_STATES[standing];
    const element = el(`li.check.${tone}`, el('i', sign), name, standing === 'waived' && ' (waived)');
    return withAttributes(element, { title: `${name} ${words}`, 'aria-label': `${name} ${words}` });
  };
  fill(part('checks'), checks, () =>
    Object.entries(CHECK_GROUPS).map(([when, title]) => {
      const own = checks.filter((check) => check.when === when);
      return own.length > 0 && el('div', el('h2', title), el('ul', ...own.map(chip)));
    }),
  );
}

/**
 * It shows the end's verdict at any moment, so that there is always a way back to the failure.
 * @param {App} app
 */
export function drawBanner(app) {
  const broken = shapesOf(app.film.stateAt(null), 'check').filter((check) => check.state === 'broken');
  const names = broken.map((check) => check.name);
  const row = app.film.rows.findLast((own) => own.kind === 'broke' && names.includes(own.item.check));
  /** @type {Check | undefined} */
  const check = broken.find((own) => own.name === row?.item.check) ?? broken[0];
  const jump = () => row && app.update({ cursor: row.number, inspected: null, tab: 'diagram' });
  part('banner').hidden = !check;
  fill(part('banner'), [names, check, row?.number, row?.item.ms], () => {
    if (!check?.complaint) return [];
    const others = names.length > 1 ? `, and ${counted(names.length - 1, 'other check')}` : '';
    return [
      el('h2', el('code', check.name), ` broke${row ? ` at ${clockTime(row.item.ms)}` : ''}${others}`),
      el('dl', el('dt', 'Expected'), el('dd', check.complaint[0]), el('dt', 'Found'), el('dd', check.complaint[1])),
      row && button('.primary', jump, 'Jump to the failure'),
    ];
  });
}
