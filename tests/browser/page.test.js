// The page in a real browser, as a live demo and as a report. It needs a built `lbsim`, or $LBSIM.

import assert from 'node:assert/strict';
import { spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { createInterface } from 'node:readline';
import { after, test } from 'node:test';
import { fileURLToPath, pathToFileURL } from 'node:url';

import { launch } from './chromium.js';

/** @import { TestContext } from 'node:test' */
/** @import { Page } from 'playwright-core' */

const root = fileURLToPath(new URL('../..', import.meta.url));
const lbsim = process.env.LBSIM ?? resolve(root, process.env.CARGO_TARGET_DIR ?? 'target', 'debug/lbsim');
const folder = mkdtempSync(join(tmpdir(), 'lbsim-browser-'));
const browser = await launch();
after(async () => {
  await browser.close();
  rmSync(folder, { recursive: true });
});

/**
 * `errors` gets every exception, and all that the page's security policy refuses.
 * @param {TestContext} t
 * @param {string} url
 */
async function visit(t, url) {
  const page = await browser.newPage({ viewport: { width: 1440, height: 900 }, reducedMotion: 'reduce' });
  t.after(() => page.close());
  /** @type {string[]} */
  const errors = [];
  page.on('pageerror', (error) => errors.push(error.message));
  page.on('console', (message) => message.type() === 'error' && errors.push(message.text()));
  await page.goto(url);
  return { page, errors };
}

/**
 * @param {TestContext} t
 * @param {string[]} args
 * @param {number} status
 */
function visitReport(t, args, status) {
  const file = join(mkdtempSync(join(folder, 'report-')), 'report.html');
  const run = spawnSync(lbsim, [...args, '--report', file], { cwd: folder, encoding: 'utf8' });
  assert.equal(run.status, status, `${run.error ?? ''}${run.stdout}${run.stderr}`);
  return visit(t, pathToFileURL(file).href);
}

/** @param {TestContext} t */
async function visitDemo(t) {
  const demo = spawn(lbsim, ['demo', '--listen', '127.0.0.1:0'], { cwd: folder, stdio: ['ignore', 'pipe', 'inherit'] });
  const ended = once(demo, 'exit');
  t.after(() => demo.kill() && demo.kill('SIGCONT') && ended);
  for await (const line of createInterface(demo.stdout)) {
    const url = /http:\/\/\S+/.exec(line)?.[0];
    if (!url) continue;
    demo.stdout.resume();
    return { ...(await visit(t, url)), demo };
  }
  throw new Error('The demo ended without printing its address');
}

/**
 * @param {Page} page
 * @param {string | RegExp} name
 */
function button(page, name) {
  return page.getByRole('button', { name, exact: true });
}

/**
 * @param {Page} page
 * @param {string} service
 */
function card(page, service) {
  return page.locator(`.card[data-key="service/${service}"]`);
}

/**
 * @param {Page} page
 * @param {string} name
 */
async function addService(page, name) {
  await page.getByLabel('Name of the new Service').fill(name);
  await Promise.all([page.waitForResponse('**/api/actions'), button(page, 'Add Service').click()]);
}

/**
 * @param {TestContext} t
 * @param {object} scenario
 * @param {number} status
 */
function visitStory(t, scenario, status) {
  writeFileSync(join(folder, 'story.json'), JSON.stringify({ provider: 'cloudscale', ...scenario }));
  return visitReport(t, ['run', 'story.json'], status);
}

const WEB = { service: { name: 'web', ports: [80] } };

test('a Service that is added from the page is served although the controller crashes', async (t) => {
  const { page, errors } = await visitDemo(t);
  await page.getByText('controller-1.1 is at work').waitFor();
  await page.getByLabel('Name of the new Service').fill('fresh');
  await button(page, 'Add Service').click();
  await button(page, 'Crash controller').click();
  await page.getByText('controller-1.2 is at work').waitFor();

  await button(page, /^fresh: served at /).waitFor();
  const socket = await card(page, 'default/fresh').getByRole('link').innerText();
  assert.match(await (await fetch(`http://${socket}`)).text(), /node-\d/);
  await page.getByLabel('served holds').waitFor();
  assert.equal(await page.getByLabel(/is broken/).count(), 0);

  await page.getByLabel('Filter the timeline').fill('killed');
  await page.getByRole('option', { name: 'controller-1.1 killed' }).waitFor();
  await button(page, 'Delete fresh').click();
  await button(page, /^fresh: /).waitFor({ state: 'detached' });
  assert.deepEqual(errors, []);
});

test('the faulty controller breaks a check before the audience, and a reset clears it', async (t) => {
  const { page, errors } = await visitDemo(t);
  await page.getByRole('switch', { name: 'Faulty controller' }).click();
  await page.getByRole('switch', { checked: true }).waitFor();
  await page.getByLabel('served holds').waitFor();
  await button(page, 'One bad moment').click();
  await page.getByLabel('address-stable is broken').waitFor();
  await button(page, /a duplicate$/)
    .first()
    .waitFor();
  await button(page, 'Reset').click();
  await page.getByLabel('address-stable holds').waitFor();
  assert.equal(await page.getByRole('option', { name: 'broke' }).count(), 0);
  assert.deepEqual(errors, []);
});

test('a report opens on the failure, steps back through time, and jumps to it again', async (t) => {
  const failing = join(root, 'tests/browser/stopped-node.yaml');
  const { page, errors } = await visitReport(t, ['run', 'lost-create-reply', failing, '--waive', 'quiet'], 1);
  await page.locator('.run[aria-current=true]').first().getByText('stopped-node').waitFor();
  await page.getByLabel('step is broken').waitFor();
  await page.getByLabel('quiet is waived').waitFor();

  await page.getByRole('listbox').press('Home');
  assert.equal(await page.getByLabel('step is broken').count(), 0);
  assert.equal(await button(page, /^web: /).count(), 0);

  await page.getByRole('option', { name: /POST load-balancers .* lose-reply/ }).click();
  assert.match(
    await page.getByLabel('Details').innerText(),
    /POST\s+\/v1\/load-balancers.*201 after.*"flavor".*"uuid"/s,
  );
  await button(page, 'node-2: ready').waitFor();
  await button(page, 'web: pending').waitFor();

  await button(page, 'Jump to the failure').click();
  assert.match(await page.getByRole('option', { selected: true }).innerText(), /step broke/);
  await button(page, /^node-2: (shut )?down/).waitFor();
  await button(page, /: load balancer · 2 of 3 nodes/).waitFor();

  await button(page, 'Cluster and cloud').click();
  await page.locator('#cluster').getByText('default/web').click();
  await page.locator('#cluster').getByText('"ingress"').waitFor();
  await page
    .locator('#cloud')
    .getByText(/^k8s-service-/)
    .waitFor();
  await button(page, 'Output').click();
  assert.match(await page.locator('#text').innerText(), /controller {2}\S/);

  await button(page, /^passed lost-create-reply/).click();
  await page.locator('#banner').waitFor({ state: 'hidden' });
  assert.deepEqual(errors, []);
});

test('text from a manifest stays text, and the page lets no other script run', async (t) => {
  const { page, errors } = await visitReport(t, ['run', join(root, 'scenarios/tests/testbed/hostile.yaml')], 1);
  const markup = '</script><img src=x onerror=alert(1)>';
  const shows = async (/** @type {string} */ selector) => {
    await page.locator(selector).getByText(markup).first().waitFor();
    assert.equal(await page.locator('img').count(), 0);
  };
  for (const selector of ['#heading', '#banner', '#cards', '#rows']) await shows(selector);
  await button(page, /^web: /).click();
  await shows('#inspector');
  await button(page, 'Cluster and cloud').click();
  await shows('#cloud');
  await button(page, 'Failure').click();
  await shows('#text');
  assert.deepEqual(errors, []);

  await assert.rejects(page.addScriptTag({ content: 'document.title = "taken"' }));
  assert.notEqual(await page.title(), 'taken');
});

test('a report gives the seconds that a port was down and degraded', async (t) => {
  const { page, errors } = await visitReport(t, ['run', join(root, 'tests/browser/stopped-node.yaml')], 1);
  const cells = await page
    .getByRole('row', { name: /^web 80\/tcp/ })
    .getByRole('cell')
    .allInnerTexts();
  const [down, degraded] = cells.map(parseFloat);
  assert.ok(down === 0 && degraded !== undefined && degraded > 0, cells.join());
  assert.deepEqual(errors, []);
});

test('a break that is expected shows as one, and so does its absence', async (t) => {
  const crashing = { 'expect-failure': 'no-crash', controller: { args: ['--no-such-flag'] }, steps: ['settle'] };
  const broken = (await visitStory(t, crashing, 0)).page;
  await broken.getByLabel('no-crash is broken').waitFor();
  assert.match(await broken.locator('#banner h2').innerText(), /no-crash broke at .*, as expected/);
  await button(broken, 'Failure').click();
  assert.match(await broken.locator('#text').innerText(), /no-such-flag/);

  const { page } = await visitStory(t, { 'expect-failure': 'no-leak', steps: [WEB] }, 1);
  await page.getByLabel('no-leak was expected to break').waitFor();
  assert.equal(await page.locator('#banner h2').innerText(), 'no-leak was expected to break');
});

test('an outage is labelled until its heal, and its Warning passes with it', async (t) => {
  const steps = [WEB, 'settle', { fault: { effect: 503, times: 'always' } }, { wait: '70s' }, 'heal', 'settle'];
  const { page } = await visitStory(t, { steps }, 0);
  await button(page, /^web: served at /).waitFor();
  assert.equal(await page.getByText('API down').count(), 0);
  await page.getByRole('option', { name: /step 4/ }).click();
  await page.getByText('API down').waitFor();
  await button(page, 'Output').click();
  await page.getByText('The cloud’s API is down').waitFor();

  await page.getByLabel('Filter the timeline').fill('round_robin');
  await page.getByRole('option', { name: /POST load-balancers\/pools/ }).waitFor();
});

test('a broken check says what it means, leads to its request, and its replay is copied in one click', async (t) => {
  const { page } = await visitReport(t, ['run', join(root, 'tests/browser/stopped-node.yaml')], 1);
  await page.context().grantPermissions(['clipboard-read', 'clipboard-write']);
  await button(page, 'Copy the replay command').click();
  await page.getByText('Copied').waitFor();
  assert.match(await page.evaluate(() => navigator.clipboard.readText()), /^lbsim run \S+ --seed 0 -v$/);

  const demo = (await visitDemo(t)).page;
  await demo.getByRole('switch', { name: 'Faulty controller' }).click();
  await demo.getByRole('switch', { checked: true }).waitFor();
  await demo.getByLabel('served holds').waitFor();
  await button(demo, 'One bad moment').click();
  await demo.getByLabel('address-stable is broken').click();
  const details = demo.getByLabel('Details');
  assert.match(await details.innerText(), /keeps the address that it has published.*Expected.*Found/s);
  await details.getByRole('button', { name: 'Show the request' }).click();
  assert.match(await details.innerText(), /Request to the cluster.*services\/\w+\/status/s);
});

test('a drill has its figures, its advice and its traffic over time', async (t) => {
  const app = join(root, 'scenarios/library/cloudscale/files/ingress.yaml');
  const { page, errors } = await visitReport(t, ['run', '--provider=cloudscale', app, '--drill', '--degraded=0s'], 1);
  await page.getByText(/443\/tcp: connections go to the dead node.*Try: lower the annotations/).waitFor();
  await button(page, /443\/tcp is degraded from/).click();
  assert.match(await page.getByLabel('Details').innerText(), /is degraded: .*no running server/);
  assert.deepEqual(errors, []);
});

test('a demo that is suspended looks disconnected, until it goes on', async (t) => {
  const { page, demo } = await visitDemo(t);
  await page.getByText('Live', { exact: true }).waitFor();
  demo.kill('SIGSTOP');
  await page.getByText('Disconnected').waitFor();
  assert.ok((await button(page, 'Break cloud').isDisabled()) && (await button(page, 'Delete web').isDisabled()));
  demo.kill('SIGCONT');
  await page.getByText('Live', { exact: true }).waitFor();
  assert.ok(await button(page, 'Break cloud').isEnabled());
});

test('a Service that is refused keeps its name and leaves no step, and any other is added once', async (t) => {
  const { page } = await visitDemo(t);
  const name = page.getByLabel('Name of the new Service');
  for (const refused of ['web', '1abc', 'team/shop']) {
    await addService(page, refused);
    await page.getByRole('alert').getByText(/\S/).waitFor();
    assert.equal(await name.inputValue(), refused);
  }
  await page.getByLabel('Port of the new Service').fill('8443');
  await addService(page, 'kube-system/shop');
  assert.equal(await page.locator('#alert').textContent(), '');
  await name.fill('twice');
  await button(page, 'Add Service').dblclick({ delay: 150 });
  await card(page, 'kube-system/shop').getByRole('link').waitFor();
  await card(page, 'kube-system/shop').getByText('8443/tcp').waitFor();
  await page.getByLabel('Filter the timeline').fill('add service');
  assert.equal(await page.getByRole('listbox').getByRole('option').count(), 2);

  for (const more of ['six', 'seven']) await addService(page, more);
  await button(page, /^seven: served at /).waitFor();
  assert.equal(await button(page, /^Delete /).count(), 7);
  const link = card(page, 'default/api').getByRole('link').first();
  const box = /** @type {{ x: number, y: number, width: number }} */ (await link.boundingBox());
  assert.equal(await link.getAttribute('href'), `http://${await link.innerText()}/`);
  await page.mouse.move(box.x + 1, box.y + 5);
  await page.mouse.down();
  await page.mouse.move(box.x + box.width + 4, box.y + 5, { steps: 4 });
  await page.mouse.up();
  assert.ok(await page.getByLabel('Details').isHidden());

  await button(page, 'Break cloud').click();
  await addService(page, 'late');
  const socket = await card(page, 'default/late').getByText('not ready').getAttribute('title');
  assert.equal((await fetch(`http://${socket}`, { signal: AbortSignal.timeout(5000) })).status, 503);
});

test('a scenario plays in one go, and the first Services then get their sockets back', async (t) => {
  const { page } = await visitDemo(t);
  const link = card(page, 'default/mail').getByRole('link');
  const socket = await link.innerText();
  await page.getByLabel('Scenario').selectOption('outage-during-delete');
  await button(page, 'Play').click();
  await button(page, 'Play to the end').click();
  await page.getByText('API down').waitFor();
  await page.locator('.outcome').getByText('passed').waitFor();
  assert.equal(await page.getByText('API down').count(), 0);
  await button(page, 'Reset').click();
  assert.equal(await link.innerText(), socket);
});

test('on a phone it all fits, and the details of a card come into view', async (t) => {
  const { page } = await visitDemo(t);
  await page.setViewportSize({ width: 375, height: 667 });
  await card(page, 'default/web').getByRole('link').waitFor();
  const cut = await page.evaluate(() =>
    [document.documentElement, ...document.querySelectorAll('#diagram, .card a')].filter(
      (element) => element.scrollWidth > element.clientWidth,
    ),
  );
  assert.deepEqual(cut, []);
  await button(page, /^web: /).click();
  const box = await page.getByLabel('Details').boundingBox();
  assert.ok(box && box.y >= 0 && box.y < 400, JSON.stringify(box));
});

test('a filter shows its lines at once, however far the timeline was scrolled', async (t) => {
  const { page } = await visitReport(t, ['run', 'reference'], 0);
  await page.getByRole('listbox').press('End');
  const shown = await page.getByLabel('Filter the timeline').evaluate((field) => {
    Object.assign(field, { value: 'node: {add' }).dispatchEvent(new Event('input'));
    return document.querySelectorAll('#rows .row').length;
  });
  assert.equal(shown, 1);
});
