// Which items are lines of the timeline, and how each reads.

import { withShortIds } from './words.js';

/** @import { Item, Row } from './types.js' */

/** The filter's choices, and whether each is on at first. */
export const KINDS = /** @type {const} */ ([
  ['steps', 'Steps', true],
  ['writes', 'Writes', true],
  ['faults', 'Faults', true],
  ['crashes', 'Crashes', true],
  ['events', 'Events', true],
  ['reads', 'Reads', false],
  ['log', 'Log', false],
  ['routine', 'Routine', false],
]);

/**
 * @param {Item[]} items
 * @returns {Row[]}
 */
export function rowsOf(items) {
  const replies = new Map(items.filter((item) => item.type === 'reply').map((item) => [item.request, item]));
  const warnedSinceStep = new Set();
  return items.flatMap((item) => {
    const reply = item.type === 'request' ? replies.get(item.seq) : undefined;
    const reading = readingOf(item, reply);
    if (item.type === 'step') warnedSinceStep.clear();
    if (reading && item.warning) {
      if (warnedSinceStep.has(reading.text)) reading.kind = 'routine';
      warnedSinceStep.add(reading.text);
    }
    return reading ? [{ number: item.number, item, reply, result: '', tone: 'plain', ...reading }] : [];
  });
}

/**
 * @param {Item} item
 * @param {Item | undefined} reply
 * @returns {(Pick<Row, 'kind' | 'label' | 'text'> & Partial<Row>) | undefined}
 */
function readingOf(item, reply) {
  switch (item.type) {
    case 'step':
      return { kind: 'steps', label: item.index === null ? 'step' : `step ${item.index + 1}`, text: item.text };
    case 'note':
      return { kind: 'steps', label: 'note', text: item.text };
    case 'request':
      return requestReading(item, reply);
    case 'watch-fault':
      return { kind: 'faults', label: 'watch', text: item.resource, result: item.fault, tone: 'warn' };
    case 'event': {
      const text = `${item.subject}: ${item.text}`;
      return { kind: 'events', label: item.warning ? 'Warning' : 'Event', text, tone: item.warning ? 'warn' : 'plain' };
    }
    case 'process': {
      const text = `${item.process} ${item.change}${item.reason ? `: ${item.reason}` : ''}`;
      const hasStarted = item.change === 'started';
      return { kind: 'crashes', label: hasStarted ? 'start' : 'crash', text, tone: hasStarted ? 'good' : 'bad' };
    }
    case 'pods':
      return { kind: 'events', label: 'pods', text: item.text };
    case 'traffic': {
      const text = `${item.port} is ${item.health ?? 'closed'}${item.text ? `: ${item.text}` : ''}`;
      const isLossy = ['down', 'degraded'].includes(item.health);
      return { kind: 'events', label: 'traffic', text, tone: isLossy ? 'warn' : 'plain' };
    }
    case 'log':
      return { kind: 'log', label: 'log', text: item.text };
    case 'broke':
      return { kind: 'broke', label: 'check', text: `${item.check} broke`, tone: 'bad' };
    default:
      return undefined;
  }
}

/**
 * @param {Item} request
 * @param {Item | undefined} reply
 * @returns {Pick<Row, 'kind' | 'label' | 'text' | 'result' | 'tone'>}
 */
function requestReading(request, reply) {
  const isRead = ['GET', 'HEAD'].includes(request.method);
  const kind = request.fault ? 'faults' : request.routine ? 'routine' : isRead ? 'reads' : 'writes';
  const { metadata, backendName, name } = request.body ?? {};
  const subject = backendName ?? (request.method === 'POST' && (metadata?.name ?? name));
  return {
    kind,
    label: request.api === 'kubernetes' ? 'cluster' : 'cloud',
    text: `${request.method} ${shortPath(request.path)}${typeof subject === 'string' ? ` ${withShortIds(subject)}` : ''}`,
    result: request.fault ?? String(reply?.status ?? '…'),
    tone: request.fault || reply?.status >= 400 ? 'warn' : 'plain',
  };
}

/**
 * What tells a path from others is at its end. The inspector has all of it.
 * @param {string} path
 */
function shortPath(path) {
  const versionless = path.split('?')[0].replace(/^.*?\/v\d\w*\/(namespaces\/[^/]+\/)?(?=.)/, '');
  return withShortIds(versionless).split('/').slice(-3).join('/');
}
