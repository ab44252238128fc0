// Numbers and names as people read them.

/**
 * @param {number} count
 * @param {string} noun
 */
export function counted(count, noun) {
  return `${count.toLocaleString('en')} ${noun}${count === 1 ? '' : 's'}`;
}

/** @param {number} ms */
export function clockTime(ms) {
  const [hours, minutes, seconds] = [ms / 3600000, (ms / 60000) % 60, (ms / 1000) % 60].map(Math.floor);
  const padded = (/** @type {number} */ number) => String(number).padStart(2, '0');
  if (hours > 0) return `${hours}:${padded(minutes)}:${padded(seconds)}`;
  return `${minutes}:${padded(seconds)}.${padded(Math.floor((ms % 1000) / 10))}`;
}

/** Puts `web-2` before `web-10`. */
export const naturally = new Intl.Collator('en', { numeric: true }).compare;

/** @param {string} text */
export function withShortIds(text) {
  return text.replace(/([0-9a-f]{4})[0-9a-f]{4}(-[0-9a-f]{4}){3}-[0-9a-f]{12}/g, '$1…');
}

/** @param {unknown} value */
export function pretty(value) {
  return typeof value === 'string' ? value : JSON.stringify(value, null, 2);
}
