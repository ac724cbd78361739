// Building blocks of both tabs. Users' text reaches the page only through `append`, which never
// parses it.

const COPIED_MS = 1500;

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Partial<HTMLElementTagNameMap[Tag]>} properties
 * @param {...any} children Nodes, text and lists of them. False and empty ones are left out.
 * @returns {HTMLElementTagNameMap[Tag]}
 */
export function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children.flat().filter((child) => child || child === 0));
  return made;
}

/** @param {number} number */
export const count = (number) => number.toLocaleString();
export const faint = (...text) => element('span', {className: 'faint'}, ...text);

/**
 * A box that is drawn again only when its data changes, and that keeps what the user has opened
 * and focused. Its controls are told apart by their text and the nearest `keyed` element.
 * @param {(data: any) => any} draw
 */
export function region(draw) {
  const box = element('div', {});
  /** @returns {HTMLElement[]} */
  const controls = () => Array.from(box.querySelectorAll('button, summary, select, input'));
  const nameOf = (control) => control.closest('[data-key]')?.dataset.key + control.tagName + control.firstChild?.textContent;
  let shown;

  function show(data) {
    const text = JSON.stringify(data);
    if (text === shown) return;
    shown = text;
    const before = new Map(controls().map((control) => [nameOf(control), control]));
    const focused = document.activeElement;
    box.replaceChildren(...element('div', {}, draw(data)).childNodes);
    for (const control of controls()) {
      const old = before.get(nameOf(control));
      if (old?.parentElement?.hasAttribute('open')) control.parentElement?.setAttribute('open', '');
      if (old === focused) control.focus({preventScroll: true});
    }
  }
  return {box, show};
}

/**
 * @template {HTMLElement} Made
 * @param {Made} made
 * @param {string} key
 */
export function keyed(made, key) {
  made.dataset.key = key;
  return made;
}

/**
 * @param {string} text
 * @param {HTMLElement} shown Where the text is on the page.
 */
export function copyButton(text, shown, label = 'Copy') {
  const button = element('button', {ariaLive: 'polite'}, label);
  button.onclick = async () => {
    let isCopied = true;
    try {
      await navigator.clipboard.writeText(text);
    } catch {
      // A page served over plain HTTP has no clipboard, but its user can copy a selection.
      getSelection()?.selectAllChildren(shown);
      isCopied = document.execCommand('copy');
    }
    button.textContent = isCopied ? 'Copied' : 'Selected';
    setTimeout(() => button.replaceChildren(label), COPIED_MS);
  };
  return button;
}

/** @param {...string} paths */
export function addStyles(...paths) {
  document.documentElement.lang = 'en';
  const links = paths.map((href) => element('link', {rel: 'stylesheet', href}));
  document.head.append(...links);
  return Promise.all(links.map((link) => new Promise((done) => link.addEventListener('load', done))));
}
