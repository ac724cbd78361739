// The window that holds a tab: its URL, its theme and its refresh button. That is TensorBoard's
// window, or the page's own in a report.

const isFramed = window.frameElement !== null;
const host = isFramed ? window.parent : window;

/**
 * A tab's view, kept in the fragment of the host's URL as `prefix.key=value`, beside
 * TensorBoard's own keys. What has its default value is left out.
 * @template {Record<string, any>} View
 * @param {string} prefix
 * @param {View} defaults A key whose default is not text is written as JSON.
 * @param {() => void} onNavigate Called when Back or Forward changes the view.
 */
export function viewInUrl(prefix, defaults, onNavigate) {
  const parts = () => host.location.hash.slice(1).split('&');
  const isOwn = (part) => part.startsWith(`${prefix}.`);
  const own = () => parts().filter(isOwn).join('&');
  let known = own();

  function parsed(text, fallback) {
    if (text === null || typeof fallback === 'string') return text ?? fallback;
    try {
      const value = JSON.parse(text);
      return value.constructor === fallback.constructor ? value : fallback;
    } catch {
      return fallback;
    }
  }

  function read() {
    const given = new URLSearchParams(own());
    const pairs = Object.entries(defaults).map(([key, value]) => [key, parsed(given.get(`${prefix}.${key}`), value)]);
    return /** @type {View} */ (Object.fromEntries(pairs));
  }

  /** @param {Partial<View>} changes */
  function change(changes, {replaces = false} = {}) {
    const written = (value) => encodeURIComponent(typeof value === 'string' ? value : JSON.stringify(value));
    const changed = Object.entries({...read(), ...changes}).filter(([key, value]) => written(value) !== written(defaults[key]));
    const others = parts().filter((part) => part && !isOwn(part));
    const url = new URL(host.location.href);
    url.hash = [...others, ...changed.map(([key, value]) => `${prefix}.${key}=${written(value)}`)].join('&');
    // TensorBoard keeps state of its own in each entry of the history.
    if (url.href !== host.location.href) host.history[replaces ? 'replaceState' : 'pushState'](host.history.state, '', url);
    known = own();
  }

  host.addEventListener('hashchange', () => {
    if (known === own()) return;
    known = own();
    onNavigate();
  });
  return {read, change};
}

/** Keeps the class `dark` on the page while TensorBoard, or else the system, is dark. */
export function followTheme(onChange = () => {}) {
  const system = matchMedia('(prefers-color-scheme: dark)');
  const isDark = () => (isFramed ? host.document.body.classList.contains('dark-mode') : system.matches);
  const apply = () => document.documentElement.classList.toggle('dark', isDark());
  const update = () => {
    if (document.documentElement.classList.contains('dark') !== apply()) onChange();
  };
  new MutationObserver(update).observe(host.document.body, {attributeFilter: ['class']});
  system.addEventListener('change', update);
  apply();
}

/** A tab's frame stays alive behind other tabs, where it has no size. */
export const isOnShow = () => window.innerWidth > 0 && !document.hidden;

/**
 * Calls back whenever TensorBoard reloads its data, by its button or its timer.
 * @param {() => void} onReload
 */
export function followReloads(onReload) {
  const {port1: port, port2: theirs} = new MessageChannel();
  port.onmessage = ({data}) => {
    const {type, id} = JSON.parse(data);
    port.postMessage(JSON.stringify({type, id, payload: null, error: null, isReply: true}));
    if (type === 'experimental.DataReloaded') onReload();
  };
  host.postMessage('experimental.bootstrap', host.origin, [theirs]);
}
