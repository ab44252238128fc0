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
    act: () => {},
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
  drawProcesses(state);
  drawBanner(app);
  drawChecks(state);
  drawInspector(app, state);
  drawScrubber(app, rows);
  drawStage(app, state);
  drawTimeline(app, rows);
}

/** @param {State} state */
function drawProcesses(state) {
  /** @type {Process[]} */
  const processes = shapesOf(state, 'process');
  fill(part('processes'), processes, () =>
    processes.map(({ start, runs, leads }) => {
      const [tone, words] = !runs
        ? ['bad', 'is down']
        : leads
          ? ['good', 'is at work']
          : ['warn', 'waits for the Lease'];
      return el(`span.pill.${tone}`, `${start} ${words}`);
    }),
  );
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
    failure: app.run?.failed && 'Failure',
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
