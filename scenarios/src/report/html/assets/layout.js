// Where each card goes, in rem. Services get roomy cards, many a line each, and those go on both sides of the nodes.

import { naturally } from './words.js';

/** @import { ClusterNode, Front, Service } from './types.js' */

/** @typedef {{ x: number, y: number, width: number, height: number }} Box */
/** @typedef {{ services: Service[], fronts: Front[] }} Group  Services and fronts that belong together. */

/**
 * @typedef {object} Layout
 * @property {Map<string, Box>} boxes  By a card's key.
 * @property {Box[]} clouds
 * @property {(Box & { of: string })[]} titles
 * @property {number} height
 * @property {boolean} isRoomy
 * @property {boolean} isInSight  Whether all cards are, without scrolling.
 * @property {boolean} isStacked  Whether all are in one column, without links.
 * @property {boolean} hasRoomyNodes
 */

const MARGIN = 1;
const TITLE = 2.1;
const LINE = { least: 1.42, most: 2.6, gap: 0.16 };
const CARD = { base: 3, line: 1.3, gap: 0.7 };
const NODE_CARD = 3.9;
/** From and to, as shares of the width. */
const COLUMNS = { services: [0, 0.29], fronts: [0.345, 0.635], nodes: [0.81, 1] };
const TWO_SIDED_COLUMNS = { services: [0, 0.14], fronts: [0.158, 0.315], nodes: [0.435, 0.565] };
const TWO_SIDED_WIDTH_LEAST = 50;
const COLUMNS_WIDTH_LEAST = 40;
/** Up to so many lines, scrolling is better than cards that say less. */
const ROOMY_LINES_MAX = 20;

/** How many ports a roomy card lists. */
export const CARD_LINES_MAX = 3;

/** @param {Service} service */
export function serviceKey(service) {
  return `${service.namespace}/${service.name}`;
}

/**
 * In the order of the Services' names. What serves none comes last.
 * @param {Service[]} services
 * @param {Front[]} fronts
 * @returns {Group[]}
 */
export function grouped(services, fronts) {
  const sorted = services.toSorted((a, b) => naturally(serviceKey(a), serviceKey(b)));
  const groups = new Map(
    sorted.map((own) => [serviceKey(own), /** @type {Group} */ ({ services: [own], fronts: [] })]),
  );
  /** @type {Group[]} */
  const strays = [];
  for (const front of fronts) {
    const [group, ...sharers] = new Set(front.services.flatMap((key) => groups.get(key) ?? []));
    if (!group) strays.push({ services: [], fronts: [front] });
    group?.fronts.push(front);
    for (const sharer of sharers) {
      group.services.push(...sharer.services);
      group.fronts.push(...sharer.fronts);
      sharer.services.forEach((service) => groups.set(serviceKey(service), group));
    }
  }
  return [...new Set(groups.values()), ...strays];
}

/**
 * @param {Group[]} groups
 * @param {ClusterNode[]} nodes
 * @param {number} width
 * @param {number} heightInSight
 * @returns {Layout}
 */
