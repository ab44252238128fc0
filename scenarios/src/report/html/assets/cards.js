// What the card of a Service, a front or a node says, and in which tone.

import { shapesOf } from './film.js';
import { CARD_LINES_MAX, serviceKey } from './layout.js';
import { counted, withShortIds } from './words.js';

/** @import { ClusterNode, Controls, Front, Health, Service, State, Tone } from './types.js' */

/** @typedef {[string, string, boolean?]} Line  A port, a note or a socket, and whether a socket answers. */

/**
 * @typedef {object} Card
 * @property {string} key
 * @property {string} title
 * @property {Tone} tone
 * @property {string} status
 * @property {string} brief  What a card of one line has beside its title.
 * @property {Line[]} lines
 * @property {{ label: string, name: string, request: object } | null} action
 */

/**
 * @param {Service} service
 * @param {Front[]} fronts
 * @param {Controls | null} controls
 * @returns {Card}
 */
export function serviceCard(service, fronts, controls) {
  const { namespace, name, ports } = service;
  const title = namespace === 'default' ? name : serviceKey(service);
  const sockets = controls?.sockets.filter((socket) => socket.service === serviceKey(service)) ?? [];
  const socketOf = (/** @type {Service['ports'][0]} */ { port, protocol }) =>
    sockets.find((socket) => protocol === 'tcp' && socket.port === port);
  const [tone, status] = serviceStanding(
    service,
    fronts.filter((front) => front.services.includes(serviceKey(service))),
  );
  const request = { action: 'delete-service', namespace, name };
  return {
    key: `service/${serviceKey(service)}`,
    title,
    tone,
    status,
    brief: tone !== 'good' ? status : (sockets[0]?.local.replace(/^.*:/, ':') ?? ''),
    lines: ports.map((own) => [`${own.port}/${own.protocol}`, socketOf(own)?.local ?? '', socketOf(own)?.answers]),
    action: controls && !service.deleting ? { label: 'Delete', name: `Delete ${title}`, request } : null,
  };
}

/**
 * @param {Service} service
 * @param {Front[]} fronts  Its own.
 * @returns {[Tone, string]}
 */
function serviceStanding({ deleting, claimed, warning, addresses }, fronts) {
  if (deleting) return ['warn', 'deleting'];
  if (!claimed) return ['plain', 'not this controller’s'];
  const isReached = addresses.length > 0 && fronts.some((front) => frontStanding(front)[0] === 'good');
  if (warning && !(warning.stale && isReached)) return ['warn', `${isReached ? 'served, but: ' : ''}${warning.text}`];
  if (addresses.length === 0) return ['warn', 'pending'];
  return isReached ? ['good', `served at ${addresses[0]}`] : ['warn', `no answer at ${addresses[0]}`];
}

/**
 * The fronts of a moment. One is spare if its Service publishes the address of another instead.
 * @param {State} state
 * @returns {Front[]}
 */
export function frontsOf(state) {
  /** @type {Front[]} */
  const fronts = shapesOf(state, 'front');
  const isPublished = (/** @type {Front} */ { services, addresses }) =>
    services.some((key) => addresses.some((own) => state.get(`service/${key}`)?.value.addresses.includes(own)));
  const provided = new Set(fronts.filter(isPublished).flatMap((front) => front.services));
  const isSpare = (/** @type {Front} */ front) =>
    !front.excuse &&
    front.addresses.length > 0 &&
    !isPublished(front) &&
    front.services.some((key) => provided.has(key));
  return fronts.map((front) => ({ ...front, isSpare: isSpare(front) }));
}

/**
 * @param {Front} front
 * @returns {Card}
 */
export function frontCard(front) {
  const [tone, status] = frontStanding(front);
  const ports = front.listeners.map((own) => own.port).join(' ');
  const [address, sharesAddress] = [front.addresses[0], front.kind === 'backend'];
  return {
    key: `front/${front.id}`,
    title: address ? address + (sharesAddress ? `:${ports}` : '') : withShortIds(front.name),
    tone,
    status: `${front.kind} · ${status}`,
    brief:
      front.services.length === 0 || front.isSpare ? (front.excuse ? 'other' : 'stray') : sharesAddress ? '' : ports,
    lines: front.listeners.map((own) => [`${own.port}/${own.protocol}`, own.method]),
    action: null,
  };
}

/**
 * @param {Front} front
 * @returns {[Tone, string]}
 */
function frontStanding(front) {
  if (front.services.length === 0) return front.excuse ? ['plain', front.excuse] : ['bad', 'serves no Service'];
  if (front.isSpare) return ['bad', 'a duplicate'];
  if (front.awaits) return ['warn', front.awaits];
  const healths = [...healthByNode(front).values()];
  const up = healths.filter((health) => health === 'up').length;
  if (healths.length === 0) return ['warn', 'leads nowhere'];
  const tone = up > 0 ? 'good' : healths.includes('idle') ? 'warn' : 'bad';
  return [tone, `${up < healths.length ? `${up} of ` : ''}${counted(healths.length, 'node')}`];
}

/**
 * A node is up if any listener gets through to it.
 * @param {Front} front
 */
export function healthByNode(front) {
  /** @type {Map<string, Health>} */
  const healths = new Map();
  for (const { node, health } of front.listeners.flatMap((listener) => listener.targets)) {
    if (healths.get(node) !== 'up') healths.set(node, health);
  }
  return healths;
}

/**
 * @param {ClusterNode} node
 * @param {Controls | null} controls
 * @returns {Card}
 */
export function nodeCard({ name, ready, notes }, controls) {
  const [label, action] = ready ? ['Stop', 'stop-node'] : ['Start', 'start-node'];
  const status = [...(notes.includes('shut down') ? [] : [ready ? 'ready' : 'down']), ...notes].join(', ');
  return {
    key: `node/${name}`,
    title: name,
    tone: !ready ? 'bad' : notes.some((note) => note !== 'control plane') ? 'warn' : 'good',
    status,
    brief: status === 'ready' ? '' : status,
    lines: [],
    action: controls && { label, name: `${label} ${name}`, request: { action, name } },
  };
}

/**
 * @param {Card} card
 * @returns {Line[]}
 */
export function linesThatFit({ lines }) {
  if (lines.length <= CARD_LINES_MAX) return lines;
  return [...lines.slice(0, CARD_LINES_MAX - 1), [`and ${lines.length - CARD_LINES_MAX + 1} more`, '']];
}
