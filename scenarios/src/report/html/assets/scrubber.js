// Moving through time. The slider counts rows and not seconds, as most of a run happens within moments.

import { button, el, field, fill, named, part } from './dom.js';
import { move, placeOf } from './timeline.js';
import { clockTime } from './words.js';

/** @import { App, Row } from './types.js' */

const MARK_PLACES = 300;
const PLAYBACK_MS = 220;
const playback = { timer: 0 };

/** @param {App} app */
export function setUpScrubber(app) {
  field('slider').addEventListener('input', () => move(app, () => field('slider').valueAsNumber));
  document.addEventListener('keydown', (event) => {
    const by = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
    const isTaken = event.target instanceof Element && event.target.matches('input, select, pre');
    if (!by || isTaken || event.altKey || event.metaKey || event.ctrlKey) return;
    event.preventDefault();
    move(app, event.shiftKey ? toStep(by) : (place) => place + by);
  });
}

/**
 * @param {number} direction
 * @returns {(place: number, rows: Row[]) => number}
 */
function toStep(direction) {
  return (place, rows) => {
    const isWanted = (/** @type {Row} */ row, /** @type {number} */ index) =>
      row.item.type === 'step' && Math.sign(index - place) === direction;
    const found = direction < 0 ? rows.findLastIndex(isWanted) : rows.findIndex(isWanted);
    return found < 0 ? direction * Infinity : found;
  };
}

/** @param {App} app */
function togglePlayback(app) {
  if (playback.timer) stopPlayback();
  else {
    playback.timer = window.setInterval(() => move(app, (place) => place + 1), PLAYBACK_MS);
    move(app, (place, rows) => (place >= rows.length - 1 ? 0 : place));
  }
  app.update();
}

export function stopPlayback() {
  clearInterval(playback.timer);
  playback.timer = 0;
}

/**
 * @param {App} app
 * @param {Row[]} rows
 */
export function drawScrubber(app, rows) {
  if (app.cursor === null) stopPlayback();
  const isPlaying = playback.timer !== 0;
  fill(part('moves'), isPlaying, () => [
    named(
      button('', () => move(app, toStep(-1)), '«'),
      'Previous step (Shift+Left)',
    ),
    named(
      button('', () => move(app, (place) => place - 1), '‹'),
      'Back (Left)',
    ),
    named(
      button(isPlaying ? '.pause' : '.play', () => togglePlayback(app)),
      isPlaying ? 'Pause' : 'Replay',
    ),
    named(
      button('', () => move(app, (place) => place + 1), '›'),
      'Forward (Right)',
    ),
    named(
      button('', () => move(app, toStep(1)), '»'),
      'Next step (Shift+Right)',
    ),
  ]);
  const time = clockTime(app.film.row(app.cursor)?.item.ms ?? app.film.now);
  Object.assign(field('slider'), { max: rows.length, value: placeOf(rows, app.cursor), ariaValueText: time });

  const isLive = app.controls !== null && app.cursor === null;
  fill(part('clock'), [isLive || time, app.isLost], () => [
    app.isLost ? el('span.pill.bad', 'Disconnected') : isLive ? el('span.pill.good', 'Live') : time,
    !isLive && app.controls && button('.primary', () => app.update({ cursor: null, inspected: null }), 'Back to live'),
  ]);

  const marks = rows.flatMap((row, index) => {
    const tone = row.item.type === 'step' ? 'plain' : row.tone === 'bad' ? 'bad' : row.kind === 'faults' && 'warn';
    return tone ? [`${tone} ${Math.round((index / rows.length) * MARK_PLACES)}`] : [];
  });
  fill(part('marks'), marks, () =>
    [...new Set(marks)].map((mark) => {
      const [tone, place] = mark.split(' ');
      const element = el(`i.${tone}`);
      element.style.left = `${(Number(place) / MARK_PLACES) * 100}%`;
      return element;
    }),
  );
}
