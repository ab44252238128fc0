// What each port of a finished run lost, and what its checks let pass.

import { el, fill, part } from './dom.js';

/** @import { PortLoss, Run } from './types.js' */

/** @param {Run} run */
export function drawTraffic({ traffic, exemptions }) {
  const seconds = (/** @type {number} */ time) => el(time > 0 ? 'td.bad' : 'td', `${time.toFixed(1)} s`);
  const row = (/** @type {PortLoss} */ { service, port, protocol, down_seconds, degraded_seconds }) =>
    el('tr', el('th', `${service} ${port}/${protocol}`), seconds(down_seconds), seconds(degraded_seconds));
  const exempt = exemptions.map(([check, cause, count]) => `${check}: ${count} ${cause}`).join('; ');
  part('traffic').hidden = traffic.length === 0 && !exempt;
  fill(part('traffic'), [traffic, exempt], () => [
    traffic.length > 0 &&
      el('table', el('tr', el('th', 'Port'), el('th', 'Down'), el('th', 'Degraded')), ...traffic.map(row)),
    exempt !== '' && el('p', `Exempt from ${exempt}`),
  ]);
}
