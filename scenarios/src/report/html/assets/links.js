// The lines of the diagram. Where there are many, fronts that lead to the same nodes share a junction.

import { healthByNode } from './cards.js';
import { part, reconcile, rem, withAttributes } from './dom.js';
import { serviceKey } from './layout.js';

/** @import { Front, Service } from './types.js' */
/** @import { Box, Layout } from './layout.js' */
/** @typedef {{ key: string, from: string, to: string, look: string }} Link */

const UNBUNDLED_LINKS_MAX = 24;
const JUNCTION_SPACING = 1.5;

/**
 * Returns the cards on a path through `picked`, if there is one.
 * @param {Service[]} services
 * @param {Front[]} fronts
 * @param {Layout} layout
 * @param {string | null} picked
 */
export function drawLinks(services, fronts, layout, picked) {
  const boxes = new Map(layout.boxes);
  const published = new Set(services.filter((own) => own.addresses.length > 0).map(serviceKey));
  const isDrawn = (/** @type {Link} */ { from, to }) => boxes.has(from) && boxes.has(to);
  const toFronts = fronts.flatMap(({ id, services: keys, isSpare }) =>
    keys.map((key) => link(`service/${key}`, `front/${id}`, published.has(key) && !isSpare ? 'up' : 'idle')),
  );
  const toNodes = fronts.map((front) =>
    [...healthByNode(front)].map(([node, health]) => link(`front/${front.id}`, `node/${node}`, health)).filter(isDrawn),
  );
  const isBusy = toNodes.flat().length > UNBUNDLED_LINKS_MAX;
  const links = [...toFronts.filter(isDrawn), ...(isBusy ? bundled(toNodes, boxes) : toNodes.flat())];

  const [after, before] = [reached(picked, links, 'from', 'to'), reached(picked, links, 'to', 'from')];
  const unit = rem();
  const create = () => document.createElementNS('http://www.w3.org/2000/svg', 'path');
  reconcile(part('links'), links, create, (path, own) => {
    const [from, to] = /** @type {Box[]} */ ([boxes.get(own.from), boxes.get(own.to)]);
    const ends = from.x < to.x ? [from.x + from.width, to.x] : [from.x, to.x + to.width];
    const [x1, x2, y1, y2] = [...ends, from.y + from.height / 2, to.y + to.height / 2].map((at) => at * unit);
    const middle = (x1 + x2) / 2;
    const emphasis = picked === null ? '' : after.has(own.from) || before.has(own.to) ? ' lit' : ' dim';
    withAttributes(path, { class: own.look + emphasis, d: `M${x1} ${y1}C${middle} ${y1} ${middle} ${y2} ${x2} ${y2}` });
  });
  return picked === null ? null : new Set([...after, ...before]);
}

/**
 * @param {string} from
 * @param {string} to
 * @param {string} look
 * @returns {Link}
 */
function link(from, to, look) {
  return { key: `${from} ${to}`, from, to, look };
}

/**
 * Adds a box without a size for each junction.
 * @param {Link[][]} byFront
 * @param {Map<string, Box>} boxes
 */
function bundled(byFront, boxes) {
  const boxOf = (/** @type {string} */ key) => /** @type {Box} */ (boxes.get(key));
  /** @type {Map<string, Link[][]>} */
  const bundles = new Map();
  for (const links of byFront.filter((own) => own.length > 0)) {
    const key = [boxOf(links[0].from).x, ...links.map(({ to, look }) => `${to}:${look}`)].join();
    bundles.set(key, [...(bundles.get(key) ?? []), links]);
  }
  /** @type {Box[]} */
  const junctions = [];
  return [...bundles].flatMap(([key, members]) => {
    const [front, node] = [boxOf(members[0][0].from), boxOf(members[0][0].to)];
    const x = (front.x < node.x ? front.x + front.width + node.x : node.x + node.width + front.x) / 2;
    let y = members.reduce((sum, [{ from }]) => sum + boxOf(from).y + boxOf(from).height / 2, 0) / members.length;
    while (junctions.some((other) => other.x === x && Math.abs(other.y - y) < JUNCTION_SPACING)) y += JUNCTION_SPACING;
    junctions.push({ x, y, width: 0, height: 0 });
    boxes.set(key, junctions[junctions.length - 1]);
    const look = ['up', 'idle', 'down'].find((health) => members[0].some((own) => own.look === health));
    return [
      ...members.map(([{ from }]) => ({ ...link(from, key, `strand ${look}`), key: from })),
      ...members[0].map((own) => link(key, own.to, members.length > 1 ? `trunk ${own.look}` : own.look)),
    ];
  });
}

/**
 * @param {string | null} start
 * @param {Link[]} links
 * @param {'from' | 'to'} near
 * @param {'from' | 'to'} far
 */
function reached(start, links, near, far) {
  const keys = new Set(start === null ? [] : [start]);
  // A loop over a Set also visits what is added meanwhile.
  for (const key of keys) links.filter((own) => own[near] === key).forEach((own) => keys.add(own[far]));
  return keys;
}
