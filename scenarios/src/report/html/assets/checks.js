// The checks as they hold or break, and a banner for what broke.

import { button, el, fill, part, withAttributes } from './dom.js';
import { shapesOf } from './film.js';
import { clockTime, counted } from './words.js';

/** @import { App, Check, State } from './types.js' */
/** @import { Child } from './dom.js' */

const CHECK_GROUPS = { always: 'At each change', settled: 'When settled', end: 'At the end', other: 'Also' };

/** @type {Record<string, [string, string, string]>} A tone, a sign and words. */
const CHECK_STATES = {
  holds: ['good', '✓', 'holds'],
  pending: ['plain', '○', 'is yet to be judged'],
  broken: ['bad', '✕', 'is broken'],
  unbroken: ['bad', '!', 'was expected to break'],
  waived: ['warn', '–', 'is waived'],
};

/**
 * @param {App} app
 * @param {State} state
 */
export function drawChecks(app, state) {
  /** @type {Check[]} */
  const checks = shapesOf(state, 'check');
  const chip = (/** @type {Check} */ { name, meaning, state: standing }) => {
    const [tone, sign, words] = CHECK_STATES[standing];
    const inspect = () => app.update({ inspected: { check: name } });
    const element = button(`.check.${tone}`, inspect, el('i', sign), name, standing === 'waived' && ' (waived)');
    element.addEventListener('keyup', ({ key }) => key === 'Tab' && inspect());
    return el('li', withAttributes(element, { title: meaning, 'aria-label': `${name} ${words}` }));
  };
  fill(part('checks'), checks, () =>
    Object.entries(CHECK_GROUPS).map(([when, title]) => {
      const own = checks.filter((check) => check.when === when);
      return own.length > 0 && el('div', el('h2', title), el('ul', ...own.map(chip)));
    }),
  );
}

/**
 * @param {App} app
 * @param {string[]} names
 */
function lastBreak(app, names) {
  return app.film.rows.findLast((row) => row.kind === 'broke' && names.includes(row.item.check));
}

/**
 * Its title, what it asks for, what broke it, and the ways there.
 * @param {App} app
 * @param {Check} check
 * @returns {Child[]}
 */
export function checkDetails(app, { name, meaning, state, complaint }) {
  const row = state === 'broken' ? lastBreak(app, [name]) : undefined;
  const request = row && app.film.rows.find(({ item }) => item.type === 'request' && item.seq === row.item.request);
  const when = `${row ? ` at ${clockTime(row.item.ms)}` : ''}${app.run?.failed === false ? ', as expected' : ''}`;
  const go = (/** @type {number} */ cursor, /** @type {App['inspected']} */ inspected) => () =>
    app.update({ cursor, inspected, tab: 'diagram' });
  return [
    el('span', el('code', name), state === 'broken' ? ` broke${when}` : ` ${CHECK_STATES[state][2]}`),
    el('p', meaning),
    complaint && el('dl', el('dt', 'Expected'), el('dd', complaint[0]), el('dt', 'Found'), el('dd', complaint[1])),
    el(
      'div.ways',
      row && button('.primary', go(row.number, null), 'Jump to the failure'),
      request && button('', go(request.number, { row: request.number }), 'Show the request'),
    ),
  ];
}

/**
 * It shows the end's verdict at any moment, so that there is always a way back to the failure.
 * @param {App} app
 */
export function drawBanner(app) {
  /** @type {Check[]} */
  const bad = shapesOf(app.film.stateAt(null), 'check').filter((check) => CHECK_STATES[check.state][0] === 'bad');
  const names = bad.map((own) => own.name);
  const row = lastBreak(app, names);
  const check = bad.find((own) => own.name === row?.item.check) ?? bad[0];
  const replay = app.run?.message.split('\n').findLast((line) => line.startsWith('replay: '));
  part('banner').hidden = !check;
  fill(part('banner'), [names, check, row?.number, row?.item.ms, replay], () => {
    if (!check) return [];
    const [title, ...body] = checkDetails(app, check);
    const others = names.length > 1 && `, and ${counted(names.length - 1, 'other check')}`;
    return [el('h2', title, others), ...body, replay && copyable(replay.slice('replay: '.length))];
  });
}

/** @param {string} command */
function copyable(command) {
  const code = el('code', command);
  const copy = button(
    '',
    async () => {
      getSelection()?.selectAllChildren(code);
      await navigator.clipboard.writeText(command);
      copy.textContent = 'Copied';
    },
    'Copy',
  );
  return el('div.command', withAttributes(copy, { 'aria-label': 'Copy the replay command' }), code);
}
