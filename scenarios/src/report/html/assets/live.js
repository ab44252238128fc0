// The live demo: polls for what is new, and posts what the buttons ask for.

import { el, fill, part } from './dom.js';
import { setUpToolbar } from './toolbar.js';

/** @import { App, Excerpt } from './types.js' */

const POLL_MS = 300;
const RETRY_MS = 1500;
const COMPLAINT_MS = 8000;
/** A demo that is suspended takes connections, and answers none. */
const POLL_TIMEOUT_MS = 4000;

/**
 * The token is in the address's fragment, which a browser sends to no server.
 * @param {string} path
 * @param {object} [body]
 */
async function call(path, body) {
  const token = /token=([^&]*)/.exec(location.hash)?.[1];
  const headers = { 'content-type': 'application/json', ...(token && { authorization: `Bearer ${token}` }) };
  const signal = body ? null : AbortSignal.timeout(POLL_TIMEOUT_MS);
  const options = { method: body ? 'POST' : 'GET', headers, body: JSON.stringify(body), signal };
  const reply = await fetch(path, options).catch(() => {
    throw new Error('The demo does not answer. This page goes on when it does.');
  });
  if (reply.ok) return reply;
  const refusal = await reply.json().catch(() => null);
  throw new Error(refusal?.error ?? `The demo answered with status ${reply.status}.`);
}

/** @param {unknown} error */
export function complain(error) {
  part('alert').textContent = error instanceof Error ? error.message : String(error);
}

/** @param {App} app */
export async function followDemo(app) {
  let complaintTimer = 0;
  app.act = async (action) => {
    app.update({ cursor: null });
    clearTimeout(complaintTimer);
    complain('');
    try {
      await call('/api/actions', action);
      return true;
    } catch (error) {
      complain(error);
      complaintTimer = window.setTimeout(() => complain(''), COMPLAINT_MS);
      return false;
    }
  };
  setUpToolbar(app);
  for (;;) {
    try {
      // After a gap it may be another demo that answers, with numbers of its own.
      takeExcerpt(app, await (await call(`/api/view?since=${app.isLost ? 0 : app.film.next}`)).json());
      if (app.isLost) {
        complain('');
        app.update({ isLost: false });
      }
    } catch (error) {
      complain(error);
      app.update({ isLost: true });
    }
    await new Promise((wake) => setTimeout(wake, app.isLost ? RETRY_MS : POLL_MS));
  }
}

/**
 * @param {App} app
 * @param {Excerpt} excerpt
 */
function takeExcerpt(app, excerpt) {
  const { base, items, controls, provider } = excerpt;
  app.film.takeIn(excerpt);
  if (base || (app.cursor !== null && !app.film.row(app.cursor))) Object.assign(app, { cursor: null, inspected: null });
  fill(part('heading'), provider, () => [el('b', 'Live demo'), el('span', `against a fake ${provider}`)]);
  if (base || items.length > 0 || JSON.stringify(controls) !== JSON.stringify(app.controls)) app.update({ controls });
}