export function laidOut(groups, nodes, width, heightInSight) {
  if (width < COLUMNS_WIDTH_LEAST) return stacked(groups, nodes, width);
  const room = heightInSight - TITLE - MARGIN;
  const lines = total(groups.map(lineCount));
  const roomyExtent = total(groups.map(roomyHeight));
  const isRoomy = roomyExtent <= room || lines <= ROOMY_LINES_MAX;
  const isTwoSided = !isRoomy && lines * LINE.least > room && width >= TWO_SIDED_WIDTH_LEAST;
  const sides = isTwoSided ? halves(groups, lines) : [groups];
  const longest = Math.max(...sides.map((side) => total(side.map(lineCount))));
  const line = clamp(room / longest, LINE.least, LINE.most);
  const hasRoomyNodes = nodes.length * (NODE_CARD + CARD.gap) <= room;
  const extent = Math.max(room, isRoomy ? roomyExtent : longest * line, nodes.length * LINE.least);

  /** @type {Layout} */
  const layout = {
    boxes: new Map(),
    clouds: [],
    titles: [],
    height: extent + TITLE + MARGIN,
    isRoomy,
    hasRoomyNodes,
    isInSight: roomyExtent <= room,
    isStacked: false,
  };
  const inner = width - 2 * MARGIN;
  const column = (/** @type {number[]} */ [from, to], isMirrored = false) => ({
    x: MARGIN + inner * (isMirrored ? 1 - to : from),
    width: inner * (to - from),
  });
  const columns = isTwoSided ? TWO_SIDED_COLUMNS : COLUMNS;

  sides.forEach((side, index) => {
    const [services, fronts] = [column(columns.services, index > 0), column(columns.fronts, index > 0)];
    const padding = isTwoSided ? 0.5 : 1;
    layout.clouds.push({
      x: fronts.x - padding,
      width: fronts.width + 2 * padding,
      y: 0.4,
      height: layout.height - 0.8,
    });
    layout.titles.push(
      { ...services, y: 0.4, height: TITLE, of: 'services' },
      { ...fronts, y: 0.4, height: TITLE, of: 'fronts' },
    );
    const heights = side.map((group) => (isRoomy ? roomyHeight(group) : lineCount(group) * line));
    const spare = isRoomy ? clamp((room - total(heights)) / (side.length + 1), 0, 2) : 0;
    let top = TITLE + (extent - (isRoomy ? total(heights) + spare * (side.length - 1) : longest * line)) / 2;
    side.forEach((group, place) => {
      const stack = (/** @type {{ x: number, width: number }} */ at, /** @type {[string, number][]} */ cards) => {
        const sizes = cards.map(([, count]) => (isRoomy ? cardHeight(count) : line));
        const gap = isRoomy ? CARD.gap : line * LINE.gap;
        let y = top + (heights[place] - total(sizes) + gap) / 2;
        cards.forEach(([key], nth) => {
          layout.boxes.set(key, { ...at, y, height: sizes[nth] - gap });
          y += sizes[nth];
        });
      };
      stack(
        services,
        group.services.map((own) => [`service/${serviceKey(own)}`, own.ports.length]),
      );
      stack(
        fronts,
        group.fronts.map((own) => [`front/${own.id}`, own.listeners.length]),
      );
      top += heights[place] + spare;
    });
  });

  // However long the list of Services, the nodes are in sight at its top.
  const span = Math.max(room, nodes.length * LINE.least);
  const pitch = Math.min(span / nodes.length, hasRoomyNodes ? 2 * NODE_CARD : LINE.most);
  const height = hasRoomyNodes ? NODE_CARD : pitch * (1 - LINE.gap);
  nodes.forEach((node, index) => {
    const y = TITLE + (span - pitch * nodes.length) / 2 + pitch * (index + 0.5) - height / 2;
    layout.boxes.set(`node/${node.name}`, { ...column(columns.nodes), y, height });
  });
  layout.titles.push({ ...column(columns.nodes), y: 0.4, height: TITLE, of: 'nodes' });
  return layout;
}

/**
 * @param {Group[]} groups
 * @param {ClusterNode[]} nodes
 * @param {number} width
 * @returns {Layout}
 */
function stacked(groups, nodes, width) {
  const [services, fronts] = [groups.flatMap((own) => own.services), groups.flatMap((own) => own.fronts)];
  /** @type {Record<string, [string, number][]>} */
  const parts = {
    services: services.map((own) => [`service/${serviceKey(own)}`, cardHeight(own.ports.length)]),
    fronts: fronts.map((own) => [`front/${own.id}`, cardHeight(own.listeners.length)]),
    nodes: nodes.map((own) => [`node/${own.name}`, NODE_CARD + CARD.gap]),
  };
  const [column, boxes] = [{ x: MARGIN, width: width - 2 * MARGIN }, new Map()];
  let y = 0;
  const titles = Object.entries(parts).map(([of, cards]) => {
    const title = { ...column, y, height: TITLE, of };
    y += TITLE;
    for (const [key, height] of cards) {
      boxes.set(key, { ...column, y, height: height - CARD.gap });
      y += height;
    }
    return title;
  });
  const clouds = [{ x: MARGIN / 2, width: width - MARGIN, y: titles[1].y, height: titles[2].y - titles[1].y }];
  return { boxes, clouds, titles, height: y, isRoomy: true, hasRoomyNodes: true, isInSight: true, isStacked: true };
}

/**
 * @param {Group[]} groups
 * @param {number} lines
 */
function halves(groups, lines) {
  let taken = 0;
  const left = groups.filter((group) => (taken += lineCount(group)) - lineCount(group) < lines / 2);
  return [left, groups.slice(left.length)];
}

/** @param {Group} group */
function lineCount({ services, fronts }) {
  return Math.max(services.length, fronts.length);
}

/** @param {Group} group */
function roomyHeight({ services, fronts }) {
  return Math.max(
    total(services.map((own) => cardHeight(own.ports.length))),
    total(fronts.map((own) => cardHeight(own.listeners.length))),
  );
}

/** @param {number} ports */
function cardHeight(ports) {
  return CARD.base + CARD.gap + CARD.line * (1 + clamp(ports, 1, CARD_LINES_MAX));
}

/** @param {number[]} numbers */
function total(numbers) {
  return numbers.reduce((sum, number) => sum + number, 0);
}

/**
 * @param {number} number
 * @param {number} least
 * @param {number} most
 */
function clamp(number, least, most) {
  return Math.min(Math.max(number, least), most);
}
