// Cluster and cloud side by side, object by object, and the controller's output.

import { el, fill, part, reconcile } from './dom.js';
import { clockTime, naturally, pretty, withShortIds } from './words.js';

/** @import { App, Item, State } from './types.js' */

const OBJECTS_OF_A_KIND_MAX = 300;
const OUTPUT_LINES_MAX = 5000;
/** These come first. */
const MAIN_KINDS = [
  'Service',
  'LoadBalancer',
  'Node',
  'load-balancers',
  'ips',
  'backends',
  'listeners',
  'ports',
  'pools',
];

/**
 * @param {App} app
 * @param {State} state
 */
export function drawObjects(app, state) {
  for (const [side, type] of [
    ['cluster', 'object'],
    ['cloud', 'resource'],
  ]) {
    /** @type {Map<string, Item[]>} */
    const kinds = new Map();
    for (const item of state.values()) {
      if (item.type === type)
        kinds
          .set(item.group, kinds.get(item.group) ?? [])
          .get(item.group)
          ?.push(item);
    }
    const rank = (/** @type {string} */ kind) => (MAIN_KINDS.includes(kind) ? MAIN_KINDS.indexOf(kind) : 99);
    const groups = [...kinds].map(([key, items]) => ({ key, items }));
    groups.sort((a, b) => rank(a.key) - rank(b.key) || naturally(a.key, b.key));
    reconcile(
      part(side),
      groups,
      () => el('div', el('h3'), el('div')),
      (element, { key, items }) => {
        const shown = items.slice(0, OBJECTS_OF_A_KIND_MAX);
        const count = shown.length < items.length ? `${shown.length} of ${items.length}` : String(items.length);
        fill(element.children[0], count, () => [key, el('small', count)]);
        const things = shown.map((item) => ({ key: item.name, item }));
        reconcile(
          element.children[1],
          things,
          () => foldout(app),
          (details, { item }) => {
            details.className = item.number > (app.cursor ?? Infinity) ? 'changed' : '';
            const name = item.value.name ?? item.value.hostname ?? item.value.address ?? item.name;
            fill(details.children[0], [name, item.ms], () => [
              el('span', withShortIds(String(name))),
              el('time', clockTime(item.ms)),
            ]);
            if (details.open) fill(details.children[1], item.value, () => [pretty(item.value)]);
          },
        );
      },
    );
  }
}

/**
 * Its content is written only once it is open.
 * @param {App} app
 */
function foldout(app) {
  const details = /** @type {HTMLDetailsElement} */ (el('details', el('summary'), el('pre')));
  details.addEventListener('toggle', () => app.update());
  return details;
}

/**
 * What the processes have said up to the moment that is shown.
 * @param {App} app
 */
export function outputText(app) {
  const said = app.film.itemsUpTo(app.cursor).filter((item) => item.type === 'log' || item.type === 'process');
  const lines = said.slice(-OUTPUT_LINES_MAX).map((item) => {
    const text = item.type === 'log' ? item.text : `── ${item.change}${item.reason ? `: ${item.reason}` : ''}`;
    return `${clockTime(item.ms)}  ${item.process}  ${text}`;
  });
  const cut =
    said.length > lines.length ? [`The timeline has the ${said.length - lines.length} lines before these.`] : [];
  return [...cut, ...lines].join('\n') || 'Nothing yet.';
}
