// Starts the page as a live demo or as a report, and draws all of it from one state.

import { drawBanner, drawChecks } from './checks.js';
import { drawDiagram, setUpDiagram } from './diagram.js';
import { button, el, fill, part, withAttributes } from './dom.js';
import { Film, shapesOf } from './film.js';
import { drawInspector } from './inspector.js';
import { complain, followDemo } from './live.js';
import { drawObjects, outputText } from './objects.js';
import { showReport } from './report.js';
import { KINDS } from './rows.js';
import { drawScrubber, setUpScrubber } from './scrubber.js';
import { drawTimeline, setUpTimeline, visibleRows } from './timeline.js';
import { drawToolbar } from './toolbar.js';
import { drawTraffic } from './traffic.js';

/** @import { App, Process, State } from './types.js' */

export function main() {
  /** @type {App} */
  const app = {
    film: new Film(),
    cursor: null,
    inspected: null,
    tab: 'diagram',
    kinds: new Set(KINDS.filter(([, , isOn]) => isOn).map(([kind]) => kind)),
    controls: null,
    run: null,
    isLost: false,
    act: async () => false,
    update: (change) => draw(Object.assign(app, change)),
  };
  setUpDiagram(app);
  setUpTimeline(app);
  setUpScrubber(app);
  const resizes = new ResizeObserver(() => requestAnimationFrame(() => app.update()));
  ['diagram', 'rows'].forEach((id) => resizes.observe(part(id)));
  document.addEventListener('keydown', ({ key }) => key === 'Escape' && app.update({ inspected: null }));

  const report = JSON.parse(part('report').textContent);
  Promise.resolve(report ? showReport(app, report) : followDemo(app)).catch(complain);
}

/**
 * What takes room comes first, so that the diagram and the timeline know how much is left.
 * @param {App} app
 */
function draw(app) {
  const [state, rows] = [app.film.stateAt(app.cursor), visibleRows(app)];
  if (app.controls) drawToolbar(app, app.controls);
  drawProcesses(app, state);
  drawBanner(app);
  drawTraffic(app);
  drawChecks(app, state);
  drawInspector(app, state);
  drawScrubber(app, rows);
  drawStage(app, state);
  drawTimeline(app, rows);
  document.body.classList.toggle('lost', app.isLost);
  for (const control of document.querySelectorAll('#toolbar :is(button, input, select), #playing button, .action')) {
    control.toggleAttribute('disabled', app.isLost);
  }
}

/**
 * @param {App} app
 * @param {State} state
 */
function drawProcesses({ isLost }, state) {
  /** @type {Process[]} */
  const processes = isLost ? [] : shapesOf(state, 'process');
  const isDown = !isLost && state.has('outage/cloud');
  fill(part('processes'), [processes, isDown], () => [
    isDown && el('span.pill.bad', 'The cloud’s API is down'),
    ...processes.map(({ start, runs, leads }) => {
      const [tone, words] = !runs
        ? ['bad', 'is down']
        : leads
          ? ['good', 'is at work']
          : ['warn', 'waits for the Lease'];
      return el(`span.pill.${tone}`, `${start} ${words}`);
    }),
  ]);
}

/**
 * @param {App} app
 * @param {State} state
 */
function drawStage(app, state) {
  const tabs = Object.entries({
    diagram: 'Diagram',
    objects: 'Cluster and cloud',
    output: 'Output',
    failure: app.run?.message && 'Failure',
    commands: app.controls?.commands.length && 'Try it',
  });
  fill(part('tabs'), [tabs, app.tab], () =>
    tabs.map(([tab, title]) => {
      const element = title && button('', () => app.update({ tab }), title);
      return element ? withAttributes(element, { 'aria-pressed': tab === app.tab }) : null;
    }),
  );
  const shown = ['diagram', 'objects'].includes(app.tab) ? app.tab : 'text';
  for (const id of ['diagram', 'objects', 'text']) part(id).hidden = id !== shown;
  part('find').hidden ||= shown !== 'diagram';
  part('legend').hidden = shown !== 'diagram';

  if (shown === 'diagram') drawDiagram(app, state);
  else if (shown === 'objects') drawObjects(app, state);
  else {
    const text =
      { failure: app.run?.message, commands: app.controls?.commands.join('\n\n') }[app.tab] ?? outputText(app);
    const frame = part('text');
    const followsEnd = frame.scrollTop + frame.clientHeight >= frame.scrollHeight - 1;
    fill(frame, text, () => [text]);
    if (app.tab === 'output' && followsEnd) frame.scrollTop = frame.scrollHeight;
  }
}
