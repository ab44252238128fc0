// The details of one line of the timeline, or of one card.

import { frontCard, frontsOf, nodeCard, serviceCard } from './cards.js';
import { checkDetails } from './checks.js';
import { button, el, fill, named, part } from './dom.js';
import { clockTime, pretty } from './words.js';

/** @import { App, Front, Item, Row, State } from './types.js' */
/** @import { Child } from './dom.js' */

const inspector = { shown: /** @type {App['inspected']} */ (null) };

/**
 * @param {App} app
 * @param {State} state
 */
export function drawInspector(app, state) {
  const { inspected } = app;
  const row = inspected && 'row' in inspected ? app.film.row(inspected.row) : undefined;
  const shape = inspected && 'shape' in inspected ? state.get(inspected.shape) : undefined;
  const check = inspected && 'check' in inspected ? state.get(`check/${inspected.check}`)?.value : undefined;
  const object = state.get(objectKeyOf(shape?.key ?? ''))?.value;
  const fronts = frontsOf(state).filter(
    ({ id, services }) => shape?.key === `front/${id}` || services.some((key) => shape?.key === `service/${key}`),
  );
  part('inspector').hidden = !row && !shape && !check;
  fill(part('inspector'), [row, check, shape, fronts, object, shape && app.controls?.sockets], () => {
    const [title, ...body] = row
      ? rowDetails(row)
      : shape
        ? shapeDetails(app, shape, fronts, object)
        : check
          ? checkDetails(app, check)
          : [];
    const close = named(
      button('.quiet', () => app.update({ inspected: null }), '✕'),
      'Close (Escape)',
    );
    const content = el('div.details', ...body);
    content.tabIndex = 0;
    return [el('div.bar', el('h2', title), close), content];
  });
  // In one column the details are far below what was tapped.
  if (inspected && inspected !== inspector.shown) part('inspector').scrollIntoView({ block: 'nearest' });
  inspector.shown = inspected;
}

/** @param {string} shapeKey */
function objectKeyOf(shapeKey) {
  return shapeKey
    .replace(/^service\//, 'cluster/Service/')
    .replace(/^node\//, 'cluster/Node/')
    .replace(/^front\//, 'cloud/load-balancers/');
}

/** @param {[string, string | null | undefined][]} pairs  Those without a value are left out. */
function facts(pairs) {
  return el('dl', ...pairs.flatMap(([name, value]) => (value ? [el('dt', name), el('dd', value)] : [])));
}

/**
 * @param {string} title
 * @param {unknown} value
 */
function listing(title, value) {
  return value === null || value === undefined ? [] : [el('h3', title), el('pre', pretty(value))];
}

/**
 * @param {Row} row
 * @returns {Child[]}
 */
function rowDetails({ item, reply, label, text, result }) {
  const time = clockTime(item.ms);
  if (item.type === 'broke')
    return [
      text,
      facts([
        ['At', time],
        ['Expected', item.expected],
        ['Found', item.found],
      ]),
    ];
  if (item.type !== 'request')
    return [
      item.reason && item.type === 'event' ? item.reason : label,
      facts([
        ['At', time],
        ['Says', `${text} ${result}`],
      ]),
    ];
  const isRead = ['GET', 'HEAD'].includes(item.method);
  return [
    `Request to the ${label}`,
    facts([
      [item.method, item.path],
      ['From', `${item.process} at ${time}`],
      ['Fault', item.fault],
      ['Reply', reply ? `${reply.status} after ${reply.ms - item.ms} ms` : 'none'],
    ]),
    ...listing('Request', item.body),
    ...listing(item.fault ? 'Reply, as the server gave it' : 'Reply', reply?.body),
    isRead && reply?.status < 300 && el('p', 'The body of a read that succeeds is not recorded.'),
  ];
}

/**
 * @param {App} app
 * @param {Item} shape
 * @param {Front[]} fronts
 * @param {unknown} object
 * @returns {Child[]}
 */
function shapeDetails(app, { key = '', value }, fronts, object) {
  const card = key.startsWith('service/')
    ? serviceCard(value, fronts, app.controls)
    : key.startsWith('node/')
      ? nodeCard(value, app.controls)
      : frontCard(fronts[0]);
  const { title, status, lines, action } = card;
  const addresses = value.addresses?.join(', ') ?? value.address;
  const ports = key.startsWith('front/') ? frontFacts(value) : lines.map(socketFact);
  return [
    title,
    facts([['State', status], ['Address', addresses], ...ports]),
    action && button('.action', () => app.act(action.request), action.name),
    ...listing('Object', object),
  ];
}

/**
 * @param {import('./cards.js').Line} line
 * @returns {[string, string]}
 */
function socketFact([port, socket, answers]) {
  return socket ? [port, `curl ${socket}${answers ? '' : ' (not ready)'}`] : ['Port', port];
}

/**
 * @param {Front} front
 * @returns {[string, string][]}
 */
function frontFacts({ name, services, listeners }) {
  const notes = { up: '', idle: ' (not serving)', down: ' (down)' };
  /** @type {[string, string][]} */
  const ports = listeners.map(({ port, protocol, method, targets }) => {
    const nodes = targets.map((target) => target.node + notes[target.health]).join(', ') || 'no target';
    return [`${port}/${protocol}`, method ? `${method}: ${nodes}` : nodes];
  });
  return [['Name', name], ['For', services.join(', ')], ...ports];
}
