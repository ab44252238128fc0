// The live demo's buttons, and the scenario that it plays.

import { button, el, fill, part, withAttributes } from './dom.js';
import { shapesOf } from './film.js';

/** @import { App, Controls } from './types.js' */

const SERVICE_NAMES = ['shop', 'blog', 'chat', 'mail', 'docs', 'auth', 'maps', 'news', 'wiki'];

/**
 * What is typed into is built once, so that no redraw disturbs it.
 * @param {App} app
 */
export function setUpToolbar(app) {
  const name = /** @type {HTMLInputElement} */ (
    withAttributes(el('input'), { id: 'new-name', 'aria-label': 'Name of the new Service' })
  );
  const port = /** @type {HTMLInputElement} */ (el('input'));
  withAttributes(port, { id: 'new-port', 'aria-label': 'Port of the new Service', type: 'number', required: '' });
  withAttributes(port, { min: 1, max: 65535, value: 80 });
  const add = el('button.primary', 'Add Service');
  // The second half of a double click would find the field empty, and add the placeholder.
  add.addEventListener('click', (event) => event.detail > 1 && event.preventDefault());
  const form = el('form', name, port, add);
  let isAdding = false;
  form.addEventListener('submit', async (event) => {
    event.preventDefault();
    if (isAdding) return;
    isAdding = true;
    const request = { action: 'add-service', name: name.value.trim() || name.placeholder, port: port.valueAsNumber };
    if (await app.act(request)) name.value = '';
    isAdding = false;
  });
  const group = (/** @type {string} */ id) => withAttributes(el('div'), { id });
  part('toolbar').append(form, group('mischief'), group('library'));
}

/**
 * @param {App} app
 * @param {Controls} controls
 */
export function drawToolbar(app, { cloud_broken: isBroken, faulty, scenarios, playing }) {
  part('toolbar').hidden = false;
  const taken = new Set(shapesOf(app.film.stateAt(null), 'service').map((service) => service.name));
  const numbered = Array.from({ length: taken.size + 1 }, (_, index) => `web-${index + 1}`);
  part('new-name').setAttribute('placeholder', [...SERVICE_NAMES, ...numbered].find((own) => !taken.has(own)) ?? '');

  const does = (/** @type {string} */ action, /** @type {string} */ label, classes = '') =>
    button(classes, () => app.act({ action }), label);
  fill(part('mischief'), [isBroken, faulty], () => [
    does('crash-controller', 'Crash controller'),
    isBroken ? does('heal-cloud', 'Heal cloud', '.urgent') : does('break-cloud', 'Break cloud'),
    withAttributes(does('hiccup', 'One bad moment', faulty ? '.urgent' : ''), { title: 'The cloud fails two reads' }),
    faulty !== null &&
      withAttributes(
        button('.switch', () => app.act({ action: 'use-controller', faulty: !faulty }), 'Faulty controller'),
        {
          role: 'switch',
          'aria-checked': faulty,
        },
      ),
  ]);
  fill(part('library'), scenarios, () => {
    const options = scenarios.map((own) => withAttributes(el('option', own.name), { title: own.description }));
    const choice = /** @type {HTMLSelectElement} */ (
      withAttributes(el('select', ...options), { 'aria-label': 'Scenario' })
    );
    const play = button('', () => app.act({ action: 'play', scenario: choice.value }), 'Play');
    return [...(options.length > 0 ? [choice, play] : []), does('reset', 'Reset')];
  });
  drawPlaying(app, playing, scenarios.find((own) => own.name === playing?.name)?.description);
}

/**
 * @param {App} app
 * @param {Controls['playing']} playing
 * @param {string | undefined} description
 */
function drawPlaying(app, playing, description) {
  part('playing').hidden = !playing;
  fill(part('playing'), playing, () => {
    if (!playing) return [];
    const { name, steps, next, busy, outcome } = playing;
    const items = steps.map((step, index) => el(`li.${index < next ? 'done' : index > next ? 'ahead' : 'due'}`, step));
    requestAnimationFrame(() => items[Math.min(next, items.length - 1)]?.scrollIntoView({ block: 'nearest' }));
    const label = busy ? 'Playing…' : 'Next step';
    // A disabled button would lose the keyboard's focus.
    const step = withAttributes(
      button('.primary', () => busy || app.act({ action: 'step' }), label),
      { 'aria-disabled': busy },
    );
    const rest = button('', () => app.act({ action: 'play-on' }), 'Play to the end');
    return [
      el('div.bar', el('h2', name), !outcome && step, !outcome && rest),
      el('p', description),
      el('ol', ...items),
      outcome && el('p.outcome', outcome),
    ];
  });
}
