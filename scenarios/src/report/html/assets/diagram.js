// Services, what fronts them and the nodes, with the links between them.

import { frontCard, frontsOf, linesThatFit, nodeCard, serviceCard } from './cards.js';
import { button, el, field, fill, named, part, reconcile, rem, withAttributes } from './dom.js';
import { shapesOf } from './film.js';
import { grouped, laidOut, serviceKey } from './layout.js';
import { drawLinks } from './links.js';
import { naturally } from './words.js';

/** @import { App, ClusterNode, State } from './types.js' */
/** @import { Card, Line } from './cards.js' */
/** @import { Box, Layout } from './layout.js' */

const GROUPS_MAX = 200;
const NODES_MAX = 100;
const pointer = { at: /** @type {string | null} */ (null) };

/** @param {App} app */
export function setUpDiagram(app) {
  const pointAt = (/** @type {EventTarget | null} */ target) => {
    const key = (target instanceof Element && target.closest('.card')?.getAttribute('data-key')) || null;
    if (key === pointer.at) return;
    pointer.at = key;
    app.update();
  };
  part('diagram').addEventListener('pointerover', ({ target }) => pointAt(target));
  part('diagram').addEventListener('pointerleave', () => pointAt(null));
  part('diagram').addEventListener('keyup', ({ target }) => pointAt(target));
  part('diagram').addEventListener('focusout', () => requestAnimationFrame(() => pointAt(null)));
  field('find').addEventListener('input', () => app.update());
}

/**
 * @param {App} app
 * @param {State} state
 */
export function drawDiagram(app, state) {
  const all = grouped(shapesOf(state, 'service'), frontsOf(state));
  const search = field('find').value;
  const found = all.filter(({ services }) => !search || services.some((own) => serviceKey(own).includes(search)));
  const groups = found.slice(0, GROUPS_MAX);
  /** @type {ClusterNode[]} */
  const allNodes = shapesOf(state, 'node').sort((a, b) => naturally(a.name, b.name));
  const nodes = allNodes.slice(0, NODES_MAX);

  const [frame, unit] = [part('diagram'), rem()];
  const width = frame.clientWidth / unit;
  const layout = laidOut(groups, nodes, width, Math.floor(frame.clientHeight - 1) / unit);
  place(part('sheet'), { x: 0, y: 0, width, height: layout.height });
  part('sheet').className = layout.isStacked ? 'stacked' : layout.clouds.length > 1 ? 'narrow' : '';
  field('find').hidden = layout.isInSight && !search;

  const [services, fronts] = [groups.flatMap((own) => own.services), groups.flatMap((own) => own.fronts)];
  drawZones(app, layout, state.has('outage/cloud'), {
    services: shownOf(services.length, all.flatMap((own) => own.services).length),
    nodes: shownOf(nodes.length, allNodes.length),
  });

  const picked = pointer.at ?? (app.inspected && 'shape' in app.inspected ? app.inspected.shape : null);
  const litCards = drawLinks(services, fronts, layout, picked && layout.boxes.has(picked) ? picked : null);

  const cards = [
    ...groups.flatMap((group) => [
      ...group.services.map((own) => serviceCard(own, group.fronts, app.controls)),
      ...group.fronts.map(frontCard),
    ]),
    ...nodes.map((own) => nodeCard(own, app.controls)),
  ];
  reconcile(
    part('cards'),
    cards,
    () => el('div'),
    (element, card) => {
      const isRoomy = card.key.startsWith('node/') ? layout.hasRoomyNodes : layout.isRoomy;
      const isDim = litCards !== null && !layout.isRoomy && !litCards.has(card.key);
      element.className = `card ${card.tone} ${isRoomy ? 'roomy' : 'slim'}${isDim ? ' dim' : ''}`;
      place(element, /** @type {Box} */ (layout.boxes.get(card.key)));
      fill(element, [card, isRoomy], () => cardContent(app, card, isRoomy));
    },
  );
}

/**
 * @param {number} shown
 * @param {number} count
 */
function shownOf(shown, count) {
  return shown === count ? String(count) : `${shown} of ${count}`;
}

/**
 * @param {HTMLElement} element
 * @param {Box} box
 */
function place(element, { x, y, width, height }) {
  Object.assign(element.style, { left: `${x}rem`, top: `${y}rem`, width: `${width}rem`, height: `${height}rem` });
  return element;
}

/**
 * @param {App} app
 * @param {Layout} layout
 * @param {boolean} isBroken
 * @param {{ services: string, nodes: string }} counts
 */
function drawZones(app, { clouds, titles }, isBroken, counts) {
  /** @type {Record<string, [string, string]>} */
  const words = {
    services: ['Services', counts.services],
    fronts: [app.film.provider, isBroken ? 'API down' : ''],
    nodes: ['Nodes', counts.nodes],
  };
  const isFirst = (/** @type {{ of: string }} */ box) => titles.find((own) => own.of === box.of) === box;
  fill(part('zones'), [clouds, titles, words], () => [
    ...clouds.map((box) => place(el(isBroken ? 'div.cloud.bad' : 'div.cloud'), box)),
    ...titles.map((box) =>
      place(el(`h2.of-${box.of}`, words[box.of][0], isFirst(box) && el('small', words[box.of][1])), box),
    ),
  ]);
  const meanings = app.controls
    ? { up: 'serving', idle: 'not serving', down: 'node down' }
    : { up: 'target', down: 'node down' };
  fill(part('legend'), meanings, () => Object.entries(meanings).map(([health, text]) => el(`span.${health}`, text)));
}

/**
 * @param {App} app
 * @param {Card} card
 * @param {boolean} isRoomy
 */
function cardContent(app, card, isRoomy) {
  const { title, status, brief, action } = card;
  const lines = linesThatFit(card).map((line) => el('span.line', el('span', line[0]), lineNote(line)));
  const content = isRoomy ? [el('span.status', status), ...lines] : [el('span.brief', brief)];
  const open = button('.open', () => app.update({ inspected: { shape: card.key } }));
  return [
    el('div.face', el('b', title), ...content, named(open, `${title}: ${status}`)),
    isRoomy &&
      action &&
      named(
        button('.action', () => app.act(action.request), action.label),
        action.name,
      ),
  ];
}

/** @param {Line} line */
function lineNote([, note, answers]) {
  if (answers === undefined) return el('span', note);
  if (!answers) return withAttributes(el('span.unready', 'not ready'), { title: note });
  return withAttributes(el('a', note), { href: `http://${note}/`, target: '_blank', draggable: false });
}
