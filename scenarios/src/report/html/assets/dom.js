// Builds elements. Strings become text nodes and never markup, so nothing from a manifest can run.

/** @typedef {Node | string | null | undefined | false} Child */

/**
 * @param {string} spec  A tag, and classes after dots.
 * @param {...Child} children
 */
export function el(spec, ...children) {
  const [tag, ...classes] = spec.split('.');
  const element = document.createElement(tag);
  element.className = classes.join(' ');
  element.append(...present(children));
  return element;
}

/** @param {Child[]} children */
function present(children) {
  return /** @type {(Node | string)[]} */ (children.filter(Boolean));
}

/**
 * @template {Element} E
 * @param {E} element
 * @param {Record<string, string | number | boolean>} attributes
 */
export function withAttributes(element, attributes) {
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, String(value));
  return element;
}

/**
 * @param {string} classes  Each after a dot.
 * @param {() => void} onClick
 * @param {...Child} children
 */
export function button(classes, onClick, ...children) {
  const element = /** @type {HTMLButtonElement} */ (el(`button${classes}`, ...children));
  element.type = 'button';
  element.addEventListener('click', onClick);
  return element;
}

/**
 * Names a button that shows only a sign, or says more about one.
 * @param {HTMLButtonElement} element
 * @param {string} name
 */
export function named(element, name) {
  return withAttributes(element, { 'aria-label': name, title: name });
}

/** @param {string} id */
export function part(id) {
  return /** @type {HTMLElement} */ (document.getElementById(id));
}

/** @param {string} id */
export function field(id) {
  return /** @type {HTMLInputElement} */ (part(id));
}

/** @type {WeakMap<Element, string>} */
const signatures = new WeakMap();

/**
 * Rebuilds an element's content only if `facts` differ from last time, and keeps the keyboard's focus in place.
 * @param {Element} element
 * @param {unknown} facts
 * @param {() => Child[]} build
 */
export function fill(element, facts, build) {
  const signature = JSON.stringify(facts);
  if (signatures.get(element) === signature) return;
  signatures.set(element, signature);
  const controls = () => /** @type {HTMLElement[]} */ ([...element.querySelectorAll('button, select')]);
  const focused = controls().findIndex((control) => control === document.activeElement);
  element.replaceChildren(...present(build()));
  controls()[focused]?.focus({ preventScroll: true });
}

/**
 * Gives `parent` one child for each key, in order. A child that stays is the same element, so it can move smoothly.
 * @template {HTMLElement | SVGElement} E
 * @template {{ key: string }} T
 * @param {Element} parent
 * @param {T[]} things
 * @param {() => E} create
 * @param {(element: E, thing: T) => void} refresh
 */
export function reconcile(parent, things, create, refresh) {
  const wanted = new Set(things.map((thing) => thing.key));
  /** @type {Map<string, E>} */
  const known = new Map();
  for (const child of /** @type {E[]} */ ([...parent.children])) {
    const key = child.dataset.key ?? '';
    if (wanted.has(key)) known.set(key, child);
    else child.remove();
  }
  let place = parent.firstElementChild;
  for (const thing of things) {
    const element = known.get(thing.key) ?? create();
    element.dataset.key = thing.key;
    refresh(element, thing);
    if (element === place) place = place.nextElementSibling;
    else parent.insertBefore(element, place);
  }
}

/** The size of a rem in pixels. It grows with the window, for projectors. */
export function rem() {
  return parseFloat(getComputedStyle(document.documentElement).fontSize);
}
