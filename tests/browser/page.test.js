// The page in a real browser, as a live demo and as a report. It needs a built `lbsim`, or $LBSIM.

import assert from 'node:assert/strict';
import { spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, rmSync } from 'node:fs';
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
  t.after(() => demo.kill() && ended);
  for await (const line of createInterface(demo.stdout)) {
    const url = /http:\/\/\S+/.exec(line)?.[0];
    if (!url) continue;
    demo.stdout.resume();
    return visit(t, url);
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

test('a Service that is added from the page is served although the controller crashes', async (t) => {
  const { page, errors } = await visitDemo(t);
  await page.getByText('controller-1.1 is at work').waitFor();
  await page.getByLabel('Name of the new Service').fill('fresh');
  await button(page, 'Add Service').click();
  await button(page, 'Crash controller').click();
  await page.getByText('controller-1.2 is at work').waitFor();

  const card = button(page, /^fresh: served at /);
  const socket = await card.getByText(/^127\.0\.0\.1:\d+$/).innerText();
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
