// An HTML report: the list of its runs, and unpacking the one that is chosen.

import { button, el, fill, part, withAttributes } from './dom.js';
import { Film } from './film.js';
import { complain } from './live.js';
import { stopPlayback } from './scrubber.js';
import { counted } from './words.js';

/** @import { App, Report, Run } from './types.js' */

/**
 * The address's fragment names the run, so that a link can.
 * @param {App} app
 * @param {Report} report
 */
export function showReport(app, report) {
  document.title = `lbsim: ${report.passed} passed, ${report.failed} failed`;
  const search = /** @type {HTMLInputElement} */ (el('input'));
  withAttributes(search, { type: 'search', placeholder: 'Find a run', 'aria-label': 'Find a run' });
  const entries = report.runs.map((run, index) => runEntry(run, () => (location.hash = `run=${index + 1}`)));
  search.addEventListener('input', () => {
    for (const entry of entries) entry.hidden = !entry.textContent.toLowerCase().includes(search.value.toLowerCase());
  });
  part('runs').append(
    totals(report),
    ...(entries.length > 10 ? [search] : []),
    el('div.list', ...entries),
    ...omissions(report),
  );
  part('runs').hidden = entries.length === 1 && report.passed + report.failed + report.known + report.skipped === 1;

  const chosen = () => report.runs[Number(location.hash.split('=')[1]) - 1] ?? report.runs[0];
  const open = async () => {
    const run = chosen();
    if (!run) return complain('This report holds no run.');
    const film = await unpacked(run);
    if (run !== chosen()) return;
    entries.forEach((entry, index) => withAttributes(entry, { 'aria-current': report.runs[index] === run }));
    entries[report.runs.indexOf(run)].scrollIntoView({ block: 'nearest' });
    drawRunHeading(run);
    stopPlayback();
    const failure = film.rows.find((row) => row.kind === 'broke');
    const tab = run.failed && !failure ? 'failure' : app.tab === 'failure' && !run.message ? 'diagram' : app.tab;
    app.update({ run, film, tab, inspected: null, cursor: failure?.number ?? film.fullestMoment() });
  };
  addEventListener('hashchange', () => open().catch(complain));
  return open();
}

/** @param {Run} run */
async function unpacked({ film: packed }) {
  const film = new Film();
  if (packed) {
    const bytes = Uint8Array.from(atob(packed), (character) => character.charCodeAt(0));
    film.takeIn(await new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream('deflate'))).json());
  }
  return film;
}

/** @param {Report} report */
function totals({ passed, failed, known, skipped }) {
  const figure = (/** @type {number} */ count, /** @type {string} */ word, /** @type {string} */ tone) =>
    el(`div.${count > 0 ? tone : 'plain'}`, el('b', count.toLocaleString('en')), word);
  return el(
    'div.totals',
    figure(failed, 'failed', 'bad'),
    figure(passed, 'passed', 'good'),
    known > 0 && figure(known, 'known', 'warn'),
    skipped > 0 && figure(skipped, 'skipped', 'plain'),
  );
}

/** @param {Report} report */
function omissions({ left_out: { failed, known, passed }, skipped, waived }) {
  const counts = Object.entries({ failed, known, passed, skipped }).filter(([, count]) => count > 0);
  const leftOut = counts.map(([word, count]) => counted(count, `${word} run`)).join(', ');
  return [leftOut && `Left out: ${leftOut}.`, waived.length > 0 && `Waived: ${waived.join(', ')}.`].flatMap((text) =>
    text ? [el('p', text)] : [],
  );
}

/** @param {Run} run */
function runNote({ failed, known, check, count, seed, film }) {
  const cause = count !== null && (film ? `shrunk from ${counted(count, 'run')}` : 'did not fail again');
  return [known && 'known', failed && (check ?? 'error'), cause || `seed ${seed}`].filter(Boolean).join(' · ');
}

/**
 * @param {Run} run
 * @param {() => void} choose
 */
function runEntry(run, choose) {
  const sign = withAttributes(el('i', run.failed ? '✕' : '✓'), {
    role: 'img',
    'aria-label': run.failed ? 'failed' : 'passed',
  });
  const entry = button(
    run.failed ? '.run.bad' : '.run.good',
    choose,
    sign,
    el('b', run.scenario),
    el('small', runNote(run)),
  );
  return withAttributes(entry, { title: run.scenario });
}

/** @param {Run} run */
function drawRunHeading({ scenario, seed, description, failed, known, check }) {
  const passed = check ? `passed: ${check} broke, as expected` : 'passed';
  const verdict = known ? 'known failure' : failed ? 'failed' : passed;
  fill(part('heading'), [scenario, seed, verdict, description], () => [
    el('b', scenario),
    el(failed ? 'span.pill.bad' : 'span.pill.good', verdict),
    withAttributes(el('span', `seed ${seed}${description ? ` · ${description}` : ''}`), { title: description }),
  ]);
}
