// Each port's traffic over time, what it lost and why, and what the checks let pass.

import { button, el, fill, named, part } from './dom.js';
import { clockTime, naturally } from './words.js';

/** @import { App, Drill, Item, PortLoss } from './types.js' */
/** @typedef {{ item: Item, until: number }} Stretch */

const PORTS_MAX = 50;

/** @param {App} app */
export function drawTraffic(app) {
  const { film, run } = app;
  /** @type {Map<string, Stretch[]>} */
  const ports = new Map();
  for (const item of film.items.filter((own) => own.type === 'traffic')) {
    const stretches = ports.get(item.port) ?? [];
    if (stretches.length > 0) stretches[stretches.length - 1].until = item.ms;
    stretches.push({ item, until: film.now });
    ports.set(item.port, stretches);
  }
  const measured = new Map((run?.drill?.ports ?? run?.traffic ?? []).map((own) => [portName(own), own]));
  const names = [...new Set([...ports.keys(), ...measured.keys()])].sort(naturally).slice(0, PORTS_MAX);
  const exempt = run?.exemptions.map(([check, cause, count]) => `${check}: ${count} ${cause}`).join('; ');
  const start = film.items[0]?.ms ?? 0;

  const row = (/** @type {string} */ name) => {
    const stretches = ports.get(name) ?? [];
    const seconds = (/** @type {'down' | 'degraded'} */ health) => {
      const own = stretches.filter(({ item }) => item.health === health);
      const drawn = own.reduce((sum, { item, until }) => sum + (until - item.ms) / 1000, 0);
      const time = measured.get(name)?.[`${health}_seconds`] ?? drawn;
      return el(time > 0 ? 'td.bad' : 'td', `${time.toFixed(1)} s`);
    };
    const bars = stretches.filter(({ item }) => item.health).map((own) => trafficBar(app, own, start));
    return el('tr', el('th', name), seconds('down'), seconds('degraded'), el('td.chart', el('div', ...bars)));
  };
  const span = `${clockTime(start)} to ${clockTime(film.now)}`;
  part('traffic').hidden = names.length === 0 && !exempt && !run?.drill;
  fill(part('traffic'), [run?.scenario, run?.seed, film.next, Math.floor(film.now / 1000)], () => [
    names.length > 0 &&
      el('table', el('tr', ...['Port', 'Down', 'Degraded', span].map((title) => el('th', title))), ...names.map(row)),
    ...(run?.drill ? drillFindings(run.drill) : []),
    exempt && el('p', `Exempt from ${exempt}`),
  ]);
}

/** @param {PortLoss} loss */
function portName({ service, port, protocol }) {
  return `${service} ${port}/${protocol}`;
}

/**
 * @param {App} app
 * @param {Stretch} stretch
 * @param {number} start
 */
function trafficBar(app, { item, until }, start) {
  const share = (/** @type {number} */ ms) => `${(100 * ms) / Math.max(app.film.now - start, 1)}%`;
  const bar = button(`.${item.health}`, () => app.update({ cursor: item.number, inspected: { row: item.number } }));
  Object.assign(bar.style, { left: share(item.ms - start), width: share(until - item.ms) });
  return named(bar, `${item.port} is ${item.health} from ${clockTime(item.ms)}`);
}

/** @param {Drill} drill */
function drillFindings({ drill, played, stuck, notes, ports }) {
  const advice = ports.flatMap((port) => [
    ...(port.recovers ? [] : [`${portName(port)} does not recover.`]),
    ...port.reasons.map(({ why, advice: setting }) => `${portName(port)}: ${why}. Try: ${setting}.`),
  ]);
  const lines = [...(stuck ? [`Stuck: ${stuck}.`] : []), ...advice, ...notes];
  return [el('p', `The ${drill} ${played}.`), el('ul', ...lines.map((line) => el('li', line)))];
}
